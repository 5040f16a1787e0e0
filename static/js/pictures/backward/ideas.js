/** Ideas of the backward pass. The gradient comes in on the right, and leaves on the left. */

import { tr } from "../../core/language.js";
import { around, largest, magnitude, range } from "../../core/numbers.js";
import { label, number, roughly, say, strong, token } from "../../core/words.js";
import { below } from "../../draw/boxes.js";
import { alongRibbon, mix, phase } from "../../draw/motion.js";
import {
  castOf,
  drawBars,
  fitting,
  heading,
  nameRoom,
  panes,
  rowsOf,
  TOKEN,
} from "../ideas/kit.js";
import { drawField, strongest } from "../ideas/neurons.js";
import { ruleOf, slope } from "./words.js";

/** @import { Pen } from "../../draw/pen.js" */
/** @import { Pass } from "../../data/pass.js" */
/** @typedef {{ name: string, value: number, lit?: boolean }} Wish */

const TOKENS = 8;
/** @param {Step} step @returns {Word} */
const gradOf = ({ variable }) => ({ text: `${variable}.grad`, tone: "gradient", mono: true });

/** Gradients about an axis, each saying which way its number should move.
 * @param {Pen} pen @param {Box} box @param {Wish[]} wishes @param {number} t */
function drawWishes(pen, box, wishes, t) {
  const shown = wishes.slice(0, Math.floor((box.h - 24) / 22));
  const names = nameRoom(
    pen,
    shown.map(({ name }) => name),
    box.w * 0.3,
  );
  const [half, most] = [
    (box.w - names) / 2,
    Math.max(...shown.map(({ value }) => Math.abs(value))),
  ];
  const zero = box.x + names + half;
  pen.text(tr`should rise`, zero - 10, box.y + 8, { bold: true, colour: "q", align: "right" });
  pen.text(tr`should fall`, zero + 10, box.y + 8, { bold: true, colour: "gradient" });
  const lines = rowsOf({ ...box, y: box.y + 22, h: box.h - 22 }, shown.length);
  for (const [n, { name, value, lit }] of shown.entries()) {
    const [{ mid, h }, way] = [lines[n], value < 0 ? -1 : 1];
    const w = Math.max(1.5, ((half - 6) * Math.abs(value) * phase(t, 0, 0.8)) / (most || 1));
    const thick = Math.min(24, h - 6);
    pen.text(name, box.x + names - 12, mid, {
      ...TOKEN,
      bold: lit,
      align: "right",
      max: names - 12,
    });
    pen.fill(
      { x: way < 0 ? zero - w : zero, y: mid - thick / 2, w, h: thick },
      way < 0 ? "q" : "gradient",
      3,
    );
    pen.text(number(value, 2), zero - way * 8, mid, {
      size: 15,
      colour: "ink",
      align: way < 0 ? "left" : "right",
    });
  }
  pen.fill({ x: zero - 0.5, y: box.y, w: 1, h: 22 + lines.length * lines[0].h }, "soft");
}

/** @param {Subject} subject @param {Pass} values @returns {Promise<Omit<Idea, "headline">>} */
async function surprise({ pass, hookPoint, row }, values) {
  const right = pass.tokens[row + 1];
  const [{ candidates, positions }, gradient] = await Promise.all([
    values.predictions(row, [row, row + 1]),
    pass.row(hookPoint, null, row),
  ]);
  const chance = Math.exp(-(positions[0].loss ?? NaN));
  const rivals = candidates.filter((each) => each.token.id !== right.id).slice(0, 5);
  const all = [{ token: right, probability: chance }, ...rivals];
  return {
    words: say`After ${token(pass.tokens[row], "q")} came ${token(right, "accent")}, which had a chance of ${strong(roughly(chance), "accent")}. Its logit should rise, and each other should fall by as much as it was believed.`,
    draw(pen, room, t) {
      const [left, wide] = panes(pen, room, 2, 3);
      const items = all.map(({ token, probability }, n) => ({
        name: label(token),
        share: probability,
        text: roughly(probability),
        lit: !n,
      }));
      const list = heading(pen, [tr`The model's chances`], left);
      drawBars(pen, { ...list, y: list.y + 22, h: list.h - 22 }, items);
      const wishes = all.map(({ token }, n) => ({
        name: label(token),
        value: gradient[token.id],
        lit: !n,
      }));
      drawWishes(pen, heading(pen, [gradOf(hookPoint.step)], wide), wishes, t);
    },
  };
}

/** @param {Subject} subject @param {Pass} values @returns {Promise<Omit<Idea, "headline">>} */
async function looking({ pass, hookPoint, head, row }, values) {
  const [weights, gradient] = await Promise.all([
    values.row(pass.at("attention weights", hookPoint.layer), head, row),
    pass.row(hookPoint, head, row),
  ]);
  const seen = range(0, row + 1);
  const steepest = largest(
    seen.map((n) => Math.abs(gradient[n])),
    6,
  );
  const [wanted] = largest(
    seen.map((n) => -gradient[n]),
    1,
  );
  const keys = [...new Set([wanted, ...steepest])].slice(0, 6).map((at) => ({ at }));
  const advice =
    gradient[wanted] < 0
      ? say`In head ${head}, the loss would fall fastest if ${token(pass.tokens[row], "q")} ${hookPoint.step.kind === "softmax" ? tr`paid more attention to` : tr`gave a higher score to`} ${token(pass.tokens[wanted], "k")}.`
      : [];
  return {
    words: say`${advice} ${ruleOf(hookPoint.step).rule}`,
    draw(pen, room, t) {
      const [left, wide] = panes(pen, room, 2, 3);
      const list = heading(pen, [tr`Where ${label(pass.tokens[row])} looked`], left);
      const inner = { ...list, y: list.y + 22, h: list.h - 22 };
      const shown = fitting(keys, inner, 23).map(({ at }) => ({
        at,
        name: label(pass.tokens[at]),
        lit: at === wanted,
      }));
      drawBars(
        pen,
        inner,
        shown.map((each) => ({
          ...each,
          share: weights[each.at],
          text: roughly(weights[each.at]),
        })),
      );
      drawWishes(
        pen,
        heading(pen, [gradOf(hookPoint.step)], wide),
        shown.map((each) => ({ ...each, value: gradient[each.at] })),
        t,
      );
    },
  };
}

/** @param {Subject} subject @param {Pass} values @returns {Promise<Omit<Idea, "headline">>} */
async function handingBack({ pass, hookPoint, head, row }, values) {
  const [weights, gradient] = await Promise.all([
    values.row(pass.at("attention weights", hookPoint.layer), head, row),
    pass.row(hookPoint, head, row),
  ]);
  const [long, cast] = [magnitude(gradient), castOf(weights, row).map((at) => ({ at }))];
  const [first] = largest(weights, 1);
  return {
    words: say`In head ${head}, ${token(pass.tokens[row], "q")} has a gradient ${slope(long)} long. It goes back along the attention, so the value of ${token(pass.tokens[first], "v")} gets ${strong(roughly(weights[first]), "accent")} of it.`,
    draw(pen, room, t) {
      const box = heading(pen, [tr`The length of what each value gets`], panes(pen, room, 1)[0]);
      const shown = fitting(cast, box, 26);
      const names = nameRoom(
        pen,
        shown.map(({ at }) => label(pass.tokens[at])),
      );
      const lines = rowsOf(box, shown.length, 64);
      /** @type {Point} */
      const from = [box.x + box.w - names - 16, box.y + (lines.length * lines[0].h) / 2];
      for (const [n, { at }] of shown.entries()) {
        /** @type {Point} */
        const to = [box.x + names + 84, lines[n].mid];
        const width = Math.max(1, 30 * weights[at]);
        pen.faded(0.35, () => pen.ribbon(from, to, "gradient", width));
        pen.dot(alongRibbon(from, to, phase(t, 0, 0.8)), width / 2 + 3, "gradient");
        pen.text(label(pass.tokens[at]), box.x + names - 12, to[1], {
          ...TOKEN,
          colour: "v",
          align: "right",
          max: names - 12,
        });
        pen.faded(phase(t, 0.7, 1), () =>
          pen.text(number(long * weights[at], 2), box.x + names, to[1], {
            size: 15,
            colour: "ink",
          }),
        );
      }
      pen.dot(from, 17, "gradient");
      pen.text(label(pass.tokens[row]), from[0] + 24, from[1], {
        ...TOKEN,
        bold: true,
        colour: "q",
        max: names - 10,
      });
    },
  };
}

/** @param {Subject} subject @param {Pass} values @returns {Promise<Omit<Idea, "headline">>} */
async function throughTheBend({ pass, hookPoint, row }, values) {
  const [before] = hookPoint.inputs;
  const rows = await Promise.all([
    pass.row(before, null, row),
    values.row(hookPoint, null, row),
    pass.row(hookPoint, null, row),
  ]);
  const limit = Math.max(strongest(rows[0]), strongest(rows[2]));
  const strongestFired = strongest(rows[1]);
  const kept = strong(roughly(magnitude(rows[0]) / magnitude(rows[2])), "gradient");
  return {
    words: say`${ruleOf(hookPoint.step).rule} For ${token(pass.tokens[row], "q")}, what passes is ${kept} as long as what came.`,
    draw(pen, room, t) {
      const done = phase(t, 0.1, 0.9);
      for (const [at, box] of panes(pen, room, 1, 1, 1).entries()) {
        const field = heading(
          pen,
          [
            [
              tr`The gradient that passes`,
              tr`← the neurons that fired`,
              tr`← the gradient that came`,
            ][at],
          ],
          box,
        );
        /** @param {number} n */
        const share = (n) =>
          at === 1
            ? rows[1][n] / strongestFired
            : (at ? rows[2][n] : mix(rows[2][n], rows[0][n], done)) / limit;
        drawField(pen, field, rows[at].length, share);
      }
    },
  };
}

/** Each token's gradient at this line's result, and at the values that the line read.
 * @param {Subject} subject @returns {Promise<Omit<Idea, "headline">>} */
async function lengths({ pass, hookPoint, head, row }) {
  const span = around(row, TOKENS, Math.max(row + 1, pass.tokens.length - 1));
  const points = [...hookPoint.inputs.filter(({ step }) => step.has_gradient), hookPoint];
  const rows = await Promise.all(
    points.map((each) => pass.rows(each, hookPoint.step.has_heads ? head : null, span)),
  );
  const sizes = rows.map((each) => each.map(magnitude));
  const most = Math.max(...sizes.flat()) || 1;
  return {
    words: say`The gradient of ${token(pass.tokens[row], "q")} is ${slope(sizes[points.length - 1][row - span[0]])} long here. ${ruleOf(hookPoint.step).rule}`,
    draw(pen, room, t) {
      const boxes = panes(pen, room, ...points.map(() => 1));
      for (const [n, { step }] of points.entries()) {
        const isOwn = n === points.length - 1;
        const under = heading(pen, say`${isOwn && n ? "← " : ""}${gradOf(step)}`, boxes[n]);
        const about = isOwn ? tr`its length, as it comes` : tr`from all lines that read it`;
        pen.text(about, under.x, under.y + 3, { max: under.w });
        const list = below(under, under.y + 16);
        const fits = around(row - span[0] + 0.5, Math.floor(list.h / 21), sizes[n].length);
        const items = range(...fits).map((at) => ({
          name: label(pass.tokens[at + span[0]]),
          share: sizes[n][at] / most,
          text: number(sizes[n][at], 2),
          lit: at + span[0] === row,
          go: { row: at + span[0] },
        }));
        drawBars(
          pen,
          { ...list, w: list.w - 8 },
          items,
          isOwn ? phase(t, 0, 0.4) : phase(t, 0.4, 1),
          "gradient",
        );
      }
    },
  };
}

/** @param {Subject} subject whose pass gives gradients @param {Pass} values
 * @returns {Promise<Picture<WalkFrame>>} */
export async function gradientIdea(subject, values) {
  const {
    pass,
    hookPoint: { step },
    row,
  } = subject;
  const byKind = { mix: handingBack, activation: throughTheBend }[step.kind];
  const usual = step.role === "logits" ? surprise : step.axis === "key" ? looking : byKind;
  // The last token has no gradient of its own, which only the lengths can show.
  const idea = await ((row < pass.tokens.length - 1 && usual) || lengths)(subject, values);
  return { ...ruleOf(step), ...idea, draw: (pen, { t }) => idea.draw(pen, pen.whole, t) };
}
