// What /api/script sends.

type Mistake = {
  kind: string;
  title: string;
  sentence: string;
  evidence: { experiment: string; results: [name: string, value: number][] } | null;
  place: Place;
  listing: Listing;
  /** Only for an exercise's verdict, which has a view of its own. */
  open?: () => void;
};
type Comparison = {
  caption: string;
  axes: [rows: string, columns: string];
  rows: number[];
  columns: number[];
  yours: string[][] | null;
  right: string[][];
  differs: boolean[][];
};
type Verdict = {
  state: "right" | "wrong" | "unwritten" | "stuck";
  finding: Mistake;
  comparison: Comparison | null;
};
type Failure = {
  title: string;
  sentence: string;
  place: Place;
  listings: Listing[];
  shapes: [name: string, shape: number[]][];
  ran: { place: Place; headline: string; operation: Operation }[];
  /** Added by the page, for an exercise. */
  exercise?: Verdict & { model: "starting" | "broken" | "ready"; walk: () => void };
};
type OwnStatus = {
  model: string;
  file: string;
  revision: number;
  version: number;
  stage: "starting" | "running" | "training" | "ended";
  reloads: boolean;
  failure: Failure | null;
  findings: Mistake[];
  verdict: Verdict | null;
};
