/** The lessons by their tab: each one's picture, and what it reads of the state. */

import { tr } from "../../core/language.js";
import { growing } from "./growing.js";
import { learning } from "./learning.js";
import { arithmetic, neighbours } from "./meaning.js";
import { merges } from "./merges.js";
import { parting } from "./parting.js";
import { languages, letters } from "./spelling.js";

/**
 * @typedef {object} Lesson
 * @property {(found: any, state: State) => Taught} picture
 * @property {(keyof State)[]} reads what the server is told, beside the text
 * @property {string[]} [fields] the labels of `words`
 * @property {boolean} [promptless]
 * @property {boolean} [edited] whether edits apply to it
 * @property {Partial<State>} [onSelect] what a click on the prompt puts back
 */

const SAMPLER = /** @type {const} */ (["temperature", "top_k", "top_p", "seed"]);

/** @type {Record<string, Lesson>} */
const LESSONS = {
  merges: { picture: merges, reads: ["row"], onSelect: { numbers: [] } },
  learning: {
    picture: learning,
    reads: ["words"],
    fields: [tr`Your text, up to 2,000 characters`],
    promptless: true,
  },
  letters: { picture: letters, reads: ["row", "words"], fields: [tr`Letter to count`] },
  languages: {
    picture: languages,
    reads: ["words"],
    fields: [tr`Your sentence`],
    promptless: true,
  },
  neighbours: {
    picture: neighbours,
    reads: ["row", "token", "words"],
    fields: [tr`Word`],
    onSelect: { token: null, words: [] },
  },
  arithmetic: {
    picture: arithmetic,
    reads: ["words"],
    fields: [tr`Take`, tr`minus`, tr`plus`],
    promptless: true,
  },
  parting: {
    picture: parting,
    reads: ["row", "words"],
    fields: [tr`Second sentence`],
    edited: true,
  },
  growing: { picture: growing, reads: ["layer", "head", "numbers", ...SAMPLER] },
};

/** @param {State} state */
export const lessonOf = ({ view, tab }) =>
  view === "figure" && tab && Object.hasOwn(LESSONS, tab) ? LESSONS[tab] : null;

/** If so, its pass is opened without them. @param {State} state */
export const ignoresEdits = (state) => Boolean(lessonOf(state)) && !lessonOf(state)?.edited;
