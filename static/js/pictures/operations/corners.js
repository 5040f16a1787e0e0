/** An operation's operands above its result, each as the corner of its tensor. */

import { tr } from "../../core/language.js";
import { exact, label } from "../../core/words.js";
import { Tile } from "../../data/tile.js";
import { below } from "../../draw/boxes.js";
import { Heatmap } from "../../draw/heatmap.js";
import { mixBox, phase } from "../../draw/motion.js";

/** @import { Pen } from "../../draw/pen.js" */

const [GAP, HEAD, NAMES, TALLEST, WIDEST] = [26, 44, 62, 30, 56];

/** With `digits`, only as many columns as have room for their numbers.
 * @param {Pen} pen @param {Box} room @param {Operation} operation @param {Piece[]} tokens
 * @param {number} t @param {boolean} digits */
export function drawCorners(pen, room, { operands, result }, tokens, t, digits) {
  const shown = operands.slice(0, pen.narrow ? 2 : operands.length);
  const tallest = Math.max(0, ...shown.map(({ values }) => values.length));
  const h = shown.length ? Math.min((room.h - 34) / 2, HEAD + tallest * TALLEST) : 0;
  const w = (room.w - GAP * (shown.length - 1)) / shown.length;
  const from = shown.map((corner, n) => {
    const place = { x: room.x + n * (w + GAP), y: room.y, w, h };
    return drawCorner(pen, place, corner, tokens, digits, "ink")();
  });
  const top = shown.length ? room.y + h + 34 : room.y;
  if (shown.length) pen.arrow([room.x + 22, top - 28], [room.x + 22, top - 4], "accent", 3);
  const paint = drawCorner(pen, below(room, top), result, tokens, digits, "accent");
  pen.faded(phase(t, 0, 0.3), () => paint((box) => mixBox(from[0] ?? box, box, phase(t, 0.1, 1))));
}

/** Draws its names. The function that it returns paints its cells, perhaps on their way there.
 * @param {Pen} pen @param {Box} place @param {Corner} corner @param {Piece[]} tokens
 * @param {boolean} digits @param {Tone} tone */
function drawCorner(pen, place, { name, shape, index, by_token, values }, tokens, digits, tone) {
  pen.parts.push(place);
  const title = { size: 16, mono: true, bold: true, colour: tone, max: place.w };
  pen.text(name, place.x, place.y + 10, title);
  const left = by_token && tokens.length ? NAMES : 0;
  const cols = Math.min(values[0]?.length ?? 0, Math.floor((place.w - left) / (digits ? 46 : 12)));
  const rows = Math.min(values.length, Math.max(1, Math.floor((place.h - HEAD) / 18)));
  const whole = rows * cols === shape.reduce((a, b) => a * b, 1);
  const part = whole ? "" : tr`, of which ${rows}×${cols} from ${index}`;
  const size = shape.join("×") || tr`one number`;
  pen.text(pen.measure(size + part) > place.w ? size : size + part, place.x, place.y + 30, {
    max: place.w,
  });
  const box = {
    x: place.x + left,
    y: place.y + HEAD,
    w: Math.min(place.w - left, cols * WIDEST),
    h: Math.min(place.h - HEAD, rows * TALLEST),
  };
  const kept = values.slice(0, rows).flatMap((row) => row.slice(0, cols));
  const map = new Heatmap([new Tile(Float32Array.from(kept), [0, rows], [0, cols])]);
  for (const [n, piece] of tokens.slice(0, left ? rows : 0).entries()) {
    const style = /** @type {const} */ ({ mono: true, align: "right", max: NAMES - 8 });
    pen.text(label(piece), box.x - 8, box.y + ((n + 0.5) * box.h) / rows, style);
  }
  pen.region(box, (x, y) => {
    const [row, col] = [((y - box.y) / box.h) * rows, ((x - box.x) / box.w) * cols].map(Math.floor);
    return { tip: tr`${name}, row ${row}, column ${col}: ${exact(values[row][col])}` };
  });
  return (moved = (/** @type {Box} */ at) => at) => {
    if (kept.length) map.paint(pen, moved(box));
    return box;
  };
}
