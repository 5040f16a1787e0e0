/** The loss at each position of the batch, and their mean. */

import { tr } from "../../core/language.js";
import { range, sum } from "../../core/numbers.js";
import {
  count,
  exact,
  fixed,
  inPercent,
  label,
  number,
  percent,
  say,
  strong,
  token,
} from "../../core/words.js";
import { below } from "../../draw/boxes.js";
import { mix, mixBox, phase, stagger } from "../../draw/motion.js";
import { Plot, ticks } from "../../draw/plot.js";
import { drawFormula } from "../../pictures/card.js";
import { Batch } from "./batch.js";

/** @import { Pen } from "../../draw/pen.js" */

/** A whole number that no finite loss passes. @param {number[]} all */
export const ceiling = (all) => Math.ceil(Math.max(1, ...all.filter(Number.isFinite)));

/** A true token and its loss, shaded by that loss.
 * @param {Pen} pen @param {Batch["chosen"]} place @param {Box} box @param {number} most */
function drawLoss(pen, { y, loss }, box, most, turned = 1) {
  const shade = pen.palette.shade({ kind: "signed", limit: most }, loss * turned);
  pen.fill(box, shade.css, 6);
  if (box.h < 28) return;
  const style = /** @type {const} */ ({ align: "center", mono: true, max: box.w - 2 });
  const [x, middle, apart] = [box.x + box.w / 2, box.y + box.h / 2, Math.min(10, box.h / 4)];
  pen.text(label(y), x, middle - apart, { ...style, colour: shade.text });
  const text = turned < 0.5 ? percent(Math.exp(-loss)) : fixed(loss, 2);
  pen.text(text, x, middle + apart, { ...style, colour: shade.text, bold: true });
}

/** @param {LessonSubject} subject @returns {LessonPicture} */
export function losses(subject) {
  const batch = new Batch(subject);
  const { y, loss } = batch.chosen;
  const most = ceiling(batch.places.map((place) => place.loss));
  return {
    shape: batch.shape,
    words: say`Only the chance given to the true token counts. Here ${token(y, "accent")} got ${strong(percent(Math.exp(-loss)))}, which costs ${strong(number(loss), "accent")}. Being sure and right costs nothing; being sure and wrong costs a lot.`,
    draw(pen, t) {
      const { main, side } = pen;
      pen.title(
        say`The true token, and ${t < 0.4 ? tr`the chance that it got` : tr`its loss`}`,
        main,
      );
      const room = below(main, main.y + 26);
      for (const [n, place] of batch.places.entries()) {
        const box = batch.box(room, place);
        drawLoss(pen, place, box, most, stagger(t, n, batch.places.length));
      }
      batch.sense(pen, room);
      const last = batch.box(room, { row: batch.rows, col: 0 });
      if (!pen.narrow)
        pen.text(tr`No colour is a loss of 0, and full red is ${most}.`, main.x, last.y + 10);

      const chance = { text: number(Math.exp(-loss), 4), name: tr`its chance` };
      const result = { text: number(loss, 4), name: tr`loss`, result: true };
      const terms = ["−ln(", chance, ")", "=", result];
      const top = drawFormula(pen, { note: tr`Cross-entropy`, terms }, side);
      pen.title(say`Loss against chance`, side);
      const plot = new Plot({ ...side, y: side.y + 20, h: top - side.y - 26 }, [0, 1], [0, most]);
      plot.drawAxes(pen, tr`the true token's chance`, {
        write: (share) => inPercent(share),
        marks: [0, 0.5, 1],
      });
      const curve = range(0, 61).map((n) => plot.at(Math.exp((-n * most) / 60), (n * most) / 60));
      pen.line(curve, "soft", 1.5);
      const risen = phase(t, 0.2, 1);
      for (const place of [...batch.places, batch.chosen]) {
        const chosen = place === batch.chosen;
        const at = plot.at(Math.exp(-place.loss), place.loss * risen);
        pen.dot(at, chosen ? 6 : 3.5, chosen ? "accent" : "tint");
      }
    },
  };
}

/** A line of losses from 0 to `most`. Returns the x of a loss on it.
 * @param {Pen} pen @param {Box} box @param {number} most */
export function drawLossLine(pen, box, most) {
  const x = (/** @type {number} */ loss) =>
    box.x + 10 + ((box.w - 20) * Math.min(loss, most)) / most;
  pen.fill({ ...box, y: box.y + box.h, h: 1 }, "soft");
  for (const tick of ticks([0, most], box.w / 60)) {
    pen.text(String(tick), x(tick), box.y + box.h + 12, { align: "center" });
  }
  return x;
}

/** @param {LessonSubject} subject @returns {LessonPicture} */
export function mean(subject) {
  const batch = new Batch(subject);
  const all = batch.places.map((place) => place.loss);
  const size = subject.trace.config.vocab_size;
  const most = ceiling([...all, Math.log(size)]);
  return {
    shape: "",
    words: say`The ${all.length} losses average ${strong(number(subject.loss, 4), "accent")}. A blind guess among ${size} tokens would score ${strong(number(Math.log(size)))}. Everything that a GPT knows, it learns from pushing this one number down.`,
    draw(pen, t) {
      const { whole } = pen;
      const terms = [
        { text: number(sum(all), 4), name: tr`their sum` },
        "÷",
        { text: count(all.length), name: tr`places` },
        "=",
        { text: exact(subject.loss), name: tr`loss`, result: true },
      ];
      const top = drawFormula(pen, { note: tr`The mean`, terms }, whole);
      const room = { ...whole, h: (top - whole.y) * 0.52 };
      const line = { ...whole, y: room.y + room.h + 30, h: top - room.y - room.h - 62 };
      const x = drawLossLine(pen, line, most);
      for (const place of batch.places) drawLoss(pen, place, batch.box(room, place), ceiling(all));
      for (const [n, place] of batch.places.entries()) {
        const y = line.y + (line.h * (n + 0.5)) / (all.length + 1);
        const dot = { x: x(place.loss) - 5, y: y - 5, w: 10, h: 10 };
        const fallen = stagger(phase(t, 0, 0.8), n, all.length);
        if (fallen)
          pen.fill(
            mixBox(batch.box(room, place), dot, fallen),
            place === batch.chosen ? "q" : "tint",
            5,
          );
      }
      batch.sense(pen, room);
      const blind = x(Math.log(size));
      pen.fill({ x: blind, y: line.y, w: 1, h: line.h }, "soft");
      if (Math.abs(blind - x(subject.loss)) > 110)
        pen.text(tr`blind guess`, blind + 4, line.y - 12, { align: "right" });
      const at = x(mix(0, subject.loss, phase(t, 0.6, 1)));
      pen.faded(phase(t, 0.6, 0.8), () => {
        pen.fill({ x: at - 1.5, y: line.y, w: 3, h: line.h }, "accent");
        const style = { size: 15, bold: true, colour: "accent" };
        pen.text(tr`mean ${number(subject.loss)}`, Math.max(at, whole.x + 40), line.y - 12, {
          ...style,
          align: "center",
        });
      });
    },
  };
}
