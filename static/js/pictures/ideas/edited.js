/** The idea of a line whose result an edit replaced, or whose result is not a number. */

import { tr } from "../../core/language.js";
import { magnitude } from "../../core/numbers.js";
import { planeFor } from "../../core/projection.js";
import { label, number, roughly } from "../../core/words.js";
import { below } from "../../draw/boxes.js";
import { mixPoint, phase } from "../../draw/motion.js";
import { Plane } from "../../draw/plane.js";
import { captionOfUnusual, editsAt, NAN_SPREADS } from "../unusual.js";
import { BODY, drawBars, heading, ORIGIN, panes } from "./kit.js";

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function notANumber(subject) {
  return {
    ...captionOfUnusual(subject),
    draw: (pen, room) =>
      pen.paragraph(NAN_SPREADS, below({ ...room, w: Math.min(room.w, 640) }, room.y + 20), {
        ...BODY,
        size: 18,
      }),
  };
}

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function edited(subject) {
  const { pass, hookPoint, head, row } = subject;
  const edits = editsAt(subject);
  const plain = await pass.under(pass.ask.edits.filter((each) => !edits.includes(each)));
  const passes = [plain, pass];
  const vocabulary = hookPoint.step.axis === "vocabulary";
  const [vectors, tallies] = await Promise.all([
    Promise.all(passes.map((each) => (vocabulary ? [0, 0] : each.row(hookPoint, head, row)))),
    Promise.all(passes.map((each) => each.tally(row))),
  ]);
  const projection = planeFor(vectors, vectors[0]);
  const [was, is] = vectors.map(projection.project);
  const titles = [tr`without the edit`, tr`with it`];
  return {
    ...captionOfUnusual(subject),
    draw(pen, room, t) {
      const [left, right] = vocabulary ? [null, room] : panes(pen, room, 3, 2);
      if (left) {
        const plane = new Plane(
          pen,
          heading(pen, [tr`The ${hookPoint.step.label} of ${label(pass.tokens[row])}`], left),
          [was, is],
          projection,
        );
        const now = mixPoint(was, is, phase(t, 0, 0.7));
        pen.faded(0.45, () => plane.arrow(ORIGIN, was, "soft", 5));
        plane.arrow(ORIGIN, now, "k", 5);
        pen.dot(plane.origin, 5, "k");
        const long = (/** @type {number} */ n) =>
          tr`${titles[n]}: ${number(magnitude(vectors[n]))} long`;
        plane.labelSide(long(0), ORIGIN, was, { max: 260 }, -1);
        pen.faded(phase(t, 0.6, 0.9), () =>
          plane.labelSide(long(1), ORIGIN, is, { bold: true, colour: "k" }),
        );
      }
      for (const [n, { best }] of tallies.entries()) {
        const half = { ...right, y: right.y + (n * right.h) / 2, h: right.h / 2 - 6 };
        const guesses = best.slice(0, 3).filter(({ probability }) => probability >= 0);
        const items = guesses.map(({ token, probability }, rank) => ({
          name: label(token),
          share: probability,
          text: roughly(probability),
          lit: !rank,
        }));
        const list = heading(pen, [tr`The guess ${titles[n]}${items.length ? "" : ": NaN"}`], half);
        if (items.length) drawBars(pen, list, items, n ? phase(t, 0.5, 1) : 1, n ? "k" : "accent");
      }
    },
  };
}
