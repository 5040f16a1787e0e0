/** What each kind of line does to a gradient on its way back. */

import { number, say, strong } from "../../core/words.js";

/** By kind and axis, or by kind: the headline, and the rule. @type {Record<string, string[]>} */
const RULES = {
  add: [
    "A sum hands its gradient to both terms",
    "Nothing is lost on the way, which is why the residual stream lets deep models learn.",
  ],
  linear: [
    "The gradient goes back through the same matrix",
    "Each input is blamed by how strongly its weights tie it to each output.",
  ],
  norm: [
    "A norm rescales the gradient too",
    "Making a vector longer would change nothing, so that part of the gradient is dropped.",
  ],
  split: ["The heads' gradients are laid side by side", "No number changes."],
  rotate: [
    "The gradient is turned back",
    "It turns by the same angle the other way, and keeps its length.",
  ],
  scores: ["A score's gradient goes to its query and its key", "Each is pushed along the other."],
  mask: ["What was hidden gets no gradient", "A hidden score could not have changed the loss."],
  softmax: [
    "Attention learns where it should have looked",
    "A share can only grow at the cost of the others.",
  ],
  mix: [
    "Gradient flows back to the tokens that were read",
    "Each value gets the gradient times the attention that it was paid.",
  ],
  activation: [
    "Silent neurons get almost no gradient",
    "The gradient is multiplied by the bend's slope, which is flat where a neuron is dark.",
  ],
  multiply: [
    "A gate and its neuron scale each other's gradient",
    "A closed gate lets no gradient back.",
  ],
  lookup: ["The gradient ends in a table's rows", "Only the rows that were looked up get any."],
  operation: [
    "The gradient goes back through this line",
    "Autograd knows the slope of every operation in it.",
  ],
};

/** @param {Step} step */
export function ruleOf({ role, kind }) {
  const loss = [
    "The backward pass starts at the loss",
    "A logit's gradient is its chance, less 1 for the right token, over the number of guesses.",
  ];
  const [headline, rule] = role === "logits" ? loss : RULES[kind];
  return { headline, rule };
}

/** @param {number} value @returns {Word} */
export const slope = (value) => strong(number(value), "gradient");

/** What one number of a gradient means. @param {number} value @returns {Word[]} */
export function meaningOf(value) {
  if (!value) return say`has a gradient of ${slope(value)}: the loss does not depend on it`;
  return say`has a gradient of ${slope(value)}, so ${value > 0 ? "lowering" : "raising"} it would lessen the loss`;
}
