/** The Write view: the model's text as it comes, in branches that the URL records. */

import { byId, element, indexAt } from "../../core/dom.js";
import { clamp } from "../../core/numbers.js";
import { stepOf } from "../../core/steps.js";
import { same, withPrompt } from "../../core/url.js";
import { isAbort } from "../../data/http.js";
import { samplingOf } from "../../data/pass.js";
import { clearNotice, showNotice } from "../../frame/notice.js";
import { SamplerControls } from "../../frame/sampler.js";
import { BranchColumn } from "./branch.js";
import { Inspector } from "./inspector.js";

/** @import { Pass } from "../../data/pass.js" */
/** @import { Models } from "../../frame/models.js" */
/** @import { Strip } from "../../frame/strip.js" */
/** @import { Store } from "../../core/store.js" */
/** @import { Place } from "./inspector.js" */

const TOKENS = { characters: 300, words: 80, answer: 512 }; // written at a time
const LINGER = 130; // ms on a token before the card moves to it

export class WriteView {
  promptOnly = true;
  #root = byId("branches");
  /** @type {BranchColumn[]} */
  #columns = [];
  /** @type {Pass | null} */
  #pass = null;
  #timer = 0;

  /** @param {Store} store @param {Strip} strip @param {Models} models */
  constructor(store, strip, models) {
    this.models = models;
    this.store = store;
    this.strip = strip;
    this.sampler = new SamplerControls(byId("write-sampler"), store);
    this.inspector = new Inspector(
      ({ column, index }, id) =>
        this.#start({ ...column.sampling, ids: [...column.ids.slice(0, index), id] }),
      (place) => this.#walk(place),
    );
    this.#root.onpointerover = (event) =>
      event.pointerType !== "touch" && this.#linger(this.#placeOf(event));
    this.#root.onpointerleave = (event) => event.pointerType !== "touch" && this.#linger(null);
    this.inspector.root.onpointerenter = () => clearTimeout(this.#timer);
    this.inspector.root.onpointerleave = this.#root.onpointerleave;
    this.#root.onclick = (event) => {
      const place = this.#placeOf(event);
      if (!place) this.inspector.close();
      else if (event.pointerType === "touch") this.inspector.open(place);
      else this.#walk(place);
    };
    /** @type {View["keys"]} */
    this.keys = {
      Space: () => this.#writeOrStop(),
      ArrowRight: () => this.#move(0, 1),
      PageDown: () => this.#move(0, 1),
      ArrowLeft: () => this.#move(0, -1),
      PageUp: () => this.#move(0, -1),
      ArrowDown: () => this.#move(1, 0),
      ArrowUp: () => this.#move(-1, 0),
      Enter: () => this.inspector.place && this.#walk(this.inspector.place),
      Escape: () => this.inspector.close(),
    };
    byId("write-button").onclick = () => this.keys.Space();
    byId("chat").onsubmit = (event) => {
      event.preventDefault();
      this.#ask().catch((error) => showNotice([error.message], { OK: clearNotice }, false));
    };
  }

  /** @type {View["show"]} */
  async show(pass, state) {
    const arriving = !this.#pass;
    const kept = same(pass.identity, this.#columns[0]?.pass.identity) ? this.#columns : [];
    this.#pass = pass;
    this.strip.show(pass, null);
    this.sampler.show(state);
    byId("chat").hidden = !this.models.chatty.has(pass.ask.model);
    const unused = new Set(kept);
    const columns = this.store.state.branches.map((branch) => {
      const found = [...unused].find((column) => same(column.branch, branch));
      if (found) unused.delete(found);
      return found ?? this.#column(pass, branch);
    });
    this.#arrange(columns);
    if (!columns.length && arriving && !this.store.navigated) return this.#writeOrStop();
    const unscored = columns.filter(
      (each) => !each.writing && each.written.length < each.ids.length,
    );
    await Promise.all(unscored.map((column) => column.write(0, () => {})));
    this.#label();
  }

  leave() {
    if (!this.#pass) return;
    this.#pass = null;
    clearTimeout(this.#timer);
    this.inspector.close();
    for (const column of this.#columns) column.stop();
  }

  /** The question, in the model's template, becomes the prompt. */
  async #ask() {
    const { value: question } = /** @type {HTMLInputElement} */ (byId("chat-question"));
    const { api, current: model } = this.models;
    const { prompt } = await api.send("api/chat_prompt", { model, question });
    this.leave(); // so that it writes on arrival
    this.store.set(withPrompt(this.store.state, prompt));
  }

  #writeOrStop() {
    const busy = this.#columns.filter((column) => column.writing);
    for (const column of busy) column.stop();
    if (busy.length) return;
    // The same settings would write the same text again, so another branch takes another seed.
    const sampling = samplingOf(this.store.state);
    while (this.#columns.some((column) => same(column.sampling, sampling))) sampling.seed++;
    this.sampler.show(sampling);
    this.#start({ ...sampling, ids: [] });
  }

  /** @param {Branch} branch */
  #start(branch) {
    if (!this.#pass) return;
    const column = this.#column(this.#pass, branch);
    this.#arrange([...this.#columns, column]);
    this.store.note(column.sampling, "later");
    this.#record("push");
    this.#root.scrollLeft = this.#root.scrollWidth;
    this.#write(column);
  }

  /** @param {BranchColumn} column */
  async #write(column) {
    const { by_character, tokens, model } = column.pass.trace;
    const isChat = this.models.chatty.has(model) && tokens.some(({ special }) => special);
    const count = TOKENS[isChat ? "answer" : by_character ? "characters" : "words"];
    const { text } = column;
    let frame = 0;
    const onToken = () => {
      this.#label();
      this.#record("later");
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(
        () => this.inspector.place || text.scrollTo(0, text.scrollHeight),
      );
    };
    // A token that was picked is scored first, since it may be the one that ends the text.
    const written =
      column.written.length < column.ids.length
        ? column
            .write(0, onToken)
            .then((done) => (done === "length" ? column.write(count, onToken) : done))
        : column.write(count, onToken);
    this.#label();
    await written.catch((error) => {
      if (!isAbort(error))
        showNotice([`The writing was cut short. ${error.message}`], { OK: clearNotice }, false);
    });
    this.#label();
  }

  /** @param {Pass} pass @param {Branch} branch */
  #column(pass, branch) {
    const column = new BranchColumn(pass, branch);
    column.more.onclick = () => this.#write(column);
    column.remove.onclick = () => {
      this.#arrange(this.#columns.filter((other) => other !== column));
      this.#record("push");
    };
    return column;
  }

  /** @param {BranchColumn[]} columns */
  #arrange(columns) {
    const before = this.#columns;
    this.#columns = columns;
    if (
      columns.length &&
      columns.length === before.length &&
      columns.every((c, n) => c === before[n])
    )
      return;
    this.inspector.close();
    for (const column of before) if (!columns.includes(column)) column.stop();
    const empty = element(
      "p",
      { className: "empty" },
      "Press Write, and the model carries on from the prompt.",
    );
    this.#root.replaceChildren(...(columns.length ? columns.map(({ root }) => root) : [empty]));
    for (const [n, column] of columns.entries()) {
      const kin = columns.slice(0, n).filter(({ sampling }) => same(sampling, column.sampling));
      column.markFork(
        Math.max(-1, ...kin.map(({ ids }) => column.ids.findIndex((id, at) => id !== ids[at]))),
      );
    }
    this.#label();
  }

  /** @param {"push" | "later"} history */
  #record(history) {
    this.store.note({ branches: this.#columns.map((column) => column.branch) }, history);
  }

  #label() {
    const idle = this.#columns.length ? "Write another" : "Write";
    byId("write-button").textContent = this.#columns.some((column) => column.writing)
      ? "Stop"
      : idle;
  }

  /** @param {Place} place */
  #walk({ column, index }) {
    const generated = column.ids.slice(0, index);
    const selection = { row: null, col: null, rows: null, cols: null };
    this.store.set({
      view: "walk",
      step: stepOf("drawn token"),
      t: 1,
      generated,
      ahead: [column.ids[index]],
      ...column.sampling,
      ...selection,
    });
  }

  /** @param {Event} event @returns {Place | null} */
  #placeOf(event) {
    const index = indexAt(event);
    const column = this.#columns.find(({ text }) => event.composedPath().includes(text));
    return column && index !== null ? { column, index } : null;
  }

  /** @param {Place | null} place */
  #linger(place) {
    clearTimeout(this.#timer);
    const act = () => (place ? this.inspector.open(place) : this.inspector.close());
    this.#timer = setTimeout(act, place ? LINGER : 2 * LINGER);
  }

  /** @param {number} across branches @param {number} along tokens */
  #move(across, along) {
    const { place } = this.inspector;
    const from = place ? this.#columns.indexOf(place.column) + across : 0;
    const column = this.#columns[clamp(from, 0, this.#columns.length - 1)];
    if (!column?.nodes.length) return;
    this.inspector.open({
      column,
      index: clamp(place ? place.index + along : 0, 0, column.nodes.length - 1),
    });
  }
}
