/** The second prompt, and the stream of patches that it starts. */

import { byId } from "../../core/dom.js";
import { tr } from "../../core/language.js";
import { isAbort, ServerError } from "../../data/http.js";

/** @import { Editor } from "../../frame/editor.js" */
/** @import { Store } from "../../core/store.js" */
/** @typedef {{ source: Piece[], own: number, other: number, total: number }} Began */
/** @typedef {{ key: string, began: Began | null, patched: Patched[], running: boolean, problem: string }} Run */

const INVITATION = tr`Change a token or two in the second prompt, so that the answer changes, and press Patch. Each activation is then swapped in from it, one at a time.`;

export class Patches {
  source = "";
  /** @type {HTMLInputElement} */
  #field = byId("second-prompt");
  /** @type {Run | null} */
  #run = null;
  #stream = new AbortController();
  /** @type {(run: Run) => void} */
  #changed = () => {};

  /** @param {Store} store @param {Pick<Editor, "contrast">} editor */
  constructor(store, editor) {
    this.editor = editor;
    byId("second").onsubmit = (event) => {
      event.preventDefault();
      const source = this.#field.value.replaceAll("↵", "\n");
      if (this.#run?.running && source === this.source) return this.#stream.abort();
      this.cancel();
      this.#run = null;
      store.set({ source });
    };
  }

  /** Start patching, unless this question's run is under way or done.
   * @param {Question} question @param {(run: Run) => void} changed */
  follow({ pass, state, token, rival }, changed) {
    const source = state.source ?? this.editor.contrast ?? pass.trace.text;
    const ask = { ...pass.ask, source, token: token.id, rival: rival?.id };
    const key = JSON.stringify([ask, pass.identity]);
    this.#changed = changed;
    if (this.#run?.key === key) return this.#report(this.#run);
    this.#stream.abort();
    this.#stream = new AbortController();
    this.source = source;
    this.#field.value = source.replaceAll("\n", "↵");
    const running = source !== pass.trace.text;
    this.#run = { key, began: null, patched: [], running, problem: running ? "" : INVITATION };
    this.#report(this.#run);
    if (running) this.#read(this.#run, pass.api.stream("api/patching", ask, this.#stream.signal));
  }

  /** For when the view is left. A finished run is kept. */
  cancel() {
    this.#stream.abort();
    if (this.#run?.running) this.#run = null;
  }

  /** @param {Run} run @param {AsyncGenerator<any>} lines */
  async #read(run, lines) {
    try {
      for await (const line of lines) {
        if (line.patched) run.patched.push(...line.patched);
        else run.began = line;
        this.#report(run);
      }
      if (run.patched.length !== run.began?.total) {
        throw new ServerError({
          message: tr`The server stopped before it had finished.`,
          code: "cut",
        });
      }
    } catch (error) {
      if (error instanceof ServerError) Object.assign(run, { began: null, problem: error.message });
      else if (!isAbort(error)) throw error;
    }
    run.running = false;
    this.#report(run);
  }

  /** @param {Run} run */
  #report(run) {
    if (run !== this.#run) return;
    const value = run.patched.length / (run.began?.total ?? 1);
    Object.assign(byId("patching-progress"), { hidden: !run.running, value });
    byId("patch-button").textContent = run.running ? tr`Cancel` : tr`Patch`;
    this.#changed(run);
  }
}
