/** Moving through a pass: the changes of state that lead to a neighbouring step or part. */

import { clamp } from "../numbers.js";

/** @import { Pass } from "../data/pass.js" */
/** A stretch of the timeline. @typedef {{ name: string, layer: number | null, moments: Moment[] }} Part */

const SOFTMAX_ONLY_ABOVE = 12; // blocks: with more, Play shows one step of each instead of two

/** The selected column and its zoom carry over only if the columns mean the same there.
 * @param {Pass} pass @param {State} state @param {Moment} to @returns {Partial<State>} */
export function toMoment(pass, state, to) {
  const alike = pass.moment(state.step, state.layer).step.axis === to.step.axis;
  const columns = alike ? {} : { col: null, cols: null };
  return { step: to.step.name, layer: to.layer ?? state.layer, t: 1, ...columns };
}

/** One step on or back, going round the loop of `generate` at its ends. Null if there is none.
 * @param {Pass} pass @param {State} state @param {number} by 1 or −1
 * @param {(moment: Moment) => boolean} [wanted] @returns {Partial<State> | null} */
export function stepped(pass, state, by, wanted = () => true) {
  const { moments, trace, ask } = pass;
  const from = pass.moment(state.step, state.layer);
  const top = pass.moment("crop", null);
  const round = (/** @type {Moment} */ to, /** @type {number[]} */ generated) => ({
    ...toMoment(pass, state, to),
    generated,
    row: null,
    rows: null,
  });
  if (by > 0 && from === moments.at(-1)) {
    if (pass.broken) return null;
    const current = ask.generated.length === state.generated.length;
    return current ? round(top, [...state.generated, trace.draw.chosen.token.id]) : null;
  }
  if (by < 0 && from === top && state.generated.length) {
    return round(moments[moments.length - 1], state.generated.slice(0, -1));
  }
  const to =
    by > 0
      ? moments.slice(from.index + 1).find(wanted)
      : moments.slice(0, from.index).findLast(wanted);
  return to ? toMoment(pass, state, to) : null;
}

/** Whether Play stops at a moment of a block that it hurries through.
 * @param {Pass} pass @param {Moment} moment */
export function isLandmark(pass, moment) {
  const last = pass.moments[moment.index + 1]?.layer !== moment.layer;
  return moment.step.kind === "softmax" || (last && pass.layers <= SOFTMAX_ONLY_ABOVE);
}

/** @param {Pass} pass @returns {Part[]} */
export function partsOf(pass) {
  const [top, logits] = [pass.moment("crop", null), pass.moment("logits", null)];
  const firstBlock = pass.moments.find((moment) => moment.layer !== null)?.index ?? 0;
  const nameOf = (/** @type {Moment} */ { index, layer }) => {
    if (layer !== null) return `block ${layer}`;
    if (index <= top.index) return "text";
    return index < firstBlock ? "embed" : index <= logits.index ? "logits" : "sample";
  };
  /** @type {Part[]} */
  const parts = [];
  for (const moment of pass.moments) {
    const name = nameOf(moment);
    if (parts.at(-1)?.name !== name) parts.push({ name, layer: moment.layer, moments: [] });
    parts[parts.length - 1].moments.push(moment);
  }
  return parts;
}

/** Entering a part: at the same line if it has it, so that blocks can be compared.
 * @param {Pass} pass @param {State} state @param {Part} part */
export function toPart(pass, state, { moments }) {
  const from = pass.moment(state.step, state.layer);
  const same = moments.find((moment) => moment.step === from.step && moment !== from);
  return toMoment(pass, state, same ?? moments[0]);
}

/** @param {Pass} pass @param {State} state @param {number} by */
export function skipped(pass, state, by) {
  const parts = partsOf(pass);
  const from = pass.moment(state.step, state.layer);
  const at = parts.findIndex((part) => part.moments.includes(from));
  if (at + by === parts.length) return toMoment(pass, state, pass.moments[pass.moments.length - 1]);
  return toPart(pass, state, parts[clamp(at + by, 0, parts.length - 1)]);
}
