/** The state as a URL fragment. Keys are optional, and one that cannot be read is left out. */

import { stepOf } from "./steps.js";

export const VERSION = "1";

/** The levels of detail, from the outermost in. */
export const LEVELS = /** @type {const} */ (["map", "idea", "numbers"]);
/** What a scene may leave off the stage. */
export const PANELS = ["tokens", "sentence", "code", "arithmetic"];

/** What a scene, or a link that names a step, means by a key that it leaves out.
 * @type {State} */
export const DEFAULTS = {
  view: "walk",
  detail: "numbers",
  backward: false,
  hide: [],
  model: null,
  prompt: null,
  generated: [],
  ahead: [],
  step: stepOf("ids"),
  layer: 0,
  head: 0,
  row: null,
  col: null,
  t: 1,
  rows: null,
  cols: null,
  hide_first: false,
  temperature: 0.8,
  top_k: 5,
  top_p: 0.95,
  seed: 2,
  speed: 1,
  branches: [],
  edits: [],
  kind: null,
  token: null,
  rival: null,
  source: null,
  tab: null,
  corpus: "shakespeare",
  length: "short",
  little: false,
  dropout: false,
  run: null,
  versus: null,
  snapshot: null,
  line: null,
  matrix: null,
  boost: 1,
  numbers: [],
  words: [],
  markers: false,
  twin: null,
  twin_ids: [],
  talk: null,
  scene: 0,
  beat: 0,
  aside: false,
  present: false,
};

/** @param {State} state @param {string} panel */
export const isHidden = ({ present, hide }, panel) => present && hide.includes(panel);

/** A page that was asked for nothing. @type {State} */
export const FRESH = { ...DEFAULTS, detail: "map" };

/** Stored links and talks know the Map as a figure. @param {State} state @returns {State} */
export function withMapOpened(state) {
  if (state.view !== "figure" || (state.tab ?? "map") !== "map") return state;
  return { ...state, view: "walk", tab: null, detail: "map", step: DEFAULTS.step };
}

/** What another prompt or model leaves without meaning. @type {Partial<State>} */
export const NEW_TEXT = {
  generated: [],
  branches: [],
  row: null,
  col: null,
  rows: null,
  cols: null,
  token: null,
  rival: null,
  source: null,
  numbers: [],
  twin_ids: [],
};

/** Edits of whole lines carry over to another prompt, and those of its tokens do not.
 * @param {State} state @param {string} prompt @returns {Partial<State>} */
export function withPrompt(state, prompt) {
  const edits = state.edits.filter(({ row, source }) => (row ?? source ?? null) === null);
  return { ...NEW_TEXT, prompt, edits };
}

/** A change of any of these keys puts the other key back to its default, unless it is set too. */
const RESETS = /** @type {const} */ ({
  t: ["view", "model", "prompt", "step", "layer", "head", "line", "detail", "backward"],
  backward: ["view"],
  ahead: ["model", "prompt", "generated", "temperature", "top_k", "top_p", "seed"],
});

/** @param {State} state @param {Partial<State>} changes @returns {Partial<State>} */
export function withResets(state, changes) {
  const due = Object.entries(RESETS).filter(([, causes]) =>
    causes.some((key) => key in changes && !same(changes[key], state[key])),
  );
  const resets = due.map(([key]) => [key, DEFAULTS[/** @type {keyof State} */ (key)]]);
  return { ...Object.fromEntries(resets), ...changes };
}

/** @typedef {{ read: (text: string) => any, write: (value: any) => string }} Codec */

/** @param {number} low @param {number} high @returns {Codec} */
function between(low, high, whole = false) {
  return {
    read(text) {
      const value = text.trim() ? Number(text) : NaN;
      return value >= low && value <= high && (!whole || Number.isInteger(value))
        ? value
        : undefined;
    },
    write: String,
  };
}

/** @param {Codec} item @param {string} separator @returns {Codec} */
function listOf(item, separator) {
  return {
    read(text) {
      const items = text ? text.split(separator).map(item.read) : [];
      return items.includes(undefined) ? undefined : items;
    },
    write: (items) => items.map(item.write).join(separator),
  };
}

/** Fields in a fixed order, joined by "_". @param {Record<string, Codec>} fields @returns {Codec} */
function recordOf(fields) {
  const entries = Object.entries(fields);
  return {
    read(text) {
      const parts = text.split("_");
      const values = entries.map(([name, codec], n) => [name, codec.read(parts[n] ?? "")]);
      return values.some(([, value]) => value === undefined)
        ? undefined
        : Object.fromEntries(values);
    },
    write: (record) => entries.map(([name, codec]) => codec.write(record[name])).join("_"),
  };
}

/** @param {readonly string[]} names @returns {Codec} */
const oneOf = (names) => ({ read: (text) => names.find((name) => name === text), write: String });
/** @type {Codec} */
const TEXT = { read: (text) => text, write: String };
/** @type {Codec} */
const FLAG = { read: (text) => text === "1", write: (on) => (on ? "1" : "0") };
const INDEX = between(0, Number.MAX_SAFE_INTEGER, true);
const IDS = listOf(INDEX, ".");
/** @type {Codec} */
const SPAN = {
  read(text) {
    const ends = IDS.read(text);
    return ends?.length === 2 && ends[0] < ends[1] ? ends : undefined;
  },
  write: IDS.write,
};

/** @param {(item: any) => boolean} fits @returns {Codec} */
function jsonListOf(fits) {
  return {
    read(text) {
      try {
        const items = JSON.parse(text);
        return items.every(fits) ? items : undefined;
      } catch {
        return undefined;
      }
    },
    write: JSON.stringify,
  };
}

const isText = (/** @type {unknown} */ value) => typeof value === "string";
/** As the HTTP API takes them. The server checks the rest. */
const EDITS = jsonListOf(({ op, step }) => [op, step].every(isText));
const SAMPLING = {
  temperature: between(0, 2),
  top_k: between(0, 2 ** 31, true),
  top_p: between(0, 1),
  seed: between(Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER, true),
};

/** @type {Record<keyof State, Codec>} */
const CODECS = {
  view: TEXT,
  detail: oneOf(LEVELS),
  backward: FLAG,
  hide: listOf(oneOf(PANELS), "."),
  model: TEXT,
  prompt: TEXT,
  generated: IDS,
  ahead: IDS,
  step: TEXT,
  layer: INDEX,
  head: INDEX,
  row: INDEX,
  col: INDEX,
  t: between(0, 1),
  rows: SPAN,
  cols: SPAN,
  hide_first: FLAG,
  ...SAMPLING,
  speed: between(0.25, 4),
  branches: listOf(recordOf({ ...SAMPLING, ids: IDS }), "*"),
  edits: EDITS,
  kind: TEXT,
  token: INDEX,
  rival: between(-1, Number.MAX_SAFE_INTEGER, true),
  source: TEXT,
  tab: TEXT,
  corpus: TEXT,
  length: TEXT,
  little: FLAG,
  dropout: FLAG,
  run: TEXT,
  versus: TEXT,
  snapshot: INDEX,
  line: TEXT,
  matrix: INDEX,
  boost: between(0.001, 1000),
  numbers: listOf(between(-Number.MAX_VALUE, Number.MAX_VALUE), "_"),
  words: jsonListOf(isText),
  markers: FLAG,
  twin: TEXT,
  twin_ids: IDS,
  talk: TEXT,
  scene: INDEX,
  beat: INDEX,
  aside: FLAG,
  present: FLAG,
};
const KEYS = /** @type {(keyof State)[]} */ (Object.keys(CODECS));
// Written even at their defaults, so that a link says where it leads.
const ALWAYS = ["view", "detail", "step"];

/** @param {string} fragment @returns {{ state: State, unread: string[] }} */
export function fromFragment(fragment) {
  const given = new URLSearchParams(fragment.replace(/^#/, ""));
  const fresh = !given.has("step") && (given.get("view") ?? "walk") === "walk";
  const state = { ...(fresh ? FRESH : DEFAULTS) };
  const unread = (given.get("v") ?? VERSION) === VERSION ? [] : [`v=${given.get("v")}`];
  for (const key of KEYS) {
    const text = given.get(key);
    if (text === null) continue;
    const value = CODECS[key].read(text);
    if (value === undefined) unread.push(`${key}=${text.slice(0, 20)}`);
    else Object.assign(state, { [key]: value });
  }
  return { state: withMapOpened(state), unread };
}

/** @param {State} state */
export function toFragment(state) {
  const pairs = KEYS.filter((key) => state[key] !== null)
    .filter((key) => ALWAYS.includes(key) || !same(state[key], DEFAULTS[key]))
    .map((key) => [key, CODECS[key].write(state[key])]);
  return `#${new URLSearchParams([...pairs, ["v", VERSION]])}`;
}

/** @param {unknown} a @param {unknown} b */
export const same = (a, b) => a === b || JSON.stringify(a) === JSON.stringify(b);
