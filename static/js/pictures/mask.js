/** The future triangle is swept to −∞. */

import { tr } from "../core/language.js";
import { around, clamp, isMasking, range } from "../core/numbers.js";
import { count, label, number, say, strong, token } from "../core/words.js";
import { below } from "../draw/boxes.js";
import { bands, mix, phase } from "../draw/motion.js";
import { sideFormula } from "./card.js";
import { loadHeads, loadSquare, placeWithHeads } from "./square.js";

/** @param {Subject} subject @returns {Promise<Picture>} */
export async function mask(subject) {
  const { pass, hookPoint, head, row, state } = subject;
  const total = pass.tokens.length;
  const view = pass.window(hookPoint.step, state);
  const [source, map, heads, before, after] = await Promise.all([
    loadSquare(pass, hookPoint.inputs[0], head, view),
    loadSquare(pass, hookPoint, head, view),
    loadHeads(subject),
    pass.row(hookPoint.inputs[0], head, row),
    pass.row(hookPoint, head, row),
  ]);
  map.scale = source.scale;
  const hidden = after.filter((value) => isMasking(value)).length;
  const who = token(pass.tokens[row], "q");

  return {
    words: say`Each token must guess what follows without seeing it. ${who} keeps ${strong(count(total - hidden))} of its scores and loses ${strong(count(hidden))} to ${number(after.find(isMasking) ?? -Infinity)}, which softmax will turn into exactly 0.`,
    draw(pen, frame) {
      const grid = placeWithHeads(pen, subject, frame, map, heads);
      const swept = phase(frame.t, 0, 0.95);
      // Cells further than this above the diagonal are masked so far.
      const reach = mix(Math.max(0, grid.cols[1] - grid.rows[0]), 0, swept);
      if (swept === 1) grid.paint(pen);
      else {
        for (const band of bands(grid.rows, 64)) {
          const edge = clamp(Math.ceil(band[0] + reach), ...grid.cols);
          /** @type {Span[]} */
          const [left, right] = [
            [grid.cols[0], edge],
            [edge, grid.cols[1]],
          ];
          source.paint(pen, grid.part(band, left), band, left);
          map.paint(pen, grid.part(band, right), band, right);
          const front = grid.part(band, right);
          if (front.w > 0) pen.fill({ ...front, x: front.x - 1, w: 2 }, "accent");
        }
      }
      grid.markRow(pen, row);
      if (frame.t >= 1) grid.markCell(pen, frame.cell);

      const side = sideFormula(pen, subject, frame.cell);
      pen.title(say`The row of ${who}`, side);
      const list = below(side, side.y + 40);
      const [old, fresh] = [list.x + list.w * 0.62, list.x + list.w - 6];
      pen.text(tr`key`, list.x + 6, list.y - 10);
      pen.text(tr`before`, old, list.y - 10, { align: "right" });
      pen.text(tr`after`, fresh, list.y - 10, { align: "right" });
      const keys = range(...around(row + 1, Math.floor(list.h / 19), total));
      const pitch = Math.min(26, list.h / keys.length);
      for (const [n, col] of keys.entries()) {
        const line = { ...list, y: list.y + n * pitch, h: pitch };
        const value = col - row >= reach ? after[col] : before[col];
        const gone = isMasking(value);
        const y = line.y + pitch / 2;
        if (gone) pen.fill({ ...line, h: pitch - 1 }, "masked", 3);
        const right = /** @type {const} */ ({ mono: true, align: "right" });
        pen.text(label(pass.tokens[col]), list.x + 6, y, { mono: true, max: list.w * 0.36 });
        pen.text(number(before[col]), old, y, right);
        pen.text(number(value), fresh, y, { ...right, colour: "ink", bold: gone });
        pen.region(line, { cell: { row, col } });
      }
    },
  };
}
