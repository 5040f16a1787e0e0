/** Rotary positions: a head's channels pair up into arrows, and each turns at its own speed. */

import { tr } from "../core/language.js";
import { range } from "../core/numbers.js";
import { count, number, say, strong, token, toneOf } from "../core/words.js";
import { below } from "../draw/boxes.js";
import { phase } from "../draw/motion.js";
import { sideFormula } from "./card.js";
import { drawChange, loadChange, shareScale } from "./flow.js";

/** @import { Pen } from "../draw/pen.js" */

const DIALS = 16;
const degrees = (/** @type {number} */ angle) =>
  `${number((angle * 180) / Math.PI, angle < 0.17 ? 2 : 3)}°`;

/** @param {Subject} subject @returns {Promise<Picture>} */
export async function rotate(subject) {
  const { pass, hookPoint, head, row, cell } = subject;
  const [source, result, before] = await loadChange(subject);
  const { operands } = cell.absent ? await pass.cell(hookPoint, head, row, null) : cell;
  shareScale([source, result]);
  const speeds = operands.speeds.values;
  const half = speeds.length;
  const [who, tone] = [token(pass.tokens[row], "q"), toneOf(hookPoint.step.variable)];
  /** @param {Pen} pen @param {Point} centre @param {number} radius @param {number} pair @param {number} t */
  const dial = (pen, centre, radius, pair, t) =>
    drawDial(
      pen,
      centre,
      radius,
      Math.atan2(before[pair + half], before[pair]),
      row * speeds[pair] * t,
      tone,
    );

  return {
    words: say`The ${2 * half} channels make ${half} arrows. ${who} is at position ${strong(count(row))}, so the fastest turns by ${strong(degrees(row * speeds[0]), tone)} and the slowest by ${strong(degrees(row * speeds[half - 1]), tone)}. Two tokens' arrows then differ by their distance.`,
    draw(pen, frame) {
      const flow = drawChange(pen, subject, frame, [source, result], "↻");

      const [{ rest }, turned] = [flow, phase(frame.t, 0.05, 0.95)];
      const chosen = frame.cell.col % half;
      const pairs = range(0, Math.min(DIALS, half));
      const across = Math.min(8, pairs.length);
      const [w, h] = [rest.w / across, (rest.h - 22) / Math.ceil(pairs.length / across)];
      pen.title(
        say`The ${pairs.length < half ? tr`${pairs.length} fastest ` : ""}arrows of ${who}, from fast to slow`,
        rest,
      );
      for (const pair of pairs) {
        const box = {
          x: rest.x + (pair % across) * w,
          y: rest.y + 22 + Math.floor(pair / across) * h,
          w,
          h,
        };
        if (pair === chosen) pen.fill(box, "wash", 6);
        dial(
          pen,
          [box.x + w / 2, box.y + h / 2],
          Math.max(4, Math.min(w, h) / 2 - 4),
          pair,
          turned,
        );
        const tip = tr`channels ${pair} and ${pair + half}: ${degrees(row * speeds[pair])}`;
        pen.region(box, { tip, cell: { row, col: pair } });
      }

      const side = sideFormula(pen, subject, frame.cell);
      pen.title(say`Channels ${chosen} and ${chosen + half}`, side);
      pen.text(
        tr`turn ${degrees(speeds[chosen])} a position; grey is before`,
        side.x,
        side.y + 29,
        {
          max: side.w,
        },
      );
      const room = below(side, side.y + 44);
      const radius = Math.max(4, Math.min(room.w, room.h) / 2 - 4);
      dial(pen, [room.x + room.w / 2, room.y + room.h / 2], radius, chosen, turned);
    },
  };
}

/** An arrow's direction before and after. Its length does not change, and is not shown.
 * @param {Pen} pen @param {Point} centre @param {number} radius @param {number} start
 * @param {number} turn @param {Tone} tone */
function drawDial(pen, [x, y], radius, start, turn, tone) {
  /** @returns {Point} */
  const tip = (/** @type {number} */ angle) => [
    x + radius * Math.cos(angle),
    y - radius * Math.sin(angle),
  ];
  pen.stroke("line", 1, (path) => path.arc(x, y, radius, 0, 2 * Math.PI));
  const swept = turn % (2 * Math.PI);
  pen.faded(0.35, () =>
    pen.stroke(tone, radius / 3, (path) =>
      path.arc(x, y, radius / 2, -start, -start - swept, true),
    ),
  );
  pen.line([[x, y], tip(start)], "soft", 1.5);
  pen.line([[x, y], tip(start + turn)], tone, 2.5);
  pen.dot(tip(start + turn), 3.5, tone);
}
