/** Vectors of many numbers as points on a plane, and how much of them that plane keeps. */

import { added, dot, largest, magnitude, scaled, sum } from "./numbers.js";

const ROUNDS = 24; // of power iteration

/** @param {Vector} vector */
const unit = (vector) => scaled(vector, 1 / (magnitude(vector) || 1));

/** The direction along which the vectors are longest. @param {Vector[]} vectors */
function principal(vectors) {
  let axis = unit(vectors[largest(vectors.map(magnitude), 1)[0]]);
  for (let round = 0; round < ROUNDS; round++) {
    const from = axis;
    axis = unit(
      vectors.reduce((total, each) => added(total, each, dot(each, from)), scaled(from, 0)),
    );
  }
  return axis;
}

/** Vectors of two numbers stay as they are. Others get the plane that keeps most of them, among
 * those whose first axis is `along`. `kept` is a share of the summed squared lengths of `drawn`.
 * @param {Vector[]} vectors @param {Vector} [along] @param {Vector[]} [drawn]
 * @returns {{ project: (vector: Vector) => Point, kept: number, exact: boolean }} */
export function planeFor(vectors, along, drawn = vectors) {
  if (vectors[0].length === 2) return { project: ([x, y]) => [x, y], kept: 1, exact: true };
  const first = along && magnitude(along) ? unit(along) : principal(vectors);
  const squares = (/** @type {Vector[]} */ all) => sum(all.map((each) => dot(each, each)));
  const rest = vectors.map((each) => added(each, first, -dot(each, first)));
  // What rounding leaves of vectors that lie along the first axis points nowhere in particular.
  const second = squares(rest) > 1e-10 * squares(vectors) ? principal(rest) : scaled(first, 0);
  /** @param {Vector} vector @returns {Point} */
  const project = (vector) => [dot(vector, first), dot(vector, second)];
  return { project, kept: squares(drawn.map(project)) / squares(drawn) || 1, exact: false };
}
