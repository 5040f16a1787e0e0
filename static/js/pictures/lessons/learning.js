/** BPE's merges, learned from a text one at a time. */

import { tr } from "../../core/language.js";
import { sum } from "../../core/numbers.js";
import { count, counted, say, strong, visible } from "../../core/words.js";
import { mix, phase } from "../../draw/motion.js";
import { drawBars, heading, panes } from "../ideas/kit.js";
import { counter, spelled } from "./kit.js";

/** @import { Pen } from "../../draw/pen.js" */

/** @param {Learning} found @param {State} state @returns {Taught} */
export function learning({ words, closed, merges, counts }, state) {
  const { value: made, stepped, sliders } = counter(state, tr`merges learned`, merges.length);
  /** Where each piece starts and stops after `n` merges. @param {number} n @returns {Span[]} */
  const spansAt = (n) => {
    const starts = closed.flatMap((by, at) => (by === null || by >= n ? at : []));
    return starts.map((start, at) => [start, starts[at + 1] ?? closed.length]);
  };
  const [spans, before] = [spansAt(made), spansAt(Math.max(0, made - 1))];
  const rivals = counts[made] ?? [];
  const pair = (/** @type {string[]} */ [left, right]) =>
    say`${spelled(left, "accent")} + ${spelled(right, "accent")}`;
  const next = merges[made]
    ? say`The commonest pair is ${pair(merges[made])}, seen ${rivals[0][1]} times.`
    : [counts[made] ? tr`No pair repeats, so learning ends.` : tr`This lesson stops here.`];
  const size = strong(counted(spans.length, "piece"));
  return {
    headline: tr`The commonest pair becomes a token`,
    words: made
      ? say`Merge ${made} made ${spelled(merges[made - 1].join(""), "q")}, and ${closed.length} characters are now ${size}. ${next}`
      : say`BPE learns its list from a text, which starts as ${size} of one character. ${next}`,
    facts: { characters: closed.length, pieces: spans.length },
    lit: made ? "words" : "counts",
    usual: [words.join("")],
    sliders,
    stepped,
    draw(pen, t) {
      const [page, list] = panes(pen, pen.whole, 2.5, 1);
      const { cells, size } = layOut(pen, words, page);
      const [h, met] = [size * 1.5, phase(t, 0, 0.7)];
      /** Each letter's place, with those of a piece drawn together. @param {Span[]} all */
      const packed = (all) =>
        all.flatMap((span) => {
          const own = cells.slice(...span);
          const tight = sum(own.map(({ bare }) => bare));
          const level = own.every(({ y }) => y === own[0].y);
          let x = own.length && own[0].x + (sum(own.map(({ w }) => w)) - tight) / 2;
          return own.map((cell) => {
            x += cell.bare;
            return level ? x - cell.bare / 2 : cell.x + cell.w / 2;
          });
        });
      const [from, to] = [packed(before), packed(spans)];
      for (const [start, stop] of spans) {
        const own = cells.slice(start, stop);
        const isNew = closed.slice(start + 1, stop).includes(made - 1);
        for (const [y, line] of Map.groupBy(own, (cell) => cell.y)) {
          const box = { x: line[0].x + 1.5, y, w: sum(line.map(({ w }) => w)) - 3, h };
          pen.faded(isNew ? met : 1, () => {
            pen.fill(box, own.length > 1 ? "wash" : "panel", 4);
            pen.outline(box, isNew ? "q" : "line", isNew ? 2 : 1, 4);
          });
        }
        for (const [n, { text, x, y }] of own.entries()) {
          const style = { size, mono: true, colour: isNew ? "q" : "ink" };
          const at = start + n;
          pen.text(text, mix(from[at], to[at], met), y + h / 2 + 1, { ...style, align: "center" });
          if (closed[at] === made)
            pen.faded(phase(t, 0.7, 1), () =>
              pen.fill({ x: x - size * 0.5, y: y + h + 1, w: size, h: 3.5 }, "accent", 2),
            );
        }
      }
      const more = closed.length - cells.length;
      if (more) pen.text(tr`and ${counted(more, "more character")}`, page.x, page.y + page.h - 8);
      const bars = rivals.map(([two, times], n) => ({
        name: two.map(visible).join("+"),
        share: times / rivals[0][1],
        text: count(times),
        lit: !n && made < merges.length,
      }));
      if (bars.length)
        drawBars(pen, heading(pen, [tr`The commonest pairs`], list), bars, phase(t, 0.5, 1));
    },
  };
}

/** A cell for each character, as large as lets all of them fit. A cell stays put as merges are made.
 * @param {Pen} pen @param {string[]} words @param {Box} room */
function layOut(pen, words, room) {
  for (let size = 26; ; size -= 2) {
    const cells = [];
    let [x, y] = [0, 0];
    const breakLine = () => ([x, y] = [0, y + size * 1.5 + 9]);
    const isFull = () => y + size * 1.5 > room.h - 20;
    for (const word of words) {
      const letters = [...word].map(visible).map((text) => {
        const bare = pen.measure(text, { size, mono: true });
        return { text, bare, w: bare + size * 0.36 };
      });
      if (x && x + sum(letters.map(({ w }) => w)) > room.w) breakLine();
      for (const letter of letters) {
        if (x + letter.w > room.w) breakLine();
        if (!isFull()) cells.push({ ...letter, x: room.x + x, y: room.y + y + 2 });
        x += letter.w;
      }
      if (isFull()) break;
    }
    if (!isFull() || size <= 14) return { cells, size };
  }
}
