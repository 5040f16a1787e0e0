/** One continuation of the prompt: a column of text that grows as tokens come. */

import { element, indexed, reveal } from "../../core/dom.js";
import { tr } from "../../core/language.js";
import { runningText, withLineEnds } from "../../core/words.js";
import { samplingOf } from "../../data/pass.js";
import { paintAttention } from "../../frame/painting.js";
import { bubbles, shortName } from "./chat.js";

/** @import { Pass } from "../../data/pass.js" */

const PROMPT_SHOWN = 1024; // tokens, from its end

export class BranchColumn {
  /** @type {Written[]} */
  written = [];
  /** One for each written token. @type {HTMLElement[]} */
  nodes = [];
  /** @type {AbortController | null} */
  #stream = null;
  #fork = -1;

  /** @param {Pass} pass the prompt's @param {Branch} branch its ids are not scored yet
   * @param {string} [about] what the model was given @param {import("./chat.js").Turn[]} [turns] */
  constructor(pass, branch, about, turns = []) {
    this.pass = pass;
    this.sampling = samplingOf(branch);
    this.ids = [...branch.ids];
    const { tokens, cropped, model } = pass.trace;
    const given = turns.length ? tokens : tokens.slice(-PROMPT_SHOWN);
    this.given = runningText(given).map((text, n) => {
      const node = element(
        "span",
        { className: given[n].special ? "given special" : "given" },
        text,
      );
      const row = tokens.length - given.length + n - cropped;
      if (about && row >= 0) node.dataset.row = String(row);
      return node;
    });
    const { seed, temperature, top_k, top_p } = branch;
    const settings = tr`seed ${seed} · temperature ${temperature} · top-k ${top_k || tr`off`} · top-p ${top_p < 1 ? top_p : tr`off`}`;
    this.more = element("button", { title: tr`Carry on writing this branch` }, tr`More`);
    this.remove = element("button", { ariaLabel: tr`Remove this branch` }, "×");
    const look = {
      className: "running mono",
      dir: "auto",
      tabIndex: 0,
      role: "group",
      ariaLabel: settings,
    };
    this.text = element("div", look, ...(turns.length ? bubbles(this.given, turns) : this.given));
    Object.assign(this.text.dataset, {
      unfinished: tr`The model has not finished.`,
      more: tr`More carries on.`,
    });
    /** Where written tokens go. */
    this.reply = turns.length
      ? this.text.appendChild(element("div", { className: "turn assistant", dir: "auto" }))
      : this.text;
    this.reply.classList.add("reply");
    const title = element("span", { title: settings }, settings);
    const head = element("div", { className: "code-head" }, title, this.more, this.remove);
    this.root = element("div", { className: "branch" }, head, this.text);
    const name = element("b", {}, shortName(model));
    if (about) this.root.prepend(element("p", { className: "about" }, name, ` ${about}`));
  }

  /** @returns {Branch} */
  get branch() {
    return { ...this.sampling, ids: [...this.ids] };
  }

  get writing() {
    return this.#stream !== null;
  }

  /** Score the ids that are recorded but not shown yet, then write `count` more.
   * Returns why the server ended, "length" or "stop", or nothing if it was stopped from here.
   * @param {number} count @param {() => void} onToken */
  async write(count, onToken) {
    this.stop();
    const stream = new AbortController();
    this.#stream = stream;
    this.root.classList.toggle("writing", count > 0);
    const known = this.written.length;
    const ask = {
      ...this.pass.ask,
      ...this.sampling,
      generated: this.ids.slice(0, known),
      recorded: this.ids.slice(known),
      max_tokens: count,
    };
    let done = "";
    this.text.classList.remove("paused");
    try {
      for await (const line of this.pass.api.stream("api/write", ask, stream.signal)) {
        if (stream.signal.aborted) return;
        done = line.done;
        if (!done) this.#add(line);
        else this.#finish(done);
        onToken();
      }
      if (!done && !stream.signal.aborted)
        throw new Error(tr`The server stopped before it had finished.`);
      // Read to its end, it must not be aborted: an export may still be copying it.
      if (this.#stream === stream) this.#stream = null;
      return done;
    } finally {
      if (this.#stream === stream || !this.#stream) this.stop();
    }
  }

  stop() {
    this.#stream?.abort();
    this.#stream = null;
    this.root.classList.remove("writing");
  }

  /** Keep all but the last of these ids, which is then to be scored. @param {number[]} ids */
  cutTo(ids) {
    this.stop();
    this.ids = ids;
    this.written.length = ids.length - 1;
    for (const node of this.nodes.splice(ids.length - 1)) node.remove();
  }

  /** Scroll to the latest token. */
  follow() {
    this.text.scrollTo(0, this.text.scrollHeight);
  }

  /** Mark the token at which this branch leaves the ones before it. @param {number} index */
  markFork(index) {
    this.nodes[this.#fork]?.classList.remove("fork");
    this.#fork = index;
    this.nodes[index]?.classList.add("fork");
  }

  /** Select a token and paint what its pass attended to, or with null, go back to the chances.
   * @param {number | null} index @param {Float32Array | null} weights over that pass's window */
  look(index, weights) {
    this.text.querySelector(".selected")?.classList.remove("selected");
    this.text.classList.toggle("looking", weights !== null);
    paintAttention([...this.given, ...this.nodes], null);
    if (index === null) return;
    this.nodes[index].classList.add("selected");
    reveal(this.text, this.nodes[index]);
    const before = [...this.given, ...this.nodes.slice(0, index)];
    if (weights)
      paintAttention(before.slice(-weights.length), weights.subarray(-before.length), true);
  }

  /** @param {string} why "stop" if the model ended its text */
  #finish(why) {
    this.more.disabled = why === "stop";
    this.text.classList.toggle("paused", why !== "stop");
  }

  /** @param {Written} line */
  #add(line) {
    const index = this.written.push(line) - 1;
    this.ids[index] = line.token.id;
    const { special = false, text } = line.token;
    const className = index === this.#fork ? "made fork" : "made";
    const node = indexed(
      element("span", { className }, withLineEnds(line.text || (special ? text : ""))),
      index,
    );
    node.classList.toggle("special", special);
    node.style.setProperty("--surprise", `${Math.round(100 * (1 - line.probability))}%`);
    this.nodes.push(node);
    this.reply.append(node);
  }
}
