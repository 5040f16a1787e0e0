/** A step's idea: one picture of words and arrows, chosen by what the step does. */

import { pictureKeys } from "../../core/steps.js";
import { isHidden } from "../../core/url.js";
import { operationIdea } from "../operations/index.js";
import { captionOfUnusual, editsAt } from "../unusual.js";
import { logits, sampler } from "./choosing.js";
import { drawDigits, loadDigits } from "./digits.js";
import { edited, notANumber } from "./edited.js";
import { positionRow, sum, tokenRow } from "./embedding.js";
import { routing } from "./experts.js";
import { sharedKeys } from "./groups.js";
import { onePart, threeParts, turning } from "./heads.js";
import { bend, gating, pushes, tests } from "./neurons.js";
import { norm } from "./norm.js";
import { scores } from "./scores.js";
import { mix, softmax } from "./sharing.js";
import { append, crop, mask, tokenize } from "./text.js";
import { headsJoin, residual } from "./updates.js";
import { hasWindow, sliding } from "./window.js";

/** By role or, failing that, by kind and axis, or by kind.
 * @type {Record<string, (subject: Subject) => Promise<Idea>>} */
const IDEAS = {
  tokenize,
  crop,
  "token embedding": tokenRow,
  "position embedding": positionRow,
  add: sum,
  norm,
  "linear qkv": threeParts,
  split: onePart,
  "linear head": onePart,
  rotate: turning,
  scores,
  mask,
  "softmax key": softmax,
  mix,
  "attention update": headsJoin,
  "attention residual": residual,
  "linear neuron": tests,
  activation: bend,
  multiply: gating,
  "MLP update": pushes,
  "MLP residual": residual,
  logits,
  divide: sampler,
  filter: sampler,
  "softmax vocabulary": sampler,
  draw: sampler,
  append,
};

/** @param {Subject} subject @returns {Promise<Idea>} */
async function chosen(subject) {
  const { pass, hookPoint, cell } = subject;
  const { step } = hookPoint;
  if (step.axis === "expert" && Number.isFinite(cell.value)) return routing(subject);
  if (step.kind === "operation" && !editsAt(subject).length) return operationIdea(subject);
  const isMasked = cell.value === -Infinity && step.axis === "key";
  if (pass.isSampled(hookPoint) ? pass.broken : !(Number.isFinite(cell.value) || isMasked))
    return notANumber(subject);
  const [usual] = [step.role ?? "", ...pictureKeys(step)].flatMap((key) => IDEAS[key] ?? []);
  const edits = editsAt(subject).filter(({ row }) => (row ?? subject.row) === subject.row);
  if (!edits.length) {
    if (step.role === "keys" && pass.groups < pass.heads) return sharedKeys(subject);
    if (step.kind === "mask" && (await hasWindow(pass, hookPoint, subject.head)))
      return sliding(subject);
    return usual(subject);
  }
  // These pictures show their line's result as it is, whatever made it.
  if (step.kind !== "operation" && (step.axis === "key" || step.kind === "split"))
    return { ...(await usual(subject)), ...captionOfUnusual(subject) };
  return edited(subject);
}

/** @param {Subject} subject @returns {Promise<Picture<WalkFrame>>} */
export async function ideaOf(subject) {
  const [idea, digits] = await Promise.all([
    chosen(subject),
    isHidden(subject.state, "arithmetic") ||
    subject.hookPoint.step.axis === "expert" ||
    subject.hookPoint.step.kind === "operation"
      ? null
      : loadDigits(subject),
  ]);
  return {
    ...idea,
    draw(pen, { t }) {
      const taken =
        digits && !idea.hasDigits ? drawDigits(pen, pen.whole, digits, subject.row) + 4 : 0;
      idea.draw(pen, { ...pen.whole, h: pen.whole.h - taken }, t);
    },
  };
}
