/** Two matrices merge, and how large the newcomer is against what was there. */

import { tr } from "../core/language.js";
import { magnitude, products, sum } from "../core/numbers.js";
import { inPercent, number, say, strong, token } from "../core/words.js";
import { below } from "../draw/boxes.js";
import { bands, during, mix, mixBox, phase, stagger } from "../draw/motion.js";
import { barLimit, drawBars, senseBars } from "../draw/vectors.js";
import { sideFormula } from "./card.js";
import { Flow, loadMatrix, shareScale } from "./flow.js";

/** @import { Pen } from "../draw/pen.js" */

/** @param {Subject} subject @returns {Promise<Picture>} */
export async function add(subject) {
  const { pass, hookPoint, row } = subject;
  const all = [...hookPoint.inputs, hookPoint];
  const [matrices, rows] = await Promise.all([
    Promise.all(all.map((each) => loadMatrix(subject, each, null, 96))),
    Promise.all(all.map((each) => pass.row(each, null, row))),
  ]);
  shareScale(matrices);
  const [before, update, after] = rows;
  const sizes = rows.map(magnitude);
  const names = all.map((each) => each.step.label);
  const limit = barLimit(before, after);
  const who = token(pass.tokens[row], "q");
  const [base, added] = sizes.map((size) => strong(number(size)));
  const share = strong(inPercent(sizes[1] / sizes[0]), "accent");

  return {
    words:
      hookPoint.layer === null
        ? say`For ${who}, a token row of size ${base} meets a position row of size ${added}. Their sum starts the residual stream, which every block reads and adds to.`
        : say`For ${who}, the update has size ${added}${sizes[0] ? say`, ${share} of the stream's ${base}` : ""}. It is added, not swapped in: this residual connection lets earlier work carry on.`,
    draw(pen, frame) {
      const flow = new Flow(pen, subject, frame, [1, 1, 1], 26);
      const grids = flow.equation(matrices, "+");
      const [left, right, result] = grids;
      if (frame.t >= 1) result.paint(pen);
      else {
        flow.recede(left, frame.t);
        flow.recede(right, frame.t);
        pen.outline(result.box, "line");
        const moving = bands(result.rows);
        for (const [n, band] of moving.entries()) {
          const place = result.part(band);
          const first = stagger(during(frame.t, 0, 0.5), n, moving.length);
          const second = stagger(during(frame.t, 0.35, 1), n, moving.length);
          const merged = phase(second, 0.8, 1);
          const leading = mixBox(left.part(band), place, first);
          if (first > 0) left.paint(pen, band, leading);
          const sliding = mixBox(right.part(band), place, second);
          if (second > 0) pen.faded(0.75, () => right.paint(pen, band, sliding));
          pen.faded(merged, () => result.paint(pen, band));
          flow.escort(band, first < 1 ? leading : sliding);
        }
      }
      flow.finish(grids);

      const landed = phase(frame.t, 0.35, 1);
      const bars = below(flow.rest, flow.rest.y + 20);
      const title = say`${who}: ${strong(names[0], "soft")} plus ${strong(names[1], "accent")}`;
      pen.title(title, { ...flow.rest, w: flow.rest.w - 50 });
      pen.faded(0.55, () => drawBars(pen, before, bars, limit, { colour: "soft" }));
      const reached = before.map((value, n) => mix(value, after[n], landed));
      drawBars(pen, reached, bars, limit, { from: before, colour: "accent" });
      senseBars(pen, after, bars, limit, hookPoint.step.variable, (col) => ({
        cell: { row, col },
      }));

      const side = sideFormula(pen, subject, frame.cell);
      pen.title(say`The two rows as arrows`, side);
      pen.text(tr`a size is √(the sum of its squares)`, side.x, side.y + 29);
      const along = sum(products(before, update)) / (sizes[0] || 1);
      const across = Math.sqrt(Math.max(0, sizes[1] ** 2 - along ** 2));
      const key = side.y + side.h - 62;
      const room = { ...side, y: side.y + 46, h: key - side.y - 54 };
      drawArrows(pen, room, sizes[0], [along, across], landed);
      for (const [n, colour] of ["soft", "accent", "ink"].entries()) {
        const y = key + 10 + n * 20;
        pen.fill({ x: side.x, y: y - 1.5, w: 16, h: 3 }, colour);
        pen.text(n === 2 ? tr`their sum` : names[n], side.x + 24, y, { size: 14, colour });
        const style = { size: 14, mono: true, colour };
        pen.text(number(sizes[n]), side.x + side.w, y, { ...style, align: "right" });
      }
    },
  };
}

/** Two vectors lie in one plane, however many channels they have.
 * @param {Pen} pen @param {Box} box @param {number} base @param {Point} update @param {number} t */
function drawArrows(pen, box, base, [along, across], t) {
  const [left, right] = [Math.min(0, base + along), Math.max(base, base + along)];
  const scale = Math.min((box.w - 16) / (right - left || 1), (box.h - 12) / (across || 1e-9));
  const origin = box.x + (box.w - (right + left) * scale) / 2;
  const floor = box.y + (box.h + across * scale) / 2;
  /** @returns {Point} */
  const at = (/** @type {number} */ x, y = 0) => [origin + x * scale, floor - y * scale];
  const tip = at(base + along * t, across * t);
  drawArrow(pen, at(0), at(base), "soft");
  drawArrow(pen, at(0), tip, "ink");
  drawArrow(pen, at(base), tip, "accent");
}

/** @param {Pen} pen @param {Point} from @param {Point} to @param {string} colour */
function drawArrow(pen, from, to, colour) {
  const [x, y] = [to[0] - from[0], to[1] - from[1]];
  pen.line([from, to], colour, 2.5);
  if (Math.hypot(x, y) < 10) return;
  /** @type {Point[]} */
  const head = [
    [-9, -5],
    [0, 0],
    [-9, 5],
  ];
  pen.turned(to, Math.atan2(y, x), () => pen.line(head, colour, 2.5));
}
