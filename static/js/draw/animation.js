/** Runs `t` up to 1 once, for a picture that has no Play button. */

import { reducedMotion } from "../core/dom.js";

const LASTS = 900; // ms

export class Animation {
  #frame = 0;

  /** @param {number} from @param {(t: number) => void} draw */
  run(from, draw) {
    this.stop();
    const began = performance.now();
    const tick = () => {
      const t = reducedMotion.matches ? 1 : Math.min(1, from + (performance.now() - began) / LASTS);
      draw(t);
      if (t < 1) this.#frame = requestAnimationFrame(tick);
    };
    tick();
  }

  stop() {
    cancelAnimationFrame(this.#frame);
  }
}
