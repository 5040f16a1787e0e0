/** Rectangles, and where they lie. */

/** @param {Box} box @param {number} x @param {number} y */
export const contains = (box, x, y) =>
  x >= box.x && x < box.x + box.w && y >= box.y && y < box.y + box.h;

/** @param {Box} box @param {number} by @returns {Box} */
export const grown = (box, by) => ({
  x: box.x - by,
  y: box.y - by,
  w: box.w + 2 * by,
  h: box.h + 2 * by,
});

/** What is left of `box` from `y` down. @param {Box} box @param {number} y @returns {Box} */
export const below = (box, y) => ({ ...box, y, h: box.y + box.h - y });

/** @param {Box} box @returns {Point} */
export const middle = ({ x, y, w, h }) => [x + w / 2, y + h / 2];

/** @param {Point} centre @param {number} w @returns {Box} */
export const boxAt = ([x, y], w, h = w) => ({ x: x - w / 2, y: y - h / 2, w, h });

/** @param {Box} a @param {Box} b */
export const overlap = (a, b) =>
  Math.min(a.x + a.w, b.x + b.w) - Math.max(a.x, b.x) > 1 &&
  Math.min(a.y + a.h, b.y + b.h) - Math.max(a.y, b.y) > 1;
