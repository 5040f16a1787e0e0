// What the lessons' pictures are given by model/lessons, and what they hand to the figure view.

type Slider = { label: string; low: number; high: number; step: number; value: number };

type Taught = {
  headline: string;
  words: Word[];
  draw: (pen: import("../../draw/pen.js").Pen, t: number) => void;
  facts: Record<string, number>;
  lit: string; // the name that the lit line assigns
  sliders?: Slider[];
  usual?: string[]; // what each empty text field stands for
  stepped?: (by: number) => Partial<State> | null; // where an arrow key leads
  lines?: string[]; // the names whose lines can be clicked
  row?: number; // the token of the prompt that it is about
};

type Merging = {
  word: string;
  stages: { pieces: Piece[]; ranks: (number | null)[] }[];
  joined: number[];
  listed: number;
  shortcut: "added" | "vocabulary" | null;
  cut: boolean;
};
type Learning = {
  words: string[];
  closed: (number | null)[];
  merges: string[][];
  counts: [pair: string[], count: number][][];
};
type Letters = {
  word: string;
  letter: string;
  count: number;
  spellings: { name: string; pieces: Piece[] }[];
};
type Languages = {
  costs: { language: string | null; text: string; pieces: Piece[]; times: number }[];
};
type Placed = { pieces: Piece[]; point: Point };
type Near = { piece: Piece; cosine: number; point: Point };
type Neighbourhood = { centre: Placed; near: Near[]; kept: number; width: number };
type WordSum = { words: Placed[]; point: Point; near: Near[] };
type Parting = { texts: Piece[][]; row: number; cosines: number[] };
type Work = { rows: number; multiplications: number; bytes: number };
type Growing = Record<"q" | "scores" | "weights" | "mixed", number[]> & {
  number: number;
  most: number;
  tokens: Piece[];
  written: Piece;
  keys: number[][];
  values: number[][];
  plain: Work;
  cached: Work;
  shared_bytes: number;
  gap: string;
};
