/** What each kind of line does to a gradient on its way back. */

import { tr } from "../../core/language.js";
import { number, say, strong } from "../../core/words.js";

/** By kind and axis, or by kind: the headline, and the rule. @type {Record<string, string[]>} */
const RULES = {
  add: [
    tr`A sum hands its gradient to both terms`,
    tr`Nothing is lost on the way, which is why the residual stream lets deep models learn.`,
  ],
  linear: [
    tr`The gradient goes back through the same matrix`,
    tr`Each input is blamed by how strongly its weights tie it to each output.`,
  ],
  norm: [
    tr`A norm rescales the gradient too`,
    tr`Making a vector longer would change nothing, so that part of the gradient is dropped.`,
  ],
  split: [tr`The heads' gradients are laid side by side`, tr`No number changes.`],
  rotate: [
    tr`The gradient is turned back`,
    tr`It turns by the same angle the other way, and keeps its length.`,
  ],
  scores: [
    tr`A score's gradient goes to its query and its key`,
    tr`Each is pushed along the other.`,
  ],
  mask: [tr`What was hidden gets no gradient`, tr`A hidden score could not have changed the loss.`],
  softmax: [
    tr`Attention learns where it should have looked`,
    tr`A share can only grow at the cost of the others.`,
  ],
  mix: [
    tr`Gradient flows back to the tokens that were read`,
    tr`Each value gets the gradient times the attention that it was paid.`,
  ],
  activation: [
    tr`Silent neurons get almost no gradient`,
    tr`The gradient is multiplied by the bend's slope, which is flat where a neuron is dark.`,
  ],
  multiply: [
    tr`A gate and its neuron scale each other's gradient`,
    tr`A closed gate lets no gradient back.`,
  ],
  lookup: [tr`The gradient ends in a table's rows`, tr`Only the rows that were looked up get any.`],
  operation: [
    tr`The gradient goes back through this line`,
    tr`Autograd knows the slope of every operation in it.`,
  ],
};

/** @param {Step} step */
export function ruleOf({ role, kind }) {
  const loss = [
    tr`The backward pass starts at the loss`,
    tr`A logit's gradient is its chance, less 1 for the right token, over the number of guesses.`,
  ];
  const [headline, rule] = role === "logits" ? loss : RULES[kind];
  return { headline, rule };
}

/** @param {number} value @returns {Word} */
export const slope = (value) => strong(number(value), "gradient");

/** What one number of a gradient means. @param {number} value @returns {Word[]} */
export function meaningOf(value) {
  if (!value) return say`has a gradient of ${slope(value)}: the loss does not depend on it`;
  return say`has a gradient of ${slope(value)}, so ${value > 0 ? tr`lowering` : tr`raising`} it would lessen the loss`;
}
