/** The side panel for cells that are made from whole vectors. */

import { tr } from "../core/language.js";
import { percentile, products } from "../core/numbers.js";
import { counted, number, percent, say } from "../core/words.js";
import { below } from "../draw/boxes.js";
import { drawBars, drawStrip, senseBars, stripOf } from "../draw/vectors.js";
import { sideFormula } from "./card.js";
import { toOrigin } from "./formula.js";

/** @import { Scale } from "../draw/palette.js" */
/** @import { Pen } from "../draw/pen.js" */
/** @typedef {{ key: string, title: Word[], scale?: Scale }} Factor */

export const OPERAND_HEIGHT = 50;

/** A titled strip. If an earlier line made it, a click goes there.
 * @param {Pen} pen @param {Cell} cell @param {Factor} factor @param {Box} box */
export function drawOperand(pen, cell, { key, title, scale }, box) {
  const { values, origin } = cell.operands[key];
  const map = stripOf(values, 256, scale);
  const { limit } = map.scale;
  const ends = scale ? `0–${percent(limit)}` : `±${number(limit, 2)}`;
  const used = pen.text(ends, box.x + box.w, box.y + 9, { align: "right" });
  pen.title(title, { ...box, w: box.w - used - 6 });
  const strip = { ...box, y: box.y + 21, h: OPERAND_HEIGHT - 22 };
  const grid = drawStrip(pen, map, strip, key, (n) => (origin ? { go: toOrigin(origin, n) } : {}));
  if (origin) pen.link(strip, tr`${key}: go to the line that made it`, toOrigin(origin));
  return grid;
}

/** @type {WeakMap<Cell, { terms: number[], limit: number }>} */
const multiplied = new WeakMap();

/** Two vectors, their products one by one, and the sum.
 * @param {Pen} pen @param {Subject} subject @param {Cell} cell @param {Factor} a @param {Factor} b */
export function drawDotProduct(pen, subject, cell, a, b) {
  const box = sideFormula(pen, subject, cell);
  if (!cell.operands[a.key]) return; // an edit made the cell, or an export left them out
  if (!multiplied.has(cell)) {
    const terms = products(cell.operands[a.key].values, cell.operands[b.key].values);
    multiplied.set(cell, { terms, limit: percentile([terms], 1) });
  }
  const { terms = [], limit = 1 } = multiplied.get(cell) ?? {};
  drawOperand(pen, cell, a, box);
  const times = box.y + OPERAND_HEIGHT + 12;
  pen.text("×", box.x + box.w / 2, times, { size: 18, colour: "ink", align: "center" });
  drawOperand(pen, cell, b, below(box, times + 8));
  const rest = below(box, times + OPERAND_HEIGHT + 24);
  pen.title(say`${counted(terms.length, "product")}`, rest);
  const bars = { ...rest, y: rest.y + 20, h: rest.h - 42 };
  drawBars(pen, terms, bars, limit);
  senseBars(pen, terms, bars, limit, "product");
  pen.text(tr`Click a strip to go to the line that made it.`, box.x, box.y + box.h - 4, {
    max: box.w,
  });
}
