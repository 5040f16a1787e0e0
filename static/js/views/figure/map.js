/** A map of the way through one pass. */

import { percentile, range } from "../../core/numbers.js";
import { stepOf } from "../../core/steps.js";
import { counted, guessed, label, percent, say, strong, token } from "../../core/words.js";
import { streamAfter } from "../../draw/cells.js";
import { Heatmap } from "../../draw/heatmap.js";
import { drawChip } from "../../pictures/chips.js";

/** @import { Pass } from "../../data/pass.js" */
/** @import { Figure } from "./view.js" */

const ROWS = 16; // the last tokens, which the map shows

/** @param {Pass} pass @returns {Promise<Figure>} */
export async function map(pass) {
  const { trace, tokens } = pass;
  const [best] = trace.draw.candidates;
  /** @type {Span} */
  const rows = [Math.max(0, tokens.length - ROWS), tokens.length];
  const stages = await Promise.all(
    range(0, pass.layers && pass.layers + 1).map(async (blocks) => {
      const go = streamAfter(blocks, pass);
      const hookPoint = pass.hookPoint(go.step, go.layer ?? null);
      const tile = await pass.tile(
        hookPoint,
        null,
        rows,
        [0, pass.columns(hookPoint.step)],
        [ROWS, 24],
      );
      // A text's first token can be a thousand times the others, and would leave them no colour.
      const others = tile.values.subarray(tile.height > 1 ? tile.width : 0);
      return {
        go,
        map: new Heatmap([tile], { kind: "signed", limit: percentile([others], 0.98) }),
      };
    }),
  );
  const into = (/** @type {Partial<State>} */ go) => ({ view: "walk", tab: null, ...go });
  return {
    headline: "The whole pass at a glance",
    words: say`Each token becomes a row of ${trace.config.width ?? trace.config.vocab_size} numbers. ${strong(counted(pass.layers, "block"))} rework the rows, and only the last row makes the guess: ${token(best.token, "accent")}. Click any part to walk it.`,
    facts: {},
    draw(pen) {
      const { whole } = pen;
      const [edge, end] = pen.narrow ? [64, 70] : [84, 170];
      const h = Math.min(whole.h - 104, (rows[1] - rows[0]) * 30);
      const [y, pitch] = [whole.y + 44, h / (rows[1] - rows[0])];
      const step = (whole.w - edge - end) / Math.max(1, stages.length);
      const heading = /** @type {const} */ ({
        size: 14,
        bold: true,
        colour: "ink",
        align: "center",
      });
      const column = { x: whole.x, y, w: edge - 16, h };
      pen.text(rows[0] ? "…text" : "text", column.x + column.w / 2, y - 14, heading);
      for (const [n, piece] of tokens.slice(rows[0]).entries()) {
        drawChip(pen, label(piece), { ...column, y: y + n * pitch, h: pitch - 2 }, 14);
      }
      pen.link(column, "Walk the text", into({ step: stepOf("ids") }));
      for (const [n, { go, map }] of stages.entries()) {
        const box = { x: whole.x + edge + n * step, y, w: step * 0.76, h };
        const centre = box.x + box.w / 2;
        map.paint(pen, box);
        if (step > 50) pen.text("→", box.x - step * 0.12, y + h / 2, { size: 18, align: "center" });
        const name = n ? `${step > 64 ? "block " : ""}${n - 1}` : step > 44 ? "embed" : "";
        if ((n - 1) % Math.ceil(20 / step) <= 0) pen.text(name, centre, y - 14, heading);
        if (step > 120)
          pen.text(n ? "gather, then think" : "look up", centre, y - 32, {
            align: "center",
          });
        const guess = trace.lens[n - 1];
        const style = /** @type {const} */ ({
          size: 15,
          mono: true,
          colour: "accent",
          align: "center",
        });
        const said = guess ? guessed(guess) : "";
        if (said.length * 9 <= step || step > 40)
          pen.text(said, centre, y + h + 16, { ...style, max: step - 2 });
        pen.link(box, n ? `Walk block ${n - 1}` : "Walk the embeddings", into(go));
      }
      const note =
        "Under each block is its guess so far, if it fits. Red is above 0 and blue below, up to the 98th percentile of all rows but the first.";
      pen.paragraph(note, { ...whole, y: y + h + 32 });
      const listed = trace.draw.candidates.slice(
        0,
        Math.max(1, Math.min(5, Math.floor(h / 34) - 1)),
      );
      const last = {
        x: whole.x + whole.w - end,
        y: y + h - 34 * listed.length - 36,
        w: end,
        h: 34 * listed.length + 36,
      };
      pen.fill(last, "wash", 10);
      pen.text(pen.narrow ? "next" : "the next token", last.x + last.w / 2, last.y + 16, heading);
      if (stages.length) {
        const row = { x: last.x - step, y: y + h - pitch, w: step * 0.76, h: pitch };
        pen.outline(row, "q", 2.5);
        pen.line(
          [
            [row.x + row.w, row.y + pitch / 2],
            [last.x, row.y + pitch / 2],
          ],
          "q",
          2.5,
        );
      }
      for (const [n, { token: piece, chances }] of listed.entries()) {
        const line = { x: last.x + 8, y: last.y + 32 + n * 34, w: last.w - 16, h: 30 };
        pen.fill({ ...line, w: Math.max(2, line.w * chances[stepOf("logits")]) }, "tint", 5);
        pen.text(label(piece), line.x + 6, line.y + 15, {
          size: 15,
          mono: true,
          colour: "ink",
          bold: !n,
          max: line.w * (pen.narrow ? 0.9 : 0.6),
        });
        if (!pen.narrow)
          pen.text(percent(chances[stepOf("logits")]), line.x + line.w - 4, line.y + 15, {
            colour: "ink",
            align: "right",
          });
      }
      pen.link(last, "Walk the logits", into({ step: stepOf("logits") }));
    },
  };
}
