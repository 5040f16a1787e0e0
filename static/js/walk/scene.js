/** From a state to the data of its picture. */

import { pictureOf } from "../pictures/index.js";

/** @import { Pass } from "../data/pass.js" */

/** The row of a step's own value that belongs to the selected token.
 * @param {Pass} pass @param {Moment} moment @param {number} row */
export function rowWithin(pass, moment, row) {
  if (moment.step.kind === "tokenize") return row + pass.trace.cropped;
  if (moment.step.kind === "append") return pass.trace.tokens.length;
  return pass.isSampled(moment) ? 0 : row;
}

/** @param {Pass} pass @param {State} state @returns {Promise<Scene>} */
export async function sceneOf(pass, state, moment = pass.moment(state.step, state.layer)) {
  const { head, row } = pass.selection(state);
  const col = state.col === null ? null : Math.min(state.col, pass.columns(moment.step) - 1);
  if (moment.step.kind === "mask" && state.row === null && col === null) {
    // The last token has no future to hide, so a token in the middle is the example.
    const middle = Math.floor(row / 2);
    const cell = await pass.cell(moment, head, middle, Math.min(row, middle + 1));
    return { pass, state, moment, head, row: middle, cell };
  }
  const cell = await pass.cell(moment, head, rowWithin(pass, moment, row), col);
  return { pass, state, moment, head, row, cell };
}

/** Everything that a frame needs. Calling it early is how the next step is prefetched.
 * @param {Pass} pass @param {State} state */
export async function load(pass, state) {
  const scene = await sceneOf(pass, state);
  const { moment, head, row } = scene;
  const attending = ["softmax key", "mix head"].includes(`${moment.step.kind} ${moment.step.axis}`);
  const [picture, weights] = await Promise.all([
    pictureOf(scene),
    attending ? pass.row(pass.moment("attn.weights", moment.layer), head, row) : null,
  ]);
  return { scene, picture, weights };
}
