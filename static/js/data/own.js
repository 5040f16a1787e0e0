/** The user's own code on the server: its saves, its training and its mistakes. */

import { pause } from "../core/dom.js";
import { same } from "../core/url.js";

/** @import { Api } from "./api.js" */

const RETRY_AFTER = 2000; // ms

export class OwnCode {
  /** @type {OwnStatus | null} */
  status = null;
  #following = false;
  /** Whether an exercise's verdict was asked for or put away. @type {boolean | null} */
  #wantsVerdict = null;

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
      if (!status) await pause(RETRY_AFTER);
      else if (status.revision !== after) this.#take(status, after < 0);
      after = status?.revision ?? -1;
    }
  }

  /** @param {OwnStatus} status @param {boolean} afresh the server may be another by now */
  #take(status, afresh) {
    if (afresh || status.version !== this.status?.version) this.api.forget(status.model);
    if (!same(status.verdict, this.status?.verdict)) this.#wantsVerdict = null;
    this.#show(status);
  }

  /** @param {OwnStatus} status as the server sent it */
  #show(status) {
    this.status = status.verdict ? this.#withVerdict(status, status.verdict) : status;
    this.changed();
  }

  /** A verdict stands in for the views, as a failure does, until it is right or put away.
   * @param {OwnStatus} status @param {Verdict} verdict @returns {OwnStatus} */
  #withVerdict(status, verdict) {
    const choose = (/** @type {boolean} */ wanted) => () => {
      this.#wantsVerdict = wanted;
      this.#show(status);
    };
    const { finding } = verdict;
    const isRight = verdict.state === "right";
    if (isRight && status.failure) return status;
    const model = status.failure ? "broken" : status.stage === "starting" ? "starting" : "ready";
    if (model === "ready" && !(this.#wantsVerdict ?? !isRight)) {
      const place = isRight ? { ...finding.place, line: 0 } : finding.place; // no line is at fault
      const noted = { ...finding, place, kind: verdict.state, open: choose(true) };
      return { ...status, findings: [noted, ...status.findings] };
    }
    const failure = { ...finding, listings: [finding.listing], shapes: [], ran: [] };
    return {
      ...status,
      failure: { ...failure, exercise: { ...verdict, model, walk: choose(false) } },
    };
  }
}
