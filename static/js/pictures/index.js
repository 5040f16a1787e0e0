/** A step's picture follows from its kind of operation, so a new listing needs no new code here. */

import { activation } from "./activation.js";
import { add } from "./add.js";
import { linear } from "./linear.js";
import { logits } from "./logits.js";
import { lookup } from "./lookup.js";
import { mask } from "./mask.js";
import { mix } from "./mix.js";
import { multiply } from "./multiply.js";
import { norm } from "./norm.js";
import { rotate } from "./rotate.js";
import { sampler } from "./sampler.js";
import { scores } from "./scores.js";
import { softmax } from "./softmax.js";
import { append, crop, tokenize } from "./text.js";
import { isUnusual, unusual } from "./unusual.js";

/** By kind, or by kind and axis where that differs. @type {Record<string, (scene: Scene) => Promise<Picture>>} */
const PICTURES = {
  tokenize,
  crop,
  lookup,
  add,
  norm,
  linear,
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
};

/** @param {Scene} scene */
export function pictureOf(scene) {
  const { kind, axis } = scene.moment.step;
  if (isUnusual(scene)) return unusual(scene);
  return (PICTURES[`${kind} ${axis}`] ?? PICTURES[kind])(scene);
}
