/** A heatmap's window placed in a box: where each cell lies, its labels, and what is under the pointer. */

import { clamp, length, range } from "../core/numbers.js";
import { count, exact, label } from "../core/words.js";
import { grown } from "./boxes.js";

/** @import { Heatmap } from "./heatmap.js" */
/** @import { Pen } from "./pen.js" */

const LABEL_ROOM = 12; // the least pitch at which every token gets its label

export class Grid {
  /** @param {Heatmap} map @param {Box} box @param {Span} [rows] @param {Span} [cols] */
  constructor(map, box, rows = map.rows, cols = map.cols) {
    this.map = map;
    this.box = box;
    this.rows = rows;
    this.cols = cols;
    this.cellWidth = box.w / length(cols);
    this.cellHeight = box.h / length(rows);
  }

  /** @param {Span} rows @param {Span} [cols] @returns {Box} */
  part(rows, cols = this.cols) {
    return {
      x: this.box.x + (cols[0] - this.cols[0]) * this.cellWidth,
      y: this.box.y + (rows[0] - this.rows[0]) * this.cellHeight,
      w: length(cols) * this.cellWidth,
      h: length(rows) * this.cellHeight,
    };
  }

  /** @param {number} row */
  rowY(row) {
    return this.box.y + (row + 0.5 - this.rows[0]) * this.cellHeight;
  }

  /** @param {number} row @param {number} [col] */
  shows(row, col = this.cols[0]) {
    return row >= this.rows[0] && row < this.rows[1] && col >= this.cols[0] && col < this.cols[1];
  }

  /** Paint some rows in their place, or on their way somewhere.
   * @param {Pen} pen @param {Span} [rows] @param {Box} [box] */
  paint(pen, rows = this.rows, box = this.part(rows)) {
    this.map.paint(pen, box, rows, this.cols);
  }

  /** @param {Pen} pen @param {number} row */
  markRow(pen, row) {
    if (this.shows(row)) pen.outline(grown(this.part([row, row + 1]), 1), "q", 1.5);
  }

  /** @param {Pen} pen @param {{ row: number, col: number }} cell */
  markCell(pen, { row, col }) {
    if (!this.shows(row, col)) return;
    const box = this.part([row, row + 1], [col, col + 1]);
    const ring = grown(box, Math.min(box.w, box.h) < 6 ? 2.5 : 0.5);
    pen.outline(ring, "page", 4.5);
    pen.outline(ring, "ink", 2);
  }

  /** Give every cell its exact value on hover.
   * @param {Pen} pen @param {string} name @param {(row: number, col: number) => Target} [more] */
  sense(pen, name, more) {
    pen.region(this.box, (x, y) => {
      const within = (/** @type {Span} */ span, /** @type {number} */ offset) =>
        clamp(span[0] + Math.floor(offset), span[0], span[1] - 1);
      const { row, col, value } = this.map
        .tileFor(this.rows, this.cols)
        .at(
          within(this.rows, (y - this.box.y) / this.cellHeight),
          within(this.cols, (x - this.box.x) / this.cellWidth),
        );
      return { tip: `${name}[${row}, ${col}] = ${exact(value)}`, ...more?.(row, col) };
    });
  }

  /** Tokens down the left. Where they do not fit, positions, and the selected token alone.
   * @param {Pen} pen @param {Piece[]} tokens @param {number} selected @param {number} room */
  labelRows(pen, tokens, selected, room, x = this.box.x) {
    for (const { index, text, chosen } of labels(tokens, this.rows, this.cellHeight, selected)) {
      const style = { mono: true, max: room - 6, bold: chosen, colour: chosen ? "q" : "soft" };
      pen.text(text, x - 6, this.rowY(index), { ...style, align: "right" });
    }
    pen.region({ ...this.box, x: x - room, w: room }, (_, y) => ({
      go: { row: this.rows[0] + Math.floor((y - this.box.y) / this.cellHeight), col: null },
    }));
  }

  /** Tokens along the top.
   * @param {Pen} pen @param {Piece[]} tokens @param {number} selected @param {number} room */
  labelColumns(pen, tokens, selected, room) {
    const shown = labels(tokens, this.cols, this.cellWidth, selected);
    const level = shown.every(({ text }) => text.length * 7.8 <= this.cellWidth);
    for (const { index, text, chosen } of shown) {
      const x = this.box.x + (index + 0.5 - this.cols[0]) * this.cellWidth;
      const style = { mono: true, bold: chosen, colour: chosen ? "k" : "soft" };
      if (level) pen.text(text, x, this.box.y - 11, { ...style, align: "center" });
      else {
        const angle = this.cellWidth < 15 && this.cellWidth >= LABEL_ROOM ? -Math.PI / 2 : -1.05;
        pen.turned([x, this.box.y - 6], angle, () => pen.text(text, 0, 0, { ...style, max: room }));
      }
    }
  }
}

/** The width that a column of row labels needs. @param {Piece[]} tokens */
export function labelRoom(tokens) {
  const longest = Math.max(...tokens.map((piece) => label(piece).length));
  return clamp(Math.max(longest, tokens.length > 16 ? 4 : 2) * 7.8 + 8, 0, 64);
}

/** @param {Piece[]} tokens @param {Span} span @param {number} pitch @param {number} selected */
function labels(tokens, span, pitch, selected) {
  const named = (/** @type {number} */ index) => ({
    index,
    text: label(tokens[index]),
    chosen: index === selected,
  });
  if (pitch >= LABEL_ROOM) return range(...span).map(named);
  const every = [5, 10, 20, 50, 100, 200, 500].find((step) => step * pitch >= 30) ?? 1000;
  const ticks = range(Math.ceil(span[0] / every), Math.ceil(span[1] / every))
    .map((n) => ({ index: n * every, text: count(n * every), chosen: false }))
    .filter(({ index }) => Math.abs(index - selected) * pitch > 16);
  return selected >= span[0] && selected < span[1] ? [...ticks, named(selected)] : ticks;
}
