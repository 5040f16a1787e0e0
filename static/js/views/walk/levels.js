/** The three levels of detail: their control, and the motion from one into the next. */

import { byId, element, reducedMotion } from "../../core/dom.js";
import { clamp, range } from "../../core/numbers.js";
import { LEVELS } from "../../core/url.js";
import { Animation } from "../../draw/animation.js";
import { boxAt, middle } from "../../draw/boxes.js";
import { mix, phase } from "../../draw/motion.js";

/** @import { Store } from "../../core/store.js" */
/** @import { Stage } from "../../draw/stage.js" */

const ZOOM = { duration: 650, easing: "cubic-bezier(0.5, 0, 0.2, 1)" };
const OPENING = 450; // ms

export class Levels {
  /** How far the Map has opened out each block. They sum to 1. @type {number[]} */
  opened = [];
  /** The level on screen. @type {Level | null} */
  #shown = null;
  #layer = 0;
  #opening = new Animation(OPENING);
  /** @type {globalThis.Animation[]} */
  #zooming = [];
  #buttons = [
    .../** @type {NodeListOf<HTMLButtonElement>} */ (document.querySelectorAll(".levels button")),
  ];

  /** @param {Store} store @param {Stage} stage @param {() => void} redraw */
  constructor(store, stage, redraw) {
    this.store = store;
    this.stage = stage;
    this.redraw = redraw;
    for (const button of this.#buttons) {
      button.onclick = () => this.go(LEVELS.indexOf(/** @type {Level} */ (button.name)));
    }
  }

  /** Returns whether there was somewhere to go. @param {number} depth 0 is the Map */
  go(depth) {
    const detail = LEVELS[clamp(depth, 0, LEVELS.length - 1)];
    if (detail === this.store.state.detail) return false;
    this.store.set({ detail });
    return true;
  }

  get depth() {
    return LEVELS.indexOf(this.store.state.detail);
  }

  /** Lay the view out for its level, and move there from the last.
   * @param {Focus} focus @param {() => void} draw fills the view in */
  show({ pass, state }, draw) {
    const [from, { detail }] = [this.#shown, state];
    const moves = from !== null && !this.store.navigated && !reducedMotion.matches;
    const leaving = moves && from !== detail && this.stage.pen ? this.#snapshot() : null;
    if (from !== detail) this.#settle();
    this.#shown = detail;
    byId("walk").dataset.detail = detail;
    for (const button of this.#buttons) button.ariaPressed = String(button.name === detail);
    this.#open(pass.layers, pass.selection(state).layer, moves && from === "map" && !leaving);
    draw();
    if (leaving && from) this.#zoom(leaving, LEVELS.indexOf(detail) > LEVELS.indexOf(from));
  }

  leave() {
    this.#settle();
    this.#opening.stop();
    this.#shown = null;
  }

  #settle() {
    for (const each of this.#zooming.splice(0)) each.finish();
  }

  /** @param {number} layers @param {number} layer @param {boolean} moves */
  #open(layers, layer, moves) {
    const [from, to] = [this.opened, range(0, layers).map((n) => Number(n === layer))];
    const glides = moves && from.length === layers;
    if (glides && layer === this.#layer) return;
    this.#layer = layer;
    this.#opening.stop();
    if (!glides) return void Object.assign(this, { opened: to });
    this.#opening.run(0, (t) => {
      this.opened = to.map((end, n) => mix(from[n], end, phase(t, 0, 1)));
      if (t > 0.02) this.redraw();
    });
  }

  /** Where the picture lies on the screen, and the part of it that holds the next level. */
  #places() {
    const { stage } = this;
    const { x, y, width: w, height: h } = stage.root.getBoundingClientRect();
    const whole = { x, y, w, h };
    const part = stage.pen?.anchor;
    const code = byId("listing").parentElement?.getBoundingClientRect();
    return {
      whole,
      code,
      part: part ? stage.boxToClient(part) : boxAt(middle(whole), w / 3, h / 3),
    };
  }

  #snapshot() {
    const { canvas } = this.stage;
    const copy = element("canvas", { width: canvas.width, height: canvas.height });
    copy.getContext("2d")?.drawImage(canvas, 0, 0);
    return { copy, ...this.#places() };
  }

  /** The inner picture lies in its part of the outer one, and both grow or shrink as one.
   * @param {{ copy: HTMLCanvasElement, whole: Box, part: Box, code?: DOMRect }} old
   * @param {boolean} inwards */
  #zoom(old, inwards) {
    const now = this.#places();
    const [before, after] = inwards ? [old.part, now.whole] : [old.whole, now.part];
    const ghost = element("div", { className: "ghost" }, old.copy);
    const [left, top, width, height] = Object.values(old.whole).map((n) => `${n}px`);
    Object.assign(ghost.style, { left, top, width, height });
    document.body.append(ghost);
    const [gone, come] = [
      { transform: carrying(old.whole, before, after), opacity: 0 },
      { transform: carrying(now.whole, after, before), opacity: 0 },
    ];
    this.#zooming = [
      old.copy.animate([{ opacity: 1, offset: 0.3 }, { opacity: 0, offset: 0.8 }, gone], ZOOM),
      this.stage.canvas.animate(
        [
          { ...come, offset: 0 },
          { opacity: 1, offset: 0.5 },
        ],
        ZOOM,
      ),
    ];
    this.#zooming[0].onfinish = () => ghost.remove();
    const [code, was, is] = [byId("listing").parentElement, old.code, now.code];
    if (!code || was?.x === is?.x) return;
    // In its new place it would cover the old picture, so it waits until that has faded.
    this.#zooming.push(code.animate({ opacity: [0, 0, 1], offset: [0, 0.6] }, ZOOM));
  }
}

/** The transform of an element at `own` that carries the box `from` onto `to`, with no squashing.
 * @param {Box} own @param {Box} from @param {Box} to */
function carrying(own, from, to) {
  const scale = Math.sqrt((to.w * to.h) / (from.w * from.h));
  const [centre, start, end] = [own, from, to].map(middle);
  const [x, y] = [0, 1].map((n) => end[n] - centre[n] - (start[n] - centre[n]) * scale);
  return `translate(${x}px, ${y}px) scale(${scale})`;
}
