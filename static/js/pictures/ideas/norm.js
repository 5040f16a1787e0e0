/** The idea of a norm: vectors of very different lengths come out alike. */

import { tr } from "../../core/language.js";
import { added, around, largest, magnitude, meanAndSpread, range } from "../../core/numbers.js";
import { label, number, say, strong, token } from "../../core/words.js";
import { below } from "../../draw/boxes.js";
import { mix, phase } from "../../draw/motion.js";
import { BODY, fitting, nameRoom, rowsOf, TOKEN } from "./kit.js";

const NEARBY = 16;

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function norm({ pass, hookPoint, row, cell }) {
  const span = around(row, NEARBY, pass.tokens.length);
  const [before, after] = await Promise.all(
    [hookPoint.inputs[0], hookPoint].map((each) => pass.rows(each, null, span)),
  );
  const lengths = before.map(magnitude);
  const order = largest(lengths, lengths.length);
  const [longest, shortest] = [order[0], order[order.length - 1]];
  const centres = "mean" in cell.operands;
  const items = [
    ...new Set([row - span[0], longest, shortest, ...range(0, order.length).reverse()]),
  ]
    .slice(0, 6)
    .map((n) => {
      const mean = centres ? meanAndSpread(before[n]).mean : 0;
      const centred = added(
        before[n],
        before[n].map(() => mean),
        -1,
      );
      const spread = Math.sqrt(
        magnitude(centred) ** 2 / centred.length + (pass.trace.config.norm_eps ?? 0),
      );
      return {
        at: n + span[0],
        lengths: [lengths[n], magnitude(centred) / spread || 0, magnitude(after[n])],
      };
    });
  const named = (/** @type {number} */ n) =>
    say`${token(pass.tokens[n + span[0]])} is ${strong(number(lengths[n]))} long`;
  return {
    headline: tr`Long or short, the vectors come out alike`,
    words: say`${named(longest)}${longest === shortest ? [] : say` and ${named(shortest)}`}. The norm brings each to one length, so none drowns out the rest, and then applies a learned gain.`,
    draw(pen, room, t) {
      const list = { ...below(room, room.y + 28), h: Math.min(room.h - 28, 380) };
      const shown = fitting(items, list);
      const names = nameRoom(
        pen,
        shown.map(({ at }) => label(pass.tokens[at])),
        pen.narrow ? 60 : 130,
      );
      const titles = [tr`Length before`, tr`Levelled`, tr`With the gain`].slice(
        0,
        pen.narrow ? 2 : 3,
      );
      const wide = (room.w - names) / titles.length;
      const most = [[0], [1, 2], [1, 2]].map(
        (kin) => Math.max(...shown.flatMap(({ lengths }) => kin.map((n) => lengths[n]))) || 1,
      );
      const x = (/** @type {number} */ n) => room.x + names + n * wide;
      for (const [n, title] of titles.entries())
        pen.text(title, x(n), room.y + 11, { ...BODY, size: 15, bold: true });
      for (const [n, { mid }] of rowsOf(list, shown.length).entries()) {
        const { at, lengths } = shown[n];
        const isOwn = at === row;
        pen.text(label(pass.tokens[at]), x(0) - 12, mid, {
          ...TOKEN,
          bold: isOwn,
          colour: isOwn ? "q" : "ink",
          align: "right",
          max: names - 12,
        });
        const long = (/** @type {number} */ column) =>
          Math.max(2, ((wide - 62) * lengths[column]) / most[column]);
        for (const column of titles.keys()) {
          const done = column ? phase(t, 0.5 * (column - 1), 0.5 * column) : 1;
          const from = Math.max(0, column - 1);
          const [start, size] = [
            mix(x(from), x(column), done),
            mix(long(from), long(column), done),
          ];
          pen.faded(done && 1, () =>
            pen.arrow(
              [start, mid],
              [start + size, mid],
              column === 1 ? "accent" : isOwn ? "q" : "soft",
              5,
            ),
          );
          pen.faded(done * 4 - 3, () =>
            pen.text(number(lengths[column]), start + size + 7, mid, { ...BODY, size: 15 }),
          );
        }
      }
    },
  };
}
