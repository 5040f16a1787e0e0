/** The controls that say what to train on, and how. */

import { byId } from "../../core/dom.js";
import { Kept } from "../../core/kept.js";
import { tr } from "../../core/language.js";
import { counted } from "../../core/words.js";
import { textOf } from "../../frame/files.js";

/** @import { Store } from "../../core/store.js" */

const LITTLE = 10_000; // characters
const DROPOUT = 0.3;
const MOST_BYTES = 3.5e6; // with JSON's escapes, this still fits in one request

export class TrainForm {
  /** @type {HTMLFormElement} */
  form = byId("train-form");
  /** @type {HTMLTextAreaElement} */
  #own = byId("own-text");
  /** @type {Kept<string>} */
  #kept = new Kept("text");

  /** @param {Store} store @param {() => void} submit */
  constructor(store, submit) {
    const { form } = this;
    this.store = store;
    const open = () => /** @type {HTMLDialogElement} */ (byId("own")).showModal();
    form.onsubmit = (event) => {
      event.preventDefault();
      submit();
    };
    form.onchange = ({ target }) => {
      const [corpus, length] = [form.source.value, form.span.value];
      store.note({ corpus, length, little: form.little.checked, dropout: form.dropout.checked });
      this.show();
      if (target === form.source && corpus === "own") open();
    };
    byId("own-open").onclick = open;
    this.#own.oninput = () => this.#keep();
    this.#own.value = this.#kept.get() ?? "";
    /** @type {HTMLInputElement} */
    const files = byId("own-files");
    files.onchange = () => this.#read([...(files.files ?? [])]);
  }

  /** For text files that were dropped on the view. @param {File[]} files */
  async take(files) {
    this.store.note({ corpus: "own" });
    this.show();
    await this.#read(files);
    /** @type {HTMLDialogElement} */ (byId("own")).showModal();
  }

  show() {
    const [{ form }, { corpus, length, little, dropout }] = [this, this.store.state];
    [form.source.value, form.span.value] = [corpus, length];
    [form.little.checked, form.dropout.checked] = [little, dropout];
    byId("own-open").hidden = corpus !== "own";
  }

  get ask() {
    const { corpus, length, little, dropout } = this.store.state;
    return {
      source: corpus,
      own_text: corpus === "own" ? this.#own.value : "",
      length,
      characters: little ? LITTLE : null,
      dropout: dropout ? DROPOUT : 0,
    };
  }

  /** @param {File[]} files */
  async #read(files) {
    try {
      if (files.reduce((total, file) => total + file.size, 0) > MOST_BYTES) {
        throw new Error(
          tr`The page takes up to ${MOST_BYTES / 1e6} MB. For more, use gptwalk train.`,
        );
      }
      const texts = await Promise.all(files.map(textOf));
      this.#own.value = texts.map((text) => (text.endsWith("\n") ? text : `${text}\n`)).join("");
      this.#keep();
    } catch (error) {
      byId("own-note").textContent = /** @type {Error} */ (error).message;
    }
  }

  #keep() {
    const { value } = this.#own;
    const lost = this.#kept.set(value)
      ? ""
      : tr`. That is more than the browser keeps over a reload.`;
    byId("own-note").textContent = counted([...value].length, "character") + lost;
  }
}
