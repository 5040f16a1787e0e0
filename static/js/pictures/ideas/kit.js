/** What the pictures of ideas share: panes, rows of bars, and the few tokens worth showing. */

import { tr } from "../../core/language.js";
import { clamp, largest, range } from "../../core/numbers.js";
import { label, roughly } from "../../core/words.js";
import { below } from "../../draw/boxes.js";
import { mix, phase } from "../../draw/motion.js";

/** @import { Pen } from "../../draw/pen.js" */

export const BODY = { size: 16, colour: "ink" };
export const TOKEN = { ...BODY, mono: true };
export const ORIGIN = /** @type {Point} */ ([0, 0]);
const [GAP, TALLEST] = [26, 470];

/** Side by side, or on a phone one under the other.
 * @param {Pen} pen @param {Box} room @param {number[]} shares @returns {Box[]} */
export function panes(pen, room, ...shares) {
  const total = shares.reduce((a, b) => a + b);
  const free = (pen.narrow ? room.h : room.w) - GAP * (shares.length - 1);
  let at = pen.narrow ? room.y : room.x;
  const boxes = shares.map((share) => {
    const size = pen.narrow ? free / shares.length : (free * share) / total;
    at += size + GAP;
    const start = at - size - GAP;
    return pen.narrow
      ? { ...room, y: start, h: size }
      : { ...room, x: start, w: size, h: Math.min(room.h, TALLEST) };
  });
  pen.parts.push(...boxes);
  return boxes;
}

/** Returns the room under it. @param {Pen} pen @param {Word[]} words @param {Box} box */
export function heading(pen, words, box) {
  pen.words(words, box.x, box.y + 11, { size: 15, bold: true, colour: "ink", max: box.w });
  return below(box, box.y + 28);
}

/** @param {Box} box @param {number} count @returns {(Box & { mid: number })[]} */
export function rowsOf(box, count, tallest = 52) {
  const h = Math.min(tallest, box.h / count);
  return range(0, count).map((n) => ({ ...box, y: box.y + n * h, h, mid: box.y + (n + 0.5) * h }));
}

/** The positions that a token attends to most, and itself, the most notable first.
 * @param {Float32Array} weights @param {number} row */
export function castOf(weights, row, most = 6) {
  const seen = largest(weights, weights.length).filter((n) => n <= row || weights[n] > 0);
  return seen.length <= 8 ? seen : [...new Set([seen[0], row, ...seen])].slice(0, most);
}

/** As many of the first as fit, in the order of the text.
 * @template {{ at: number }} T @param {T[]} items @param {Box} box */
export function fitting(items, box, pitch = 22) {
  return items.slice(0, Math.max(2, Math.floor(box.h / pitch))).sort((a, b) => a.at - b.at);
}

/** The width of a column of names. @param {Pen} pen @param {string[]} names */
export const nameRoom = (pen, names, most = 130) =>
  Math.min(most, Math.max(...names.map((name) => pen.measure(name, TOKEN)))) + 12;

/**
 * A name, a bar and a figure in each row. `share` is the bar's length, from 0 to 1.
 * @param {Pen} pen @param {Box} box
 * @param {{ name: string, share: number, text: string, lit?: boolean, go?: Partial<State> }[]} items
 */
export function drawBars(pen, box, items, grown = 1, colour = "accent") {
  const shown = items.slice(0, Math.max(1, Math.floor(box.h / 21)));
  const names = nameRoom(
    pen,
    shown.map(({ name }) => name),
    box.w * 0.58,
  );
  return rowsOf(box, shown.length).map((line, n) => {
    const { name, share, text, lit, go } = shown[n];
    pen.text(name, box.x + names - 12, line.mid, {
      ...TOKEN,
      bold: lit,
      align: "right",
      max: names - 12,
    });
    const h = Math.min(24, line.h - 6);
    const w = Math.max(2, (box.w - names - 58) * clamp(share || 0, 0, 1) * grown);
    const bar = { x: box.x + names, y: line.mid - h / 2, w, h };
    pen.faded(lit ? 1 : 0.4, () => pen.fill(bar, colour, 4));
    pen.faded(grown, () => pen.text(text, bar.x + w + 7, line.mid, { ...BODY, bold: lit }));
    if (go) pen.link(line, `${name}: ${text}`, go);
    return bar;
  });
}

/** The likeliest next tokens, before a change and after it.
 * @param {Pen} pen @param {Box} box @param {Shift[]} shifts @param {number} t */
export function drawShifts(pen, box, shifts, t, title = tr`Guess, if we stopped here`) {
  const key = heading(pen, [title], box);
  let { x } = key;
  for (const [text, colour] of [
    [tr`before`, "line"],
    [tr`after`, "accent"],
  ]) {
    pen.fill({ x, y: key.y - 2, w: 11, h: 11 }, colour, 2);
    x += pen.text(text, x + 16, key.y + 4) + 30;
  }
  const list = below(key, key.y + 18);
  const notable = shifts.filter(({ before, after }) => Math.max(before, after) >= 0.005);
  const shown = (notable.length ? notable : shifts).slice(0, Math.max(1, Math.floor(list.h / 54)));
  const most = Math.max(...shown.flatMap(({ before, after }) => [before, after])) || 1;
  for (const [n, line] of rowsOf(list, shown.length, 80).entries()) {
    const { token, before, after } = shown[n];
    const h = clamp((line.h - 28) / 2, 12, 19);
    pen.text(label(token), line.x, line.y + 11, {
      ...TOKEN,
      bold: shown[n] === shifts[0],
      colour: shown[n] === shifts[0] ? "accent" : "ink",
      max: line.w,
    });
    const moved = phase(t, 0, 1);
    for (const [at, chance] of [before, mix(before, after, moved)].entries()) {
      const bar = {
        x: line.x,
        y: line.y + 22 + at * (h + 2),
        w: Math.max(2, ((line.w - 50) * chance) / most),
        h,
      };
      pen.fill(bar, at ? "accent" : "line", 3);
      const style = at ? { size: 14, bold: true, colour: "ink" } : {};
      pen.faded(at ? phase(t, 0.8, 1) : 1, () =>
        pen.text(roughly(at ? after : before), bar.x + bar.w + 6, bar.y + h / 2 + 1, style),
      );
    }
  }
}
