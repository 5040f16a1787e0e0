/** Ideas of what follows the scores: they become shares, and the shares weigh the parcels. */

import { tr } from "../../core/language.js";
import { added, clamp, isMasking, magnitude, scaled, sum } from "../../core/numbers.js";
import { planeFor } from "../../core/projection.js";
import { count, digits, label, roughly, say, strong, token } from "../../core/words.js";
import { boxAt } from "../../draw/boxes.js";
import { alongRibbon, mixBox, phase, stagger } from "../../draw/motion.js";
import { Plane } from "../../draw/plane.js";
import { drawChip } from "../chips.js";
import { BODY, castOf, fitting, heading, nameRoom, ORIGIN, panes, rowsOf, TOKEN } from "./kit.js";

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function softmax({ pass, hookPoint, head, row }) {
  const [scores, weights] = await Promise.all(
    [hookPoint.inputs[0], hookPoint].map((each) => pass.row(each, head, row)),
  );
  const cast = castOf(weights, row).map((at) => ({ at, score: scores[at], share: weights[at] }));
  const [best] = cast;
  const seen = scores.filter((score) => !isMasking(score)).length;
  return {
    headline: tr`Scores become shares of one whole`,
    words: say`Softmax makes every score positive and lets them add up to 100%, favouring the highest. ${token(pass.tokens[row], "q")} gives ${strong(roughly(best.share), "accent")} of its attention to ${token(pass.tokens[best.at], "k")}.`,
    draw(pen, room, t) {
      const whole = { ...room, h: Math.min(room.h, 420) };
      const list = heading(
        pen,
        [pen.narrow ? tr`Scores` : tr`Scores, of which only the gaps matter`],
        whole,
      );
      const shown = fitting(cast, list);
      const names = nameRoom(
        pen,
        shown.map(({ at }) => label(pass.tokens[at])),
        pen.narrow ? 70 : 130,
      );
      const stack = {
        ...list,
        x: room.x + room.w * (pen.narrow ? 0.6 : 0.64),
        w: pen.narrow ? 26 : 60,
      };
      pen.text(pen.narrow ? tr`Shares` : tr`Shares, which make 100%`, stack.x, room.y + 11, {
        ...BODY,
        size: 15,
        bold: true,
      });
      const finite = shown.map(({ score }) => score).filter(Number.isFinite);
      const [least, high] = [Math.min(...finite), Math.max(...finite)];
      const low = least - (high - least || 1) * 0.15;
      const [start, span] = [room.x + names + 60, room.w * (pen.narrow ? 0.5 : 0.46) - names - 60];
      const x = (/** @type {number} */ score) =>
        start + (span * (clamp(score, low, high) - low)) / (high - low || 1);
      const lines = rowsOf(list, shown.length, 70);
      pen.outline(stack, "line", 1, 3);
      let { y } = stack;
      const labels = shown.map(({ at, score, share }, n) => {
        const [{ mid, h }, lit] = [lines[n], at === best.at];
        const [thick, colour] = [Math.min(26, h - 6), lit ? "accent" : "tint"];
        pen.text(label(pass.tokens[at]), room.x + names - 12, mid, {
          ...TOKEN,
          bold: lit,
          colour: "k",
          align: "right",
          max: names - 12,
        });
        pen.text(digits(score), start - 10, mid, { ...TOKEN, size: 15, bold: lit, align: "right" });
        const bar = { x: start, y: mid - thick / 2, w: Math.max(2, x(score) - start), h: thick };
        const part = { ...stack, y, h: Math.max(0.5, stack.h * share - 1) };
        y += stack.h * share;
        const done = stagger(t, n, shown.length);
        pen.faded(0.45 * done, () =>
          pen.ribbon([bar.x + bar.w, mid], [part.x, part.y + part.h / 2], colour, 2),
        );
        pen.fill(bar, colour, 3);
        pen.fill(mixBox(bar, part, done), colour, 3);
        return { text: `${roughly(share)}  ${label(pass.tokens[at])}`, part, lit };
      });
      const rest = { ...stack, y, h: stack.y + stack.h - y };
      if (seen > shown.length) {
        pen.faded(phase(t, 0.7, 1), () => pen.fill(rest, "masked", 3));
        const share = Math.max(0, 1 - sum(shown.map(({ share }) => share)));
        labels.push({
          text: tr`${roughly(share)}  ${count(seen - shown.length)} more`,
          part: rest,
          lit: false,
        });
      }
      for (const { text, part, lit } of labels.sort((a, b) => b.part.h - a.part.h)) {
        const [from, mid] = [
          part.x + part.w + 10,
          clamp(part.y + part.h / 2, list.y + 9, list.y + list.h - 10),
        ];
        const style = {
          ...TOKEN,
          size: lit && !pen.narrow ? 22 : 15,
          bold: lit,
          colour: lit ? "accent" : "ink",
          max: room.x + room.w - from,
        };
        if (pen.isFree({ x: from, y: mid - 8, w: 40, h: 16 }, room))
          pen.faded(phase(t, 0.75, 1), () => pen.text(text, from, mid, style));
      }
    },
  };
}

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function mix({ pass, hookPoint, head, row }) {
  const [weighing, values] = hookPoint.inputs;
  const [weights, blend] = await Promise.all(
    [weighing, hookPoint].map((each) => pass.row(each, head, row)),
  );
  const cast = await Promise.all(
    castOf(weights, row).map(async (at) => ({
      at,
      share: weights[at],
      sent: scaled(await pass.row(values, head, at), weights[at]),
    })),
  );
  const bySize = cast.toSorted((a, b) => magnitude(b.sent) - magnitude(a.sent));
  const [most] = bySize;
  const projection = planeFor(
    cast.map(({ sent }) => sent),
    blend,
  );
  const name = (/** @type {{ at: number }} */ { at }) => label(pass.tokens[at]);
  const parked =
    cast[0] === most ? [] : say`, though ${token(pass.tokens[cast[0].at])} has the largest share`;
  return {
    headline: tr`Parcels travel by their shares, and add up`,
    words: say`${token(pass.tokens[row], "q")} takes a share of each token's ${strong(tr`value`, "v")}, and adds them tip to tail. Most comes from ${token(pass.tokens[most.at], "v")}${parked}.`,
    draw(pen, room, t) {
      const [left, right] = panes(pen, room, 5, 6);
      const list = heading(pen, [tr`Each sends its share`], left);
      const shown = fitting(bySize, list, 24);
      const names = nameRoom(pen, shown.map(name), 110);
      const text = label(pass.tokens[row]);
      const lines = rowsOf(list, shown.length, 64);
      const wide = Math.min(110, pen.measure(text, TOKEN) + 18);
      const home = boxAt(
        [list.x + list.w - wide / 2 - 2, list.y + (lines.length * lines[0].h) / 2],
        wide,
        34,
      );
      const longest = magnitude(most.sent) || 1;
      for (const [n, { mid, h }] of lines.entries()) {
        const [each, bold] = [shown[n], shown[n] === most];
        /** @type {[Point, Point]} */
        const way = [
          [list.x + names + 62, mid],
          [home.x, home.y + 17],
        ];
        pen.text(name(each), list.x + names - 12, mid, {
          ...TOKEN,
          bold,
          align: "right",
          max: names - 12,
        });
        pen.text(roughly(each.share), list.x + names + 38, mid, {
          ...BODY,
          size: 15,
          bold,
          colour: "accent",
          align: "right",
        });
        pen.faded(0.45, () => pen.ribbon(...way, "accent", Math.max(0.7, 26 * each.share)));
        const size = Math.max(3, Math.min(26, h - 2) * Math.sqrt(magnitude(each.sent) / longest));
        pen.fill(boxAt(way[0], size), "v", 3);
        if (t < 0.55) pen.fill(boxAt(alongRibbon(...way, phase(t, 0, 0.55)), size), "v", 3);
      }
      drawChip(pen, text, home, 16, { edge: "q", colour: "q" });

      const tips = [ORIGIN];
      let total = scaled(blend, 0);
      for (const { sent } of bySize) {
        total = added(total, sent);
        tips.push(projection.project(total));
      }
      const end = projection.project(blend);
      const plane = new Plane(
        pen,
        heading(pen, [tr`They add up, tip to tail`], right),
        [...tips, end],
        projection,
      );
      const laid = phase(t, 0.4, 0.9);
      pen.faded(0.3, () => plane.arrow(ORIGIN, end, "q", 11, phase(t, 0.85, 1)));
      for (const n of bySize.keys())
        plane.arrow(tips[n], tips[n + 1], "v", 3.5, stagger(laid, n, bySize.length, 0.7));
      plane.arrow(tips[bySize.length], end, "soft", 2, phase(t, 0.85, 1));
      pen.faded(phase(t, 0.85, 1), () => {
        plane.labelTip(tr`the blend`, end, { bold: true, colour: "q" });
        for (const [n, each] of bySize.entries()) {
          const long = magnitude(added(tips[n + 1], tips[n], -1)) * plane.scale;
          if (long > 24)
            plane.labelSide(
              name(each),
              tips[n],
              tips[n + 1],
              { mono: true, bold: !n, colour: "v" },
              tips[n][1] + tips[n + 1][1] < 0 ? -1 : 1,
            );
        }
      });
    },
  };
}
