/** BPE on one word, a merge at a time. */

import { tr } from "../../core/language.js";
import { count, counted, say, strong, visible } from "../../core/words.js";
import { boxAt, middle } from "../../draw/boxes.js";
import { mixBox, phase, stagger } from "../../draw/motion.js";
import { drawChip } from "../chips.js";
import { counter, spelled } from "./kit.js";

/** @import { Pen } from "../../draw/pen.js" */

const [ABOVE, UNDER] = [42, 30]; // a chip: room for ranks, and for ids
const HISTORY = 96;

/** @param {Merging} found @param {State} state @returns {Taught} */
export function merges(found, state) {
  const { stages, joined, listed, shortcut, cut } = found;
  const { value: made, stepped, sliders } = counter(state, tr`merges made`, joined.length);
  const { pieces, ranks } = stages[made];
  const done = made === joined.length;
  /** @param {number} n @param {Tone} tone */
  const pairOf = (n, tone) => {
    const [left, right] = stages[n].pieces.slice(joined[n]);
    return say`${spelled(left.text, tone)} + ${spelled(right.text, tone)}`;
  };
  const word = say`${cut ? tr`This part of a long word, ` : ""}${spelled(found.word, "q")}${cut ? "," : ""}`;
  const bytes = pieces.some(({ text }) => /\\x[89a-f]/.test(text))
    ? tr` Each \\x and two digits is one byte of a character.`
    : "";
  const ids = strong(counted(pieces.length, "token"), "accent");
  const next = done ? [] : say`${pairOf(made, "accent")}, with rank ${ranks[joined[made]] ?? 0}`;
  const whole =
    shortcut === "added" ? tr`is cut out of the text before BPE` : tr`is in the vocabulary`;
  return {
    headline: shortcut
      ? tr`Some tokens are taken whole`
      : done
        ? tr`What is left are the tokens`
        : tr`BPE joins the pair of lowest rank`,
    words: shortcut
      ? say`${word} ${whole}, so this tokenizer makes no merge. Select another word.`
      : done
        ? say`After ${counted(made, "merge")}, no pair is in the list. ${word} is ${ids}, with exactly the real tokenizer's ids.${bytes}`
        : made
          ? say`${pairOf(made - 1, "q")} have joined. Next is ${next}.${bytes}`
          : say`${word} starts as ${counted(pieces.length, "piece")}. Byte-pair encoding (BPE) has a list of ${listed} merges, and the earliest here is ${next}.`,
    facts: { merges: made, pieces: pieces.length },
    lit: done ? "ids" : made ? "new" : "ranks",
    sliders,
    stepped,
    draw(pen, t) {
      const { size, lay } = fitted(pen, stages[0].pieces);
      const boxes = lay(pieces);
      const [met, shown] = [made ? phase(t, 0.05, 0.6) : 1, phase(t, 0.6, 1)];
      if (met < 1) {
        const [at, before] = [joined[made - 1], stages[made - 1]];
        const from = lay(before.pieces);
        pen.faded(1 - phase(t, 0, 0.25), () => drawRanks(pen, from, before.ranks, at));
        for (const [n, { text }] of before.pieces.entries()) {
          const meets = n === at || n === at + 1;
          let to = boxes[n > at ? n - 1 : n];
          if (meets) {
            const w = Math.min(to.w, pen.measure(visible(text), { size, mono: true }));
            to = { ...to, w, x: n === at ? to.x + size * 0.35 : to.x + to.w - w - size * 0.35 };
          }
          const look = meets ? { edge: "accent", colour: "accent", solid: 1 - met } : {};
          if (n === at) pen.faded(met, () => pen.fill(boxes[at], "wash", 6));
          drawChip(pen, visible(text), mixBox(from[n], to, met), size, look);
        }
      } else {
        for (const [n, { text, id }] of pieces.entries()) {
          const look = n === joined[made - 1] ? { edge: "q", colour: "q", fill: "wash" } : {};
          drawChip(pen, visible(text), boxes[n], size, look);
          const dropped = done ? stagger(shown, n, pieces.length) : 0;
          const [x, y] = middle(boxes[n]);
          const style = {
            size: Math.max(13, size * 0.5),
            mono: true,
            bold: true,
            colour: "accent",
          };
          pen.faded(dropped, () =>
            pen.text(String(id), x, y + (boxes[n].h / 2 + 18) * dropped, {
              ...style,
              align: "center",
            }),
          );
        }
        pen.faded(shown, () => drawRanks(pen, boxes, ranks, joined[made]));
      }
      const { y, h } = boxes[boxes.length - 1];
      drawHistory(pen, found, made, y + h + UNDER + 14, shown);
    },
  };
}

/** The type size at which the unmerged word fits, which then holds for every stage.
 * @param {Pen} pen @param {Piece[]} first */
function fitted(pen, first) {
  const room = pen.whole;
  const tries = [48, 40, 34, 28, 24, 20, 16].map((size) => {
    const h = size * 1.6;
    /** @param {Piece[]} pieces @param {number} top @returns {Box[]} */
    const wrap = (pieces, top) => {
      /** @type {Box[][]} */
      const lines = [[]];
      let x = 0;
      for (const { text } of pieces) {
        const bare = pen.measure(visible(text), { size, mono: true });
        const w = Math.min(room.w - 48, Math.max(38, bare + size * 0.7));
        if (x + w > room.w - 48) [x, lines[lines.length]] = [0, []];
        lines[lines.length - 1].push({
          x,
          y: top + (lines.length - 1) * (ABOVE + h + UNDER),
          w,
          h,
        });
        x += w + Math.max(12, size * 0.35);
      }
      return lines.flatMap((line) => {
        const { x, w } = line[line.length - 1];
        return line.map((box) => ({ ...box, x: room.x + box.x + (room.w - x - w) / 2 }));
      });
    };
    const tall = (wrap(first, ABOVE).at(-1)?.y ?? 0) + h + UNDER;
    const top = room.y + Math.max(0, (Math.min(room.h, 420) - tall - HISTORY) / 2);
    const lay = (/** @type {Piece[]} */ pieces) => wrap(pieces, top + ABOVE);
    return { size, lay, bottom: top + tall, single: tall < ABOVE + h + UNDER + 1 };
  });
  return (
    tries.find(({ single, size }) => single && size >= 20) ??
    tries.find(({ bottom, size }) => size <= 24 && bottom + HISTORY <= room.h) ??
    tries[tries.length - 1]
  );
}

/** A bracket over each pair that is in the list.
 * @param {Pen} pen @param {Box[]} boxes @param {(number | null)[]} ranks @param {number} best */
function drawRanks(pen, boxes, ranks, best) {
  for (const [n, rank] of ranks.entries()) {
    if (rank === null) continue;
    const [left, right] = [boxes[n], boxes[n + 1]];
    const x = left.x + left.w + (left.y === right.y ? (right.x - left.x - left.w) / 2 : 4);
    const [y, lit] = [left.y - 4, n === best];
    const corners = [-19, -19, 19, 19].map((dx, at) => [x + dx, y - (at % 3 ? 8 : 0)]);
    pen.line(/** @type {Point[]} */ (corners), lit ? "accent" : "line", lit ? 3 : 2);
    const style = { size: rank > 9999 ? 13 : 17, mono: true, bold: lit };
    if (lit) pen.fill(boxAt([x, y - 23], pen.measure(String(rank), style) + 10, 23), "accent", 6);
    pen.text(String(rank), x, y - 22, {
      ...style,
      colour: lit ? "panel" : "soft",
      align: "center",
    });
  }
}

/** The latest merges that fit in one line, each over its rank.
 * @param {Pen} pen @param {Merging} found @param {number} made @param {number} y @param {number} t */
function drawHistory(pen, { stages, joined }, made, y, t) {
  const { x: left, w, h } = pen.whole;
  const centred = /** @type {const} */ ({ align: "center", max: w });
  if (!joined.length || y + (made ? 76 : 20) > h) return;
  const note = made
    ? tr`Merges so far, with their ranks`
    : tr`Over each pair, its rank in the list`;
  pen.text(note, left + w / 2, y + 8, { size: 15, ...centred });
  const past = joined.slice(0, made).map((at, n) => {
    const text = visible(stages[n + 1].pieces[at].text);
    const wide = Math.min(w / 2, Math.max(46, pen.measure(text, { size: 17, mono: true }) + 14));
    return { text, rank: count(stages[n].ranks[at] ?? 0), wide };
  });
  const total = () => past.reduce((sum, { wide }) => sum + wide + 8, -8);
  while (total() > w) past.shift();
  let x = left + (w - total()) / 2;
  for (const each of past) {
    const box = { x, y: y + 26, w: each.wide, h: 30 };
    pen.faded(each === past.at(-1) ? t : 1, () => {
      drawChip(pen, each.text, box, 17);
      pen.text(each.rank, box.x + box.w / 2, y + 68, centred);
    });
    x += each.wide + 8;
  }
}
