/** A matrix as colours. Each tile is painted once, and frames only copy parts of that. */

import { clamp, isMasking, length } from "../core/numbers.js";
import { fixed, inPercent, number, percent } from "../core/words.js";
import { shadeIndex } from "./palette.js";

/** @import { Tile } from "../data/tile.js" */
/** @import { Palette, Scale } from "./palette.js" */
/** @import { Pen } from "./pen.js" */

const IMAGES_KEPT = 200;
/** In order of last use. @type {Map<Tile, { key: string, palette: Palette, image: OffscreenCanvas }>} */
const images = new Map();

export class Heatmap {
  /** @param {Tile[]} tiles the whole matrix, then any sharper part of it
   * @param {Scale} [scale] @param {boolean} [causal] whether to show the future as masked */
  constructor(tiles, scale = { kind: "signed", limit: tiles[0].limit }, causal = false) {
    this.tiles = tiles;
    this.scale = scale;
    this.causal = causal;
    this.rows = tiles[0].rows;
    this.cols = tiles[0].cols;
  }

  /** @param {Span} rows @param {Span} cols */
  tileFor(rows, cols) {
    return this.tiles.findLast((tile) => tile.covers(rows, cols)) ?? this.tiles[0];
  }

  /** Draw any part into any box: this is how rows travel.
   * @param {Pen} pen @param {Box} box @param {Span} [rows] @param {Span} [cols] */
  paint(pen, box, rows = this.rows, cols = this.cols) {
    if (length(rows) <= 0 || length(cols) <= 0 || box.w <= 0) return;
    const tile = this.tileFor(rows, cols);
    const [w, h] = [box.w / length(cols), box.h / length(rows)];
    if (tile.exact && w >= 10 && h >= 10) return this.#cells(pen, tile, box, rows, cols);
    const image = this.#image(tile, pen.palette);
    const [down, across] = tile.stride;
    const [left, wide] = [(cols[0] - tile.cols[0]) / across, length(cols) / across];
    const apart = h >= 7 && length(rows) > 1; // tall rows get a gap between them
    const each = apart ? 1 : length(rows);
    for (let row = rows[0]; row < rows[1]; row += each) {
      const [top, y] = [(row - tile.rows[0]) / down, box.y + (row - rows[0]) * h];
      const gap = h >= 7 ? 0.75 : 0;
      const target = /** @type {const} */ ([box.x, y + gap, box.w, h * each - 2 * gap]);
      pen.context.drawImage(image, left, top, wide, each / down, ...target);
    }
  }

  /** @param {Tile} tile @param {number} row @param {number} col */
  #shown(tile, row, col) {
    const { value } = tile.at(row, col);
    // Attention to the future is exactly 0, and should not look like attention that is merely low.
    return this.causal && col > row && value === 0 ? -Infinity : value;
  }

  /** @param {Pen} pen @param {Tile} tile @param {Box} box @param {Span} rows @param {Span} cols */
  #cells(pen, tile, box, rows, cols) {
    const [w, h] = [box.w / length(cols), box.h / length(rows)];
    const size = Math.round(clamp(Math.min(w * 0.3, h * 0.42), 13, 19));
    for (let row = rows[0]; row < rows[1]; row++) {
      for (let col = cols[0]; col < cols[1]; col++) {
        const [x, y] = [box.x + (col - cols[0]) * w, box.y + (row - rows[0]) * h];
        const value = this.#shown(tile, row, col);
        const shade = pen.palette.shade(this.scale, value);
        pen.fill({ x: x + 0.75, y: y + 0.75, w: w - 1.5, h: h - 1.5 }, shade.css, w > 16 ? 3 : 0);
        const masked = isMasking(value);
        const least = value === -Infinity ? 20 : masked ? 46 : 38;
        const room = w >= least && !(masked && this.causal);
        if (!room || h < 14) continue;
        const asShare = this.scale.kind === "share";
        const text = asShare ? inPercent(value) : brief(value);
        const colour = masked ? "soft" : shade.text;
        pen.text(text, x + w / 2, y + h / 2 + 0.5, { size, align: "center", colour });
      }
    }
  }

  /** @param {Tile} tile @param {Palette} palette */
  #image(tile, palette) {
    const key = `${this.scale.kind} ${this.scale.limit} ${this.causal}`;
    let made = images.get(tile);
    if (made?.key !== key || made.palette !== palette) {
      const data = new ImageData(tile.width, tile.height);
      const pixels = new Uint32Array(data.data.buffer);
      const ramp = palette.ramps[this.scale.kind];
      for (let down = 0, n = 0; down < tile.height; down++) {
        const lastRow = tile.rows[0] + (down + 1) * tile.stride[0] - 1;
        for (let across = 0; across < tile.width; across++, n++) {
          const future = this.causal && tile.cols[0] + across * tile.stride[1] > lastRow;
          const value = future && tile.values[n] === 0 ? -Infinity : tile.values[n];
          pixels[n] = ramp[shadeIndex(this.scale, value)].pixel;
        }
      }
      made = { key, palette, image: new OffscreenCanvas(tile.width, tile.height) };
      made.image.getContext("2d")?.putImageData(data, 0, 0);
    }
    images.delete(tile);
    images.set(tile, made);
    if (images.size > IMAGES_KEPT) images.delete(/** @type {Tile} */ (images.keys().next().value));
    return made.image;
  }

  /** The scale as a bar. It lies along the box's longer side.
   * @param {Pen} pen @param {Box} box */
  legend(pen, box) {
    const { kind, limit } = this.scale;
    const low = kind === "signed" ? -limit : 0;
    const upright = box.h > box.w;
    const shades = 32;
    for (let n = 0; n < shades; n++) {
      const { css } = pen.palette.shade(this.scale, low + ((limit - low) * n) / (shades - 1));
      const part = upright
        ? { ...box, y: box.y + (box.h * (shades - 1 - n)) / shades, h: box.h / shades + 0.5 }
        : { ...box, x: box.x + (box.w * n) / shades, w: box.w / shades + 0.5 };
      pen.fill(part, css);
    }
    const size = number(limit, 2);
    const [from, to] = kind === "signed" ? [`−${size}`, `+${size}`] : ["0", percent(limit)];
    const [x, y] = [box.x + box.w / 2, box.y + box.h + 10];
    if (upright) {
      pen.text(to, x, box.y - 10, { align: "center" });
      pen.text(from, x, y, { align: "center" });
    } else if (box.w < Math.max(84, pen.measure(from + to) + 8)) {
      pen.text(kind === "signed" ? `±${size}` : `0–${to}`, x, y, { align: "center" });
    } else {
      pen.text(from, box.x, y);
      pen.text(to, box.x + box.w, y, { align: "right" });
    }
  }
}

/** At most five characters. @param {number} value */
function brief(value) {
  if (!(Math.abs(value) < 1e5)) return number(value, 1).replace("+", "");
  const decimals = clamp(1 - Math.floor(Math.log10(Math.abs(value) || 1)), 0, 2);
  return fixed(value, decimals);
}
