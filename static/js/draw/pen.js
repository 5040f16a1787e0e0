/** Drawing one frame, and noting what the pointer and the keyboard can reach in it. */

import { catalogue } from "../core/language.js";
import { sum } from "../core/numbers.js";
import { boxAt, contains, grown, middle, overlap } from "./boxes.js";
import { mixPoint } from "./motion.js";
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

/** The smallest type, in the pen's units. */
export const SMALLEST = 13;
const NARROWEST = 0.62; // of its natural width
const SIDE = 268;
const GUTTER = 24;
const READOUT = 28; // room for #cell-value, which lies over the bottom right corner

export class Pen {
  /** @type {{ box: Box, find: (x: number, y: number) => Target | null }[]} */
  regions = [];
  /** @type {{ box: Box, name: string, go: Partial<State> }[]} */
  links = [];
  /** @type {Zoomable[]} */
  zoomables = [];
  /** Where something leaves the picture for the rest of the page. @type {Point | null} */
  landmark = null;
  /** Panes, on which a spotlight can rest. @type {Box[]} */
  parts = [];
  /** The part that the next level of detail grows out of. @type {Box | null} */
  anchor = null;
  /** Something to drag, and the state that puts it at a point.
   * @type {{ box: Box, to: (point: Point) => Partial<State> } | null} */
  handle = null;
  /** Whether text is left out where it would run into other text, or off the picture. */
  thins = false;
  /** Where text has been written. @type {Box[]} */
  #written = [];
  /** Points along the arrows, which a label stays off if it can. @type {Point[]} */
  #shafts = [];
  #isTurned = false;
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

  /** The main picture takes the whole room, and what is drawn beside it is out of sight. */
  dropSide() {
    this.main = this.whole;
    this.side = { ...this.side, x: 2 * this.whole.w };
  }

  /** @param {Colour | string} colour */
  #css(colour) {
    return this.palette.css[/** @type {Colour} */ (colour)] ?? colour;
  }

  /** @param {string} text @param {Style} [style] */
  measure(text, { size = SMALLEST, bold, mono } = {}) {
    const family = mono ? '"Gptwalk Code", monospace' : '"Gptwalk Text", system-ui, sans-serif';
    const font = `${bold ? 650 : 400} ${size}px ${family}`;
    if (font !== this.#font) this.context.font = this.#font = font;
    return this.context.measureText(text).width;
  }

  /** Text centred vertically on `y`. Returns its width.
   * @param {string} text @param {number} x @param {number} y @param {Style} [style] */
  text(text, x, y, style = {}) {
    let width = this.measure(text, style);
    // The layouts were made for English, so a longer translation is set narrower before it is cut.
    const give = catalogue && !style.mono ? NARROWEST : 1;
    if (style.max !== undefined && width * give > style.max + 0.5) {
      const letters = [...text];
      const kept = Math.max(1, Math.floor((letters.length * style.max) / (width * give)) - 1);
      text = letters.length > 1 ? `${letters.slice(0, kept).join("")}…` : text;
      width = this.measure(text, style);
    }
    const h = (style.size ?? SMALLEST) * 0.9;
    const before = { left: 0, center: 0.5, right: 1 }[style.align ?? "left"];
    const boxOf = (/** @type {number} */ w) => ({ x: x - w * before, y: y - h / 2, w, h });
    const [natural, room] = [width, grown(this.whole, 4)];
    const isSolid = text.trim() && !this.#isTurned && this.context.globalAlpha > 0.5;
    if (give < 1) {
      const widths = [1, 0.9, 0.8, 0.7, give].map((share) =>
        Math.min(share * natural, style.max ?? natural),
      );
      width = widths.find((w) => !isSolid || this.isFree(boxOf(w), room)) ?? widths[0];
    }
    if (isSolid) {
      if (this.thins && !this.isFree(boxOf(width), room)) return width;
      this.#written.push(boxOf(width));
    }
    this.context.fillStyle = this.#css(style.colour ?? "soft");
    this.context.textAlign = style.align ?? "left";
    this.context.fillText(text, x, y, width < natural ? width : undefined);
    return width;
  }

  /** Whether `box` lies within `room`, clear of all text so far. @param {Box} box @param {Box} room */
  isFree(box, room) {
    const inside = contains(room, box.x, box.y) && contains(room, box.x + box.w, box.y + box.h);
    return inside && !this.#written.some((other) => overlap(box, other));
  }

  /** A label for a point, as near to the side `angle` as there is room. With none, it is left out.
   * @param {string} text @param {Point} point @param {number} angle @param {Box} room
   * @param {Style} style */
  label(text, [x, y], angle, room, style, gap = 8) {
    const [w, h] = [
      Math.min(this.measure(text, style), style.max ?? Infinity),
      style.size ?? SMALLEST,
    ];
    for (const [far, clear] of /** @type {const} */ ([
      [gap, true],
      [gap + h, true],
      [gap, false],
      [gap + h, false],
    ])) {
      for (const turn of [0, 0.7, -0.7, 1.4, -1.4, 2.2, -2.2, Math.PI]) {
        const [dx, dy] = [Math.cos(angle + turn), Math.sin(angle + turn)];
        const reach = Math.min(Math.abs((w / 2 + far) / dx), Math.abs((h / 2 + far) / dy));
        const box = boxAt([x + dx * reach, y + dy * reach], w + 6, h + 4);
        if (clear && this.#shafts.some((point) => contains(box, ...point))) continue;
        if (this.isFree(box, room))
          return this.text(text, ...middle(box), { ...style, align: "center" });
      }
    }
  }

  /** A line of text in several colours.
   * @param {Word[]} words @param {number} x @param {number} y @param {Style} [style] */
  words(words, x, y, style = {}) {
    const parts = words.map((word) =>
      typeof word === "string"
        ? { ...style, text: word }
        : { ...style, text: word.text, colour: word.tone, mono: word.mono, bold: true },
    );
    const room = style.max ?? Infinity;
    const widths = catalogue ? parts.map((part) => this.measure(part.text, part)) : [];
    const prose = sum(widths.filter((_, n) => !parts[n].mono));
    const share = Math.max(NARROWEST, 1 - (sum(widths) - room) / prose);
    let used = 0;
    for (const [n, part] of parts.entries()) {
      if (room - used < 8) break;
      const max = Math.min(room - used, share < 1 && !part.mono ? widths[n] * share : Infinity);
      used += this.text(part.text, x + used, y, { ...part, max });
    }
    return used;
  }

  /** A heading at the top of `box`. @param {Word[]} words @param {Box} box */
  title(words, box) {
    return this.words(words, box.x, box.y + 9, { size: 14, bold: true, colour: "ink", max: box.w });
  }

  /** Wrapped text from the top of `box`. Returns the y below it.
   * @param {string} text @param {Box} box @param {Style} [style] */
  paragraph(text, box, style = {}) {
    const pitch = (style.size ?? SMALLEST) + 4;
    const lines = [""];
    for (const word of text.split(" ")) {
      const longer = `${lines.at(-1)} ${word}`.trim();
      if (this.measure(longer, style) > box.w) lines.push(word);
      else lines[lines.length - 1] = longer;
    }
    for (const [n, line] of lines.entries())
      this.text(line, box.x, box.y + (n + 0.5) * pitch, style);
    return box.y + lines.length * pitch;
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

  /** @param {Point} from @param {Point} to @param {Colour | string} colour */
  arrow(from, to, colour, width = 3) {
    const long = Math.hypot(to[0] - from[0], to[1] - from[1]);
    if (!(long > 0.5 && long < Infinity)) return;
    for (let at = 0; at < Math.min(long, 2000); at += 8)
      this.#shafts.push(mixPoint(from, to, at / long));
    const tip = Math.min(long, 6 + 2.2 * width);
    this.turned(from, Math.atan2(to[1] - from[1], to[0] - from[0]), () => {
      this.fill({ x: 0, y: -width / 2, w: long - tip + 1, h: width }, colour);
      this.context.fillStyle = this.#css(colour);
      this.context.beginPath();
      this.context.moveTo(long, 0);
      for (const side of [-0.45, 0.45]) this.context.lineTo(long - tip, side * tip);
      this.context.fill();
    });
  }

  /** @param {Point} centre @param {number} radius @param {Colour | string} colour */
  ring(centre, radius, colour, width = 2) {
    this.outline(boxAt(centre, 2 * radius), colour, width, radius);
  }

  /** Many dots as one shape, which is far quicker.
   * @param {[x: number, y: number, radius: number][]} dots @param {Colour | string} colour */
  dots(dots, colour) {
    const { context } = this;
    context.fillStyle = this.#css(colour);
    context.beginPath();
    for (const [x, y, radius] of dots) {
      if (radius > 0)
        context.roundRect(
          x - radius,
          y - radius,
          2 * radius,
          2 * radius,
          radius > 1.2 ? radius : 0,
        );
    }
    context.fill();
  }

  /** @param {() => unknown} draw whose lines are dashed */
  dashed(draw) {
    this.context.setLineDash([4, 5]);
    draw();
    this.context.setLineDash([]);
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
    const was = this.#isTurned;
    this.#isTurned = true;
    draw();
    this.#isTurned = was;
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
