/** What the lessons' pictures share. */

import { clamp } from "../../core/numbers.js";
import { visible } from "../../core/words.js";

/** @import { Pen } from "../../draw/pen.js" */

/** @param {string} text @param {Tone} [tone] @returns {Word} */
export const spelled = (text, tone = "ink") => ({
  text: visible(text.length > 28 ? `${[...text].slice(0, 24).join("")}…` : text),
  tone,
  mono: true,
});

/** A slider from 0 to `most`, which the arrow keys step too.
 * @param {State} state @param {string} label @param {number} most */
export function counter({ numbers }, label, most) {
  const value = clamp(Math.floor(numbers[0] ?? 0), 0, most);
  const stepped = (/** @type {number} */ by) =>
    value + by < 0 || value + by > most ? null : { numbers: [value + by] };
  return { value, stepped, sliders: most ? [{ label, low: 0, high: most, step: 1, value }] : [] };
}

/** @param {Pen} pen @param {Box} box */
export function drawCard(pen, box) {
  pen.fill(box, "panel", 10);
  pen.outline(box, "line", 1, 10);
}

/** A key to colours, in one line. @param {Pen} pen @param {Point} at @param {string[][]} entries */
export function drawKey(pen, [x, y], entries) {
  for (const [text, colour] of entries) {
    pen.fill({ x, y: y - 6, w: 11, h: 11 }, colour, 2);
    x += pen.text(text, x + 16, y) + 30;
  }
}
