/** What is known of one run. It fills in from the server's stream, live or long after. */

/** @import { Api } from "../../data/api.js" */

export class History {
  /** @type {{ text: string, recipe: { steps: number, dropout: number } } | null} */
  asked = null;
  /** @type {Began | null} */
  began = null;
  /** By step. @type {Stepped[]} */
  steps = [];
  /** @type {Snapshot[]} */
  snapshots = [];
  /** @type {{ how: "finished" | "stopped" | "failed", message: string, saved_step?: number } | null} */
  ended = null;
  #stream = new AbortController();

  /** @param {string} name */
  constructor(name) {
    this.name = name;
  }

  /** Resolves when the run has ended. @param {Api} api @param {() => void} changed */
  async follow(api, changed) {
    const events = api.stream("api/training/watch", { name: this.name }, this.#stream.signal);
    for await (const event of events) {
      if (event.event === "stepped") this.steps[event.step] = event;
      else if (event.event === "snapshot") this.snapshots.push(event);
      else Object.assign(this, { [event.event]: event });
      changed();
    }
  }

  close() {
    this.#stream.abort();
  }

  /** The last snapshot at or before `step`; with null, the latest. @param {number | null} step */
  snapshot(step) {
    return this.snapshots.findLast((each) => each.step <= (step ?? Infinity));
  }
}
