/** Runs in a hidden copy of the page: sets each state and each `t` in turn, and takes its picture. */

import { reducedMotion } from "../core/dom.js";
import { clamp } from "../core/numbers.js";
import { Camera } from "./camera.js";
import { settled } from "./settling.js";
import { planOf, readingTime } from "./shots.js";

/** @import { Page, Plan, Shot } from "./shots.js" */
/** @import { Caption } from "./camera.js" */
/** `count` is for how many ticks of a video it stays.
 * @typedef {{ image: string, count?: number, title?: string, notes?: string, captions?: Caption[] }} Frame */

export class Studio {
  /** @type {Plan | null} */
  #plan = null;
  #camera = new Camera();

  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    // Nothing may move by the clock. With this, the page draws the state's own `t` and no more.
    Object.defineProperty(reducedMotion, "matches", { value: true });
  }

  /** @param {"step" | "pass" | "talk"} span @param {number} scale pixels to a CSS pixel */
  async plan(span, scale) {
    await this.#camera.prepare(scale);
    if (span === "talk")
      await settled().catch(() => {}); // its first scene is tried again, by name
    else await settled();
    this.#plan = await planOf(span, this.page);
    return this.#plan;
  }

  /** @param {number} rate frames a second, or 0 for one slide a shot @param {boolean} lossy
   * @returns {AsyncGenerator<Frame & { done: number }>} */
  async *frames(rate, lossy) {
    const { shots, clicks } = /** @type {Plan} */ (this.#plan);
    let [n, read] = [0, new Set()];
    for await (const shot of shots) {
      const [image, captions] = [await this.#camera.take(lossy), this.#camera.captions()];
      const done = (share = 1) => (n + share) / clicks;
      const { title = captions[0]?.text, notes } = shot;
      if (!rate) yield { image, title, notes, captions, done: done() };
      else if (!shot.idle) {
        const { speed } = this.page.store.state;
        const ticks = (/** @type {number} */ seconds) => Math.round((seconds * rate) / speed);
        const texts = captions.map(({ text }) => text);
        const rest = shot.rest ?? readingTime(texts.filter((text) => !read.has(text)).join(" "));
        read = new Set(texts);
        let moved = 0;
        for await (const image of this.#motion(ticks(shot.motion), lossy))
          yield { image, count: 1, done: done(moved++ / ticks(shot.motion)) };
        const count = Math.max(1, ticks(shot.motion) - moved + ticks(rest));
        yield { image, count, done: done() };
      }
      n++;
    }
  }

  /** The frames before the one on screen. A view that never moves has none.
   * @param {number} count @param {boolean} lossy */
  async *#motion(count, lossy) {
    const { store } = this.page;
    const { t: end, view, tab } = store.state;
    const moves = view === "walk" || view === "figure" || (view === "train" && tab === "step");
    if (!moves || !count) return;
    const show = (/** @type {number} */ t) => {
      store.set({ t: clamp(t, 0, 1) }, "later");
      return settled();
    };
    for (let n = 0; n < count; n++) {
      await show((end * n) / count);
      yield this.#camera.take(lossy);
    }
    await show(end);
  }
}
