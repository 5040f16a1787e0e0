/** A window of a matrix, perhaps shrunk. Every value in it is a real cell, never an average. */

import { length, percentile } from "../core/numbers.js";

export class Tile {
  /** @type {number | undefined} */
  #limit;

  /**
   * @param {Float32Array} values
   * @param {Span} rows @param {Span} cols the part of the matrix that this covers
   * @param {ArrayLike<number>} [stride] how many rows and columns each value stands for
   * @param {Int32Array} [where] each value's flat index in the window; absent: a block's first
   */
  constructor(values, rows, cols, stride = [1, 1], where) {
    this.values = values;
    this.rows = rows;
    this.cols = cols;
    this.stride = [stride[0], stride[1]];
    this.where = where;
    this.height = Math.ceil(length(rows) / stride[0]);
    this.width = Math.ceil(length(cols) / stride[1]);
  }

  /** One row, shrunk to at most `most` values as the server shrinks a matrix.
   * @param {Vector} vector @param {number} most */
  static ofRow(vector, most) {
    const stride = Math.ceil(vector.length / most);
    const where = Int32Array.from({ length: Math.ceil(vector.length / stride) }, (_, block) => {
      let best = block * stride;
      for (let n = best; n < Math.min(vector.length, (block + 1) * stride); n++) {
        if (Math.abs(vector[n]) > Math.abs(vector[best])) best = n;
      }
      return best;
    });
    const values = Float32Array.from(where, (index) => vector[index]);
    return new Tile(values, [0, 1], [0, vector.length], [1, stride], where);
  }

  get exact() {
    return this.stride[0] === 1 && this.stride[1] === 1;
  }

  /** Where a colour scale should end. GPT-2 has a few values a thousand times the usual size. */
  get limit() {
    this.#limit ??= percentile([this.values], 0.98);
    return this.#limit;
  }

  /** @param {Span} rows @param {Span} cols */
  covers(rows, cols) {
    const within = (/** @type {Span} */ a, /** @type {Span} */ b) => a[0] >= b[0] && a[1] <= b[1];
    return within(rows, this.rows) && within(cols, this.cols);
  }

  /** The cell that is shown where (row, col) lies. @param {number} row @param {number} col */
  at(row, col) {
    const down = Math.floor((row - this.rows[0]) / this.stride[0]);
    const across = Math.floor((col - this.cols[0]) / this.stride[1]);
    const index = down * this.width + across;
    const flat = this.where?.[index];
    const wide = length(this.cols);
    return {
      row: this.rows[0] + (flat === undefined ? down * this.stride[0] : Math.floor(flat / wide)),
      col: this.cols[0] + (flat === undefined ? across * this.stride[1] : flat % wide),
      value: this.values[index],
    };
  }
}
