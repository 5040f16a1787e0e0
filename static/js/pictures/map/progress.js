/** How far a pass has come, in the Map's terms. */

/** @import { Pass } from "../../data/pass.js" */
/** @import { Mapped } from "./index.js" */
/** "whole" is the first step, at which the Map shows all that is to come.
 * @typedef {"whole" | "text" | "embed" | "attention" | "MLP" | "logits" | "sample" | "append"} Stretch */

/** @param {Pass} pass @param {HookPoint} hookPoint @returns {Stretch} */
export function stretchOf(pass, { index, layer, step }) {
  if (layer !== null) {
    const attends = index <= pass.endOf(layer, false).index;
    return attends || step.role === "attention norm" ? "attention" : "MLP";
  }
  if (index <= pass.at("window").index) return index ? "text" : "whole";
  if (step.kind === "append") return "append";
  if (index > pass.at("logits").index) return "sample";
  const isLate = pass.layers > 0 && index > pass.endOf(0, true).index;
  return isLate || step.role === "logits" ? "logits" : "embed";
}

/** Whether a block is still to run. @param {Mapped} mapped @param {number} block */
export function isAhead({ stretch, hookPoint }, block) {
  return stretch === "text" || stretch === "embed" || block > (hookPoint.layer ?? Infinity);
}

/** How much of a block's line has run, from 0 to 1.
 * @param {Mapped} mapped @param {HookPoint} line @param {number} t */
export function ran({ stretch, hookPoint }, line, t) {
  if (stretch === "whole") return 1;
  return hookPoint === line ? t : Number(hookPoint.index > line.index);
}

/** The change of state that goes into a step's idea.
 * @param {HookPoint} hookPoint @param {Partial<State>} [more] @returns {Partial<State>} */
export function into({ step, layer }, more) {
  return { detail: "idea", step: step.name, ...(layer !== null && { layer }), ...more };
}

/** The step that a block's MLP leads to. A block may have no MLP. @param {Pass} pass @param {number} block */
export const mlpOf = (pass, block) => pass.ifAny("MLP update", block) ?? pass.endOf(block, true);
