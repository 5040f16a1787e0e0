/** Ideas of an update: the heads' parts in attention's, and any update joining the stream. */

import { tr } from "../../core/language.js";
import { added, dot, largest, magnitude, sum } from "../../core/numbers.js";
import { planeFor } from "../../core/projection.js";
import { count, label, number, roughly, say, signed, strong, token } from "../../core/words.js";
import { phase, stagger } from "../../draw/motion.js";
import { Plane } from "../../draw/plane.js";
import { BODY, drawShifts, heading, ORIGIN, panes, rowsOf } from "./kit.js";

/** @import { Pen } from "../../draw/pen.js" */

const READABLE = 0.25; // the least agreement with the final guess

/** What an update does for the token that rose most, or why its words mean little. @param {Meaning} meaning */
export function effectOf(
  { readable, agreement, shifts: [{ token: risen, before, after }] },
  who = tr`It lifts`,
) {
  if (!readable && agreement < READABLE)
    return say`Here words mean little yet: this guess shares only ${strong(roughly(agreement))} with the final one.`;
  if (roughly(before) === roughly(after)) return say`The guess hardly moves.`;
  return say`${who} ${token(risen)} from ${roughly(before)} to ${strong(roughly(after), "accent")}.`;
}

/** A card for each head or neuron that does most. Returns their boxes.
 * @param {Pen} pen @param {Box} box @param {Meaning} meaning
 * @param {{ noun: string, total: number, tone: string }} kind @param {number} t */
export function drawParts(pen, box, { parts, readable, shifts, rest }, { noun, total, tone }, t) {
  const list = heading(
    pen,
    readable ? say`Push on ${token(shifts[0].token, "accent")}` : [tr`Length added`],
    box,
  );
  const shown = parts.slice(0, Math.max(1, Math.floor((list.h - 24) / 50)));
  const cards = rowsOf({ ...list, h: list.h - 24 }, shown.length, 92).map((line) => ({
    ...line,
    h: line.h - 6,
  }));
  const longest = Math.max(...parts.map(({ length }) => length)) || 1;
  for (const [n, card] of cards.entries()) {
    const { index, length, push, likes } = shown[n];
    const [upper, lower] = [-1, 1].map(
      (side) => card.y + card.h / 2 + side * Math.min(14, card.h / 4),
    );
    pen.fill(card, "panel", 10);
    pen.outline(card, "line", 1, 10);
    pen.text(`${noun} ${index}`, card.x + 10, upper, { ...BODY, bold: true, colour: tone });
    pen.faded(stagger(t, n, cards.length), () => {
      const figure = readable ? signed(push) : number(length);
      pen.text(figure, card.x + card.w - 10, upper, {
        ...BODY,
        mono: true,
        bold: true,
        colour: "accent",
        align: "right",
      });
      if (!readable)
        return pen.fill(
          { x: card.x + 10, y: lower - 6, w: ((card.w - 20) * length) / longest, h: 12 },
          "tint",
          3,
        );
      if (!likes.length) return pen.text(tr`no tokens stand out`, card.x + 10, lower, { size: 14 });
      const from = card.x + 16 + pen.text(tr`likes`, card.x + 10, lower, { size: 14 });
      const style = { size: 15, mono: true, colour: "ink", max: card.x + card.w - 8 - from };
      const all = likes.map(label).join(" ");
      pen.text(pen.measure(all, style) > style.max ? label(likes[0]) : all, from, lower, style);
    });
  }
  const y = cards[cards.length - 1].y + cards[0].h + 18;
  if (total > shown.length) {
    pen.text(tr`the other ${count(total - shown.length)}`, box.x + 10, y, { size: 15 });
    const others = rest + sum(parts.slice(shown.length).map(({ push }) => push));
    if (readable)
      pen.text(signed(others), box.x + box.w - 10, y, { size: 15, mono: true, align: "right" });
  }
  return cards;
}

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function headsJoin({ pass, hookPoint, row }) {
  const meaning = await pass.meaning(hookPoint, row);
  const { heads, parts } = meaning;
  const tips = [ORIGIN];
  for (const [along, across] of heads)
    tips.push(/** @type {Point} */ (added(tips[tips.length - 1], [along, across])));
  const squares = (/** @type {number[][]} */ all) => sum(all.map((each) => dot(each, each)));
  const kept =
    squares(heads.map((each) => each.slice(0, 2))) / squares(heads.map((each) => each.slice(2))) ||
    1;
  const chosen = parts.map(({ index }) => index);
  const lead = meaning.readable
    ? say`Head ${parts[0].index} does most for ${token(meaning.shifts[0].token, "accent")}, the token that gains most here.`
    : effectOf(meaning);
  return {
    headline: tr`The heads add up to one update`,
    words: say`Each head turns what it gathered for ${token(pass.tokens[row], "q")} into an arrow. ${lead}`,
    draw(pen, room, t) {
      const [left, right] = panes(pen, room, 3, 2);
      const plane = new Plane(
        pen,
        heading(pen, [tr`${heads.length} heads, tip to tail`], left),
        tips,
        { kept },
      );
      const end = tips[heads.length];
      pen.faded(0.3, () => plane.arrow(ORIGIN, end, "accent", 11, phase(t, 0.7, 1)));
      for (const n of heads.keys()) {
        const lit = chosen.includes(n);
        pen.faded(lit ? 1 : 0.55, () =>
          plane.arrow(
            tips[n],
            tips[n + 1],
            "v",
            lit ? 4 : 2,
            stagger(phase(t, 0, 0.75), n, heads.length, 0.8),
          ),
        );
      }
      pen.faded(phase(t, 0.75, 1), () => {
        plane.labelTip(tr`the update`, end, { bold: true, colour: "accent" });
        for (const n of new Set([
          ...chosen,
          ...largest(
            heads.map(([along]) => along),
            1,
          ),
        ]))
          plane.labelSide(
            tr`head ${n}`,
            tips[n],
            tips[n + 1],
            { bold: true, colour: "v" },
            tips[n][1] + tips[n + 1][1] < 0 ? -1 : 1,
          );
      });
      const cards = drawParts(
        pen,
        right,
        meaning,
        { noun: tr`head`, total: heads.length, tone: "v" },
        phase(t, 0.4, 1),
      );
      for (const [n, card] of cards.entries())
        pen.link(card, tr`See head ${chosen[n]}`, {
          step: hookPoint.inputs[0].step.name,
          head: chosen[n],
        });
    },
  };
}

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function residual({ pass, hookPoint, row }) {
  const [[stream, update], meaning] = await Promise.all([
    Promise.all(hookPoint.inputs.map((each) => pass.row(each, null, row))),
    pass.meaning(hookPoint.inputs[1], row),
  ]);
  const projection = planeFor([stream, update], stream);
  const [before, after] = [stream, added(stream, update)].map(projection.project);
  const [who, tone] =
    hookPoint.step.role === "MLP residual" ? [tr`The MLP`, "mlp"] : [tr`Attention`, "accent"];
  const [long, short] = [stream, update].map((each) => number(magnitude(each)));
  return {
    headline: tr`${who} adds its update to the stream`,
    words: say`The stream is ${token(pass.tokens[row], "q")}'s vector so far. It is nudged, never replaced. ${effectOf(meaning, tr`This lifts`)}`,
    draw(pen, room, t) {
      const [left, right] = panes(pen, room, 2, 1);
      const plane = new Plane(pen, left, [before, after], projection);
      pen.faded(0.45, () => plane.arrow(ORIGIN, before, "soft", 5));
      plane.arrow(before, after, tone, 6, phase(t, 0, 0.5));
      plane.arrow(ORIGIN, after, "q", 4, phase(t, 0.45, 0.85));
      plane.labelSide(tr`the stream: ${long} long`, ORIGIN, before, {}, -1);
      pen.faded(phase(t, 0.2, 0.5), () =>
        plane.labelSide(tr`+ update: ${short}`, before, after, { bold: true, colour: tone }, -1),
      );
      pen.faded(phase(t, 0.7, 1), () =>
        plane.labelSide(tr`the new stream`, ORIGIN, after, { bold: true, colour: "q" }),
      );
      drawShifts(pen, right, meaning.shifts, phase(t, 0.3, 1));
    },
  };
}
