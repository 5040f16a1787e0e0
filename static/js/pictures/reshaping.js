/** What a linear step does to the selected token's row: join its heads, widen it or narrow it. */

import { tr } from "../core/language.js";
import { largest, magnitude, products, range } from "../core/numbers.js";
import { count, number, say, strong, token } from "../core/words.js";
import { mixBox, phase } from "../draw/motion.js";
import { drawStrip, stripOf } from "../draw/vectors.js";
import { drawHeads, levels, titled } from "./strips.js";

/** @import { Pen } from "../draw/pen.js" */
/** @typedef {{ words: Word[], draw: (pen: Pen, frame: Frame, box: Box) => void }} CloseUp */

/** What one of a step's outputs is called. @param {Step} step */
export const unitOf = ({ axis }) =>
  ({ channel: tr`channel`, neuron: tr`neuron`, expert: tr`expert` })[
    /** @type {string} */ (axis)
  ] ?? tr`column`;

/** @param {Subject} subject @returns {Promise<CloseUp>} */
export async function joinHeads(subject) {
  const { pass, hookPoint, row } = subject;
  const [input] = hookPoint.inputs;
  const rows = await Promise.all([pass.row(input, null, row), pass.row(hookPoint, null, row)]);
  const [heads, update] = rows.map((values) => stripOf(values, pass.heads * 16));
  const size = pass.columns(input.step);
  const lengths = range(0, pass.heads).map((n) =>
    magnitude(rows[0].slice(n * size, (n + 1) * size)),
  );
  const who = token(pass.tokens[row], "q");
  return {
    words: say`The ${pass.heads} blends of ${who} are laid end to end, and one matrix mixes them into an update of ${rows[1].length} numbers. The strongest blend comes from ${strong(tr`head ${largest(lengths, 1)[0]}`)}.`,
    draw(pen, { t }, box) {
      const [top, middle, bottom] = levels(box);
      const narrow = (/** @type {Box} */ level, share = 0.7) => ({
        ...level,
        x: level.x + level.w * (1 - share),
        w: level.w * share,
      });
      const [joined, result] = [
        narrow({ ...middle, y: middle.y + 8 }),
        narrow({ ...bottom, y: bottom.y + 8 }),
      ];
      titled(pen, heads, top, say`${pass.heads} heads of ${who}`);
      drawHeads(pen, subject, heads, joined, top, 1, input);
      if (t < 0.5) return drawHeads(pen, subject, heads, joined, top, 1 - phase(t, 0, 0.5), input);
      drawStrip(pen, heads, joined, input.step.variable);
      const name = (/** @type {string} */ text, /** @type {Box} */ at) =>
        pen.text(text, at.x - 8, at.y + at.h / 2, {
          size: 14,
          align: "right",
          max: at.x - box.x - 8,
        });
      name(tr`end to end`, joined);
      const through = phase(t, 0.55, 1);
      pen.faded(through, () => {
        const more = (/** @type {number} */ col) => ({ cell: { row, col } });
        drawStrip(pen, update, mixBox(joined, result, through), hookPoint.step.variable, more);
        name(tr`update, ±${number(update.scale.limit, 2)}`, result);
      });
    },
  };
}

/** @param {Subject} subject @returns {Promise<CloseUp>} */
export async function fan(subject) {
  const { pass, hookPoint, head, row, cell } = subject;
  const [input] = hookPoint.inputs;
  const rows = await Promise.all([pass.row(input, null, row), pass.row(hookPoint, head, row)]);
  const [source, result] = rows.map((values) => stripOf(values, values.length > 1024 ? 384 : 96));
  const [inputs, outputs] = rows.map((values) => values.length);
  const terms = cell.operands.weights ? products(rows[0], cell.operands.weights.values) : [];
  const leading = largest(terms.map(Math.abs), 24);
  const who = token(pass.tokens[row], "q");
  const [from, to] = [inputs, outputs].map((size) => strong(count(size)));
  const ofHead = say`A matrix turns the ${from} numbers of ${who} into the ${to} of its ${hookPoint.step.label} in head ${head}. Each is one weighted sum of the row.`;
  return {
    words: hookPoint.step.has_heads
      ? ofHead
      : hookPoint.step.axis === "qkv"
        ? say`One matrix turns the ${from} numbers of ${who} into ${to}: a ${strong(tr`query`, "q")}, a ${strong(tr`key`, "k")} and a ${strong(tr`value`, "v")} for every head, side by side. The next line cuts them apart.`
        : outputs > inputs
          ? say`The MLP, or feed-forward layer, turns the ${from} numbers of ${who} into ${to}. Each neuron is one weighted sum of the row, a test for one pattern. No other token takes part.`
          : say`Each of the ${from} neurons of ${who} writes its own pattern, as strongly as it fired. They add up to ${to} numbers, of size ${strong(number(magnitude(rows[1])))}.`,
    draw(pen, { t }, box) {
      const [top, , bottom] = levels(box);
      const [start, end] = [top, bottom].map((level, n) => {
        const w = (level.w * rows[n].length) / Math.max(inputs, outputs);
        return { ...level, x: level.x + (level.w - w) / 2, w };
      });
      titled(pen, source, start, say`${input.step.variable} of ${who}`);
      drawStrip(pen, source, start, input.step.variable);
      const travelled = phase(t, 0, 0.7);
      const moving = mixBox(start, end, travelled);
      if (travelled < 0.6) source.paint(pen, moving);
      pen.faded(phase(travelled, 0.3, 0.6), () => {
        const more = (/** @type {number} */ col) => ({ cell: { row, col } });
        const grid = drawStrip(pen, result, moving, hookPoint.step.variable, more);
        if (t >= 1) grid.markCell(pen, { row: 0, col: cell.col });
      });
      pen.faded(phase(t, 0.7, 1), () => {
        /** @type {Point} */
        const landing = [end.x + (end.w * (cell.col + 0.5)) / outputs, end.y - 2];
        for (const n of leading) {
          const size = Math.abs(terms[n] / terms[leading[0]]);
          const x = start.x + (start.w * (n + 0.5)) / inputs;
          const colour = terms[n] > 0 ? "positive" : "negative";
          pen.faded(0.75, () =>
            pen.ribbon([x, start.y + start.h], landing, colour, 3 * size, true),
          );
        }
        const note = tr`±${number(result.scale.limit, 2)}. Lines: the ${leading.length} largest products in ${unitOf(hookPoint.step)} ${cell.col}.`;
        pen.text(note, box.x + box.w / 2, end.y + end.h + 11, { align: "center", max: box.w });
      });
    },
  };
}
