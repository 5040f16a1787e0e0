/** The one state object, kept in step with the address bar and the Back button. */

import { fragment, isFigure, writeFragment } from "./address.js";
import { RECORDER } from "./dom.js";
import { takeKey } from "./key.js";
import { FRESH, fromFragment, same, toFragment, withMapOpened, withResets } from "./url.js";

/**
 * "push" makes an entry in the history, "replace" rewrites the current one, and "later" does so
 * after a pause: browsers limit how often the address may change.
 * @typedef {"push" | "replace" | "later"} History
 */

/** A figure for a web page stays on its picture. */
const OF_THE_PICTURE = /** @type {const} */ ([
  "view",
  "tab",
  "detail",
  "backward",
  "model",
  "prompt",
  "generated",
  "step",
  "layer",
]);

export class Store {
  /** @type {(() => void)[]} */
  #listeners = [];
  #timer = 0;

  constructor() {
    takeKey();
    const { state, unread } = fromFragment(fragment());
    this.state = state;
    /** The parts of the opened link that made no sense. */
    this.unread = unread;
    /** Whether the state came from the address bar, rather than from a control. */
    this.navigated = true;
    addEventListener("popstate", () => {
      if (takeKey()) return location.reload();
      clearTimeout(this.#timer);
      Object.assign(this, fromFragment(fragment()), { navigated: true });
      this.#announce();
    });
  }

  /** @param {() => void} listener */
  subscribe(listener) {
    this.#listeners.push(listener);
  }

  /** @param {Partial<State>} changes @param {History} [history] */
  set(changes, history = "push") {
    if (
      isFigure &&
      OF_THE_PICTURE.some((key) => key in changes && !same(changes[key], this.state[key]))
    )
      return;
    changes = withResets(this.state, changes);
    const next = { ...this.state, ...changes };
    if (history === "push" && same(next, this.state)) history = "replace";
    Object.assign(this, { unread: [], navigated: false });
    this.note(changes, history);
    this.#announce();
  }

  reset() {
    this.set({ ...FRESH, present: this.state.present });
  }

  /** Record what the screen already shows, without drawing it again.
   * @param {Partial<State>} changes @param {History} [history] */
  note(changes, history = "replace") {
    if (history === "push") this.#write("replace"); // Back must find what was last on screen
    this.state = withMapOpened({ ...this.state, ...changes });
    clearTimeout(this.#timer);
    if (history !== "later") this.#write(history);
    this.#timer = setTimeout(() => this.#write("replace"), 200);
  }

  /** @param {"push" | "replace"} history */
  #write(history) {
    const next = toFragment(this.state);
    if (window.name === RECORDER) history = "replace"; // a frame shares its parent's history
    if (next === fragment()) return;
    try {
      writeFragment(next, history === "push");
    } catch {
      this.#timer = setTimeout(() => this.#write("replace"), 1000); // Safari throws at its limit
    }
  }

  #announce() {
    for (const listener of this.#listeners) listener();
  }
}
