/** Under a tiny model's picture: every number of the step, and of what it read if that fits. */

import { range } from "../../core/numbers.js";
import { digits, exact, label } from "../../core/words.js";

/** @import { Pen } from "../../draw/pen.js" */
/** @typedef {{ hookPoint: HookPoint, rows: Float32Array[], names: string[] }} Matrix */

const [WIDEST, MOST_ROWS, MOST_COLUMNS] = [8, 8, 32];
const [NAMES, GAP, PITCH] = [56, 22, 16];
const [ROOMY, COLUMN, TIGHT] = [52, 40, 27]; // the last has one decimal place, the others two

/** Null unless the model is small enough. @param {Subject} subject */
export async function loadDigits({ pass, hookPoint, head }) {
  const { tokens, trace } = pass;
  const fits = (/** @type {HookPoint} */ { step }) =>
    step.axis !== "id" && pass.columns(step) <= MOST_COLUMNS;
  if ((trace.config.width ?? Infinity) > WIDEST || tokens.length > MOST_ROWS || !fits(hookPoint))
    return null;
  const sampled = pass.isSampled(hookPoint);
  const headed = hookPoint.step.axis === "key" || hookPoint.step.kind === "mix";
  /** @param {HookPoint} each @returns {Promise<Matrix>} */
  const load = async (each) => ({
    hookPoint: each,
    rows: await pass.rows(each, headed ? head : null, [0, sampled ? 1 : tokens.length]),
    names:
      { key: tokens.map(label), vocabulary: trace.words }[/** @type {string} */ (each.step.axis)] ??
      [],
  });
  const matrices = await Promise.all(
    [...(sampled ? [] : hookPoint.inputs.filter(fits)), hookPoint].map(load),
  );
  return { matrices, names: sampled ? [""] : tokens.map(label) };
}

/** @param {Matrix} matrix */
const columnOf = ({ names }) => (names.length ? 48 : COLUMN);

/** Along the bottom of `room`. Returns the height that they take.
 * @param {Pen} pen @param {Box} room @param {NonNullable<Awaited<ReturnType<typeof loadDigits>>>} loaded
 * @param {number} row the selected token */
export function drawDigits(pen, room, { matrices, names }, row) {
  const free = room.w - NAMES;
  const wide = (/** @type {Matrix[]} */ all) =>
    all.reduce((total, each) => total + each.rows[0].length * columnOf(each) + GAP, -GAP);
  const shown = wide(matrices) <= free ? matrices : matrices.slice(-1);
  const stretch = Math.max(1, Math.min(ROOMY / COLUMN, (free - 3 * GAP) / wide(shown)));
  const total = shown[0].rows[0].length;
  const across =
    shown.length > 1
      ? total
      : Math.min(total, Math.floor(free / (shown[0].names.length ? COLUMN : TIGHT)));
  const parts = range(0, Math.ceil(total / across));
  const titled = shown.some((each) => each.names.length) && names[0] !== "" ? 2 : 1;
  const tall = (names.length + titled) * PITCH + 6;
  for (const part of parts) {
    const top = room.y + room.h - (parts.length - part) * tall + 6;
    const y = (/** @type {number} */ n) => top + (n + titled + 0.5) * PITCH;
    const own = names.length > 1 ? row : 0;
    pen.fill({ ...room, y: y(own) - PITCH / 2, h: PITCH }, "wash", 3);
    for (const [n, name] of names.entries())
      pen.text(name, room.x + 3, y(n), {
        mono: true,
        bold: n === own,
        colour: n === own ? "q" : "soft",
        max: NAMES - 4,
      });
    let x = room.x + NAMES;
    for (const matrix of shown) {
      const { hookPoint, rows, names: columns } = matrix;
      const cols =
        shown.length > 1
          ? range(0, rows[0].length)
          : range(part * across, Math.min(total, (part + 1) * across));
      const pitch = Math.min(columnOf(matrix) * stretch, free / cols.length);
      const isResult = hookPoint === matrices[matrices.length - 1].hookPoint;
      const { variable, name } = hookPoint.step;
      const style = { bold: true, mono: true, colour: isResult ? "accent" : "soft" };
      if (names[0] !== "" || !columns.length)
        pen.text(
          `${isResult && shown.length > 1 ? "→ " : ""}${variable}`,
          x + 6,
          top + PITCH / 2,
          style,
        );
      for (const [at, col] of cols.entries()) {
        const right = x + (at + 1) * pitch;
        pen.text(columns[col] ?? "", right, y(-1), { align: "right", max: pitch - 3 });
        for (const [n, values] of rows.entries()) {
          const value = values[col];
          const text =
            pitch < 36 && Math.abs(value) < 100
              ? digits(Number(value.toFixed(1))).slice(0, -1)
              : digits(value);
          pen.text(text, right, y(n), { colour: isResult ? "ink" : "soft", align: "right" });
          pen.region(
            { x: right - pitch, y: y(n) - PITCH / 2, w: pitch, h: PITCH },
            {
              tip: `${variable}[${n}, ${col}] = ${exact(value)}`,
              go: { detail: "numbers", step: name, row: n, col },
            },
          );
        }
      }
      x += cols.length * pitch + GAP;
    }
  }
  return parts.length * tall;
}
