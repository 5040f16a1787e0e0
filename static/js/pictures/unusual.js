/** A line whose result an edit replaced, or whose result is not a number. */

import { meaningOf, reaches, titleOf } from "../core/edits.js";
import { tr } from "../core/language.js";
import { count, say, strong, token } from "../core/words.js";
import { below } from "../draw/boxes.js";
import { Heatmap } from "../draw/heatmap.js";
import { bands, stagger } from "../draw/motion.js";
import { barLimit, drawBars } from "../draw/vectors.js";
import { drawFormula } from "./card.js";
import { Flow, loadMatrix } from "./flow.js";
import { formulaOf } from "./formula.js";
import { placeSquare } from "./square.js";

/** @import { Grid } from "../draw/grid.js" */
/** @import { Pen } from "../draw/pen.js" */

export const NAN_SPREADS = tr`NaN means “not a number”. It comes of ∞ − ∞, 0 × ∞ or 0 ÷ 0, as in a softmax over a row that holds +∞ or nothing but −∞. Any sum or product with a NaN in it is NaN, so it spreads to every later line.`;

/** A dragged score keeps the usual picture, since one cell is all that differs. @param {Subject} subject */
export const editsAt = ({ pass, hookPoint, head }) =>
  pass.ask.edits.filter(
    (edit) =>
      reaches(edit, hookPoint, head) && !(edit.op === "set" && hookPoint.step.kind === "scores"),
  );

/** @param {Subject} subject */
export function isUnusual(subject) {
  const { pass, hookPoint, cell } = subject;
  if (pass.isSampled(hookPoint)) return pass.broken;
  const isNumber = !Number.isNaN(cell.value) || hookPoint.step.kind === "operation";
  return editsAt(subject).length > 0 || !isNumber;
}

/** @param {Subject} subject */
export function captionOfUnusual(subject) {
  const { pass, hookPoint } = subject;
  const [{ step }, edit] = [hookPoint, editsAt(subject).at(-1)];
  if (edit) {
    const words = say`The line ran, and your edit replaced its result. ${meaningOf(edit, step)}`;
    return { headline: titleOf(edit, step), words };
  }
  return {
    headline: pass.isSampled(hookPoint)
      ? tr`No token can be drawn`
      : tr`These are no longer numbers`,
    words: say`An edit has turned the ${step.label} to ${strong("NaN", "v")}. Undo it below, or follow the link there to where this began.`,
  };
}

/** @param {Subject} subject @returns {Promise<Picture>} */
export async function unusual(subject) {
  const { pass, hookPoint, head, row } = subject;
  const { step } = hookPoint;
  const edits = editsAt(subject);
  const [edit, caption] = [edits.at(-1), captionOfUnusual(subject)];
  if (["vocabulary", "id"].includes(step.axis)) {
    return { ...caption, draw: (pen) => void (edit || explain(pen, pen.main)) };
  }
  const plain = await pass.under(pass.ask.edits.filter((each) => edit && !edits.includes(each)));
  const which = step.has_heads ? head : null;
  const [before, after, was, is] = await Promise.all([
    loadMatrix({ ...subject, pass: plain }, plain.hookPoints[hookPoint.index], which, 192),
    loadMatrix(subject, hookPoint, which, 192),
    plain.row(hookPoint, which, row),
    pass.row(hookPoint, which, row),
  ]);
  const limit = Math.max(before.map.scale.limit, is.some(Boolean) ? after.map.scale.limit : 0);
  for (const matrix of [before, after]) {
    const share = step.kind === "softmax";
    matrix.map = new Heatmap(
      matrix.map.tiles,
      share ? { kind: "share", limit: 1 } : { kind: "signed", limit },
    );
  }
  const names = [
    edit ? tr`Without the edit` : tr`Without edits`,
    edit ? tr`With it` : tr`With them`,
  ];

  return {
    ...caption,
    draw(pen, frame) {
      if (step.axis === "key" && edit) {
        const { whole, narrow } = pen;
        const [w, h] = narrow ? [whole.w, whole.h / 2 - 14] : [whole.w / 2, whole.h - 24];
        const grids = [before, after].map(({ map }, n) => {
          const box = {
            x: whole.x + (narrow ? 0 : n * w),
            y: whole.y + (narrow ? n * h : 0),
            w,
            h,
          };
          pen.title([names[n]], box);
          const grid = placeSquare(
            pen,
            below(box, box.y + 22),
            map,
            pass.tokens,
            frame,
            frame.cell,
            step.variable,
          );
          if (!n) grid.sense(pen, step.variable);
          return grid;
        });
        sweep(pen, grids, frame.t);
        return grids[1].markCell(pen, frame.cell);
      }
      const flow = new Flow(pen, subject, frame, [1, 1], 34);
      const grids = [before, after].map((matrix, n) =>
        flow.place({ ...matrix, title: names[n] }, flow.boxes[n]),
      );
      grids[0].sense(pen, step.variable);
      sweep(pen, grids, frame.t);
      flow.finish(grids);
      const title = say`${token(pass.tokens[row], "q")}: ${strong(names[0].toLowerCase(), "soft")}, and ${strong(names[1].toLowerCase(), "k")}`;
      pen.title(title, flow.rest);
      const [bars, reach] = [below(flow.rest, flow.rest.y + 22), barLimit(was, is)];
      pen.faded(0.5, () => drawBars(pen, was, bars, reach, { colour: "soft" }));
      pen.faded(frame.t * 0.8, () => drawBars(pen, is, bars, reach, { colour: "k" }));
      const lost = is.filter(Number.isNaN).length;
      if (lost)
        explain(
          pen,
          pen.side,
          tr`${count(lost)} of this row's ${count(is.length)} values are NaN, shown in green. `,
        );
      drawFormula(pen, formulaOf(subject, frame.cell), pen.side);
    },
  };
}

/** The result starts as a copy of the old one, and is overwritten row by row.
 * @param {Pen} pen @param {Grid[]} grids @param {number} t */
function sweep(pen, [before, after], t) {
  before.paint(pen);
  if (t >= 1) return after.paint(pen);
  const moving = bands(after.rows);
  for (const [n, band] of moving.entries()) {
    const done = stagger(t, n, moving.length, 0.85);
    (done < 0.5 ? before : after).paint(pen, band, after.part(band));
    if (done > 0 && done < 1) pen.outline(after.part(band), "k", 2);
  }
}

/** @param {Pen} pen @param {Box} box */
function explain(pen, box, first = "") {
  pen.title([tr`Where NaN comes from`], box);
  pen.paragraph(first + NAN_SPREADS, below(box, box.y + 24));
}
