/** Moving through a pass: the changes of state that lead to a neighbouring step or part. */

import { clamp } from "../../core/numbers.js";
import { wayBack, withGradient } from "../../pictures/backward/route.js";

/** @import { Pass } from "../../data/pass.js" */
/** A stretch of the timeline. @typedef {{ name: string, layer: number | null, hookPoints: HookPoint[] }} Part */

const SOFTMAX_ONLY_ABOVE = 12; // blocks: with more, Play shows one step of each instead of two

/** The selected column and the zoom carry over only if the columns mean the same there.
 * @param {Pass} pass @param {State} state @param {HookPoint} to @returns {Partial<State>} */
export function toHookPoint(pass, state, to) {
  const alike = pass.hookPoint(state.step, state.layer).step.axis === to.step.axis;
  const columns = alike ? {} : { col: null, cols: null, rows: null };
  return { step: to.step.name, layer: to.layer ?? state.layer, t: 1, ...columns };
}

/** One step on or back, going round the loop of `generate` at its ends. Null if there is none.
 * @param {Pass} pass @param {State} state @param {number} by 1 or −1
 * @param {(hookPoint: HookPoint) => boolean} [wanted] @returns {Partial<State> | null} */
export function stepped(pass, state, by, wanted = () => true) {
  const { hookPoints, trace, ask } = pass;
  const from = pass.hookPoint(state.step, state.layer);
  if (state.backward) {
    const way = wayBack(pass);
    // The Map starts with the whole backward pass, before its first step.
    const isWhole = state.detail === "map" && from.index <= pass.at("window").index;
    const at = isWhole ? -1 : way.indexOf(withGradient(pass, from));
    const to =
      by > 0 ? way.slice(at + 1).find(wanted) : way.slice(0, Math.max(0, at)).findLast(wanted);
    return to ? toHookPoint(pass, state, to) : null;
  }
  const top = pass.at("window");
  const round = (
    /** @type {HookPoint} */ to,
    /** @type {number[]} */ generated,
    /** @type {number[]} */ ahead,
  ) => ({
    ...toHookPoint(pass, state, to),
    generated,
    ahead,
    row: null,
    rows: null,
  });
  if (by > 0 && from === hookPoints.at(-1)) {
    if (pass.broken) return null;
    const current = ask.generated.length === state.generated.length;
    return current
      ? round(top, [...state.generated, trace.draw.chosen.token.id], state.ahead.slice(1))
      : null;
  }
  if (by < 0 && from === top && state.generated.length) {
    return round(hookPoints[hookPoints.length - 1], state.generated.slice(0, -1), [
      ...state.generated.slice(-1),
      ...state.ahead,
    ]);
  }
  const to =
    by > 0
      ? hookPoints.slice(from.index + 1).find(wanted)
      : hookPoints.slice(0, from.index).findLast(wanted);
  return to ? toHookPoint(pass, state, to) : null;
}

/** Whether Play stops at a step of a block that it hurries through.
 * @param {Pass} pass @param {HookPoint} hookPoint */
export function isLandmark(pass, hookPoint) {
  const last = pass.hookPoints[hookPoint.index + 1]?.layer !== hookPoint.layer;
  return hookPoint.step.role === "attention weights" || (last && pass.layers <= SOFTMAX_ONLY_ABOVE);
}

/** @param {Pass} pass @returns {Part[]} */
export function partsOf(pass) {
  const [top, logits] = [pass.at("window"), pass.at("logits")];
  const firstBlock = pass.hookPoints.find((hookPoint) => hookPoint.layer !== null)?.index ?? 0;
  const nameOf = (/** @type {HookPoint} */ { index, layer }) => {
    if (layer !== null) return `block ${layer}`;
    if (index <= top.index) return "text";
    return index < firstBlock ? "embed" : index <= logits.index ? "logits" : "sample";
  };
  /** @type {Part[]} */
  const parts = [];
  for (const hookPoint of pass.hookPoints) {
    const name = nameOf(hookPoint);
    if (parts.at(-1)?.name !== name) parts.push({ name, layer: hookPoint.layer, hookPoints: [] });
    parts[parts.length - 1].hookPoints.push(hookPoint);
  }
  return parts;
}

/** Entering a part: at the same line if it has it, so that blocks can be compared.
 * @param {Pass} pass @param {State} state @param {Part} part */
export function toPart(pass, state, { hookPoints }) {
  const from = pass.hookPoint(state.step, state.layer);
  const same = hookPoints.find(
    (hookPoint) => hookPoint.step.name === from.step.name && hookPoint !== from,
  );
  return toHookPoint(pass, state, same ?? hookPoints[0]);
}

/** @param {Pass} pass @param {State} state @param {number} by */
export function skipped(pass, state, by) {
  const parts = partsOf(pass);
  const from = pass.hookPoint(state.step, state.layer);
  const at = parts.findIndex((part) => part.hookPoints.includes(from));
  if (state.backward) {
    const back = parts.filter(({ hookPoints }) => hookPoints.some(({ step }) => step.has_gradient));
    const own = back.findIndex(({ hookPoints }) => hookPoints.includes(withGradient(pass, from)));
    return toPart(pass, state, back[clamp(own - by, 0, back.length - 1)]);
  }
  if (at + by === parts.length)
    return toHookPoint(pass, state, pass.hookPoints[pass.hookPoints.length - 1]);
  return toPart(pass, state, parts[clamp(at + by, 0, parts.length - 1)]);
}
