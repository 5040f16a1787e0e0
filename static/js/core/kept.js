/** What the browser keeps for the page, outside its link. */

/** A browser may deny it, as to a frame in a notebook. @param {"local" | "session"} kind */
export function storage(kind) {
  try {
    return window[`${kind}Storage`];
  } catch {
    return null;
  }
}

/** A value that outlives a reload of this tab or, if `kind` is "local", of the browser.
 * @template T */
export class Kept {
  /** @param {string} name @param {"local" | "session"} [kind] */
  constructor(name, kind = "session") {
    this.key = `gptwalk.${name} ${location.pathname}`;
    this.storage = storage(kind);
  }

  /** @returns {T | null} */
  get() {
    return JSON.parse(this.storage?.getItem(this.key) ?? "null");
  }

  /** Returns whether the browser had room. @param {T | null} value */
  set(value) {
    this.storage?.removeItem(this.key);
    try {
      if (value !== null) this.storage?.setItem(this.key, JSON.stringify(value));
      return this.storage !== null;
    } catch {
      return false;
    }
  }
}
