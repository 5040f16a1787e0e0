/** Small labelled matrices with their numbers written in, as large as they fit. */

import { percentile, range } from "../../core/numbers.js";
import { visible } from "../../core/words.js";
import { Tile } from "../../data/tile.js";
import { grown } from "../../draw/boxes.js";
import { Grid, labelRoom } from "../../draw/grid.js";
import { Heatmap } from "../../draw/heatmap.js";

/** @import { Pen } from "../../draw/pen.js" */
/** @typedef {{ title: string, values: number[][], rows: string[], cols: string[], scale: "signed" | "share" | "marks" }} Panel */

const [GAP, LEGEND] = [22, 34];
const pieces = (/** @type {string[]} */ names) => names.map((text) => ({ id: 0, text }));

/** @param {Pen} pen @param {Panel[]} panels */
export function drawPanels(pen, panels) {
  const names = panels.map(({ rows }) =>
    rows.map((name) => (/^\S.* /.test(name) ? name : visible(name))),
  );
  const lefts = names.map(
    (rows) => Math.max(...rows.map((name) => pen.measure(name, { mono: true }))) + 8,
  );
  const top =
    26 +
    Math.max(...panels.map(({ cols }) => (cols.length ? labelRoom(pieces(cols)) * 0.6 + 8 : 0)));

  /** In reading order, wrapped. @param {number} size of a cell */
  const layOut = (size) => {
    let [x, y, tallest] = [0, 0, 0];
    const boxes = panels.map(({ title, values }, n) => {
      const [w, h] = [values[0].length * size, values.length * Math.min(size, 52)];
      const room = lefts[n] + Math.max(w, pen.measure(title, { size: 14, bold: true, mono: true }));
      if (x && x + room > pen.whole.w) [x, y, tallest] = [0, y + tallest, 0];
      tallest = Math.max(tallest, top + h + LEGEND);
      x += room + GAP;
      return { x: pen.whole.x + x - room - GAP + lefts[n], y: pen.whole.y + y + top, w, h };
    });
    const fits = y + tallest <= pen.whole.h && boxes.every(({ x, w }) => x + w <= pen.whole.w + 2);
    return { boxes, fits };
  };
  const size = range(12, 91).findLast((each) => layOut(each).fits) ?? 12;

  const { boxes } = layOut(size);
  const spare = pen.whole.w - Math.max(...boxes.map(({ x, w }) => x + w));
  if (pen.thins) for (const box of boxes) box.x += Math.max(0, spare / 2);

  for (const [n, box] of boxes.entries()) {
    const { title, values, cols, scale } = panels[n];
    const tile = new Tile(
      Float32Array.from(values.flat()),
      [0, values.length],
      [0, values[0].length],
    );
    // Panels of one shape are there to be compared, so they share a scale.
    const kin = panels.filter(
      (other) =>
        other.scale === scale &&
        other.values.length === values.length &&
        other.values[0].length === values[0].length &&
        values[0].length > 1,
    );
    const limit =
      scale === "share" ? 1 : percentile([values, ...kin.map((other) => other.values)].flat(), 1);
    const grid = new Grid(
      new Heatmap(
        [tile],
        { kind: scale === "share" ? "share" : "signed", limit },
        scale === "share",
      ),
      box,
    );
    pen.text(title, box.x, box.y - top + 11, { size: 14, bold: true, mono: true, colour: "ink" });
    if (scale === "marks") drawMarks(pen, grid, values);
    else grid.paint(pen);
    for (const [row, name] of names[n].entries())
      pen.text(name, box.x - 6, grid.rowY(row), { mono: true, align: "right" });
    if (cols.length) grid.labelColumns(pen, pieces(cols), -1, top - 20);
    if (scale === "marks") continue;
    grid.map.legend(pen, { x: box.x, y: box.y + box.h + 5, w: Math.min(box.w, 120), h: 5 });
    grid.sense(pen, title);
  }
}

/** @param {Pen} pen @param {Grid} grid @param {number[][]} marks */
function drawMarks(pen, grid, marks) {
  for (const [row, line] of marks.entries()) {
    for (const [col, mark] of line.entries()) {
      pen.fill(grown(grid.part([row, row + 1], [col, col + 1]), -1), mark ? "accent" : "zero", 3);
    }
  }
}
