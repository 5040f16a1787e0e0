/** Runs `t` up to 1 once, for a picture that has no Play button. */

import { reducedMotion } from "../core/dom.js";

export class Animation {
  #frame = 0;

  /** @param {number} lasts in milliseconds */
  constructor(lasts = 900) {
    this.lasts = lasts;
  }

  /** @param {number} from @param {(t: number) => void} draw */
  run(from, draw) {
    this.stop();
    const began = performance.now();
    const tick = () => {
      const t = reducedMotion.matches
        ? 1
        : Math.min(1, from + (performance.now() - began) / this.lasts);
      draw(t);
      if (t < 1) this.#frame = requestAnimationFrame(tick);
    };
    tick();
  }

  stop() {
    cancelAnimationFrame(this.#frame);
  }
}
