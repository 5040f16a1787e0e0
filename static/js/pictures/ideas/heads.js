/** Ideas of queries, keys and values: one vector becomes a question, a label and a parcel. */

import { tr } from "../../core/language.js";
import { around, largest, magnitude, range } from "../../core/numbers.js";
import { planeFor } from "../../core/projection.js";
import { count, label, number, roughly, say, strong, token } from "../../core/words.js";
import { boxAt } from "../../draw/boxes.js";
import { alongRibbon, mix, phase, stagger } from "../../draw/motion.js";
import { Plane } from "../../draw/plane.js";
import { drawChip } from "../chips.js";
import { BODY, castOf, drawBars, heading, ORIGIN, panes, rowsOf, TOKEN } from "./kit.js";

const PARTS = {
  q: {
    name: tr`query`,
    like: tr`a question`,
    gloss: tr`What am I looking for?`,
    plural: tr`questions`,
  },
  k: { name: tr`key`, like: tr`a label`, gloss: tr`What can I be found by?`, plural: tr`labels` },
  v: { name: tr`value`, like: tr`a parcel`, gloss: tr`What do I hand over?`, plural: tr`parcels` },
};
const [HEADS, NEARBY] = [6, 32];

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function threeParts({ pass, hookPoint, row, head }) {
  const parts = pass.partsOf(hookPoint);
  const size = pass.columns(parts[0].step);
  const rows = await Promise.all(parts.map((part) => pass.row(part, null, row)));
  const lengths = rows.map((all) =>
    range(0, pass.heads).map((n) => magnitude(all.subarray(n * size, (n + 1) * size))),
  );
  return {
    headline: tr`One vector makes three`,
    words: say`One matrix turns the vector of ${token(pass.tokens[row], "q")} into ${strong(tr`a question`, "q")}, ${strong(tr`a label`, "k")} and ${strong(tr`a parcel`, "v")}. Each is cut into ${pass.heads} slices, one for each head.`,
    draw(pen, room, t) {
      const text = label(pass.tokens[row]);
      const left = pen.narrow ? 84 : room.w * 0.24;
      const cards = rowsOf(
        { ...room, x: room.x + left, w: room.w - left },
        3,
        pen.narrow ? 150 : 128,
      );
      const chip = {
        ...boxAt(
          [0, cards[1].mid],
          Math.min(left * 0.62, pen.measure(text, { size: 20, mono: true }) + 22),
          40,
        ),
        x: room.x,
      };
      for (const [n, line] of cards.entries()) {
        const tone = /** @type {keyof typeof PARTS} */ (parts[n].step.variable);
        const { name, like, gloss } = PARTS[tone];
        const card = { ...line, y: line.y + 4, h: line.h - 8 };
        /** @type {[Point, Point]} */
        const way = [
          [chip.x + chip.w, cards[1].mid],
          [card.x, line.mid],
        ];
        pen.faded(0.55, () => pen.ribbon(...way, tone, 6));
        if (t < 0.5) pen.dot(alongRibbon(...way, phase(t, 0, 0.5)), 9, tone);
        pen.fill(card, "panel", 10);
        pen.outline(card, tone, 2, 10);
        const y = pen.narrow ? card.y + 30 : line.mid;
        pen.text(tr`${like}: the ${name}`, card.x + 14, y - 11, {
          size: 17,
          bold: true,
          colour: tone,
        });
        pen.text(gloss, card.x + 14, y + 12, { size: 15 });
        const strip = pen.narrow
          ? { x: card.x + 14, y: card.y + 60, w: card.w - 28, h: card.h - 88 }
          : { x: card.x + 220, y: card.y + 10, w: card.w - 234, h: card.h - 34 };
        const [pitch, most] = [Math.min(70, strip.w / pass.heads), Math.max(...lengths[n]) || 1];
        for (const [each, long] of lengths[n].entries()) {
          const h = Math.max(
            2,
            (strip.h * long * stagger(phase(t, 0.45, 1), each, pass.heads)) / most,
          );
          const bar = { x: strip.x + each * pitch, y: strip.y + strip.h - h, w: pitch * 0.8, h };
          pen.faded(each === head ? 1 : 0.4, () => pen.fill(bar, tone, 3));
          pen.region(
            { ...bar, y: strip.y, h: strip.h },
            {
              tip: tr`Head ${each}: ${number(long)} long`,
              go: { step: parts[n].step.name, head: each },
            },
          );
        }
        if (!n)
          pen.text(
            tr`its length in each of the ${pass.heads} heads`,
            strip.x,
            strip.y + strip.h + 12,
            { max: strip.w },
          );
        pen.link(
          { ...card, w: Math.min(210, card.w), h: pen.narrow ? 56 : card.h },
          tr`See the ${name}`,
          { step: parts[n].step.name },
        );
      }
      drawChip(pen, text, chip, 20, { edge: "q", colour: "q" });
    },
  };
}

/** What stands beside the arrows: the measured use that this block makes of them.
 * @param {Subject} subject @param {number[]} cast @param {Float32Array[]} vectors */
async function usesOf({ pass, hookPoint, head, row }, cast, vectors) {
  const weights = pass.at("attention weights", hookPoint.layer);
  const [own, name] = [
    token(pass.tokens[row], "q"),
    (/** @type {number} */ n) => label(pass.tokens[n]),
  ];
  if (hookPoint.step.variable === "q") {
    const heads = range(...around(head, HEADS, pass.heads));
    const rows = await Promise.all(heads.map((each) => pass.row(weights, each, row)));
    const best = rows.map((each) => largest(each, 1)[0]);
    return {
      headline: tr`A query is the question that a token asks`,
      words: say`Each head gives ${own} a different question. In head ${head}, the token that answers it best is ${token(pass.tokens[best[heads.indexOf(head)]], "k")}.`,
      title: tr`What each head finds, by share`,
      items: heads.map((each, n) => ({
        name: tr`head ${each}: ${name(best[n])}`,
        share: rows[n][best[n]],
        text: roughly(rows[n][best[n]]),
        lit: each === head,
        go: { head: each },
      })),
    };
  }
  if (hookPoint.step.variable === "k") {
    const span = around(row, NEARBY, pass.tokens.length);
    const rows = await pass.rows(weights, head, span);
    const pairs = cast.map((key) => {
      const [n] = largest(
        rows.map((each, at) => (at + span[0] === key ? 0 : each[key])),
        1,
      );
      return { key, asker: n + span[0], share: n + span[0] === key ? 0 : rows[n][key] };
    });
    const found = pairs.filter(({ share }) => share > 0).sort((a, b) => b.share - a.share);
    const example = found.length
      ? say` The label of ${token(pass.tokens[found[0].key], "k")} draws most from ${token(pass.tokens[found[0].asker], "q")}.`
      : [];
    return {
      headline: tr`A key is the label that a token wears`,
      words: say`Questions are matched against labels, so the key decides who will find a token.${example}`,
      title: tr`Who finds each label, by share`,
      items: found.map(({ key, asker, share }, n) => ({
        name: `${name(asker)} → ${name(key)}`,
        share,
        text: roughly(share),
        lit: !n,
      })),
    };
  }
  const sizes = vectors.map(magnitude);
  const order = largest(sizes, sizes.length);
  return {
    headline: tr`A value is the parcel that a token hands over`,
    words: say`Whoever finds a token takes a share of its parcel. Of these, ${token(pass.tokens[cast[order[0]]], "v")} offers the largest in head ${head}.`,
    title: tr`The length of each parcel`,
    items: order.map((n, rank) => ({
      name: name(cast[n]),
      share: sizes[n] / sizes[order[0]],
      text: number(sizes[n]),
      lit: !rank,
    })),
  };
}

/** @param {Subject} subject */
async function castFor({ pass, hookPoint, head, row }) {
  return castOf(await pass.row(pass.at("attention weights", hookPoint.layer), head, row), row);
}

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function onePart(subject) {
  const { pass, hookPoint, head, row } = subject;
  const tone = /** @type {keyof typeof PARTS} */ (hookPoint.step.variable);
  const cast = [...new Set([row, ...(await castFor(subject))])];
  const vectors = await Promise.all(cast.map((n) => pass.row(hookPoint, head, n)));
  const projection = planeFor(vectors);
  const points = vectors.map(projection.project);
  const { title, items, ...caption } = await usesOf(subject, cast, vectors);
  return {
    ...caption,
    draw(pen, room, t) {
      const [left, right] = panes(pen, room, 6, 5);
      const plane = new Plane(
        pen,
        heading(pen, [tr`The tokens' ${PARTS[tone].plural} in head ${head}`], left),
        points,
        projection,
      );
      for (const [n, point] of points.entries())
        pen.faded(n ? 0.5 : 1, () =>
          plane.arrow(ORIGIN, point, tone, n ? 3 : 5, stagger(t, n, points.length)),
        );
      for (const [n, point] of points.entries())
        pen.faded(stagger(t, n, points.length), () =>
          plane.labelTip(label(pass.tokens[cast[n]]), point, {
            mono: true,
            bold: !n,
            colour: tone,
          }),
        );
      const list = heading(pen, [title], right);
      if (items.length) drawBars(pen, list, items, phase(t, 0.4, 1), tone);
    },
  };
}

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function turning({ pass, hookPoint, head, row }) {
  const span = around(row, 5, pass.tokens.length);
  const [before, after] = await Promise.all(
    [hookPoint.inputs[0], hookPoint].map((each) => pass.rows(each, head, span)),
  );
  const tone = /** @type {keyof typeof PARTS} */ (hookPoint.step.variable);
  const half = before[0].length / 2;
  const angle = (/** @type {Float32Array} */ vector) => Math.atan2(vector[half], vector[0]);
  const turns = before.map(
    (each, n) => (angle(after[n]) - angle(each) + 2 * Math.PI) % (2 * Math.PI),
  );
  const degrees = (/** @type {number} */ n) => `${Math.round((turns[n] * 180) / Math.PI) % 360}°`;
  return {
    headline: tr`Each ${PARTS[tone].name} turns by its position`,
    words: say`Pairs of its numbers turn like hands of a clock (RoPE), so a score tells how far apart two tokens are. At position ${row}, the fastest pair of ${token(pass.tokens[row], "q")} ends ${strong(degrees(row - span[0]), tone)} round.`,
    draw(pen, room, t) {
      const across = pen.narrow ? 2 : before.length;
      const pitch = room.w / across;
      const radius = Math.min(pitch * 0.42, (room.h - 110) / 2, 100);
      const top =
        room.y + (pen.narrow ? 44 : Math.max(44, Math.min(room.h, 420) / 2 - radius - 12));
      for (const [n, vector] of before.entries()) {
        const [x, y] = [
          room.x + ((n % across) + 0.5) * pitch,
          top + radius + Math.floor(n / across) * (2 * radius + 100),
        ];
        /** @param {number} by @param {number} far @returns {Point} */
        const tip = (by, far = radius) => [
          x + far * Math.cos(angle(vector) + by),
          y - far * Math.sin(angle(vector) + by),
        ];
        const turned = mix(0, turns[n], phase(t, 0, 1));
        pen.dot([x, y], radius, "panel");
        pen.ring([x, y], radius, "line", 1.5);
        pen.line(
          range(0, 33).map((k) => tip((turned * k) / 32, radius * 0.45)),
          "tint",
          4,
        );
        pen.arrow([x, y], tip(0), "line", 3);
        pen.arrow([x, y], tip(turned), tone, 5);
        const style = /** @type {const} */ ({
          bold: n + span[0] === row,
          align: "center",
          max: pitch - 6,
        });
        pen.text(label(pass.tokens[n + span[0]]), x, y - radius - 20, {
          ...TOKEN,
          size: 18,
          ...style,
        });
        pen.text(tr`position ${count(n + span[0])}`, x, y + radius + 20, { size: 15, ...style });
        pen.text(degrees(n), x, y + radius + 42, { ...BODY, colour: tone, ...style });
      }
    },
  };
}
