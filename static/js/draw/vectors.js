/** One vector: as a strip of colours, as bars about zero, or as a ranked list. */

import { clamp, percentile } from "../core/numbers.js";
import { exact, number } from "../core/words.js";
import { Tile } from "../data/tile.js";
import { Grid } from "./grid.js";
import { Heatmap } from "./heatmap.js";

/** @import { Colour, Scale } from "./palette.js" */
/** @import { Pen } from "./pen.js" */

/** @type {WeakMap<Vector, Heatmap>} */
const strips = new WeakMap();

/** @param {Vector} values @param {number} [most] @param {Scale} [scale] */
export function stripOf(values, most = 256, scale) {
  let map = strips.get(values);
  if (!map || map.tiles[0].stride[1] !== Math.ceil(values.length / most)) {
    map = new Heatmap(
      [Tile.ofRow(values, most)],
      scale ?? { kind: "signed", limit: percentile([values], 0.98) },
    );
    strips.set(values, map);
  }
  return map;
}

/** Draw a strip whose cells give their exact values on hover.
 * @param {Pen} pen @param {Heatmap} map @param {Box} box @param {string} name
 * @param {(col: number) => Target} [more] @param {Span} [cols] */
export function drawStrip(pen, map, box, name, more, cols) {
  const grid = new Grid(map, box, map.rows, cols);
  grid.paint(pen);
  grid.sense(pen, name, (row, col) => ({
    tip: `${name}[${col}] = ${exact(map.tiles[0].at(row, col).value)}`,
    ...more?.(col),
  }));
  return grid;
}

/** A limit for bars that leaves room for all but the wildest values. @param {Vector[]} vectors */
export function barLimit(...vectors) {
  return Math.min(percentile(vectors, 1), 2 * percentile(vectors, 0.98));
}

/**
 * A bar for every value, cut off at ±`limit`.
 * @param {Pen} pen @param {Vector} values @param {Box} box @param {number} limit
 * @param {{ from?: Vector, colour?: Colour }} [options] `from`: where the bars start, if not 0
 */
export function drawBars(pen, values, box, limit, { from, colour } = {}) {
  const pitch = box.w / values.length;
  const width = pitch > 3 ? pitch - 1 : Math.max(pitch, 0.9);
  const y = (/** @type {number} */ value) =>
    box.y + (box.h / 2) * (1 - clamp(value / limit, -1, 1));
  for (const sign of [1, -1]) {
    pen.context.fillStyle = pen.palette.css[colour ?? (sign > 0 ? "positive" : "negative")];
    for (let n = 0; n < values.length; n++) {
      const start = from?.[n] ?? 0;
      if ((values[n] - start) * sign > 0) {
        pen.context.fillRect(box.x + n * pitch, y(start), width, y(values[n]) - y(start));
      }
    }
  }
  pen.fill({ ...box, y: y(0) - 0.5, h: 1 }, "line");
}

/** The bars' exact values on hover, and their limit.
 * @param {Pen} pen @param {Vector} values @param {Box} box @param {number} limit
 * @param {string} name @param {(col: number) => Target} [more] */
export function senseBars(pen, values, box, limit, name, more) {
  pen.text(`±${number(limit, 2)}`, box.x + box.w, box.y - 11, { align: "right" });
  pen.region(box, (x) => {
    const shown = stripOf(values).tiles[0];
    const { col, value } = shown.at(0, Math.floor(((x - box.x) / box.w) * values.length));
    return { tip: `${name}[${col}] = ${exact(value)}`, ...more?.(col) };
  });
}

/**
 * @typedef {{ name: string, share: number, text: string, chosen?: boolean, target?: Target }} Ranked
 * `share` is the bar's length, from 0 to 1.
 */

/** Names with a bar and a figure each. Returns the pitch of the rows.
 * @param {Pen} pen @param {Ranked[]} items @param {Box} box */
export function drawRanking(pen, items, box, grow = 1, most = 24) {
  const pitch = Math.min(most, box.h / Math.max(1, items.length));
  const names = Math.min(box.w * 0.5, Math.max(...items.map((i) => i.name.length)) * 7.8 + 10);
  const room = box.w - names - 52;
  for (const [n, { name, share, text, chosen, target }] of items.entries()) {
    const y = box.y + (n + 0.5) * pitch;
    const style = { mono: true, bold: chosen, colour: chosen ? "ink" : "soft" };
    pen.text(name, box.x + names - 8, y, { ...style, align: "right", max: names - 8 });
    const w = Math.max(1, room * clamp(share, 0, 1) * grow);
    const bar = { x: box.x + names, y: y - pitch * 0.34, w, h: pitch * 0.68 };
    pen.fill(bar, chosen ? "accent" : "tint", 3);
    pen.faded(grow, () => pen.text(text, bar.x + w + 5, y, style));
    if (target) pen.region({ ...box, y: y - pitch / 2, h: pitch }, target);
  }
  return pitch;
}
