/** A canvas that stays sharp at any size, with real buttons over whatever leads somewhere. */

import { element, indexed } from "../core/dom.js";
import { contains } from "./boxes.js";
import { Pen, SMALLEST } from "./pen.js";

const ON_STAGE = 18.1 / SMALLEST; // so that the smallest type is 18 px

export class Stage {
  /** @type {Stage[]} */
  static all = [];
  /** @type {((pen: Pen) => void) | null} */
  #draw = null;
  #size = { width: 0, height: 0, unit: 1 };
  /** The last frame's pen, which knows what lies where. @type {Pen | null} */
  pen = null;

  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
    Stage.all.push(this);
    this.canvas = element("canvas", { role: "img" });
    this.links = element("div", { className: "links" });
    root.prepend(this.canvas, this.links);
    const repaint = () => {
      this.measure();
      if (this.#draw) this.paint(this.#draw);
    };
    new ResizeObserver(repaint).observe(root);
    addEventListener("palette", repaint);
  }

  /** Pictures are laid out in units of 1/16 rem, so they grow with the rest of the page.
   * For the back row they are magnified further, and their labels are thinned out to fit. */
  measure() {
    const usual = Number.parseFloat(getComputedStyle(document.documentElement).fontSize) / 16;
    const { clientWidth: width, clientHeight: height } = this.root;
    this.#size = { width, height, unit: this.root.closest(".present") ? usual * ON_STAGE : usual };
  }

  /** Draw again now, if its room has changed. */
  fit() {
    const { clientWidth, clientHeight } = this.root;
    const fits = clientWidth === this.#size.width && clientHeight === this.#size.height;
    if (this.#draw && !fits) this.paint(this.#draw);
  }

  /** @param {(pen: Pen) => void} draw @param {boolean} [moving] if so, the buttons can wait */
  paint(draw, moving = false) {
    this.#draw = draw;
    if (!moving || !this.#size.width) this.measure();
    const { width, height, unit } = this.#size;
    const context = this.canvas.getContext("2d");
    if (!context || !width || !height) return;
    const [wide, high] = [width, height].map((side) => Math.round(side * devicePixelRatio));
    if (this.canvas.width !== wide || this.canvas.height !== high) {
      Object.assign(this.canvas, { width: wide, height: high });
    }
    context.resetTransform();
    context.clearRect(0, 0, wide, high);
    context.scale(unit * devicePixelRatio, unit * devicePixelRatio);
    this.pen = new Pen(context, width / unit, height / unit);
    this.pen.thins = Boolean(this.root.closest(".present"));
    draw(this.pen);
    this.#placeLinks(moving ? [] : this.pen.links);
  }

  /** Draw out of sight. The first frame of a picture is its slowest, and this one nobody waits for.
   * @param {(pen: Pen) => void} draw */
  rehearse(draw) {
    const context = element("canvas", { width: 1, height: 1 }).getContext("2d");
    if (context && this.#size.width) draw(new Pen(context, ...this.size));
  }

  /** In the pen's units. @returns {[number, number]} */
  get size() {
    const { width, height, unit } = this.#size;
    return [width / unit, height / unit];
  }

  /** The frame that is on screen, drawn somewhere else. @param {Pen} pen */
  drawWith(pen) {
    this.#draw?.(pen);
  }

  /** Buttons are reused, so that one with the focus keeps it. @param {Pen["links"]} links */
  #placeLinks(links) {
    while (this.links.children.length > links.length) this.links.lastChild?.remove();
    for (const [index, { box, name }] of links.entries()) {
      const button = /** @type {HTMLElement} */ (
        this.links.children[index] ?? this.links.appendChild(indexed(element("button"), index))
      );
      button.ariaLabel = name;
      const [left, top, width, height] = [box.x, box.y, box.w, box.h].map(
        (n) => `${n * this.#size.unit}px`,
      );
      Object.assign(button.style, { left, top, width, height });
    }
  }

  /** @param {MouseEvent} event @returns {Point} */
  pointOf(event) {
    const { left, top } = this.root.getBoundingClientRect();
    return [(event.clientX - left) / this.#size.unit, (event.clientY - top) / this.#size.unit];
  }

  /** @param {Point} point @returns {Point} */
  toClient([x, y]) {
    const { left, top } = this.root.getBoundingClientRect();
    return [left + x * this.#size.unit, top + y * this.#size.unit];
  }

  /** @param {Box} box @returns {Box} */
  boxToClient({ x, y, w, h }) {
    const [[left, top], { unit }] = [this.toClient([x, y]), this.#size];
    return { x: left, y: top, w: w * unit, h: h * unit };
  }

  /** @param {MouseEvent} event */
  targetOf(event) {
    const point = this.pointOf(event);
    return this.pen?.regions.findLast(({ box }) => contains(box, ...point))?.find(...point) ?? null;
  }
}
