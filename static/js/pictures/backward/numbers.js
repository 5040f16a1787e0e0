/** A step's gradient as a matrix, beside the chain rule for one of its cells. */

import { tr } from "../../core/language.js";
import { sum } from "../../core/numbers.js";
import { count, label, number, say, strong, token } from "../../core/words.js";
import { below } from "../../draw/boxes.js";
import { Grid, labelRoom } from "../../draw/grid.js";
import { Heatmap } from "../../draw/heatmap.js";
import { phase } from "../../draw/motion.js";
import { heading, panes } from "../ideas/kit.js";
import { meaningOf, ruleOf } from "./words.js";

/** @import { Pen } from "../../draw/pen.js" */

const DIGITS = 4;
const FIGURE = /** @type {const} */ ({ size: 14, mono: true, colour: "ink", align: "right" });

/** @param {Step} step @param {{ row: number, col: number, head?: number | null }} at */
const nameOf = ({ variable }, { head = null, row, col }) =>
  `${variable}[${[head ?? [], row, col].flat().join(", ")}]`;

/** The chain rule's largest terms, and what the others add up to.
 * @param {Subject} subject @param {Cell} cell */
function termsOf({ pass }, { chain = [] }, most = 5) {
  const all = chain.flatMap(({ step, layer, terms }) => {
    const reader = pass.hookPoint(step, layer);
    return terms.map((term) => ({ ...term, reader, product: term.gradient * term.slope }));
  });
  const shown = all.sort((a, b) => Math.abs(b.product) - Math.abs(a.product)).slice(0, most);
  return {
    shown,
    others: sum(chain.map((each) => each.count)) - shown.length,
    rest: sum(chain.map(({ total }) => total)) - sum(shown.map(({ product }) => product)),
  };
}

/** @param {Subject} subject @param {Cell} cell @returns {[string, string][]} */
function lossTerms({ pass }, { row, col, operands }) {
  const next = pass.tokens[row + 1];
  if (!next) return [[tr`It predicts past the end of the text`, "0"]];
  return [
    [tr`its chance`, number(operands.chance.values[0], DIGITS)],
    [
      next.id === col ? tr`less 1: it is the right token` : tr`less 0: ${label(next)} is right`,
      next.id === col ? "− 1" : "− 0",
    ],
    [tr`over the number of guesses`, `÷ ${count(pass.tokens.length - 1)}`],
  ];
}

/** For a screen reader. @param {Subject} subject @param {Cell} cell */
export function chainText(subject, cell) {
  const { shown, others, rest } = termsOf(subject, cell);
  const written = (/** @type {number} */ value) => number(value, DIGITS);
  const terms = shown.map((each) => `${written(each.gradient)} × ${written(each.slope)}`);
  const parts = cell.operands.chance
    ? lossTerms(subject, cell)
        .map(([, text]) => text)
        .join(" ")
    : [...terms, ...(others ? [written(rest)] : [])].join(" + ");
  return tr`The chain rule: ${parts || 0} = ${written(cell.value)}`;
}

/** @param {Pen} pen @param {Box} room @param {Subject} subject @param {Cell} cell @param {number} t */
function drawChain(pen, room, subject, cell, t) {
  const name = nameOf(subject.hookPoint.step, cell);
  const box = heading(
    pen,
    say`The chain rule for ${{ text: name, tone: "gradient", mono: true }}`,
    room,
  );
  const pitch = box.h > 300 ? 36 : 24;
  const { shown, others, rest } = termsOf(
    subject,
    cell,
    Math.min(6, Math.floor(box.h / pitch) - 3),
  );
  const [right, column] = [box.x + box.w - 6, Math.min(104, box.w * 0.22)];
  let y = box.y + pitch / 2 - 4;
  /** @param {string} text @param {string[]} figures from the left @param {object} [style] */
  const line = (text, figures, style = {}) => {
    pen.text(text, box.x + 6, y, { size: 14, max: box.w - column * figures.length - 4, ...style });
    for (const [n, figure] of figures.toReversed().entries())
      pen.text(figure, right - n * column, y, { ...FIGURE, ...style });
    y += pitch;
  };
  if (cell.operands.chance)
    for (const [text, figure] of lossTerms(subject, cell)) line(text, [figure]);
  else if (!shown.length) line(tr`No later cell moves with it`, ["0"]);
  else
    line(tr`read by`, [tr`its gradient`, tr`× its slope`, tr`= product`], {
      mono: false,
      size: 13,
      colour: "soft",
    });
  for (const [n, { reader, head, row, col, gradient, slope, product }] of shown.entries()) {
    const strip = { ...box, y: y - pitch / 2 + 1, h: pitch - 2 };
    const isTwin = reader.step.variable === subject.hookPoint.step.variable;
    const text = `${isTwin ? tr`next ` : ""}${nameOf(reader.step, { row, col })}`;
    pen.fill(strip, "panel", 6);
    const go = {
      step: reader.step.name,
      row,
      col,
      ...(reader.layer !== null && { layer: reader.layer }),
      ...(head !== null && { head }),
    };
    pen.link(strip, tr`${text}: go to its gradient`, go);
    pen.region(strip, {
      tip: tr`${nameOf(reader.step, { head, row, col })}, in the ${reader.step.label}`,
      go,
    });
    const figures = [gradient, slope, product].map((value) => number(value, DIGITS - 1));
    pen.faded(phase(t, n * 0.1, n * 0.1 + 0.3), () =>
      line(text, figures, { mono: true, colour: "ink", size: 13 }),
    );
  }
  pen.faded(phase(t, 0.6, 1), () => {
    if (others) line(tr`${count(others)} more products`, [number(rest, DIGITS - 1)]);
    pen.fill({ ...box, y: y - pitch / 2 + 2, h: 1.5 }, "gradient");
    y += 4;
    line(tr`its gradient`, [number(cell.value, DIGITS)], {
      bold: true,
      colour: "gradient",
      size: 15,
    });
  });
}

/** @param {Subject} subject whose pass gives gradients @returns {Promise<Picture>} */
export async function gradientNumbers(subject) {
  const { pass, hookPoint, head, row, state, cell } = subject;
  const { step } = hookPoint;
  const view = pass.window(step, state);
  // The logits of a long text are more than one request may shrink.
  const most = Math.floor(2 ** 23 / pass.columns(step));
  /** @type {Span} */
  const near = [Math.max(0, row + 1 - most), Math.min(pass.tokens.length, Math.max(row + 1, most))];
  const isCut = pass.tokens.length > most;
  const map = new Heatmap(
    isCut
      ? [await pass.tile(hookPoint, head, near, view.cols, [192, 192])]
      : await pass.tiles(hookPoint, head, view, [192, 192]),
  );
  const who = token(pass.tokens[row], "q");
  const column = cell.token ?? (step.axis === "key" ? pass.tokens[cell.col] : null);
  const own = column
    ? say`The cell of ${who} and ${token(column, "k")}`
    : say`Cell ${String(cell.col)} of ${who}`;
  return {
    headline:
      step.role === "logits"
        ? ruleOf(step).headline
        : tr`A gradient sums over all who read the cell`,
    words: say`${own} ${meaningOf(cell.value)}.`,
    draw(pen, frame) {
      const hidden = pen.main === pen.whole;
      const room = { ...pen.whole, h: pen.whole.h - 26 };
      const [left, right] = hidden ? [room] : panes(pen, room, 1, 1.06);
      const title = {
        text: `${step.variable}.grad`,
        tone: /** @type {const} */ ("gradient"),
        mono: true,
      };
      const rows = isCut ? near : frame.rows;
      const [labels, top] = [labelRoom(pass.tokens), step.axis === "key" && !pen.thins ? 44 : 0];
      const under = heading(pen, say`${title}  ${strong(cell.shape.join("×"), "soft")}`, left);
      const inner = below(under, under.y + top);
      const h = Math.min(inner.h - 34, (rows[1] - rows[0]) * 40);
      const box = { x: inner.x + labels, y: inner.y, w: inner.w - labels, h };
      const grid = new Grid(map, box, rows, frame.cols);
      grid.paint(pen);
      pen.fill({ ...box, w: box.w * (1 - phase(frame.t, 0, 0.7)) }, "page");
      grid.labelRows(pen, pass.tokens, row, labels);
      if (top) grid.labelColumns(pen, pass.tokens, frame.cell.col, top);
      grid.sense(pen, title.text, (row, col) => ({ cell: { row, col } }));
      grid.markRow(pen, row);
      grid.markCell(pen, frame.cell);
      pen.zoomables.push({ box, total: [pass.tokens.length, pass.columns(step)] });
      map.legend(pen, { x: box.x, y: box.y + h + 7, w: Math.min(box.w, 170), h: 6 });
      if (right) drawChain(pen, right, subject, frame.cell, frame.t);
    },
  };
}
