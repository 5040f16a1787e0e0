/** Attention at one snapshot of a run: one head in full, and the others to choose from. */

import { tr } from "../../core/language.js";
import { sum } from "../../core/numbers.js";
import { label, percent, say, strong } from "../../core/words.js";
import { Tile } from "../../data/tile.js";
import { below, grown } from "../../draw/boxes.js";
import { Grid } from "../../draw/grid.js";
import { Heatmap } from "../../draw/heatmap.js";

/** @import { Pen } from "../../draw/pen.js" */
/** @import { Head } from "../heads/overview.js" */

/** The mean of each row's largest share. @param {number[][]} rows */
const focus = (rows) => sum(rows.map((row) => Math.max(...row))) / rows.length;

/** @param {Snapshot["attention"]} attention @returns {Head} */
export function sharpest(attention) {
  const all = attention.flatMap((heads, layer) => heads.map((_, head) => ({ layer, head })));
  const score = (/** @type {Head} */ { layer, head }) => focus(attention[layer][head]);
  return all.reduce((a, b) => (score(b) > score(a) ? b : a));
}

/** @type {WeakMap<number[][], Heatmap>} */
const maps = new WeakMap();

/** @param {number[][]} rows each as long as the keys that it sees */
function mapOf(rows) {
  const values = Float32Array.from(rows.flatMap((row) => rows.map((_, key) => row[key] ?? 0)));
  const tile = new Tile(values, [0, rows.length], [0, rows.length]);
  const map = maps.get(rows) ?? new Heatmap([tile], { kind: "share", limit: 1 }, true);
  maps.set(rows, map);
  return map;
}

/** @param {Pen} pen @param {Piece[]} tokens @param {Snapshot} snapshot @param {Head} chosen */
export function drawHeads(pen, tokens, { attention }, chosen) {
  const { whole } = pen;
  const rows = attention[chosen.layer][chosen.head];
  const title = say`Block ${chosen.layer}, head ${chosen.head}: the favourite key gets ${strong(percent(focus(rows)), "accent")} on average`;
  pen.title(title, whole);
  const side = Math.min(whole.h - 42, whole.w * 0.6);
  const grid = new Grid(mapOf(rows), { x: whole.x + 18, y: whole.y + 42, w: side, h: side });
  grid.paint(pen);
  const letter = /** @type {const} */ ({ mono: true, align: "center" });
  for (const [n, piece] of grid.cellWidth >= 9 ? tokens.entries() : []) {
    pen.text(label(piece), grid.box.x + (n + 0.5) * grid.cellWidth, grid.box.y - 10, letter);
    pen.text(label(piece), grid.box.x - 10, grid.rowY(n), letter);
  }
  grid.sense(pen, "weights", (row, col) => ({
    tip: `weights[${row}, ${col}] = ${(rows[row][col] ?? 0).toFixed(4)}`,
  }));

  const x = grid.box.x + side + 18;
  const room = below({ ...whole, x, w: whole.x + whole.w - x }, grid.box.y);
  const pitch = Math.min(room.w / attention[0].length, (room.h - 44) / attention.length);
  pen.text(tr`all the heads`, x, room.y - 10, { max: room.w });
  for (const [layer, heads] of attention.entries()) {
    for (const [head, weights] of heads.entries()) {
      const box = { x: x + head * pitch, y: room.y + layer * pitch, w: pitch - 5, h: pitch - 5 };
      mapOf(weights).paint(pen, box);
      if (weights === rows) pen.outline(grown(box, 1.5), "accent", 2);
      pen.link(box, tr`Block ${layer}, head ${head}`, { layer, head, col: 0 });
    }
  }
  grid.map.legend(pen, { x, y: room.y + pitch * attention.length + 10, w: room.w - 5, h: 6 });
}
