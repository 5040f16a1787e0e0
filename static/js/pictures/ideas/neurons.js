/** Ideas of the MLP: a field of neurons, the few that fire, and what those push. */

import { tr } from "../../core/language.js";
import { largest, percentile, range } from "../../core/numbers.js";
import { count, digits, label, say, strong, token } from "../../core/words.js";
import { boxAt, grown } from "../../draw/boxes.js";
import { mix, phase } from "../../draw/motion.js";
import { Plot } from "../../draw/plot.js";
import { drawChip } from "../chips.js";
import { drawBars, drawShifts, heading, panes, TOKEN } from "./kit.js";
import { drawParts, effectOf } from "./updates.js";

/** @import { Pen } from "../../draw/pen.js" */

const LIT = 0.1; // of the strongest: a neuron that fires less counts as dark

/** @param {Step} step */
const nounsOf = ({ variable }) =>
  variable === "gate" ? [tr`gate`, tr`gates`] : [tr`neuron`, tr`neurons`];

/** @param {Float32Array} values */
export const strongest = (values) => percentile([values], 1);

/** @param {Float32Array} values */
function firing(values) {
  const least = LIT * strongest(values);
  return values.filter((value) => Math.abs(value) >= least).length;
}

/** A dot for each neuron, whose area is its value: gold above 0, blue below. Returns their places.
 * @param {Pen} pen @param {Box} box @param {number} total @param {(n: number) => number} share of the strongest */
export function drawField(pen, box, total, share) {
  pen.fill(box, "night", 10);
  const inner = grown(box, -10);
  const across = Math.ceil(Math.sqrt((total * inner.w) / inner.h));
  const down = Math.ceil(total / across);
  const [w, h] = [inner.w / across, inner.h / down];
  /** @param {number} n @returns {Point} */
  const place = (n) => [
    inner.x + ((n % across) + 0.5) * w,
    inner.y + (Math.floor(n / across) + 0.5) * h,
  ];
  const pitch = Math.min(w, h);
  const full = pitch > 14 ? pitch * 0.42 : Math.min(6, pitch * 0.95);
  /** @type {[number, number, number][][]} */
  const [dark, above, under] = [[], [], []];
  for (let n = 0; n < total; n++) {
    const value = share(n);
    const size = full * Math.sqrt(Math.abs(value));
    if (Math.abs(value) < LIT) dark.push([...place(n), Math.max(0.6, pitch * 0.07)]);
    else
      (value > 0 ? above : under).push([
        ...place(n),
        value > 0 ? size : Math.min(size, pitch * 0.4),
      ]);
  }
  pen.dots(dark, "#565a6e");
  pen.dots(under, "#35608f");
  pen.dots(above, "#ffcb4d");
  return place;
}

/** @param {Pen} pen @param {Box} box @param {Float32Array} values @param {(n: number) => Point} place */
function sense(pen, box, values, place) {
  pen.region(box, (x, y) => {
    const [n] = largest(
      range(0, values.length).map((each) => -Math.hypot(place(each)[0] - x, place(each)[1] - y)),
      1,
    );
    return { tip: tr`neuron ${n}: ${digits(values[n])}`, go: { detail: "numbers", col: n } };
  });
}

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function tests({ pass, hookPoint, row }) {
  const values = await pass.row(hookPoint, null, row);
  const [most, best] = [strongest(values), largest(values, 5)];
  const above = values.filter((value) => value > 0).length;
  const [noun, nouns] = nounsOf(hookPoint.step);
  return {
    headline: tr`Each ${noun} tests the token for one pattern`,
    words: say`The MLP reads ${token(pass.tokens[row], "q")} alone. Each of its ${values.length} ${nouns} compares that vector with a learned one, and ${strong(count(above), "mlp")} come out above 0.`,
    draw(pen, room, t) {
      const [left, right] = panes(pen, room, 2, 1);
      const text = label(pass.tokens[row]);
      const wide = Math.min(pen.narrow ? 56 : 110, pen.measure(text, TOKEN) + 18);
      const title = say`${values.length} ${nouns}: ${strong(tr`above 0`, "mlp")}, ${strong(tr`below`, "q")}`;
      const field = heading(pen, title, { ...left, x: left.x + wide + 44, w: left.w - wide - 44 });
      const chip = boxAt([left.x + wide / 2 + 1, field.y + field.h / 2], wide, 34);
      for (const n of range(0, 7))
        pen.faded(0.6, () =>
          pen.ribbon(
            [chip.x + wide, chip.y + 17],
            [field.x, field.y + (field.h * (n + 0.5)) / 7],
            "q",
            1.5,
          ),
        );
      drawChip(pen, text, chip, 16, { edge: "q", colour: "q" });
      const reached = phase(t, 0, 0.8) * values.length;
      sense(
        pen,
        field,
        values,
        drawField(pen, field, values.length, (n) => (n < reached ? values[n] / most : 0)),
      );
      const items = best.map((n, rank) => ({
        name: `${noun} ${n}`,
        share: values[n] / values[best[0]],
        text: digits(values[n]),
        lit: !rank,
      }));
      drawBars(pen, heading(pen, [tr`The best matches`], right), items, phase(t, 0.6, 1), "glow");
    },
  };
}

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function bend({ pass, hookPoint, row }) {
  const [before, after] = await Promise.all(
    [hookPoint.inputs[0], hookPoint].map((each) => pass.row(each, null, row)),
  );
  const [was, is, lit] = [strongest(before), strongest(after), firing(after)];
  const [noun, nouns] = nounsOf(hookPoint.step);
  const sorted = before.toSorted();
  /** @type {Span} */
  const across = [Math.min(-1, sorted[0]), Math.max(1, sorted[sorted.length - 1])];
  return {
    headline: tr`A bend silences the ${nouns} that missed`,
    words: say`What was below 0 goes nearly to 0, and the rest passes. For ${token(pass.tokens[row], "q")}, ${strong(count(lit), "mlp")} of ${after.length} ${nouns} fire at least a tenth as hard as the strongest.`,
    draw(pen, room, t) {
      const [left, right] = panes(pen, room, 1, 1);
      const done = phase(t, 0.1, 0.9);
      const card = heading(pen, [tr`Each dot is a ${noun}: what comes out`], left);
      const plot = new Plot(card, across, [
        Math.min(across[0] * (1 - done), -0.1 * across[1]),
        across[1],
      ]);
      plot.drawAxes(pen, tr`what goes in`, { write: (value) => String(value).replace("-", "−") });
      for (const [colour, sign] of /** @type {const} */ ([
        ["soft", -1],
        ["glow", 1],
      ])) {
        const own = range(0, before.length).filter(
          (n) => before[n] * sign > 0 && (sign > 0 || n % Math.ceil(before.length / 600) === 0),
        );
        pen.dots(
          own.map((n) => [
            ...plot.at(before[n], mix(before[n], after[n], done)),
            before.length > 100 ? 3 : 5,
          ]),
          colour,
        );
      }
      const field = heading(pen, [tr`${count(lit)} of ${count(after.length)} fire`], right);
      sense(
        pen,
        field,
        after,
        drawField(pen, field, after.length, (n) => mix(before[n] / was, after[n] / is, done)),
      );
    },
  };
}

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function gating({ pass, hookPoint, row }) {
  const rows = await Promise.all(
    [...hookPoint.inputs, hookPoint].map((each) => pass.row(each, null, row)),
  );
  const limits = rows.map(strongest);
  const [loudest] = largest(rows[2].map(Math.abs), 1);
  const [stifled] = largest(
    rows[1].map((value, n) => Math.abs(value) / (1 + 50 * Math.abs(rows[0][n]))),
    1,
  );
  const examples = [
    { n: loudest, fate: tr`open` },
    { n: stifled, fate: tr`shut` },
  ];
  return {
    headline: tr`Each gate lets its neuron through, or not`,
    words: say`A neuron is multiplied by its gate (SwiGLU), so it fires only where both are lit. For ${token(pass.tokens[row], "q")}, that leaves ${strong(count(firing(rows[2])), "mlp")} of ${rows[2].length}.`,
    draw(pen, room, t) {
      const done = phase(t, 0.1, 0.9);
      for (const [at, box] of panes(pen, room, 1, 1, 1).entries()) {
        const under = heading(pen, [[tr`The gates`, tr`× the neurons`, tr`= what fires`][at]], box);
        const field = { ...under, h: under.h - 24 * examples.length - 4 };
        const share = (/** @type {number} */ n) =>
          at < 2
            ? rows[at][n] / limits[at]
            : mix(rows[1][n] / limits[1], rows[2][n] / limits[2], done);
        const place = drawField(pen, field, rows[at].length, share);
        sense(pen, field, rows[at], place);
        for (const [line, { n, fate }] of examples.entries()) {
          const figure = strong(digits(rows[at][n]), "mlp");
          const words = [
            say`${fate} gate ${String(n)}: ${figure}`,
            say`× ${figure}`,
            say`= ${figure}`,
          ];
          pen.ring(place(n), 10, "#fff", 1.5);
          pen.faded(at < 2 ? 1 : done, () =>
            pen.words(words[at], box.x + 4, field.y + field.h + 16 + 24 * line, {
              size: 16,
              max: box.w,
            }),
          );
        }
      }
    },
  };
}

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function pushes({ pass, hookPoint, row }) {
  const [values, meaning] = await Promise.all([
    pass.row(hookPoint.inputs[0], null, row),
    pass.meaning(hookPoint, row),
  ]);
  const [most, lit] = [strongest(values), firing(values)];
  return {
    headline: meaning.readable
      ? tr`Neurons that fire push the next token`
      : tr`Neurons that fire add to the token`,
    words: say`Each neuron adds a fixed vector to ${token(pass.tokens[row], "q")}, scaled by how hard it fires. ${effectOf(meaning, tr`Together they lift`)}`,
    draw(pen, room, t) {
      const [left, middle, right] = panes(pen, room, 10, 11, 8);
      const field = heading(pen, [tr`${count(lit)} of ${count(values.length)} neurons fire`], left);
      const place = drawField(pen, field, values.length, (n) => values[n] / most);
      sense(pen, field, values, place);
      const cards = drawParts(
        pen,
        middle,
        meaning,
        { noun: tr`neuron`, total: values.length, tone: "mlp" },
        phase(t, 0.25, 0.7),
      );
      for (const [n, card] of cards.entries()) {
        const from = place(meaning.parts[n].index);
        const done = phase(t, 0, 0.4);
        pen.ring(from, values.length > 200 ? 10 : 20, "#fff", 1.5);
        /** @type {Point} */
        const to = [mix(from[0], card.x, done), mix(from[1], card.y + card.h / 2, done)];
        if (!pen.narrow) pen.ribbon(from, to, "glow", 1.5);
      }
      drawShifts(pen, right, meaning.shifts, phase(t, 0.55, 1));
    },
  };
}
