/** A card that holds arrows and points, to one scale in both directions. */

import { tr } from "../core/language.js";
import { range } from "../core/numbers.js";
import { roughly } from "../core/words.js";
import { grown, middle } from "./boxes.js";
import { mixPoint } from "./motion.js";

/** @import { Pen, Style } from "./pen.js" */

const MARGINS = [62, 28]; // across and down, for labels

export class Plane {
  /** Draws the card. `kept` is the share of the vectors that the plane keeps.
   * @param {Pen} pen @param {Box} box @param {Point[]} points that must fit, beside the origin
   * @param {{ kept: number, exact?: boolean }} projection */
  constructor(pen, box, points, { kept, exact }) {
    this.pen = pen;
    const note = kept < 0.9995 ? 20 : 0;
    this.box = { ...box, h: box.h - note };
    const [xs, ys] = [0, 1].map((axis) => {
      const all = [0, ...points.map((point) => point[axis]).filter(Number.isFinite)];
      return [Math.min(...all), Math.max(...all)];
    });
    const room = [box.w - 2 * MARGINS[0], this.box.h - 2 * MARGINS[1]];
    const scale = Math.min(room[0] / (xs[1] - xs[0]), room[1] / (ys[1] - ys[0]));
    this.scale = scale > 0 && scale < Infinity ? scale : 1;
    const [x, y] = middle(this.box);
    /** @type {Point} */
    this.origin = [x - ((xs[0] + xs[1]) / 2) * this.scale, y + ((ys[0] + ys[1]) / 2) * this.scale];
    pen.fill(box, "panel", 10);
    pen.outline(box, "line", 1, 10);
    if (exact) this.#drawGrid();
    const said = tr`this plane keeps ${roughly(kept)} of the vectors`;
    if (note) pen.text(said, box.x + 10, box.y + box.h - 13, { max: box.w - 20 });
  }

  #drawGrid() {
    const { pen, box, origin, scale } = this;
    const unit = 10 ** Math.ceil(Math.log10(14 / scale));
    const pitch = unit * scale;
    const lines = (
      /** @type {number} */ from,
      /** @type {number} */ size,
      /** @type {number} */ zero,
    ) => range(Math.ceil((from - zero) / pitch), Math.floor((from + size - zero) / pitch) + 1);
    for (const n of lines(box.x + 4, box.w - 8, origin[0]))
      pen.faded(n ? 0.3 : 1, () => pen.fill({ ...box, x: origin[0] + n * pitch, w: 1 }, "line"));
    for (const n of lines(box.y + 4, box.h - 8, origin[1]))
      pen.faded(n ? 0.3 : 1, () => pen.fill({ ...box, y: origin[1] + n * pitch, h: 1 }, "line"));
    pen.text(tr`grid of ${unit}`, box.x + 8, box.y + box.h - 12);
  }

  /** @param {Point} point @returns {Point} */
  at([x, y]) {
    return [this.origin[0] + x * this.scale, this.origin[1] - y * this.scale];
  }

  /** The point under a place in the picture, held within the card. @param {Point} place @returns {Point} */
  valueAt(place) {
    const { x, y, w, h } = grown(this.box, -14);
    const [across, down] = [
      Math.max(x, Math.min(x + w, place[0])),
      Math.max(y, Math.min(y + h, place[1])),
    ];
    return [(across - this.origin[0]) / this.scale, (this.origin[1] - down) / this.scale];
  }

  /** @param {Point} from @param {Point} to @param {string} colour @param {number} grown from 0 to 1 */
  arrow(from, to, colour, width = 3, grown = 1) {
    this.pen.arrow(this.at(from), this.at(mixPoint(from, to, grown)), colour, width);
  }

  /** Just past an arrow's tip. @param {string} text @param {Point} to @param {Style} style */
  labelTip(text, to, style, gap = 8) {
    const angle = Math.atan2(-to[1], to[0]);
    this.pen.label(
      text,
      this.at(to),
      angle,
      grown(this.box, -3),
      { size: 16, max: 170, ...style },
      gap,
    );
  }

  /** Beside an arrow's middle: to its left, or with `side` −1 to its right.
   * @param {string} text @param {Point} from @param {Point} to @param {Style} style */
  labelSide(text, from, to, style, side = 1) {
    const angle = Math.atan2(from[1] - to[1], to[0] - from[0]) - (side * Math.PI) / 2;
    const centre = this.at(mixPoint(from, to, 0.5));
    this.pen.label(text, centre, angle, grown(this.box, -3), { size: 16, max: 200, ...style });
  }
}
