/** Changes of state that make, undo and visit edits. */

import { stepOf } from "../../core/steps.js";
import { same } from "../../core/url.js";

/** @import { Store } from "../../core/store.js" */

/** An edit that is made twice counts once. @param {Edit[]} edits @returns {Partial<State>} */
export const withEdits = (edits) => ({
  edits: edits.filter((edit, n) => edits.findIndex((each) => same(each, edit)) === n),
});

/** Whether the mask hides a score, so that dragging it would do nothing.
 * @param {State} state @param {{ row: number, col: number }} cell */
export const isMasked = ({ edits }, { row, col }) =>
  col > row && !edits.some(({ op, step }) => op === "skip" && step === stepOf("masked scores"));

/** Whether two edits differ at most in their value. @param {Edit} a @param {Edit} b */
export const samePlace = (a, b) => same({ ...a, value: 0 }, { ...b, value: 0 });

/** An edit's own line. @param {State} state @param {Edit} edit @returns {Partial<State>} */
export function toEdit(state, { step, layer, head, row, col }) {
  const place = { layer: layer ?? state.layer, head: head ?? state.head, row: row ?? state.row };
  return { step, ...place, col: col ?? null, cols: null, t: 1 };
}

/** Give the selected score a slider, starting from the value that it has.
 * @param {Store} store @param {Subject} subject */
export async function dragScore(store, { pass, hookPoint, head, cell: { row, col } }) {
  const { value } = await pass.cell(pass.at("scores", hookPoint.layer), head, row, col);
  const place = { layer: hookPoint.layer ?? 0, head, row, col };
  const edit = {
    op: "set",
    step: stepOf("scores"),
    ...place,
    value: Number(value.toPrecision(7)) || 0,
  };
  const others = store.state.edits.filter((each) => !samePlace(each, edit));
  store.set({
    ...withEdits([...others, edit]),
    view: "walk",
    step: stepOf("attention weights"),
    ...place,
    t: 1,
  });
}
