/** Tokens as chips on the canvas, wrapped into lines, each with a number underneath. */

import { around, range } from "../core/numbers.js";
import { label } from "../core/words.js";

/** @import { Pen } from "../draw/pen.js" */
/** `tight` is where the chip's text would lie in plain running text.
 * @typedef {{ index: number, text: string, box: Box, tight: Box }} Chip */

const NEARBY = 600;

/** The lines that fit in `room`, around token `focus`.
 * @param {Pen} pen @param {Piece[]} tokens @param {number} focus @param {Box} room
 * @param {(index: number) => string} caption */
export function layChips(pen, tokens, focus, room, caption) {
  const size = tokens.length <= 24 && !pen.narrow ? 19 : 14;
  const [h, gap] = size > 14 ? [38, 7] : [26, 4];
  const pitch = h + (size > 14 ? 34 : 24);
  const letter = pen.measure("m", { size, mono: true });
  let [x, tight, line] = [0, 0, 0];
  const all = range(...around(focus, NEARBY, tokens.length)).map((index) => {
    const text = label(tokens[index]);
    const plain = /^[ -~·↵]*$/.test(text);
    const inner = Math.min(
      room.w - 16,
      plain ? text.length * letter : pen.measure(text, { size, mono: true }),
    );
    const w = Math.max(inner + size * 0.8, caption(index).length * 7.8);
    if (x + w > room.w) [x, tight, line] = [0, 0, line + 1];
    const chip = { index, text, line, x, w, tightX: tight, inner };
    [x, tight] = [x + w + gap, tight + inner];
    return chip;
  });
  const fits = Math.max(1, Math.floor(room.h / pitch));
  const [first, stop] = around(
    (all.find((c) => c.index === focus)?.line ?? 0) + 0.5,
    fits,
    line + 1,
  );
  /** @type {Chip[]} */
  const chips = all
    .filter((chip) => chip.line >= first && chip.line < stop)
    .map(({ index, text, line, x, w, tightX, inner }) => {
      const box = { x: room.x + x, y: room.y + (line - first) * pitch, w, h };
      return { index, text, box, tight: { ...box, x: room.x + tightX, w: inner } };
    });
  return { chips, size, bottom: room.y + (stop - first) * pitch };
}

/** @param {Pen} pen @param {string} text @param {Box} box @param {number} size
 * @param {{ edge?: string, fill?: string, colour?: string, solid?: number }} [look] */
export function drawChip(pen, text, box, size, look = {}) {
  const { edge = "line", fill = "panel", colour = "ink", solid = 1 } = look;
  pen.faded(solid, () => {
    pen.fill(box, fill, 6);
    pen.outline(box, edge, edge === "line" ? 1 : 2, 6);
  });
  const style = { size, mono: true, colour, max: box.w + 1 };
  pen.text(text, box.x + box.w / 2, box.y + box.h / 2 + 1, { ...style, align: "center" });
}

/** @param {Pen} pen @param {string} text @param {Box} box the chip's */
export function drawCaption(pen, text, box, lit = false, drop = 1) {
  const style = { mono: true, bold: lit, colour: lit ? "q" : "soft" };
  const y = box.y + box.h / 2 + (box.h / 2 + 12) * drop;
  pen.faded(drop, () => pen.text(text, box.x + box.w / 2, y, { ...style, align: "center" }));
}
