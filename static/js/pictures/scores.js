/** Queries become rows, keys swing round into columns, and a score fills in where they cross. */

import { number, say, strong, token } from "../core/words.js";
import { Heatmap } from "../draw/heatmap.js";
import { bands, during, mix, mixBox, phase, stagger } from "../draw/motion.js";
import { drawDotProduct } from "./operands.js";
import { loadHeads, loadSquare, placeWithHeads } from "./square.js";

/** @import { Grid } from "../draw/grid.js" */
/** @import { Pen } from "../draw/pen.js" */

/** @param {Subject} subject @returns {Promise<Picture>} */
export async function scores(subject) {
  const { pass, hookPoint, head, cell } = subject;
  const view = pass.window(hookPoint.step, subject.state);
  const [map, heads, ...factors] = await Promise.all([
    loadSquare(pass, hookPoint, head, view),
    loadHeads(subject),
    ...hookPoint.inputs.map(async (input, n) => {
      const rows = n ? view.cols : view.rows;
      return new Heatmap(await pass.tiles(input, head, { rows }, [192, 128]));
    }),
  ]);
  const named = (/** @type {Cell} */ { row, col }) => [
    token(pass.tokens[row], "q"),
    token(pass.tokens[col], "k"),
  ];
  const [asker, answerer] = named(cell);

  return {
    words: say`The query of ${asker} against the key of ${answerer} scores ${strong(number(cell.value), "accent")}: the more they agree, the higher. Rows are queries and columns are keys: @ multiplies matrices, and .mT flips one.`,
    draw(pen, frame) {
      const grid = placeWithHeads(pen, subject, frame, map, heads);
      if (frame.t < 1) drawCrossing(pen, grid, factors[0], factors[1], frame);
      else {
        grid.paint(pen);
        grid.markCell(pen, frame.cell);
      }
      const [query, key] = named(frame.cell);
      drawDotProduct(
        pen,
        subject,
        frame.cell,
        { key: "query", title: say`${strong("q", "q")} of ${query}` },
        { key: "key", title: say`${strong("k", "k")} of ${key}` },
      );
    },
  };
}

/** @param {Pen} pen @param {Grid} grid @param {Heatmap} q @param {Heatmap} k @param {Frame} frame */
function drawCrossing(pen, grid, q, k, { t, cell }) {
  const { box } = grid;
  const [rows, cols] = [bands(grid.rows), bands(grid.cols)];
  const thin = (/** @type {Box} */ b) => ({ ...b, y: b.y + b.h * 0.2, h: b.h * 0.6 });
  const holds = (/** @type {Span} */ band, /** @type {number} */ at) =>
    at >= band[0] && at < band[1];
  const query = (/** @type {Span} */ band, edge = 1) => {
    const row = grid.part(band);
    const strip = mixBox({ ...row, w: box.w * 0.46 }, thin(row), phase(t, 0.25, 0.55));
    q.paint(pen, strip, band);
    pen.outline(strip, "q", edge, 1);
  };
  const key = (/** @type {Span} */ band, edge = 1) => {
    const turn = stagger(during(t, 0.05, 0.55), cols.indexOf(band), cols.length, 0.35);
    const column = grid.part(grid.rows, band);
    const lying = box.y + ((column.x + column.w / 2 - box.x) / box.w) * box.h;
    const [w, h] = [mix(box.w * 0.46, box.h, turn), mix(column.w, column.w * 0.6, turn)];
    /** @type {Point} */
    const centre = [
      mix(box.x + box.w * 0.77, column.x + column.w / 2, turn),
      mix(lying, box.y + box.h / 2, turn),
    ];
    pen.turned(centre, (turn * Math.PI) / 2, () => {
      const strip = { x: -w / 2, y: -h / 2, w, h };
      k.paint(pen, strip, band);
      pen.outline(strip, "k", edge, 1);
    });
  };
  // Once they cross, all but the selected pair pale, or the weave would hide it.
  pen.faded(mix(1, 0.22, phase(t, 0.05, 0.35)), () => {
    for (const band of rows) query(band);
    for (const band of cols) key(band);
  });
  for (const [n, band] of rows.entries()) {
    const filled = stagger(during(t, 0.55, 1), n, rows.length, 0.6);
    /** @type {Span} */
    const done = [grid.cols[0], Math.round(mix(grid.cols[0], grid.cols[1], filled))];
    pen.fill(grid.part(band, done), "page");
    grid.map.paint(pen, grid.part(band, done), band, done);
  }
  pen.faded(1 - phase(t, 0.8, 1), () => {
    for (const band of rows) if (holds(band, cell.row)) query(band, 2.5);
    for (const band of cols) if (holds(band, cell.col)) key(band, 2.5);
  });
}
