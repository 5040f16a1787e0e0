// A talk, as its file holds it.

type Scene = {
  title: string;
  chapter?: string;
  text: string;
  notes: string;
  question?: string;
  answer?: string;
  advance: number;
  moment: Partial<State>;
  reveal?: Partial<State>;
  offer?: Partial<State>;
  click?: { text?: string; moment: Partial<State> }[];
  formula?: string;
  image?: string;
};
type Talk = { title: string; scene: Scene[] };
type OpenedTalk = {
  name: string;
  talk: Talk;
  revision: string;
  text: string;
  numbers?: number[] | null;
  built_in: boolean;
};

/** What the speaker's window shows. */
type Cue = { place: string; title: string; notes: string; text: string; next: string };
