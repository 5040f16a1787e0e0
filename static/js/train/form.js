/** The controls that say what to train on, and how. */

import { byId } from "../dom.js";
import { counted } from "../words.js";

const LITTLE = 10_000; // characters
const DROPOUT = 0.3;
const MOST_BYTES = 3.5e6; // with JSON's escapes, this still fits in one request

export class TrainForm {
  /** @type {HTMLFormElement} */
  form = byId("train-form");
  /** @type {HTMLTextAreaElement} */
  #own = byId("own-text");

  /** @param {() => void} submit */
  constructor(submit) {
    const { form } = this;
    const open = () => /** @type {HTMLDialogElement} */ (byId("own")).showModal();
    form.onsubmit = (event) => {
      event.preventDefault();
      submit();
    };
    form.source.onchange = () => {
      byId("own-open").hidden = form.source.value !== "own";
      if (form.source.value === "own") open();
    };
    byId("own-open").onclick = open;
    this.#own.oninput = () => this.#count();
    /** @type {HTMLInputElement} */
    const files = byId("own-files");
    files.onchange = () =>
      this.#read([...(files.files ?? [])]).catch((error) => {
        byId("own-note").textContent = error.message;
      });
  }

  get ask() {
    const { source, span, little, dropout } = this.form;
    return {
      source: source.value,
      own_text: source.value === "own" ? this.#own.value : "",
      length: span.value,
      characters: little.checked ? LITTLE : null,
      dropout: dropout.checked ? DROPOUT : 0,
    };
  }

  /** @param {File[]} files */
  async #read(files) {
    if (files.reduce((total, file) => total + file.size, 0) > MOST_BYTES) {
      throw new Error(`The page takes up to ${MOST_BYTES / 1e6} MB. For more, use gptwalk train.`);
    }
    const texts = await Promise.all(files.map(textOf));
    this.#own.value = texts.map((text) => (text.endsWith("\n") ? text : `${text}\n`)).join("");
    this.#count();
  }

  #count() {
    byId("own-note").textContent = counted([...this.#own.value].length, "character");
  }
}

/** @param {File} file */
async function textOf(file) {
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error(
      `${file.name} is not UTF-8 text. Save it as UTF-8, or open it and paste it here.`,
    );
  }
}
