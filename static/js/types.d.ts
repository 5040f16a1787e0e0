// The shapes that the server sends, and the few that every part of the page shares.

type Span = [start: number, stop: number];
type Box = { x: number; y: number; w: number; h: number };
type Point = [x: number, y: number];
type Vector = Float32Array | number[];

type Piece = {
  id: number;
  text: string;
  part_of?: string | null;
  special?: boolean;
  word?: boolean;
};
type Guess = { token: Piece; logit: number; probability: number };
type Example = { title: string; prompt: string; contrast: string | null };
type Edit = {
  op: string;
  step: string;
  layer?: number;
  head?: number;
  row?: number;
  col?: number;
  value?: number | string;
  source?: string | number[];
};
type Outcome = { guesses: Guess[]; loss: number | null };
type Effect = { before: Outcome; after: Outcome; broken: [string, number | null] | null };
type HeadKinds = Record<string, { scores: number[][]; example: string | null }>;
type Sampling = { temperature: number; top_k: number; top_p: number; seed: number };
type Branch = Sampling & { ids: number[] };

type Level = "map" | "idea" | "numbers";

/** Everything that the page shows follows from this, and the URL mirrors it. */
type State = Sampling & {
  view: string;
  detail: Level; // of Walk
  backward: boolean; // Walk follows the gradients
  hide: string[]; // panels that are left off the stage
  model: string | null; // null: the server's default
  prompt: string | null; // null: the model's first example
  generated: number[];
  ahead: number[]; // how the text went on from here, before the user stepped back
  step: string;
  layer: number;
  head: number;
  row: number | null; // null: the last token
  col: number | null; // null: the row's most notable cell
  t: number;
  rows: Span | null; // the zoomed window
  cols: Span | null;
  hide_first: boolean;
  speed: number;
  branches: Branch[];
  edits: Edit[];
  kind: string | null; // of head; null: all of them
  token: number | null; // that Why explains; null: the likeliest
  rival: number | null; // null: the next likeliest; −1: none
  source: string | null; // the second prompt, for patching
  tab: string | null; // within a view; null: its first
  corpus: string; // what the Train view's form says
  length: string;
  little: boolean;
  dropout: boolean;
  run: string | null; // of training
  versus: string | null; // another run, whose curve is overlaid
  snapshot: number | null; // its step; null: the latest
  line: string | null; // of the training step
  matrix: number | null; // whose update is shown
  boost: number; // multiplies that step's learning rate
  numbers: number[]; // a figure's sliders
  words: string[]; // and its text fields
  markers: boolean; // a chat shows its template's tokens
  twin: string | null; // the base model that gets a chat's question too
  twin_ids: number[]; // what it wrote
  talk: string | null;
  scene: number;
  beat: number; // clicks since the scene began
  aside: boolean; // the talk waits, while a prompt from the audience is tried
  present: boolean;
};

/** What a value is for, in any model. */
type Role =
  | "scores"
  | "masked scores"
  | "attention weights"
  | "blend"
  | "position embedding"
  | "attention norm"
  | "attention update"
  | "attention residual"
  | "MLP update"
  | "MLP residual"
  | "logits"
  | "turned keys"
  | "temperature"
  | "top-k"
  | "top-p"
  | "probabilities"
  | "drawn token"
  | "ids"
  | "window"
  | "weight update"
  | "token embedding"
  | "final norm"
  | "keys"
  | "neurons"
  | "router scores"
  | "chosen experts"
  | "experts' shares";

/** Where a step stands in the code. */
type Place = {
  listing: string;
  line: number;
  callers: [listing: string, line: number][];
  extent?: [column: number, lastLine: number, end: number] | null; // of its expression
  columns?: number | null; // if the model's config does not tell
};

type Step = Place & {
  name: string;
  variable: string;
  kind: string;
  axis:
    | "id"
    | "channel"
    | "qkv"
    | "head"
    | "key"
    | "neuron"
    | "expert"
    | "vocabulary"
    | "other"
    | "flat";
  headline: string;
  label: string;
  role: Role | null;
  minor: boolean; // a scene's clicks pass over it
  has_heads: boolean;
  has_gradient: boolean;
  ends_block?: boolean; // its value is the stream that the next block reads
  module: {
    name: string;
    type: string;
    shapes: Record<string, number[]>;
    gpt2_name: string | null;
    llama_name: string | null;
  } | null;
};

/** One step at one layer. */
type HookPoint = { index: number; step: Step; layer: number | null; inputs: HookPoint[] };

type Listing = {
  name: string;
  file: string;
  foreign: boolean; // parts of a file that is not ours
  lines: { number: number; spans: [style: string, text: string][] }[];
};

type Candidate = { token: Piece; values: Record<string, number>; chances: Record<string, number> };

type Trace = {
  model: string;
  device: string;
  parameters: number;
  weights: string;
  config: {
    architecture: string;
    vocab_size: number;
    context: number;
    layers?: number;
    heads?: number;
    kv_heads?: number;
    width?: number;
    head_size?: number;
    mlp_width?: number;
    activation?: string;
    norm_eps?: number;
    tied?: boolean;
  };
  by_character: boolean;
  words: string[]; // the whole vocabulary, if it is a few words
  text: string;
  tokens: Piece[];
  cropped: number;
  listings: Listing[];
  steps: Step[];
  elsewhere: Record<string, Place>; // by step and layer, where a block differs from the first
  timeline: { step: string; layer: number | null; inputs: number[] }[];
  lens: Guess[];
  draw: {
    candidates: Candidate[];
    kept: Record<string, number>;
    number: number;
    drawn: Candidate;
    chosen: Candidate; // the same, unless the text went on with another
  };
};

type Provenance = {
  step: string;
  layer: number | null;
  head: number | null;
  row: number | null;
  col: number | null;
};
type Operand = { values: number[]; origin: Provenance | null };
type Cell = {
  row: number;
  col: number;
  value: number;
  operands: Record<string, Operand>;
  edited: boolean;
  absent?: boolean; // an export does not hold its operands
  shape: number[];
  token: Piece | null;
  chain?: Reader[]; // if it is a gradient
};
/** A later step that reads a cell, and its part in that cell's gradient. */
type Reader = {
  step: string;
  layer: number | null;
  terms: { head: number | null; row: number; col: number; gradient: number; slope: number }[];
  count: number;
  total: number;
};
type Backflow = { ribbons: Ribbon[][]; lanes: number[][]; parked: boolean[]; largest: number[] };

type Predictions = {
  candidates: Guess[];
  positions: { best: Piece; best_probability: number; loss: number | null }[];
  loss: number | null;
};
type Ribbon = { to: number; source: number; length: number; share: number; head: number };
type RunningGuess = { token: Piece; probability: number; before: number };
type BlockOverview = {
  ribbons: Ribbon[];
  widest: number;
  marks: number[];
  guesses: RunningGuess[]; // after attention, and after the MLP. The backward pass has none
};
type Shift = { token: Piece; before: number; after: number };
type Meaning = {
  agreement: number;
  readable: boolean;
  shifts: Shift[]; // the token that rose most comes first
  parts: { index: number; length: number; push: number; likes: Piece[] }[];
  rest: number;
  heads: [along: number, across: number, length: number][];
};
type Tally = { low: number; high: number; counts: number[]; best: Guess[] };
type Neighbour = { id: number; text: string | null; cosine: number | null };
type ModelEntry = {
  name: string;
  source: string;
  status: "ready" | "loading" | "on_disk" | "remote";
  download_mb: number | null;
  description: string;
  parameters: number | null;
  context: number | null;
  loss: number | null;
  weights: string;
};
type Written = { token: Piece; text: string; probability: number; alternatives: Guess[] };

/** A colour with a meaning. It is the same in code, prose and picture. */
type Tone = "ink" | "soft" | "accent" | "q" | "k" | "v" | "mlp" | "gradient";
type Word = string | { text: string; tone: Tone; mono?: boolean };

/** What the pointer is on: something to say, a cell to explain, somewhere to go. */
type Target = { tip?: string; cell?: { row: number; col: number }; go?: Partial<State> };

/** What a picture is about: a step of a pass, with the selected head and token. */
type Focus = {
  pass: import("./data/pass.js").Pass;
  state: State;
  hookPoint: HookPoint;
  head: number;
  row: number;
};
/** The same, with the selected cell. The Map has none. */
type Subject = Focus & { cell: Cell };

/** What can change without new data. `cell` is the one under the pointer, or else the selected. */
type Frame = { t: number; rows: Span; cols: Span; cell: Cell };
type Picture<F = Frame> = {
  headline?: string; // if the step's own does not hold
  words: Word[];
  draw: (pen: import("./draw/pen.js").Pen, frame: F) => void;
};
/** A frame of Walk at any level. `opened` says how far the Map has opened out each block. */
type WalkFrame = { t: number; opened: number[]; hovered: Cell | null };
/** The picture of a step's idea, which draws within `room`. */
type Idea = {
  headline: string;
  words: Word[];
  draw: (pen: import("./draw/pen.js").Pen, room: Box, t: number) => void;
  hasDigits?: boolean; // it writes out a tiny model's numbers itself
};

type View = {
  /** Resolves once drawn. Must stop, without touching the page, when `stale` turns true. */
  show: (pass: import("./data/pass.js").Pass, state: State, stale: () => boolean) => Promise<void>;
  /** Stop whatever is moving: another view or an error is taking its place. */
  leave: () => void;
  /** PageDown and PageUp are given the scene whose click they are, if there is one.
   * An action that returns false had nothing to do, and leaves the key for typing. */
  keys: Record<string, (scene?: Scene) => unknown>;
  /** Fetch what `show` will need. */
  preload?: (pass: import("./data/pass.js").Pass, state: State) => Promise<unknown>;
  /** Numbers on screen that a talk's text may quote, by name. */
  facts?: Record<string, number>;
  /** If a number of the pass is selected, which. */
  subject?: Subject | null;
  /** What it highlights where the state leaves that open. Break acts on this. */
  highlighted?: Partial<State>;
  /** What it shows for keys of its own, which may be less than a link asked for. */
  shown?: Partial<State>;
  /** Whether it reads the prompt alone, without the tokens that Walk has added. */
  promptOnly?: boolean;
  /** Whether what it shows for this state has nothing to do with the edits. */
  ignoresEdits?: (state: State) => boolean;
  /** Shows a state that needs no model or prompt. Null if this state does need them. */
  alone?: (state: State, stale: () => boolean) => Promise<void> | null;
};
