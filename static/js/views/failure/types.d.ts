// What /api/script sends.

type Mistake = {
  kind: string;
  title: string;
  sentence: string;
  evidence: { experiment: string; results: [name: string, value: number][] } | null;
  place: Place;
  listing: Listing;
};
type Failure = {
  title: string;
  sentence: string;
  place: Place;
  listings: Listing[];
  shapes: [name: string, shape: number[]][];
  ran: { place: Place; headline: string; operation: Operation }[];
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
};
