/** A tiny model's words as chips, from which its prompt is put together. */

import { byId, element } from "../core/dom.js";
import { tr } from "../core/language.js";
import { label } from "../core/words.js";

/** @import { Pass } from "../data/pass.js" */
/** @import { Editor } from "./editor.js" */

export class Vocabulary {
  #root = byId("vocabulary");
  #chips = byId("vocabulary-words");
  /** The prompt's words, and the one of them that a chip replaces, if any. */
  #now = { words: /** @type {string[]} */ ([]), at: /** @type {number | null} */ (null) };

  /** @param {Editor} editor */
  constructor(editor) {
    /** @param {string[]} words */
    const write = (words) => {
      this.#now = { words, at: null };
      editor.replace(words.join(" "));
    };
    this.#root.onmousedown = (event) => event.preventDefault(); // an open editor stays open
    this.#chips.onclick = ({ target }) => {
      if (!(target instanceof HTMLButtonElement)) return;
      const { words, at } = this.#now;
      write(words.toSpliced(at ?? words.length, 1, target.value));
    };
    byId("vocabulary-erase").onclick = () =>
      write(this.#now.words.toSpliced(this.#now.at ?? -1, 1));
  }

  /** @param {Pass} pass @param {State} state */
  show({ trace, ask, tokens }, { row }) {
    this.#root.hidden = !trace.words.length;
    if (this.#root.hidden) return;
    const unwritten = ask.prompt.trim() ? 0 : 1; // an empty prompt starts from the start token
    const at = row !== null && row < tokens.length - 1 ? row + trace.cropped - unwritten : null;
    const words = trace.tokens.slice(unwritten).map(label);
    this.#now = { words, at: at === -1 ? null : at };
    byId("vocabulary-title").textContent =
      this.#now.at === null ? tr`Add a word` : tr`Replace “${words[this.#now.at]}”`;
    if (this.#chips.textContent === trace.words.toSorted().join("")) return;
    const chip = (/** @type {string} */ value) =>
      element("button", { value, className: "mono" }, value);
    this.#chips.replaceChildren(...trace.words.toSorted().map(chip));
  }
}
