/** A figure's sliders and text fields. Both are reused, so that one stays under the finger. */

import { byId, element } from "../../core/dom.js";
import { tr } from "../../core/language.js";
import { number } from "../../core/words.js";
import { bundle } from "../../data/embedded.js";

/** @import { Store } from "../../core/store.js" */

const TYPING = 250; // ms without a key, after which the text is sent
const LONGEST_TEXT = 2000;

export class Controls {
  #sliders = byId("figure-sliders");
  #fields = byId("figure-fields");
  #timer = 0;

  /** @param {Store} store */
  constructor(store) {
    this.#sliders.oninput = () => {
      const inputs = [...this.#sliders.querySelectorAll("input")];
      store.set({ numbers: inputs.map((input) => input.valueAsNumber), t: 1 }, "later");
    };
    // One spell of typing is one entry in the history.
    let begun = false;
    const send = () => {
      this.#timer = 0;
      const typed = [...this.#fields.querySelectorAll("input")].map(({ value }) => value);
      const words = typed.slice(0, typed.findLastIndex(Boolean) + 1);
      store.set({ words, token: null, t: 1 }, begun ? "replace" : "push");
      begun = true;
    };
    this.#fields.addEventListener("focusin", () => (begun = false));
    this.#fields.oninput = () => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(send, TYPING);
    };
    this.#fields.onkeydown = (event) => {
      if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
      event.stopPropagation();
      /** @type {HTMLElement} */ (event.target).blur(); // so that the arrows step again
    };
    let { tab } = store.state;
    store.subscribe(() => {
      if (store.navigated || store.state.tab !== tab) {
        clearTimeout(this.#timer);
        this.#timer = 0;
      }
      ({ tab } = store.state);
    });
  }

  /** @param {Slider[]} sliders */
  showSliders(sliders) {
    const parts = () => [
      element("b"),
      element("span", { className: "mono", ariaHidden: "true" }),
      element("input", { type: "range" }),
    ];
    for (const [n, [name, figure, input]] of labels(this.#sliders, sliders.length, parts)) {
      const { label, low, high, step, value } = sliders[n];
      name.textContent = label;
      figure.textContent = step < 1 ? number(value) : String(value);
      Object.assign(input, { min: low, max: high, step });
      if (!input.matches(":active")) Object.assign(input, { value });
    }
  }

  /** @param {string[]} names @param {string[]} words @param {string[]} usual */
  showFields(names, words, usual) {
    const parts = () => [
      element("b"),
      element("input", {
        type: "text",
        maxLength: LONGEST_TEXT,
        spellcheck: false,
        autocapitalize: "off",
        disabled: Boolean(bundle),
        title: bundle ? tr`This needs the live model.` : "",
      }),
    ];
    for (const [n, [name, node]] of labels(this.#fields, names.length, parts)) {
      const input = /** @type {HTMLInputElement} */ (node);
      const text = (words[n] ?? "").replaceAll("\n", " "); // a field has one line
      name.textContent = names[n];
      input.placeholder = usual[n] ?? "";
      if (!this.#timer && input.value !== text) input.value = text;
    }
  }
}

/** The parts of `count` labels. @param {HTMLElement} root @param {number} count @param {() => Node[]} parts */
function labels(root, count, parts) {
  while (root.children.length > count) root.lastChild?.remove();
  while (root.children.length < count) root.append(element("label", {}, ...parts()));
  return [...root.children].map((label) => [...label.children]).entries();
}
