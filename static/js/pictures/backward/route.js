/** Which steps the backward pass visits. */

/** @import { Pass } from "../../data/pass.js" */

/** From the logits to the embeddings. @param {Pass} pass */
export const wayBack = (pass) => pass.hookPoints.filter(({ step }) => step.has_gradient).reverse();

/** The step itself if it has a gradient, and otherwise the one that the backward pass met last.
 * @param {Pass} pass @param {HookPoint} hookPoint */
export function withGradient(pass, hookPoint) {
  const way = wayBack(pass);
  if (hookPoint.index <= pass.at("window").index) return way[0];
  return way.findLast(({ index }) => index >= hookPoint.index) ?? way[0];
}
