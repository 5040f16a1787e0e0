/** A box with numbered axes, for curves. */

import { range } from "../core/numbers.js";
import { count } from "../core/words.js";

/** @import { Pen } from "./pen.js" */
/** @typedef {{ marks?: number[], write?: (value: number) => string }} Axis */

/** Round numbers from `low` to `high`, at most `most` of them.
 * @param {Span} span @param {number} most */
export function ticks([low, high], most) {
  const unit = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = unit * ([1, 2, 5].find((n) => (high - low) / (unit * n) <= most) ?? 10);
  const all = range(Math.ceil(low / step), Math.floor(high / step + 1e-9) + 1);
  return all.map((n) => Number((n * step).toPrecision(6)));
}

export class Plot {
  /** @param {Box} room which holds the labels too @param {Span} across @param {Span} up */
  constructor(room, across, up) {
    this.box = { x: room.x + 40, y: room.y + 8, w: room.w - 54, h: room.h - 46 };
    this.across = across;
    this.up = up;
  }

  /** @param {number} x @param {number} y @returns {Point} */
  at(x, y) {
    const { box, across, up } = this;
    const share = (/** @type {number} */ value, /** @type {Span} */ [low, high]) =>
      (value - low) / (high - low);
    return [box.x + box.w * share(x, across), box.y + box.h * (1 - share(y, up))];
  }

  /** The value under a pointer's x. @param {number} x */
  valueAt(x) {
    const [low, high] = this.across;
    return low + ((high - low) * (x - this.box.x)) / this.box.w;
  }

  /** @param {Pen} pen @param {string} name of the lower axis @param {Axis} [across] @param {Axis} [up] */
  drawAxes(pen, name, across = {}, up = {}) {
    const { box } = this;
    const { write = count, marks = ticks(this.across, box.w / 70) } = across;
    for (const value of up.marks ?? ticks(this.up, Math.max(2, box.h / 44))) {
      const [, y] = this.at(0, value);
      pen.faded(0.7, () => pen.fill({ ...box, y, h: 1 }, "line"));
      pen.text((up.write ?? String)(value), box.x - 7, y, { align: "right" });
    }
    for (const value of marks) {
      pen.text(write(value), this.at(value, 0)[0], box.y + box.h + 12, { align: "center" });
    }
    pen.text(name, box.x + box.w / 2, box.y + box.h + 29, { align: "center", max: box.w + 30 });
  }
}
