/** Time: runs `t` through a step, and while playing, moves on to the next. */

import { byId, reducedMotion } from "../../core/dom.js";
import { tr } from "../../core/language.js";
import { clamp } from "../../core/numbers.js";
import { isLandmark, stepped } from "./route.js";

/** @import { Pass } from "../../data/pass.js" */
/** @import { Store } from "../../core/store.js" */

// Milliseconds at speed 1. Together they keep GPT-2's whole pass under a minute.
const SLOW = { motion: 880, rest: 640 };
const FAST = { motion: 400, rest: 60 };

export class Player {
  /** Progress through the step on screen. The URL learns of it only on a pause. */
  t = 1;
  /** 1 playing, −1 playing backwards, 0 paused. */
  direction = 0;
  /** The one block that Play takes slowly. @type {number | null} */
  #slowBlock = 0;
  /** Where the next picture's motion starts. Null: it is shown still. @type {number | null} */
  #cue = null;
  /** Whether it is about to draw another frame. */
  isMoving = false;
  #frame = 0;
  #timer = 0;

  /** @param {Store} store @param {(moving: boolean) => void} draw */
  constructor(store, draw) {
    this.store = store;
    this.draw = draw;
    store.subscribe(() => {
      this.#halt();
      if (store.navigated) this.stop();
    });
  }

  /** Go somewhere, and animate it on arrival. @param {Partial<State> | null} changes */
  go(changes, from = 0, history = /** @type {"push" | "later"} */ ("push")) {
    if (!changes) return;
    this.#cue = from;
    this.store.set({ t: 1, ...changes }, history);
  }

  /** The picture for the current state is ready: draw its first frame. @param {Pass} pass */
  begin(pass) {
    const { state } = this.store;
    const moving = this.#cue !== null || this.direction !== 0;
    this.t = this.#cue ?? (this.direction ? this.t : state.t);
    this.#cue = null;
    if (moving) this.#run(pass);
    else this.draw(false);
  }

  /** @param {Pass} pass @param {number} direction */
  toggle(pass, direction) {
    if (this.direction === direction) return this.pause();
    this.#halt();
    this.#steer(direction);
    const { step, layer } = this.store.state;
    const first = this.store.state.backward ? pass.layers - 1 : 0;
    this.#slowBlock = pass.hookPoint(step, layer).layer ?? first;
    if (direction > 0 && this.t === 1) this.t = 0;
    this.store.set({ t: 1 }, "replace");
  }

  /** Hold the picture where it is, or at `t`. */
  pause(t = this.t) {
    this.stop();
    this.t = Math.round(clamp(t, 0, 1) * 100) / 100;
    this.store.note({ t: this.t }, "later");
    this.draw(false);
  }

  stop() {
    this.#halt();
    this.#steer(0);
    this.#cue = null;
  }

  /** Where Play goes from `state`. @param {Pass} pass @param {State} state @param {number} by */
  next(pass, state, by) {
    const wanted = (/** @type {HookPoint} */ hookPoint) =>
      !this.#hurries(hookPoint) || isLandmark(pass, hookPoint);
    return stepped(pass, state, by, wanted);
  }

  /** @param {HookPoint} hookPoint */
  #hurries({ layer }) {
    return this.direction !== 0 && layer !== null && layer !== this.#slowBlock;
  }

  /** @param {Pass} pass */
  #run(pass) {
    const { step, layer, speed } = this.store.state;
    const pace = this.#hurries(pass.hookPoint(step, layer)) ? FAST : SLOW;
    const [start, end] = [this.t, this.direction < 0 ? 0 : 1];
    const began = performance.now();
    const lasts = (Math.abs(end - start) * pace.motion) / speed;
    const tick = () => {
      const done =
        reducedMotion.matches || !lasts ? 1 : Math.min(1, (performance.now() - began) / lasts);
      this.t = reducedMotion.matches ? 1 : done === 1 ? end : start + (end - start) * done;
      this.isMoving = done < 1;
      this.draw(done < 1);
      if (done < 1) this.#frame = requestAnimationFrame(tick);
      else if (this.direction) {
        const rest = reducedMotion.matches ? pace.motion + pace.rest : end * pace.rest;
        this.#timer = setTimeout(() => this.#moveOn(pass), rest / speed);
      }
    };
    tick();
  }

  /** @param {Pass} pass */
  #moveOn(pass) {
    const changes = this.next(pass, this.store.state, this.direction);
    if (!changes) return this.pause();
    if (changes.generated) this.#slowBlock = null; // every line has been seen once
    this.go(changes, this.direction > 0 ? 0 : 1, "later");
  }

  #halt() {
    this.isMoving = false;
    cancelAnimationFrame(this.#frame);
    clearTimeout(this.#timer);
  }

  /** @param {number} direction */
  #steer(direction) {
    this.direction = direction;
    byId("play").textContent = direction ? tr`Pause` : tr`Play`;
  }
}
