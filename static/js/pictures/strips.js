/** The kit for close-ups, which show the selected token's row as strips, one above another. */

import { range } from "../core/numbers.js";
import { number, toneOf } from "../core/words.js";
import { grown } from "../draw/boxes.js";
import { mixBox } from "../draw/motion.js";
import { drawStrip } from "../draw/vectors.js";

/** @import { Heatmap } from "../draw/heatmap.js" */
/** @import { Pen } from "../draw/pen.js" */

const STRIP = 22;

/** Three levels for strips, each with room for a line of text above it. @param {Box} box */
export function levels(box) {
  const pitch = Math.min(64, (box.h - STRIP - 36) / 2);
  return range(0, 3).map((n) => ({ ...box, y: box.y + 20 + n * pitch, h: STRIP }));
}

/** Part `index` of `parts` equal parts of a box. @param {Box} box @param {number} index @param {number} parts */
function slot(box, index, parts, gap = 0) {
  const w = (box.w - gap * (parts - 1)) / parts;
  return { ...box, x: box.x + index * (w + gap), w };
}

/** Draw a strip with its name and the ends of its scale above it.
 * @param {Pen} pen @param {Heatmap} map @param {Box} box @param {Word[]} title */
export function titled(pen, map, box, title) {
  const used = pen.title(title, { ...box, y: box.y - 20, w: Math.max(box.w - 40, 120) });
  pen.text(`±${number(map.scale.limit, 2)}`, box.x + used + 8, box.y - 11);
}

/** One strip for each head, between lying `joined` and lying `apart`.
 * @param {Pen} pen @param {Subject} subject @param {Heatmap} map @param {Box} joined @param {Box} apart
 * @param {number} t @param {HookPoint} hookPoint the step that a head's strip leads to */
export function drawHeads(pen, { pass, head, row }, map, joined, apart, t, hookPoint) {
  const size = map.cols[1] / pass.heads;
  const { variable, name } = hookPoint.step;
  for (const n of range(0, pass.heads)) {
    const box = mixBox(slot(joined, n, pass.heads), slot(apart, n, pass.heads, 5), t);
    const go = (/** @type {number} */ col) => ({
      go: { step: name, head: n, row, col: col % size },
    });
    drawStrip(pen, map, box, variable, go, [n * size, (n + 1) * size]);
    if (t < 1) continue;
    if (n === head) pen.outline(grown(box, 1), toneOf(variable), 2);
    const style = { bold: n === head, colour: n === head ? "ink" : "soft" };
    pen.text(String(n), box.x + box.w / 2, box.y + box.h + 11, { ...style, align: "center" });
  }
}
