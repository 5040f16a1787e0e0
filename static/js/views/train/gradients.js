/** The gradients: flowing from the loss back to the embeddings, and being wiped. */

import { tr } from "../../core/language.js";
import { clamp, largest, magnitude, percentile, range } from "../../core/numbers.js";
import { stepOf } from "../../core/steps.js";
import { count, exact, label, number, say, strong } from "../../core/words.js";
import { mixBox, phase } from "../../draw/motion.js";
import { Batch } from "./batch.js";

/** @import { Pen } from "../../draw/pen.js" */

/** @param {LearnedMatrix} matrix */
export const matrixName = ({ name, layer }) => (layer === null ? name : tr`block ${layer} ${name}`);

/** @param {Lesson} lesson */
export function steepestOf({ matrices }) {
  const norms = matrices.map((matrix) => matrix.gradient_norm);
  return largest(norms, 1)[0];
}

/** @param {LessonSubject} subject @returns {LessonPicture} */
export function backward(subject) {
  const steepest = matrixName(subject.matrices[steepestOf(subject)]);
  return {
    shape: "",
    words: say`The chain rule runs the pass in reverse, and tells each of ${subject.trace.parameters} weights how the loss would change if it grew. The steepest matrix here is ${strong(steepest, "accent")}.`,
    draw: (pen, t) => drawGradients(pen, subject, t, 1),
  };
}

/** @param {LessonSubject} subject @returns {LessonPicture} */
export function reset(subject) {
  return {
    shape: "",
    words: say`${strong(tr`backward`)} adds to whatever is there, so the old gradients must go: ${strong(count(subject.gradients_left))} are left. The weights keep what they learned. Training is these eight lines, thousands of times over.`,
    draw: (pen, t) => drawGradients(pen, subject, 1, 1 - phase(t, 0.1, 0.9)),
  };
}

/** A column for each place where the stream is read, with the matrices that lie between them.
 * @param {Pen} pen @param {LessonSubject} subject @param {number} t how far back they have flowed
 * @param {number} left the share of them that has not been wiped */
function drawGradients(pen, subject, t, left) {
  const { whole } = pen;
  const { flow, matrices } = subject;
  const batch = new Batch(subject);
  const places = batch.places.filter(({ row }) => row === batch.row);
  const x = whole.x + 64;
  const pitch = Math.min(110, (whole.w - 64) / flow.length);
  const rowPitch = Math.min(26, (whole.h * 0.42) / places.length);
  const top = whole.y + 62;
  const limits = flow.map((column) => percentile(column, 1));
  const reached = (flow.length - 1) * (1 - phase(t, 0, 0.9));
  pen.title(say`← The gradient's size at each token of row ${batch.row}`, whole);
  pen.text(tr`before each block; under each column is its largest`, whole.x, whole.y + 28, {
    max: whole.w,
  });
  const cell = (/** @type {number} */ stage, /** @type {number} */ col) => ({
    x: x + stage * pitch,
    y: top + col * rowPitch,
    w: pitch - Math.min(8, pitch / 6),
    h: rowPitch - 2,
  });
  for (const { col, x: read } of places) {
    const style = /** @type {const} */ ({ mono: true, align: "right", max: 58 });
    pen.text(label(read), x - 6, top + (col + 0.5) * rowPitch, style);
  }
  const bottom = top + places.length * rowPitch;
  for (const [stage, column] of [...flow.entries()].reverse()) {
    const name =
      [pitch > 44 ? tr`logits` : tr`out`, tr`end`][flow.length - 1 - stage] ?? String(stage);
    const centre = cell(stage, 0).x + cell(stage, 0).w / 2;
    if (pitch > 18) pen.text(name, centre, top - 11, { align: "center" });
    const arrived = clamp(stage + 1 - reached, 0, 1);
    for (const { row, col } of places) {
      const value = column[row][col];
      const { css } = pen.palette.shade({ kind: "signed", limit: limits[stage] }, value);
      const box = mixBox(cell(stage + 1, col), cell(stage, col), arrived);
      pen.outline(cell(stage, col), "line");
      pen.faded(left * Math.min(1, arrived * 4), () => pen.fill(box, css, 3));
      if (left === 1) pen.region(box, { tip: tr`${name}, position ${col}: ${exact(value)}` });
    }
    const size = number(limits[stage], 1);
    if (pen.measure(size) < pitch)
      pen.faded(arrived * left, () => pen.text(size, centre, bottom + 9, { align: "center" }));
  }

  const bars = { ...whole, y: bottom + 72, h: whole.y + whole.h - bottom - 94 };
  const norms = matrices.map((matrix) => matrix.gradient_norm);
  pen.title(say`The gradient's size in each learned matrix`, { ...whole, y: bottom + 26 });
  const total = left
    ? tr`${number(magnitude(norms))} in all; click one to see its update`
    : tr`all wiped`;
  pen.text(total, whole.x, bottom + 54, { max: whole.w });
  // A table can be far steeper than any block. Its bar is then cut off, and says its length.
  const inBlocks = norms.filter((_, n) => matrices[n].layer !== null);
  const most = Math.max(...(inBlocks.length ? inBlocks : norms));
  pen.fill({ ...bars, x, w: bars.w - 64, h: 1 }, "line");
  pen.text(number(most, 2), bars.x + bars.w, bars.y - 9, { align: "right" });
  pen.fill({ ...bars, y: bars.y + bars.h, h: 1 }, "line");
  const blocks = Math.max(0, flow.length - 2);
  for (const layer of range(0, pitch > 18 ? blocks : 0)) {
    pen.text(
      pitch > 56 ? tr`block ${layer}` : `${layer}`,
      x + (layer + 0.5) * pitch,
      bars.y + bars.h + 12,
      { align: "center" },
    );
  }
  // The tables come before the blocks, and an output matrix of its own after them.
  const stageOf = (/** @type {LearnedMatrix} */ { name, layer }) =>
    layer ?? (name.endsWith("table") ? -1 : blocks);
  pen.text(tr`tables`, x - 8, bars.y + bars.h + 12, { align: "right" });
  for (const [n, matrix] of matrices.entries()) {
    const stage = stageOf(matrix);
    const kin = matrices.filter((other) => stageOf(other) === stage);
    const w = Math.min(pitch / 5, 14);
    const centre = stage < 0 ? x - 20 : x + (stage + 0.5) * pitch;
    const h =
      (bars.h * left * clamp(Math.max(0, stage) + 1 - reached, 0, 1) * Math.min(most, norms[n])) /
      most;
    const bar = {
      x: centre + (kin.indexOf(matrix) - kin.length / 2) * w,
      y: bars.y + bars.h - h,
      w: w - 1,
      h,
    };
    pen.fill(bar, n === subject.matrix ? "accent" : "tint", 2);
    if (norms[n] > most && h >= bars.h - 1 && kin[0] === matrix) {
      pen.text(`↑${number(norms[n], 2)}`, bar.x - 2, bars.y + 7, { align: "right" });
    }
    const tip = `${matrixName(matrix)}, ${matrix.shape.join("×")}: ${exact(norms[n])}`;
    if (left === 1)
      pen.region(
        { ...bar, y: bars.y, h: bars.h },
        { tip, go: { matrix: n, line: stepOf("weight update"), row: null, col: null } },
      );
  }
}
