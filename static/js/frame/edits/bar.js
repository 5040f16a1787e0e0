/** The bar of edits that are on, over what they do to the prediction and the loss. */

import { byId, element, untilIdle, wordNodes } from "../../core/dom.js";
import { titleOf } from "../../core/edits.js";
import { tr } from "../../core/language.js";
import { clamp } from "../../core/numbers.js";
import { stepOf } from "../../core/steps.js";
import { number, percent, say, strong, token } from "../../core/words.js";
import { samePlace, toEdit, withEdits } from "./changes.js";

/** @import { Pass } from "../../data/pass.js" */
/** @import { Store } from "../../core/store.js" */

const REACH = 12; // of a slider, to either side

export class EditsBar {
  #root = byId("edits");
  /** @type {{ edit: Edit, node: HTMLElement }[]} */
  #chips = [];
  /** The slider's latest place, waiting for the pass before it to be drawn. @type {(() => void) | null} */
  #waiting = null;

  /** @param {Store} store */
  constructor(store) {
    this.store = store;
  }

  /** @param {Pass} pass @param {HTMLElement} view @param {() => boolean} stale */
  async show(pass, view, stale) {
    const place = view.querySelector(".edits-place");
    this.#root.hidden = !place || !pass.ask.edits.length;
    if (!place || this.#root.hidden) return;
    if (this.#root.parentNode !== place) place.append(this.#root);
    this.#list(pass);
    /** @type {{ effect: Effect }} */
    const { effect } = await pass.question("effect");
    if (stale()) return;
    const guesses = this.store.state.present ? 1 : 2;
    const side = (/** @type {Word[]} */ words) => element("span", {}, ...wordNodes(words));
    const after = side(
      say`${strong(tr`After`, "k")}  ${effect.broken ? "" : outcome(effect.after, guesses)}`,
    );
    if (effect.broken) {
      const [step, layer] = effect.broken;
      const onclick = () => this.#visit({ op: "", step, layer: layer ?? undefined });
      const where = `${layer === null ? "" : tr`block ${layer}'s `}${pass.hookPoint(step, 0).step.label}`;
      after.append(
        tr`NaN or ∞, from `,
        element("button", { className: "inline", onclick }, where),
        tr` on`,
      );
    }
    byId("effect").replaceChildren(
      side(say`${strong(tr`Before`)}  ${outcome(effect.before, guesses)}`),
      after,
    );
  }

  /** Chips are reused, so that a slider stays under the finger. @param {Pass} pass */
  #list(pass) {
    const { edits } = pass.ask;
    const old = this.#chips;
    if (edits.length !== old.length || edits.some((edit, n) => !samePlace(edit, old[n].edit))) {
      this.#chips = edits.map((edit) => ({ edit, node: this.#chip(pass, edit) }));
      byId("edit-list").replaceChildren(...this.#chips.map(({ node }) => node));
      if (edits.length > 1) byId("edit-list").scrollLeft = byId("edit-list").scrollWidth;
    }
    for (const [n, { node }] of this.#chips.entries()) {
      const [slider, value] = [node.querySelector("input"), Number(edits[n].value)];
      if (slider && !this.#waiting) slider.valueAsNumber = clamp(value, +slider.min, +slider.max);
      node.querySelector("output")?.replaceChildren(number(value));
    }
  }

  /** @param {Pass} pass @param {Edit} edit */
  #chip(pass, edit) {
    const { store } = this;
    const title = titleOf(edit, pass.hookPoint(edit.step, 0).step);
    const undo = () =>
      store.set({ edits: store.state.edits.filter((each) => !samePlace(each, edit)) });
    return element(
      "span",
      {},
      element("button", { title: tr`See its line`, onclick: () => this.#visit(edit) }, title),
      ...(edit.op === "set" && edit.step !== stepOf("chosen experts")
        ? this.#slider(edit, title)
        : []),
      element("button", { ariaLabel: tr`Undo: ${title}`, title: tr`Undo`, onclick: undo }, "×"),
    );
  }

  /** @param {Edit} edit @param {string} ariaLabel */
  #slider(edit, ariaLabel) {
    const { store } = this;
    /** @param {number | string} value */
    const set = (value) => {
      this.#waiting = () => {
        const index = store.state.edits.findIndex((each) => samePlace(each, edit));
        if (index < 0) return;
        store.set(withEdits(store.state.edits.with(index, { ...edit, value })), "later");
      };
      this.#sendWhenIdle();
    };
    const centre = typeof edit.value === "number" ? Math.round(edit.value) : 0;
    const [min, max] = [String(centre - REACH), String(centre + REACH)];
    const slider = element("input", { type: "range", min, max, step: "0.1", ariaLabel });
    slider.oninput = () => set(slider.valueAsNumber);
    const [low, high] = ["-Infinity", "Infinity"].map((value) =>
      element(
        "button",
        { className: "infinity", onclick: () => set(value) },
        number(Number(value)),
      ),
    );
    return [low, slider, high, element("output", { className: "mono", ariaLive: "off" })];
  }

  /** Cancelling a pass at each move of the slider would draw nothing until it stopped. */
  async #sendWhenIdle() {
    await untilIdle();
    const send = this.#waiting;
    this.#waiting = null;
    send?.();
  }

  /** @param {Edit} edit */
  #visit(edit) {
    this.store.set({ view: "walk", ...toEdit(this.store.state, edit) });
  }
}

/** @param {Outcome} outcome @param {number} most guesses */
function outcome({ guesses, loss }, most) {
  const best = guesses
    .slice(0, most)
    .flatMap((guess) => say`${token(guess.token)} ${percent(guess.probability)}  `);
  return [...best, ...(loss === null ? [] : say`loss ${strong(number(loss))}`)];
}
