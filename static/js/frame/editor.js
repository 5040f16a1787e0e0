/** Changing the prompt: by typing, or from the examples. */

import { byId, element } from "../core/dom.js";
import { tr } from "../core/language.js";
import { withPrompt } from "../core/url.js";

/** @import { Store } from "../core/store.js" */

const PAUSE = 120; // ms without a key before the prompt is traced

export class Editor {
  /** The prompt that the state stands for. @type {string | null} */
  prompt = null;
  /** @type {Example[]} */
  #examples = [];
  /** @type {HTMLTextAreaElement} */
  #field = byId("editor");
  #timer = 0;
  /** One spell of typing is one entry in the history. */
  #changed = false;

  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    const field = this.#field;
    // Pressing "Done" must not take the focus first: that would close the editor, then reopen it.
    byId("edit").onmousedown = (event) => event.preventDefault();
    byId("edit").onclick = () => (field.hidden ? this.#open() : field.blur());
    byId("strip").onclick = (event) => event.target === event.currentTarget && this.#open();
    field.onblur = () => this.#close();
    field.oninput = () => {
      this.#fit();
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#commit(), PAUSE);
    };
    field.onkeydown = (event) => {
      const done = event.key === "Escape" || (event.key === "Enter" && !event.shiftKey);
      if (!done || event.isComposing) return;
      event.preventDefault();
      field.blur();
    };
  }

  /** @param {string} prompt @param {Example[]} examples */
  show(prompt, examples) {
    this.prompt = prompt;
    if (this.store.navigated) this.#field.value = prompt;
    if (examples === this.#examples) return;
    this.#examples = examples;
    const menu = byId("example-menu");
    const buttons = examples.map(({ title, prompt }) => {
      const onclick = () => {
        menu.hidePopover();
        this.replace(prompt);
      };
      const preview = element(
        "small",
        { className: "mono" },
        prompt.slice(0, 80).replaceAll("\n", "↵"),
      );
      return element("button", { onclick }, element("b", {}, title), preview);
    });
    menu.replaceChildren(...buttons);
  }

  /** @param {string} prompt */
  replace(prompt) {
    this.#field.value = prompt;
    this.store.set(withPrompt(this.store.state, prompt));
  }

  /** Typing carries on the user's own prompt, and replaces an example. @param {boolean} erasing */
  startTyping(erasing) {
    if (byId("prompt").hidden) return;
    this.#open();
    if (!erasing && this.#examples.some(({ prompt }) => prompt === this.prompt))
      this.#field.select();
  }

  /** For a prompt that has nothing to do with this one. */
  startAfresh() {
    this.#open();
    this.#field.select();
  }

  /** The example's partner for patching, if the prompt is an example that has one. */
  get contrast() {
    return this.#examples.find(({ prompt }) => prompt === this.prompt)?.contrast ?? null;
  }

  #open() {
    const field = this.#field;
    field.value = this.prompt ?? "";
    field.hidden = false;
    this.#fit();
    field.focus();
    field.setSelectionRange(field.value.length, field.value.length);
    byId("edit").textContent = tr`Done`;
    this.#changed = false;
  }

  /** As tall as its text, up to the stylesheet's limit. */
  #fit() {
    const field = this.#field;
    field.style.height = "";
    field.style.height = `${field.scrollHeight + field.offsetHeight - field.clientHeight}px`;
  }

  #close() {
    if (this.#timer) this.#commit();
    this.#field.hidden = true;
    byId("edit").textContent = tr`Edit`;
  }

  #commit() {
    clearTimeout(this.#timer);
    this.#timer = 0;
    this.store.set(
      withPrompt(this.store.state, this.#field.value),
      this.#changed ? "later" : "push",
    );
    this.#changed = true;
  }
}
