/** The user's own code on the server: its saves, its training and its mistakes. */

/** @import { Api } from "./api.js" */

const RETRY_AFTER = 2000; // ms

export class OwnCode {
  /** @type {OwnStatus | null} */
  status = null;
  #following = false;

  /** @param {Api} api @param {() => void} changed */
  constructor(api, changed) {
    this.api = api;
    this.changed = changed;
  }

  /** @param {string | null} model */
  about(model) {
    return this.status?.model === model ? this.status : null;
  }

  /** The server holds each request until something changes. */
  async follow() {
    if (this.#following) return;
    this.#following = true;
    for (let after = -1; ; ) {
      /** @type {OwnStatus | null} */
      const status = await this.api.send(`api/script?after=${after}`).catch(() => null);
      if (!status) await new Promise((resolve) => setTimeout(resolve, RETRY_AFTER));
      else if (status.revision !== after) this.#take(status, after < 0);
      after = status?.revision ?? -1;
    }
  }

  /** @param {OwnStatus} status @param {boolean} afresh the server may be another by now */
  #take(status, afresh) {
    if (afresh || status.version !== this.status?.version) this.api.forget(status.model);
    this.status = status;
    this.changed();
  }
}
