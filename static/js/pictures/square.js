/** The frame of attention's T × T matrices: queries down, keys across, and the other heads. */

import { tr } from "../core/language.js";
import { isMasking, length, percentile } from "../core/numbers.js";
import { label } from "../core/words.js";
import { grown } from "../draw/boxes.js";
import { Grid, labelRoom } from "../draw/grid.js";
import { Heatmap } from "../draw/heatmap.js";

/** @import { Pass } from "../data/pass.js" */
/** @import { Tile } from "../data/tile.js" */
/** @import { Pen } from "../draw/pen.js" */

/** @type {[number, number]} */
const FIT = [256, 256];
const [LEGEND, HEADS] = [62, 58];

/** @param {Pass} pass @param {HookPoint} hookPoint @param {number} head @param {{ rows: Span, cols: Span }} view */
export async function loadSquare(pass, hookPoint, head, view) {
  return new Heatmap(await pass.tiles(hookPoint, head, view, FIT));
}

/** Attention on a scale up to 100%, or up to the largest weight in sight if the first key is hidden.
 * @param {Pass} pass @param {HookPoint} hookPoint @param {number} head @param {State} state */
export async function loadWeights(pass, hookPoint, head, state) {
  const view = pass.window(hookPoint.step, state);
  const tiles = await pass.tiles(hookPoint, head, view, FIT);
  const tile = tiles[tiles.length - 1];
  const rest = () => tile.values.filter((_, n) => tile.cols[0] > 0 || n % tile.width > 0);
  const limit = state.hide_first ? percentile([rest()], 1) : 1;
  return new Heatmap(tiles, { kind: "share", limit }, true);
}

/** @param {Tile} tile @param {boolean} ownScale whether its largest weight gets the full colour */
export function thumbnail(tile, ownScale) {
  return new Heatmap([tile], { kind: "share", limit: ownScale ? percentile([tile.values], 1) : 1 });
}

/** Lay a matrix out in `room` with its labels and legend. The caller paints it.
 * @param {Pen} pen @param {Box} room @param {Heatmap} map @param {Piece[]} tokens
 * @param {{ rows: Span, cols: Span }} view @param {{ row: number, col: number }} cell
 * @param {string} name */
export function placeSquare(pen, room, map, tokens, { rows, cols }, cell, name) {
  const left = labelRoom(tokens);
  const brief = tokens.length <= 24 && tokens.every((piece) => label(piece).length === 1);
  const top = brief ? 24 : Math.min(54, left + 4);
  const most = Math.max(length(rows), length(cols));
  const pitch = Math.min(64, Math.min(room.w - left - LEGEND, room.h - top) / most);
  const box = {
    x: room.x + left,
    y: room.y + top,
    w: pitch * length(cols),
    h: pitch * length(rows),
  };
  const grid = new Grid(map, box, rows, cols);
  grid.labelRows(pen, tokens, cell.row, left);
  grid.labelColumns(pen, tokens, cell.col, top);
  grid.sense(pen, name, (row, col) => ({ cell: { row, col } }));
  pen.zoomables.push({ box, total: [tokens.length, tokens.length] });

  const x = box.x + box.w + LEGEND / 2 + 3;
  map.legend(pen, { x: x - 5, y: box.y + 20, w: 10, h: 96 });
  const centred = /** @type {const} */ ({ align: "center" });
  if (map.scale.kind === "signed") {
    pen.text(tr`98th`, x, box.y + 146, centred);
    pen.text(tr`percentile`, x, box.y + 161, centred);
  }
  if (map.causal || map.tiles[0].values.some(isMasking)) {
    pen.fill({ x: x - 7, y: box.y + 184, w: 14, h: 14 }, "masked", 3);
    pen.text(tr`masked`, x, box.y + 209, centred);
  }
  return grid;
}

/** A matrix above a row of the layer's heads to choose from.
 * @param {Pen} pen @param {Subject} subject @param {Frame} frame @param {Heatmap} map @param {Heatmap[]} heads */
export function placeWithHeads(pen, subject, frame, map, heads) {
  const { main } = pen;
  const pitch = Math.min(HEADS - 18, (main.w - 40) / heads.length);
  const y = main.y + main.h - pitch - 14;
  pen.text(tr`head`, main.x, y + pitch / 2 - 2);
  for (const [head, small] of heads.entries()) {
    const box = { x: main.x + 38 + head * pitch, y, w: pitch - 5, h: pitch - 5 };
    const chosen = head === subject.head;
    small.paint(pen, box);
    if (chosen) pen.outline(grown(box, 2), "accent", 2);
    const style = { bold: chosen, colour: chosen ? "ink" : "soft" };
    pen.text(String(head), box.x + box.w / 2, y + pitch + 6, { ...style, align: "center" });
    pen.link({ ...box, w: pitch, x: box.x - 2.5, h: pitch + 12 }, tr`Head ${head}`, { head });
  }
  const room = { ...main, h: y - main.y - 10 };
  const { variable } = subject.hookPoint.step;
  return placeSquare(pen, room, map, subject.pass.tokens, frame, frame.cell, variable);
}

/** @param {Subject} subject */
export async function loadHeads({ pass, hookPoint, state }) {
  const tiles = await pass.thumbnails(hookPoint.layer ?? 0, state.hide_first);
  return tiles.map((tile) => thumbnail(tile, state.hide_first));
}
