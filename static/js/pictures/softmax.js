/** Each row of scores stretches into shares of one whole, then settles back as attention. */

import { isMasking, length, range } from "../core/numbers.js";
import { bands, mixBox, phase, stagger } from "../draw/motion.js";
import { sideFormula } from "./card.js";
import { Looks } from "./looks.js";
import { loadHeads, loadSquare, loadWeights, placeWithHeads } from "./square.js";

/** @import { Grid } from "../draw/grid.js" */
/** @import { Heatmap } from "../draw/heatmap.js" */
/** @import { Pen } from "../draw/pen.js" */

const FEW_TOKENS = 40; // with more, only the selected row is stretched

/** @param {Subject} subject @returns {Promise<Picture>} */
export async function softmax(subject) {
  const { pass, hookPoint, head, row, state } = subject;
  const [input] = hookPoint.inputs;
  const view = pass.window(hookPoint.step, state);
  const [source, map, heads, weights, scores] = await Promise.all([
    loadSquare(pass, input, head, view),
    loadWeights(pass, hookPoint, head, state),
    loadHeads(subject),
    pass.row(hookPoint, head, row),
    pass.row(input, head, row),
  ]);
  const looks = new Looks(pass.tokens, row, weights, state.hide_first);
  const rowOf = (/** @type {Heatmap} */ { tiles: [tile] }, /** @type {number} */ at) =>
    tile.values.subarray(at * tile.width, (at + 1) * tile.width);

  return {
    words: looks.sentence(subject.cell.col),
    draw(pen, frame) {
      const { t } = frame;
      const grid = placeWithHeads(pen, subject, frame, map, heads);
      if (t >= 1) grid.paint(pen);
      else if (pass.tokens.length <= FEW_TOKENS) {
        for (const at of range(...grid.rows)) {
          const line = grid.part([at, at + 1]);
          stretch(pen, grid, source, line, rowOf(source, at), rowOf(map, at), t);
        }
      } else {
        const moving = bands(grid.rows);
        for (const [n, band] of moving.entries()) {
          const shown = stagger(t, n, moving.length, 0.9) < 0.5 ? source : map;
          shown.paint(pen, grid.part(band), band, grid.cols);
        }
        const h = Math.max(grid.cellHeight, 28 * phase(t, 0, 0.15) * (1 - phase(t, 0.85, 1)));
        const y = Math.min(grid.rowY(row) - h / 2, grid.box.y + grid.box.h - h);
        if (grid.shows(row)) stretch(pen, grid, source, { ...grid.box, y, h }, scores, weights, t);
      }
      grid.markRow(pen, row);
      if (t >= 1) grid.markCell(pen, frame.cell);
      const col = frame.cell.row === row ? frame.cell.col : -1;
      looks.draw(pen, sideFormula(pen, subject, frame.cell), col, phase(t, 0.3, 1));
    },
  };
}

/** One row, on its way from equal cells to widths that are its shares, and back.
 * @param {Pen} pen @param {Grid} grid @param {Heatmap} source @param {Box} line
 * @param {Float32Array} scores @param {Float32Array} weights @param {number} t */
function stretch(pen, grid, source, line, scores, weights, t) {
  const stretched = phase(t, 0.02, 0.4) - phase(t, 0.65, 1);
  const pitch = line.w / length(grid.cols);
  const gap = pitch > 8 ? 0.75 : 0;
  const turned = phase(t, 0.25, 0.5);
  let before = 0;
  pen.fill(line, "page");
  for (const col of range(...grid.cols)) {
    const cell = { ...line, x: line.x + (col - grid.cols[0]) * pitch, w: pitch };
    const share = { ...line, x: line.x + before * line.w, w: (weights[col] || 0) * line.w };
    before += weights[col] || 0;
    const { x, y, w, h } = mixBox(cell, share, stretched);
    const box = { x: x + gap, y: y + gap, w: w - 2 * gap, h: h - 2 * gap };
    const masked = isMasking(scores[col]);
    const radius = gap ? 3 : 0;
    if (turned < 1 || masked)
      pen.fill(box, pen.palette.shade(source.scale, scores[col]).css, radius);
    const { css } = pen.palette.shade(grid.map.scale, weights[col]);
    if (!masked) pen.faded(turned, () => pen.fill(box, css, radius));
  }
}
