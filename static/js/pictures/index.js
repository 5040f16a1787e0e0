/** A step's picture follows from its kind of operation, so a new listing needs no new code here. */

import { pictureKeys } from "../core/steps.js";
import { activation } from "./activation.js";
import { add } from "./add.js";
import { linear } from "./linear.js";
import { logits } from "./logits.js";
import { lookup } from "./lookup.js";
import { mask } from "./mask.js";
import { mix } from "./mix.js";
import { multiply } from "./multiply.js";
import { norm } from "./norm.js";
import { operationNumbers } from "./operations/index.js";
import { rotate } from "./rotate.js";
import { sampler } from "./sampler.js";
import { scores } from "./scores.js";
import { softmax } from "./softmax.js";
import { split } from "./split.js";
import { append, crop, tokenize } from "./text.js";
import { isUnusual, unusual } from "./unusual.js";

/** By kind, or by kind and axis where that differs. @type {Record<string, (subject: Subject) => Promise<Picture>>} */
const PICTURES = {
  tokenize,
  crop,
  lookup,
  add,
  norm,
  linear,
  split,
  scores,
  mask,
  softmax,
  mix,
  activation,
  rotate,
  multiply,
  "linear vocabulary": logits,
  divide: sampler,
  filter: sampler,
  "softmax vocabulary": sampler,
  draw: sampler,
  append,
  operation: operationNumbers,
};

/** @param {Subject} subject */
export function pictureOf(subject) {
  const [specific, general] = pictureKeys(subject.hookPoint.step);
  if (isUnusual(subject)) return unusual(subject);
  return (PICTURES[specific] ?? PICTURES[general])(subject);
}
