/** The timeline, which is also the architecture: each block shows what the model would say there. */

import { byId, element, indexAt, indexed, slideTo } from "../../core/dom.js";
import { tr } from "../../core/language.js";
import { hideTip, showTip } from "../../core/tooltip.js";
import { count, guessed, label, percent, say, strong, token } from "../../core/words.js";
import { partsOf } from "./route.js";

/** @import { Pass } from "../../data/pass.js" */
/** @import { Part } from "./route.js" */

export class Timeline {
  #root = byId("segments");
  /** @type {HTMLInputElement} */
  #scrubber = byId("scrubber");
  /** @type {Pass | null} */
  #pass = null;
  /** @type {Part[]} */
  #parts = [];

  /** @param {(part: Part) => void} enter @param {(hookPoint: HookPoint, t: number) => void} scrub */
  constructor(enter, scrub) {
    this.#root.onclick = (event) => {
      const part = this.#parts[indexAt(event) ?? -1];
      if (part) enter(part);
    };
    this.#root.onpointermove = (event) => {
      const guess = this.#pass?.trace.lens[this.#parts[indexAt(event) ?? -1]?.layer ?? -1];
      if (!guess?.probability) return hideTip();
      const chance = strong(percent(guess.probability));
      showTip(
        say`If the model stopped after this block, its best guess would be ${token(guess.token, "accent")}, at ${chance}.`,
        event,
      );
    };
    this.#root.onpointerleave = hideTip;
    this.#scrubber.oninput = () => {
      const place = Math.min(this.#scrubber.valueAsNumber, this.#parts.length - 1e-6);
      const { hookPoints } = this.#parts[Math.floor(place)];
      const within = (place % 1) * hookPoints.length;
      slideTo(this.#scrubber, place);
      scrub(hookPoints[Math.floor(within)], Math.round((within % 1) * 100) / 100);
    };
  }

  /** @param {Focus} focus */
  show({ pass, hookPoint }) {
    if (pass !== this.#pass) this.#build(pass);
    for (const [n, button] of [...this.#root.children].entries()) {
      button.ariaCurrent = this.#parts[n].hookPoints.includes(hookPoint) ? "location" : null;
    }
    const drawn = !pass.broken && hookPoint.index >= pass.at("drawn token").index;
    const chosen = drawn ? label(pass.trace.draw.chosen.token) : "?";
    this.#root.lastChild?.lastChild?.replaceWith(element("span", { className: "mono" }, chosen));
    this.#scrubber.ariaValueText = tr`Step ${hookPoint.index + 1} of ${pass.hookPoints.length}`;
  }

  /** @param {HookPoint} hookPoint @param {number} t */
  move(hookPoint, t) {
    const at = this.#parts.findIndex((part) => part.hookPoints.includes(hookPoint));
    const { hookPoints } = this.#parts[at];
    if (!this.#scrubber.matches(":active")) {
      slideTo(this.#scrubber, at + (hookPoints.indexOf(hookPoint) + t) / hookPoints.length);
    }
  }

  /** Buttons are reused, so that one with the focus keeps it. @param {Pass} pass */
  #build(pass) {
    this.#pass = pass;
    this.#parts = partsOf(pass);
    this.#scrubber.max = String(this.#parts.length);
    const { config, lens } = pass.trace;
    /** @type {Record<string, string>} */
    const sizes = {
      text: count(pass.tokens.length),
      embed: `×${config.width}`,
      logits: count(config.vocab_size),
    };
    if (this.#root.children.length !== this.#parts.length) {
      this.#root.replaceChildren(...this.#parts.map((_, n) => indexed(element("button"), n)));
    }
    for (const [n, button] of this.#root.querySelectorAll("button").entries()) {
      const { name, layer } = this.#parts[n];
      const guess = layer === null ? null : lens[layer];
      const title = guess
        ? [element("span", { className: "optional" }, tr`block `), `${layer}`]
        : [
            { text: tr`text`, embed: tr`embed`, logits: tr`logits`, sample: tr`sample` }[name] ??
              name,
          ];
      button.style.setProperty("--chance", `${100 * (guess?.probability || 0)}%`);
      const says = guess ? guessed(guess) : (sizes[name] ?? "");
      const verb = guess && says.length === 1 ? element("small", {}, tr`guesses `) : "";
      button.classList.toggle("wordy", guess !== null && says.length > 2);
      button.replaceChildren(
        element("span", { className: "tone-soft" }, ...title),
        element("span", { className: "mono" }, verb, says),
      );
    }
  }
}
