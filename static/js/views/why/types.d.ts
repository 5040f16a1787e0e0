/** What is asked: why `token` at `row`, and perhaps why not `rival`. */
type Question = {
  pass: import("../../data/pass.js").Pass;
  state: State;
  row: number;
  token: Piece;
  rival: Piece | null;
};

/** A cell of an answer. `go` is its line in Walk, and also how the URL says that it is selected. */
type Finding = {
  go: { step: string; layer?: number; head?: number; row?: number };
  value: number | undefined;
  words: Word[];
};

type Answer = {
  headline: string;
  /** As they lie on screen, for the arrow keys. */
  findings: Finding[][];
  /** Selected until another is. */
  notable: Finding;
  draw: (pen: import("../../draw/pen.js").Pen, selected: Finding) => void;
};

type Standing = { logit: number; probability: number; rank: number };
type Patched = { layer: number; head: number | null; row: number | null; score: number };
