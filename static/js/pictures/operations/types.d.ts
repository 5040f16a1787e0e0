// What /api/operation sends.

type Corner = {
  name: string;
  shape: number[];
  index: string;
  by_token: boolean;
  values: number[][];
};
type Stretch = { box: number; row: number; start: number; stop: number };
type Bar = { at: Stretch; token: number; owner: number | null; source: Stretch };
type Arrangement = { boxes: number; rows: number; by_token: boolean; bars: Bar[] };
type Move = { before: Arrangement; after: Arrangement; misplaced: number };
type Operation = {
  code: string;
  operands: Corner[];
  more: number;
  result: Corner;
  move: Move | null;
};
