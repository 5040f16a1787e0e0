/** Summaries of vectors. */

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** @param {number} start @param {number} stop */
export const range = (start, stop) => Array.from({ length: stop - start }, (_, n) => start + n);

/** @param {Span} span */
export const length = (span) => span[1] - span[0];

/** @param {Vector} values */
export function sum(values) {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

/** @param {Vector} a @param {Vector} b */
export const products = (a, b) => Array.from(a, (value, index) => value * b[index]);

/** @param {Vector} a @param {Vector} b */
export const dot = (a, b) => sum(products(a, b));

/** @param {Vector} values @param {number} by */
export const scaled = (values, by) => Array.from(values, (value) => value * by);

/** @param {Vector} a @param {Vector} b @param {number} [times] how much of `b` */
export const added = (a, b, times = 1) => Array.from(a, (value, n) => value + times * b[n]);

/** @param {Vector} values */
export const magnitude = (values) => Math.sqrt(dot(values, values));

/** @param {Vector} values */
export function meanAndSpread(values) {
  const mean = sum(values) / values.length;
  const spread = magnitude(Array.from(values, (value) => value - mean)) / Math.sqrt(values.length);
  return { mean, spread };
}

/** The indices of the `count` largest values, largest first.
 * @param {Vector} values @param {number} count */
export function largest(values, count) {
  return range(0, values.length)
    .sort((a, b) => values[b] - values[a] || a - b)
    .slice(0, count);
}

/** The size below which `share` of the finite values lie. Never 0, so it can be divided by.
 * @param {Vector[]} vectors @param {number} share */
export function percentile(vectors, share) {
  const sizes = new Float32Array(sum(vectors.map((vector) => vector.length)));
  let used = 0;
  for (const vector of vectors) {
    for (const value of vector) {
      if (value < Infinity && !isMasking(value)) sizes[used++] = Math.abs(value);
    }
  }
  const sorted = sizes.subarray(0, used).sort();
  return sorted[Math.min(used - 1, Math.floor(used * share))] || sorted[used - 1] || 1;
}

/** `size` indices around `centre`, moved to lie within 0 to `total`.
 * @param {number} centre @param {number} size @param {number} total @returns {Span} */
export function around(centre, size, total) {
  const start = clamp(Math.round(centre - size / 2), 0, Math.max(0, total - size));
  return [start, Math.min(total, start + size)];
}

/** A mask hides a score with −∞ or, in many people's code, with a huge number. @param {number} value */
export const isMasking = (value) => value < -1e7;
