/** A lesson as a figure: ask for its values, and hand them to its picture. */

import { tr } from "../../core/language.js";
import { ServerError } from "../../data/http.js";

/** @import { Pass } from "../../data/pass.js" */
/** @import { Lesson } from "../../pictures/lessons/index.js" */
/** @import { Figure } from "./view.js" */

/** @param {Lesson} lesson @param {Pass} pass @param {State} asked @returns {Promise<Figure>} */
export async function loadLesson({ picture, reads, fields }, pass, asked) {
  const { layer, head, row } = pass.selection(asked);
  const state = { ...asked, layer, head, row: asked.row === null ? null : row };
  const inputs = Object.fromEntries(reads.map((key) => [key, state[key]]));
  try {
    const { listings, lines, found } = await pass.question("lesson", {
      lesson: state.tab,
      ...inputs,
    });
    const { lit, lines: names = [], ...drawn } = picture(found, state);
    return {
      row: reads.includes("row") ? (state.row ?? undefined) : undefined,
      ...drawn,
      listings,
      fields,
      lit: lines[lit],
      clickable: names.map((name) => [name, lines[name][0], lines[name][1]]),
    };
  } catch (error) {
    // The fields stay on screen, so that the text can be mended.
    if (!(error instanceof ServerError && fields && error.param === "words")) throw error;
    return {
      headline: tr`Try other words`,
      words: [error.message],
      facts: {},
      fields,
      draw() {},
      refused: true,
    };
  }
}
