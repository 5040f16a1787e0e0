// What the server says about training.

type Stepped = {
  step: number;
  seconds: number;
  train_loss: number | null;
  validation_loss: number | null;
};
type Snapshot = { step: number; sample: string; attention: number[][][][] };
type Began = {
  characters: number;
  vocab_size: number;
  parameters: number;
  uniform_loss: number;
  bigram_loss: number;
  probe: Piece[];
};
type RunEntry = {
  name: string;
  text: string;
  characters: number | null;
  steps: number;
  dropout: number;
  weights: string;
};
type Runs = { running: string | null; runs: RunEntry[] };

type LearnedMatrix = {
  name: string;
  layer: number | null;
  shape: number[];
  gradient_norm: number;
  corner: [number, number];
  before: number[][];
  gradient: number[][];
  after: number[][];
};
type Lesson = {
  tokens: Piece[];
  starts: number[];
  window: number;
  targets: { guesses: [Piece, number][]; loss: number; loss_after: number }[][];
  loss: number;
  loss_after: number;
  rate: number;
  flow: number[][][];
  matrices: LearnedMatrix[];
  gradients_left: number;
};

/** A lesson with the selection: a place in the batch, or in the patch of one matrix. */
type LessonSubject = Lesson & {
  row: number | null;
  col: number | null;
  matrix: number;
  trace: Trace;
};
type LessonPicture = {
  words: Word[];
  shape: string;
  draw: (pen: import("../../draw/pen.js").Pen, t: number) => void;
};
