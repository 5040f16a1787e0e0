/** From a state to the data of its picture. */

import { pictureKeys } from "../core/steps.js";
import { isHidden } from "../core/url.js";
import { gradientIdea } from "./backward/ideas.js";
import { gradientMap } from "./backward/map.js";
import { gradientNumbers } from "./backward/numbers.js";
import { withGradient } from "./backward/route.js";
import { ideaOf } from "./ideas/index.js";
import { hasWindow } from "./ideas/window.js";
import { pictureOf } from "./index.js";
import { map } from "./map/index.js";

/** @import { Pass } from "../data/pass.js" */

/** The row of a step's own value that belongs to the selected token.
 * @param {Pass} pass @param {HookPoint} hookPoint @param {number} row */
export function rowWithin(pass, hookPoint, row) {
  if (hookPoint.step.kind === "tokenize") return row + pass.trace.cropped;
  if (hookPoint.step.kind === "append") return pass.trace.tokens.length;
  return pass.isSampled(hookPoint) || hookPoint.step.axis === "flat" ? 0 : row;
}

/** @param {Pass} pass @param {State} state @returns {Promise<Subject>} */
export async function subjectOf(pass, state, hookPoint = pass.hookPoint(state.step, state.layer)) {
  const { head, row } = pass.selection(state);
  const isFree = state.col === null || (hookPoint.step.kind === "operation" && !pass.isBackward);
  const col = isFree ? null : Math.min(state.col ?? 0, pass.columns(hookPoint.step) - 1);
  const isExample = hookPoint.step.kind === "mask" && state.row === null && col === null;
  if (isExample && !pass.isBackward && !(await hasWindow(pass, hookPoint, head))) {
    // The last token has no future to hide, so a token in the middle is the example.
    const middle = Math.floor(row / 2);
    const cell = await pass.cell(hookPoint, head, middle, Math.min(row, middle + 1));
    return { pass, state, hookPoint, head, row: middle, cell };
  }
  const cell = await pass.cell(hookPoint, head, rowWithin(pass, hookPoint, row), col);
  return { pass, state, hookPoint, head, row, cell };
}

/** Everything that a frame needs. Calling it early is how the next step is prefetched.
 * @param {Pass} pass @param {State} state
 * @returns {Promise<{ focus: Focus, subject: Subject | null, picture: Picture<WalkFrame>, weights: Float32Array | null, shape: number[] }>} */
export async function load(pass, state) {
  if (state.backward) return loadBackward(pass, state);
  if (state.detail === "map") {
    const { head, row } = pass.selection(state);
    const focus = { pass, state, hookPoint: pass.hookPoint(state.step, state.layer), head, row };
    return { focus, subject: null, picture: await map(focus), weights: null, shape: [] };
  }
  const subject = await subjectOf(pass, state);
  const { hookPoint, head, row } = subject;
  const attending = ["softmax key", "mix head"].includes(pictureKeys(hookPoint.step)[0]);
  const [picture, weights, operation] = await Promise.all([
    state.detail === "idea" ? ideaOf(subject) : numbersOf(subject),
    attending ? pass.row(pass.at("attention weights", hookPoint.layer), head, row) : null,
    hookPoint.step.kind === "operation" ? pass.operation(hookPoint, head) : null,
  ]);
  return {
    focus: subject,
    subject,
    picture,
    weights,
    shape: (operation?.result ?? subject.cell).shape,
  };
}

/** @type {typeof load} */
async function loadBackward(pass, state) {
  const asked = pass.hookPoint(state.step, state.layer);
  const hookPoint = withGradient(pass, asked);
  const focus = { pass, state, hookPoint, ...pass.selection(state) };
  if (state.detail === "map") {
    const picture = await gradientMap({ ...focus, hookPoint: asked });
    return { focus, subject: null, picture, weights: null, shape: [] };
  }
  const subject = await subjectOf(pass.gradients, state, hookPoint);
  const picture = await (state.detail === "idea"
    ? gradientIdea(subject, pass)
    : numbersOf(subject));
  return { focus, subject, picture, weights: null, shape: subject.cell.shape };
}

/** @param {Subject} subject @returns {Promise<Picture<WalkFrame>>} */
async function numbersOf(subject) {
  const { pass, state, hookPoint, cell } = subject;
  const picture = await (pass.isBackward ? gradientNumbers : pictureOf)(subject);
  return {
    ...picture,
    draw(pen, { t, hovered }) {
      if (isHidden(state, "arithmetic")) pen.dropSide();
      picture.draw(pen, { t, ...pass.window(hookPoint.step, state), cell: hovered ?? cell });
    },
  };
}

/** The column and the zoom as they are drawn. @param {Subject} subject @returns {Partial<State>} */
export function shownOf({ pass, state, hookPoint, cell }) {
  return { col: cell.col, ...pass.window(hookPoint.step, { ...state, hide_first: false }) };
}
