/** What a linear step does to the selected token's row: split it, join it, widen or narrow it. */

import { mixBox, phase } from "../draw/motion.js";
import { grown } from "../draw/pen.js";
import { drawStrip, stripOf } from "../draw/vectors.js";
import { largest, magnitude, products, range } from "../numbers.js";
import { count, number, roleOf, say, strong, token } from "../words.js";

/** @import { Heatmap } from "../draw/heatmap.js" */
/** @import { Pen } from "../draw/pen.js" */
/** @typedef {{ words: Word[], draw: (pen: Pen, frame: Frame, box: Box) => void }} CloseUp */

const STRIP = 22;

/** Three levels for strips, each with room for a line of text above it. @param {Box} box */
function levels(box) {
  const pitch = Math.min(64, (box.h - STRIP - 36) / 2);
  return range(0, 3).map((n) => ({ ...box, y: box.y + 20 + n * pitch, h: STRIP }));
}

/** Part `index` of `parts` equal parts of a box. @param {Box} box @param {number} index @param {number} parts */
function slot(box, index, parts, gap = 0) {
  const w = (box.w - gap * (parts - 1)) / parts;
  return { ...box, x: box.x + index * (w + gap), w };
}

/** Draw a strip with its name and the ends of its scale above it.
 * @param {Pen} pen @param {Heatmap} map @param {Box} box @param {Word[]} title */
function titled(pen, map, box, title) {
  const used = pen.title(title, { ...box, y: box.y - 20, w: Math.max(box.w - 40, 120) });
  pen.text(`±${number(map.scale.limit, 2)}`, box.x + used + 8, box.y - 11);
}

/** One strip for each head, between lying `joined` and lying `apart`.
 * @param {Pen} pen @param {Scene} scene @param {Heatmap} map @param {Box} joined @param {Box} apart
 * @param {number} t @param {Moment} moment the step that a head's strip leads to */
function drawHeads(pen, { pass, head, row }, map, joined, apart, t, moment) {
  const size = map.cols[1] / pass.heads;
  const { variable, name } = moment.step;
  for (const n of range(0, pass.heads)) {
    const box = mixBox(slot(joined, n, pass.heads), slot(apart, n, pass.heads, 5), t);
    const go = (/** @type {number} */ col) => ({
      go: { step: name, head: n, row, col: col % size },
    });
    drawStrip(pen, map, box, variable, go, [n * size, (n + 1) * size]);
    if (t < 1) continue;
    if (n === head) pen.outline(grown(box, 1), roleOf(variable), 2);
    const style = { bold: n === head, colour: n === head ? "ink" : "soft" };
    pen.text(String(n), box.x + box.w / 2, box.y + box.h + 11, { ...style, align: "center" });
  }
}

/** @param {Scene} scene @returns {Promise<CloseUp>} */
export async function splitHeads(scene) {
  const { pass, moment, row, head } = scene;
  const { step } = moment;
  const siblings = pass.moments.filter(
    (other) =>
      other.layer === moment.layer &&
      other.step.line === step.line &&
      other.step.listing === step.listing,
  );
  const [source, ...parts] = await Promise.all(
    [...moment.inputs, ...siblings].map(async (each) =>
      stripOf(await pass.row(each, null, row), pass.heads * 16),
    ),
  );
  const who = token(pass.tokens[row], "q");
  const role = roleOf(step.variable);
  const own = siblings.indexOf(moment);
  const group = pass.heads / (pass.trace.config.kv_heads ?? pass.heads);
  const first = head - (head % group);
  const shared = own && group > 1 ? say` Heads ${first} to ${first + group - 1} share it.` : [];
  return {
    words: say`One matrix turns the ${source.cols[1]} numbers of ${who} into a query, a key and a value. Each is cut into ${pass.heads} heads: this is the ${strong(step.label, role)} of head ${head}, ${pass.columns(step)} numbers.${shared}`,
    draw(pen, { t }, box) {
      const [top, middle, bottom] = levels(box);
      const start = slot(top, 1, 3, 14);
      const { variable } = moment.inputs[0].step;
      titled(pen, source, start, say`${variable} of ${who}`);
      drawStrip(pen, source, start, variable);
      const spread = phase(t, 0, 0.45);
      for (const [n, { step: each }] of siblings.entries()) {
        const place = slot(middle, n, siblings.length, 14);
        const title = [{ text: each.variable, role: roleOf(each.variable), mono: true }];
        pen.faded(spread * (n === own ? 1 : 0.6), () => {
          const go = () => ({ go: { step: each.name } });
          drawStrip(pen, parts[n], mixBox(start, place, spread), each.variable, go);
        });
        pen.faded(phase(t, 0.35, 0.45), () => titled(pen, parts[n], place, title));
      }
      const place = slot(middle, own, siblings.length, 14);
      if (spread < 1) return;
      pen.outline(grown(place, 1), role, 2);
      drawHeads(pen, scene, parts[own], place, bottom, phase(t, 0.5, 1), moment);
      pen.faded(phase(t, 0.9, 1), () =>
        pen.title(say`cut into ${pass.heads} heads`, { ...bottom, y: bottom.y - 20 }),
      );
    },
  };
}

/** @param {Scene} scene @returns {Promise<CloseUp>} */
export async function joinHeads(scene) {
  const { pass, moment, row } = scene;
  const [input] = moment.inputs;
  const rows = await Promise.all([pass.row(input, null, row), pass.row(moment, null, row)]);
  const [heads, update] = rows.map((values) => stripOf(values, pass.heads * 16));
  const size = pass.columns(input.step);
  const lengths = range(0, pass.heads).map((n) =>
    magnitude(rows[0].slice(n * size, (n + 1) * size)),
  );
  const who = token(pass.tokens[row], "q");
  return {
    words: say`The ${pass.heads} blends of ${who} are laid end to end, and one matrix mixes them into an update of ${rows[1].length} numbers. The strongest blend comes from ${strong(`head ${largest(lengths, 1)[0]}`)}.`,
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
      drawHeads(pen, scene, heads, joined, top, 1, input);
      if (t < 0.5) return drawHeads(pen, scene, heads, joined, top, 1 - phase(t, 0, 0.5), input);
      drawStrip(pen, heads, joined, input.step.variable);
      const name = (/** @type {string} */ text, /** @type {Box} */ at) =>
        pen.text(text, at.x - 8, at.y + at.h / 2, {
          size: 14,
          align: "right",
          max: at.x - box.x - 8,
        });
      name("end to end", joined);
      const through = phase(t, 0.55, 1);
      pen.faded(through, () => {
        const more = (/** @type {number} */ col) => ({ cell: { row, col } });
        drawStrip(pen, update, mixBox(joined, result, through), moment.step.variable, more);
        name(`update, ±${number(update.scale.limit, 2)}`, result);
      });
    },
  };
}

/** @param {Scene} scene @returns {Promise<CloseUp>} */
export async function fan(scene) {
  const { pass, moment, row, cell } = scene;
  const [input] = moment.inputs;
  const rows = await Promise.all([pass.row(input, null, row), pass.row(moment, null, row)]);
  const [source, result] = rows.map((values) => stripOf(values, values.length > 1024 ? 384 : 96));
  const [inputs, outputs] = rows.map((values) => values.length);
  const terms = cell.operands.weights ? products(rows[0], cell.operands.weights.values) : [];
  const leading = largest(terms.map(Math.abs), 24);
  const who = token(pass.tokens[row], "q");
  const [from, to] = [inputs, outputs].map((size) => strong(count(size)));
  return {
    words:
      outputs > inputs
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
        const grid = drawStrip(pen, result, moving, moment.step.variable, more);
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
        const note = `±${number(result.scale.limit, 2)}. Lines: the ${leading.length} largest products in ${outputs > inputs ? "neuron" : "channel"} ${cell.col}.`;
        pen.text(note, box.x + box.w / 2, end.y + end.h + 11, { align: "center", max: box.w });
      });
    },
  };
}
