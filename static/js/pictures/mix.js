/** Value rows, each scaled by its weight, flow into one output row. */

import { tr } from "../core/language.js";
import { largest, range, sum } from "../core/numbers.js";
import { label, number, percent, say, strong, token } from "../core/words.js";
import { mixBox, phase, stagger } from "../draw/motion.js";
import { drawStrip, stripOf } from "../draw/vectors.js";
import { Flow, loadMatrix, shareScale } from "./flow.js";
import { drawDotProduct } from "./operands.js";

const BARS = 44;
const LISTED = 3;

/** @param {Subject} subject @returns {Promise<Picture>} */
export async function mix(subject) {
  const { pass, hookPoint, head, row } = subject;
  const [attention, values] = hookPoint.inputs;
  const [source, result, weights, blend] = await Promise.all([
    loadMatrix(subject, values),
    loadMatrix(subject, hookPoint),
    pass.row(attention, head, row),
    pass.row(hookPoint, head, row),
  ]);
  shareScale([source, result]);
  const flowing = largest(weights, 16).filter((key, n) => n === 0 || weights[key] > 0.004);
  const listed = flowing.slice(0, LISTED);
  const rows = await Promise.all(listed.map((key) => pass.row(values, head, key)));
  const strips = [...rows, blend].map((vector) => stripOf(vector));
  for (const strip of strips) strip.scale = source.map.scale;
  const who = token(pass.tokens[row], "q");
  const part = (/** @type {number} */ key) =>
    say`${strong(percent(weights[key]), "accent")} of the value of ${token(pass.tokens[key], "v")}`;
  const second = listed.length > 1 ? say`, ${part(listed[1])}` : [];

  return {
    words: say`${who} takes ${part(listed[0])}${second}${flowing.length > 2 ? tr`, and so on` : ""}. This is the only line where one token's row flows into another's.`,
    draw(pen, frame) {
      const { t } = frame;
      const flow = new Flow(pen, subject, frame, [1, 1], pen.narrow ? 36 : 70, { extra: BARS });
      const [from, to] = [source, result].map((matrix, n) => flow.place(matrix, flow.boxes[n]));
      from.paint(pen);
      flow.recede(from, t);
      pen.outline(to.box, "line");
      pen.faded(phase(t, 0.75, 1), () => to.paint(pen));
      pen.text(tr`weights`, from.box.x - 12, from.box.y - 13, { colour: "accent", align: "right" });
      const thick = Math.max(1.5, from.cellHeight - 3);
      for (const key of range(...from.rows)) {
        const w = ((BARS - 6) * weights[key]) / (weights[flowing[0]] || 1);
        const bar = { x: from.box.x - 4 - w, y: from.rowY(key) - thick / 2, w, h: thick };
        if (w > 0.3) pen.fill(bar, "accent");
      }
      const inSight = to.shows(row) ? flowing.filter((key) => from.shows(key)) : [];
      const tall = (/** @type {Box} */ box, h = Math.max(box.h, 8)) => ({
        ...box,
        y: box.y + (box.h - h) / 2,
        h,
      });
      const landing = tall(to.part([row, row + 1]));
      for (const [n, key] of inSight.entries()) {
        const at = stagger(t / 0.9, n, inSight.length);
        /** @type {Point[]} */
        const ends = [
          [from.box.x + from.box.w + 2, from.rowY(key)],
          [to.box.x - 2, to.rowY(row)],
        ];
        pen.faded(0.7 * at, () => pen.ribbon(ends[0], ends[1], "accent", 0.5 + 14 * weights[key]));
        if (at === 0 || at === 1) continue;
        const start = tall(from.part([key, key + 1]));
        const box = mixBox(start, tall(landing, Math.max(2, landing.h * weights[key])), at);
        from.paint(pen, [key, key + 1], box);
        pen.outline(box, "v", 1, 1);
      }
      if (to.shows(row) && t < 1) {
        pen.faded(phase(t, 0.45, 0.8), () => to.paint(pen, [row, row + 1], landing));
      }
      flow.finish([from, to], from.box.x - BARS);

      const { rest } = flow;
      const pitch = Math.min(34, rest.h / (LISTED + 2));
      const left = rest.x + Math.min(170, rest.w * 0.45);
      const lineAt = (/** @type {number} */ n) => ({
        x: left,
        y: rest.y + n * pitch,
        w: rest.x + rest.w - left,
        h: pitch - 6,
      });
      const name = (/** @type {string} */ text, /** @type {Box} */ box, colour = "soft") =>
        pen.text(text, left - 8, box.y + box.h / 2, {
          mono: true,
          align: "right",
          colour,
          max: left - rest.x - 8,
        });
      for (const [n, key] of listed.entries()) {
        const text = `${n ? "+ " : ""}${percent(weights[key])} × ${label(pass.tokens[key])}`;
        name(text, lineAt(n), "v");
        drawStrip(pen, strips[n], lineAt(n), "v", (col) => ({
          go: { step: values.step.name, row: key, col },
        }));
      }
      const others = sum(weights) - sum(listed.map((key) => weights[key]));
      if (others > 1e-6) {
        name(`+ ${percent(others)}`, lineAt(listed.length));
        pen.text(tr`from all the other tokens`, left, lineAt(listed.length).y + pitch / 2 - 3);
      }
      const total = lineAt(listed.length + (others > 1e-6 ? 1 : 0));
      pen.faded(phase(t, 0.45, 0.9), () => {
        name(tr`= blend, ±${number(source.map.scale.limit, 2)}`, total, "ink");
        drawStrip(pen, strips[listed.length], total, "mixed", (col) => ({ cell: { row, col } }));
      });

      const asker = token(pass.tokens[frame.cell.row], "q");
      drawDotProduct(
        pen,
        subject,
        frame.cell,
        { key: "weights", title: say`Attention of ${asker}`, scale: { kind: "share", limit: 1 } },
        { key: "values", title: say`Channel ${frame.cell.col} of every ${strong("v", "v")}` },
      );
    },
  };
}
