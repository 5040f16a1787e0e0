/** The sliders for temperature, top-k and top-p, and the seed. */

import { tr } from "../core/language.js";

/** @import { Store } from "../core/store.js" */

export class SamplerControls {
  /** @param {HTMLFormElement} form @param {Store} store */
  constructor(form, store) {
    this.form = form;
    form.onsubmit = (event) => event.preventDefault();
    form.oninput = ({ target }) => {
      if (!(target instanceof HTMLInputElement) || !target.validity.valid) return;
      // Top-k is off at the far end of its slider, where it keeps the most.
      const value =
        target.name === "top_k" && target.value === target.max ? 0 : target.valueAsNumber;
      if (Math.abs(value) > Number.MAX_SAFE_INTEGER) return;
      store.set({ [target.name]: value, t: 1 }, "later");
    };
    form.seed.onblur = () => this.show(store.state);
    form.roll.onclick = () => store.set({ seed: store.state.seed + 1, t: 1 });
  }

  /** @param {Sampling} settings */
  show({ temperature, top_k, top_p, seed }) {
    const most = Number(this.form.top_k.max);
    /** @type {[HTMLInputElement, number, string][]} */
    const sliders = [
      [this.form.temperature, temperature, temperature ? String(temperature) : tr`greedy`],
      [this.form.top_k, top_k ? Math.min(top_k, most - 1) : most, top_k ? String(top_k) : tr`off`],
      [this.form.top_p, top_p, top_p < 1 ? String(top_p) : tr`off`],
    ];
    for (const [slider, value, text] of sliders) {
      slider.valueAsNumber = value;
      slider.ariaValueText = text;
      slider.previousElementSibling?.replaceChildren(text);
    }
    const field = this.form.seed;
    const beingTyped = document.activeElement === field && !field.validity.valid;
    if (!beingTyped && field.valueAsNumber !== seed) field.value = seed;
  }
}
