/** Motion as a function of `t`, from 0 to 1. Nothing here remembers the frame before. */

import { clamp, length, range } from "../core/numbers.js";

/** How far `t` is through the stretch from `from` to `to`, eased.
 * @param {number} t @param {number} from @param {number} to */
export function phase(t, from, to) {
  const x = clamp((t - from) / (to - from), 0, 1);
  return x * x * (3 - 2 * x);
}

/** The progress of item `index` when `count` items set off one after another.
 * @param {number} t @param {number} index @param {number} count */
export function stagger(t, index, count, spread = 0.45) {
  const delay = count > 1 ? (spread * index) / (count - 1) : 0;
  return phase(t, delay, count > 1 ? delay + 1 - spread : 1);
}

/** The stretch of `t` from `from` to `to` as its own 0 to 1, not eased.
 * @param {number} t @param {number} from @param {number} to */
export const during = (t, from, to) => clamp((t - from) / (to - from), 0, 1);

/** @param {number} a @param {number} b @param {number} t */
export const mix = (a, b, t) => a + (b - a) * t;

/** @param {Point} a @param {Point} b @param {number} t @returns {Point} */
export const mixPoint = (a, b, t) => [mix(a[0], b[0], t), mix(a[1], b[1], t)];

/** The point at `t` along the curve that `Pen.ribbon` draws.
 * @param {Point} from @param {Point} to @param {number} t @returns {Point} */
export const alongRibbon = (from, to, t) => [
  mix(from[0], to[0], 1.5 * t * (1 - t) + t ** 3),
  mix(from[1], to[1], phase(t, 0, 1)),
];

/** @param {Box} a @param {Box} b @param {number} t @returns {Box} */
export function mixBox(a, b, t) {
  return { x: mix(a.x, b.x, t), y: mix(a.y, b.y, t), w: mix(a.w, b.w, t), h: mix(a.h, b.h, t) };
}

/** A span cut into pieces that move as one: single rows if there are few.
 * @param {Span} span @returns {Span[]} */
export function bands(span, most = 24) {
  const size = Math.ceil(length(span) / most);
  return range(0, Math.ceil(length(span) / size)).map((n) => [
    span[0] + n * size,
    Math.min(span[1], span[0] + (n + 1) * size),
  ]);
}
