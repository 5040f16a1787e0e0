/** The Write view: the model's text as it comes, in branches that the URL records. */

import { byId, indexAt } from "../../core/dom.js";
import { tr } from "../../core/language.js";
import { clamp } from "../../core/numbers.js";
import { stepOf } from "../../core/steps.js";
import { NEW_TEXT, same } from "../../core/url.js";
import { isAbort } from "../../data/http.js";
import { samplingOf } from "../../data/pass.js";
import { clearNotice, showNotice } from "../../frame/notice.js";
import { SamplerControls } from "../../frame/sampler.js";
import { BranchColumn } from "./branch.js";
import { Chat } from "./chat.js";
import { Inspector } from "./inspector.js";
import { Twin } from "./twin.js";

/** @import { Pass } from "../../data/pass.js" */
/** @import { Models } from "../../frame/models.js" */
/** @import { Strip } from "../../frame/strip.js" */
/** @import { Store } from "../../core/store.js" */
/** @import { Place } from "./inspector.js" */

const TOKENS = { characters: 300, words: 80, answer: 512, twin: 40 }; // written at a time
const LINGER = 130; // ms on a token before the card moves to it

export class WriteView {
  promptOnly = true;
  #root = byId("branches");
  #empty = byId("write-empty");
  /** @type {BranchColumn[]} */
  #columns = [];
  /** @type {Pass | null} */
  #pass = null;
  #timer = 0;
  /** The state that the columns stand for. @type {State | null} */
  #noted = null;

  /** @param {Store} store @param {Strip} strip @param {Models} models */
  constructor(store, strip, models) {
    this.models = models;
    this.store = store;
    this.strip = strip;
    this.sampler = new SamplerControls(byId("write-sampler"), store);
    this.inspector = new Inspector(
      (place, id) => this.#fork(place, id),
      (place) => this.#walk(place),
      ({ column, index }) =>
        this.#open(column, {
          view: "figure",
          tab: "growing",
          generated: column.ids.slice(0, Math.max(0, index - 1)),
          numbers: [],
        }),
    );
    this.chat = new Chat(store, models, {
      reply: () => (this.#columns.at(-1)?.written ?? []).map(({ text }) => text).join(""),
      leave: () => this.leave(),
    });
    this.twin = new Twin(models, () => this.#pass && store.set({}, "replace"));
    const body = byId("columns");
    body.onpointerover = (event) =>
      event.pointerType !== "touch" && this.#linger(this.#placeOf(event));
    body.onpointerleave = (event) => event.pointerType !== "touch" && this.#linger(null);
    this.inspector.root.onpointerenter = () => clearTimeout(this.#timer);
    this.inspector.root.onpointerleave = body.onpointerleave;
    body.onclick = (event) => {
      const [place, column] = [this.#placeOf(event), this.#columnOf(event)];
      const { row } = /** @type {HTMLElement} */ (event.target).dataset;
      if (column && row) {
        const step = stepOf("attention weights");
        return this.#open(column, { view: "walk", step, generated: [], row: Number(row) });
      }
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
  }

  /** @type {View["show"]} */
  async show(pass, _, stale) {
    const conversation = await this.chat.of(pass);
    if (stale()) return;
    const { state, navigated } = this.store; // with the tokens that came meanwhile
    const arriving = !this.#pass;
    const kept = same(pass.identity, this.#columns[0]?.pass.identity) ? this.#columns : [];
    this.#pass = pass;
    this.#noted = state;
    this.strip.show(pass, null);
    this.sampler.show(state);
    this.chat.show(pass, state, conversation);
    const unused = new Set(kept);
    const columns = state.branches.map((branch) => {
      const found = [...unused].find((column) => same(column.branch, branch));
      if (found) unused.delete(found);
      return found ?? this.#column(pass, branch);
    });
    this.#arrange(columns);
    // A question and a scene are never left waiting. Back must not find them empty, either.
    const isDue = conversation.turns.length > 0 || (state.talk !== null && !state.aside);
    if (!columns.length && isDue) this.#start({ ...samplingOf(state), ids: [] }, "replace");
    else if (!columns.length && arriving && !navigated) this.#writeOrStop();
    await Promise.all([...columns.map((each) => this.#score(each)), this.#showTwin(stale)]);
    this.#label();
  }

  /** @param {Pass} pass @param {State} state */
  async preload(pass, state) {
    await this.twin.open(state, await this.chat.of(pass));
  }

  leave() {
    if (!this.#pass) return;
    this.#pass = null;
    clearTimeout(this.#timer);
    this.inspector.close();
    for (const column of this.#all) column.stop();
  }

  get #all() {
    return this.twin.column ? [...this.#columns, this.twin.column] : this.#columns;
  }

  /** @param {BranchColumn} column */
  async #score(column) {
    if (!column.writing && column.written.length < column.ids.length)
      await column.write(0, () => {});
    if (this.chat.conversation.turns.length && !this.inspector.place) column.follow();
  }

  /** @param {() => boolean} stale */
  async #showTwin(stale) {
    const column = await this.twin.show(this.store.state, this.chat.conversation, stale);
    if (this.inspector.place && !this.#all.includes(this.inspector.place.column))
      this.inspector.close();
    if (!column) return;
    column.more.onclick = () => this.#write(column);
    column.remove.onclick = () => this.store.set({ twin: null, twin_ids: [] });
    if (column.ids.length) await this.#score(column);
    else this.#write(column);
  }

  #writeOrStop() {
    const busy = this.#all.filter((column) => column.writing);
    for (const column of busy) column.stop();
    if (busy.length) return;
    // The same settings would write the same text again, so another branch takes another seed.
    const sampling = samplingOf(this.store.state);
    while (this.#columns.some((column) => same(column.sampling, sampling))) sampling.seed++;
    this.sampler.show(sampling);
    this.#start({ ...sampling, ids: [] });
  }

  /** Go on from another of the model's guesses. @param {Place} place @param {number} id */
  #fork({ column, index }, id) {
    const ids = [...column.ids.slice(0, index), id];
    if (column !== this.twin.column) return this.#start({ ...column.sampling, ids });
    // The twin has one column, so its text is replaced.
    this.inspector.close();
    column.cutTo(ids);
    this.#record("push");
    this.#write(column);
  }

  /** @param {Branch} branch @param {"push" | "replace"} [history] */
  #start(branch, history = "push") {
    if (!this.#pass) return;
    const column = this.#column(this.#pass, branch);
    this.#arrange([...this.#columns, column]);
    this.store.note(column.sampling, "later");
    this.#record(history);
    this.#root.scrollLeft = this.#root.scrollWidth;
    this.#write(column);
  }

  /** @param {BranchColumn} column */
  async #write(column) {
    const { by_character, tokens, model } = column.pass.trace;
    const isChat = this.models.chatty.has(model) && tokens.some(({ special }) => special);
    const kind = isChat ? "answer" : by_character ? "characters" : "words";
    const count = TOKENS[column === this.twin.column ? "twin" : kind];
    let frame = 0;
    const onToken = () => {
      this.#label();
      this.#record("later");
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(() => this.inspector.place || column.follow());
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
        showNotice(
          [tr`The writing was cut short. ${error.message}`],
          { [tr`OK`]: clearNotice },
          false,
        );
    });
    this.#label();
  }

  /** @param {Pass} pass @param {Branch} branch */
  #column(pass, branch) {
    const { turns } = this.chat.conversation;
    const about = turns.length ? tr`tuned, given the whole templated chat` : "";
    const column = new BranchColumn(pass, branch, about, turns);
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
    this.#root.replaceChildren(
      ...(columns.length ? columns.map(({ root }) => root) : [this.#empty]),
    );
    for (const [n, column] of columns.entries()) {
      const kin = columns.slice(0, n).filter(({ sampling }) => same(sampling, column.sampling));
      column.markFork(
        Math.max(-1, ...kin.map(({ ids }) => column.ids.findIndex((id, at) => id !== ids[at]))),
      );
    }
    this.#label();
  }

  /** @param {import("../../core/store.js").History} history */
  #record(history) {
    const { store } = this;
    // A scene or Back may have brought other texts, which are not on screen yet.
    const [{ state }, noted, { column }] = [store, this.#noted, this.twin];
    if (state.branches !== noted?.branches) return;
    const twin = column && state.twin_ids === noted.twin_ids && { twin_ids: [...column.ids] };
    store.note({ branches: this.#columns.map(({ branch }) => branch), ...twin }, history);
    this.#noted = { ...noted, branches: store.state.branches, ...twin };
  }

  #label() {
    const idle = this.#columns.length ? tr`Write another` : tr`Write`;
    byId("write-button").textContent = this.#all.some((column) => column.writing) ? tr`Stop` : idle;
  }

  /** @param {Place} place */
  #walk({ column, index }) {
    const [generated, ahead] = [column.ids.slice(0, index), [column.ids[index]]];
    this.#open(column, { view: "walk", step: stepOf("drawn token"), generated, ahead });
  }

  /** Leave for another view of a column's model and text.
   * @param {BranchColumn} column @param {Partial<State>} changes */
  #open(column, changes) {
    const other = column === this.twin.column && { ...NEW_TEXT, ...column.pass.ask, twin: null };
    const selection = { row: null, col: null, rows: null, cols: null, backward: false, t: 1 };
    this.store.set({ ...other, ...column.sampling, ...selection, ...changes });
  }

  /** @param {Event} event */
  #columnOf(event) {
    return this.#all.find(({ text }) => event.composedPath().includes(text));
  }

  /** @param {Event} event @returns {Place | null} */
  #placeOf(event) {
    const [column, index] = [this.#columnOf(event), indexAt(event)];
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
    const from = place ? this.#all.indexOf(place.column) + across : 0;
    const column = this.#all[clamp(from, 0, this.#all.length - 1)];
    if (!column?.nodes.length) return;
    this.inspector.open({
      column,
      index: clamp(place ? place.index + along : 0, 0, column.nodes.length - 1),
    });
  }
}
