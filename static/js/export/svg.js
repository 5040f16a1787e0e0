/** The part of a canvas's context that pens use, writing SVG instead of pixels. */

import { element } from "../core/dom.js";

const round = (/** @type {number} */ value) => String(Math.round(value * 100) / 100);

export class SvgContext {
  fillStyle = "";
  strokeStyle = "";
  lineWidth = 1;
  globalAlpha = 1;
  font = "";
  textAlign = "left";
  #transform = new DOMMatrix();
  #path = "";
  #dashes = "";
  #ruler = /** @type {CanvasRenderingContext2D} */ (element("canvas").getContext("2d"));

  /** @param {number} width @param {number} height */
  constructor(width, height) {
    this.svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
    const size = { width, height, viewBox: `0 0 ${width} ${height}` };
    for (const [name, value] of Object.entries(size)) this.svg.setAttribute(name, `${value}`);
  }

  getTransform = () => this.#transform;

  /** @param {DOMMatrix} transform */
  setTransform(transform) {
    this.#transform = transform;
  }

  /** @param {number} x @param {number} y */
  translate(x, y) {
    this.#transform = this.#transform.translate(x, y);
  }

  /** @param {number} angle */
  rotate(angle) {
    this.#transform = this.#transform.rotate((angle * 180) / Math.PI);
  }

  /** @param {number[]} lengths */
  setLineDash(lengths) {
    this.#dashes = lengths.join(" ");
  }

  beginPath() {
    this.#path = "";
  }

  /** @param {string} command @param {number[]} numbers */
  #trace(command, ...numbers) {
    if (numbers.every(Number.isFinite)) this.#path += command + numbers.map(round).join(" ");
  }

  moveTo = (/** @type {number[]} */ ...point) => this.#trace("M", ...point);
  lineTo = (/** @type {number[]} */ ...point) => this.#trace(this.#path ? "L" : "M", ...point);
  bezierCurveTo = (/** @type {number[]} */ ...points) => this.#trace("C", ...points);

  /** @param {number} x @param {number} y @param {number} radius @param {number} from @param {number} to */
  arc(x, y, radius, from, to, backwards = false) {
    const full = 2 * Math.PI;
    const way = backwards ? -1 : 1;
    const sweep = way * (to - from) >= full ? full : (((way * (to - from)) % full) + full) % full;
    for (let n = 0; n <= 48; n++) {
      const angle = from + (way * sweep * n) / 48;
      this.lineTo(x + radius * Math.cos(angle), y + radius * Math.sin(angle));
    }
  }

  /** @param {number} x @param {number} y @param {number} w @param {number} h @param {number} radius */
  roundRect(x, y, w, h, radius) {
    const r = Math.max(0, Math.min(radius, w / 2, h / 2));
    const corner = (/** @type {number[]} */ ...by) => this.#trace("a", r, r, 0, 0, 1, ...by);
    this.moveTo(x + r, y);
    for (const [command, to, ...by] of /** @type {[string, ...number[]][]} */ ([
      ["H", x + w - r, r, r],
      ["V", y + h - r, -r, r],
      ["H", x + r, -r, -r],
      ["V", y + r, r, -r],
    ])) {
      this.#trace(command, to);
      if (r) corner(...by);
    }
    this.#path += "Z";
  }

  fill() {
    this.#add("path", { d: this.#path, fill: this.fillStyle });
  }

  stroke() {
    this.#add("path", {
      d: this.#path,
      fill: "none",
      stroke: this.strokeStyle,
      "stroke-width": this.lineWidth,
      ...(this.#dashes && { "stroke-dasharray": this.#dashes }),
    });
  }

  /** @param {number} x @param {number} y @param {number} w @param {number} h */
  fillRect(x, y, w, h) {
    this.beginPath();
    this.roundRect(x, y, w, h, 0);
    this.fill();
  }

  /** @param {string} text */
  measureText(text) {
    this.#ruler.font = this.font;
    return this.#ruler.measureText(text);
  }

  /** The width is fixed, so that another font keeps the layout.
   * @param {string} text @param {number} x @param {number} y */
  fillText(text, x, y) {
    const { width } = this.measureText(text);
    const left = x - width * ({ center: 0.5, right: 1 }[this.textAlign] ?? 0);
    const place = { x: left, y, dy: "0.35em", textLength: width, lengthAdjust: "spacingAndGlyphs" };
    this.#add(
      "text",
      { ...place, fill: this.fillStyle },
      { font: this.font, whiteSpace: "pre" },
    ).textContent = text;
  }

  /** A matrix too fine for a shape to each cell stays a bitmap.
   * @param {OffscreenCanvas} image @param {number[]} boxes from, then to */
  drawImage(image, ...[left, top, wide, high, x, y, width, height]) {
    const canvas = element("canvas", { width: Math.ceil(wide), height: Math.ceil(high) });
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.imageSmoothingEnabled = false;
    context.drawImage(image, left, top, wide, high, 0, 0, canvas.width, canvas.height);
    const look = { preserveAspectRatio: "none", href: canvas.toDataURL() };
    this.#add("image", { x, y, width, height, ...look }, { imageRendering: "pixelated" });
  }

  /** @param {string} tag @param {Record<string, string | number>} attributes */
  #add(tag, attributes, style = {}) {
    const node = /** @type {SVGElement} */ (document.createElementNS(this.svg.namespaceURI, tag));
    Object.assign(node.style, style);
    const moved = this.#transform.isIdentity ? {} : { transform: this.#transform.toString() };
    const faded = this.globalAlpha < 1 ? { opacity: this.globalAlpha } : {};
    for (const [name, value] of Object.entries({ ...attributes, ...moved, ...faded })) {
      node.setAttribute(name, typeof value === "number" ? round(value) : value);
    }
    return this.svg.appendChild(node);
  }
}
