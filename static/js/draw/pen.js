/** Drawing one frame, and noting what the pointer and the keyboard can reach in it. */

import { palette } from "./palette.js";

/** @import { Colour } from "./palette.js" */
/**
 * @typedef {object} Style
 * @property {number} [size]
 * @property {boolean} [bold]
 * @property {boolean} [mono]
 * @property {Colour | string} [colour]
 * @property {"left" | "center" | "right"} [align]
 * @property {number} [max] the width past which text ends in "…"
 *
 * @typedef {{ box: Box, total: [number, number], fixedCols?: boolean }} Zoomable
 */

const SIDE = 268;
const GUTTER = 24;
const READOUT = 28; // room for #cell-value, which lies over the bottom right corner

/** @param {Box} box @param {number} x @param {number} y */
export const contains = (box, x, y) =>
  x >= box.x && x < box.x + box.w && y >= box.y && y < box.y + box.h;

/** @param {Box} box @param {number} by @returns {Box} */
export const grown = (box, by) => ({
  x: box.x - by,
  y: box.y - by,
  w: box.w + 2 * by,
  h: box.h + 2 * by,
});

/** What is left of `box` from `y` down. @param {Box} box @param {number} y @returns {Box} */
export const below = (box, y) => ({ ...box, y, h: box.y + box.h - y });

export class Pen {
  /** @type {{ box: Box, find: (x: number, y: number) => Target | null }[]} */
  regions = [];
  /** @type {{ box: Box, name: string, go: Partial<State> }[]} */
  links = [];
  /** @type {Zoomable[]} */
  zoomables = [];
  /** Where something leaves the picture for the rest of the page. @type {Point | null} */
  landmark = null;
  #font = "";

  /** @param {CanvasRenderingContext2D} context @param {number} width @param {number} height */
  constructor(context, width, height) {
    this.context = context;
    this.palette = palette();
    context.textBaseline = "middle";
    context.imageSmoothingEnabled = false;
    /** On a phone the side panel goes under the main picture. */
    this.narrow = width < 600;
    this.whole = { x: 2, y: 2, w: width - 4, h: height - 4 };
    const { x, y, w, h } = this.whole;
    const side = Math.max(SIDE, w * 0.33);
    this.main = this.narrow ? { x, y, w, h: h * 0.53 } : { x, y, w: w - side - GUTTER, h };
    this.side = this.narrow
      ? { x, y: y + h * 0.53 + 12, w, h: h * 0.47 - 12 - READOUT }
      : { x: x + w - side, y, w: side, h: h - READOUT };
  }

  /** @param {Colour | string} colour */
  #css(colour) {
    return this.palette.css[/** @type {Colour} */ (colour)] ?? colour;
  }

  /** @param {string} text @param {Style} [style] */
  measure(text, { size = 13, bold, mono } = {}) {
    const family = mono ? '"Gptwalk Code", monospace' : '"Gptwalk Text", system-ui, sans-serif';
    const font = `${bold ? 650 : 400} ${size}px ${family}`;
    if (font !== this.#font) this.context.font = this.#font = font;
    return this.context.measureText(text).width;
  }

  /** Text centred vertically on `y`. Returns its width.
   * @param {string} text @param {number} x @param {number} y @param {Style} [style] */
  text(text, x, y, style = {}) {
    let width = this.measure(text, style);
    if (style.max !== undefined && width > style.max + 0.5) {
      const letters = [...text];
      const kept = Math.max(1, Math.floor((letters.length * style.max) / width) - 1);
      text = letters.length > 1 ? `${letters.slice(0, kept).join("")}…` : text;
      width = this.measure(text, style);
    }
    this.context.fillStyle = this.#css(style.colour ?? "soft");
    this.context.textAlign = style.align ?? "left";
    this.context.fillText(text, x, y);
    return width;
  }

  /** A line of text in several colours.
   * @param {Word[]} words @param {number} x @param {number} y @param {Style} [style] */
  words(words, x, y, style = {}) {
    let used = 0;
    for (const word of words) {
      const max = (style.max ?? Infinity) - used;
      if (max < 8) break;
      const own =
        typeof word === "string" ? {} : { colour: word.tone, mono: word.mono, bold: true };
      const text = typeof word === "string" ? word : word.text;
      used += this.text(text, x + used, y, { ...style, ...own, max });
    }
    return used;
  }

  /** A heading at the top of `box`. @param {Word[]} words @param {Box} box */
  title(words, box) {
    return this.words(words, box.x, box.y + 9, { size: 14, bold: true, colour: "ink", max: box.w });
  }

  /** Wrapped text from the top of `box`. Returns the y below it.
   * @param {string} text @param {Box} box */
  paragraph(text, box) {
    const lines = [""];
    for (const word of text.split(" ")) {
      const longer = `${lines.at(-1)} ${word}`.trim();
      if (this.measure(longer) > box.w) lines.push(word);
      else lines[lines.length - 1] = longer;
    }
    for (const [n, line] of lines.entries()) this.text(line, box.x, box.y + 8 + n * 17);
    return box.y + lines.length * 17;
  }

  /** @param {Box} box @param {Colour | string} colour */
  fill({ x, y, w, h }, colour, radius = 0) {
    if (!(w > 0 && h > 0)) return;
    this.context.fillStyle = this.#css(colour);
    if (!radius) return this.context.fillRect(x, y, w, h);
    this.context.beginPath();
    this.context.roundRect(x, y, w, h, radius);
    this.context.fill();
  }

  /** @param {Box} box @param {Colour | string} colour */
  outline({ x, y, w, h }, colour, width = 1, radius = 3) {
    this.stroke(colour, width, (path) => path.roundRect(x, y, w, h, radius));
  }

  /** @param {Point[]} points @param {Colour | string} colour */
  line(points, colour, width = 1) {
    this.stroke(colour, width, (path) => {
      for (const point of points) path.lineTo(...point);
    });
  }

  /** A curve that leaves and arrives level, or upright if `upright`.
   * @param {Point} from @param {Point} to @param {Colour | string} colour */
  ribbon(from, to, colour, width = 1, upright = false) {
    const [x, y] = [(from[0] + to[0]) / 2, (from[1] + to[1]) / 2];
    this.stroke(colour, width, (path) => {
      path.moveTo(...from);
      if (upright) path.bezierCurveTo(from[0], y, to[0], y, ...to);
      else path.bezierCurveTo(x, from[1], x, to[1], ...to);
    });
  }

  /** @param {Point} centre @param {number} radius @param {Colour | string} colour */
  dot([x, y], radius, colour) {
    this.fill({ x: x - radius, y: y - radius, w: 2 * radius, h: 2 * radius }, colour, radius);
  }

  /** @param {Colour | string} colour @param {number} width @param {(path: CanvasPath) => void} trace */
  stroke(colour, width, trace) {
    this.context.strokeStyle = this.#css(colour);
    this.context.lineWidth = width;
    this.context.beginPath();
    trace(this.context);
    this.context.stroke();
  }

  /** @param {number} alpha @param {() => unknown} draw */
  faded(alpha, draw) {
    if (!(alpha > 0)) return;
    const before = this.context.globalAlpha;
    this.context.globalAlpha = before * Math.min(1, alpha);
    draw();
    this.context.globalAlpha = before;
  }

  /** Draw about the origin, moved to `centre` and turned.
   * @param {Point} centre @param {number} angle @param {() => unknown} draw */
  turned(centre, angle, draw) {
    const before = this.context.getTransform();
    this.context.translate(...centre);
    this.context.rotate(angle);
    draw();
    this.context.setTransform(before);
  }

  /** @param {Box} box @param {Target | ((x: number, y: number) => Target | null)} find */
  region(box, find) {
    this.regions.push({ box, find: typeof find === "function" ? find : () => find });
  }

  /** A real button laid over the canvas. @param {Box} box @param {string} name @param {Partial<State>} go */
  link(box, name, go) {
    this.links.push({ box, name, go });
  }
}
