/** A whole run: its curves, samples and attention, live or scrubbed back through its snapshots. */

import { byId, element, indexAt, indexed } from "../../core/dom.js";
import { Kept } from "../../core/kept.js";
import { tr } from "../../core/language.js";
import { clamp } from "../../core/numbers.js";
import { stepOf } from "../../core/steps.js";
import { captionNodes } from "../../core/terms.js";
import { NEW_TEXT } from "../../core/url.js";
import { count, number } from "../../core/words.js";
import { isAbort, ServerError } from "../../data/http.js";
import { attachPointer } from "../../draw/pointer.js";
import { Stage } from "../../draw/stage.js";
import { clearNotice, showNotice } from "../../frame/notice.js";
import { describeLoss, drawCurves } from "./curves.js";
import { TrainForm } from "./form.js";
import { drawHeads, sharpest } from "./heads.js";
import { History } from "./history.js";
import { status, titleOf } from "./wording.js";

/** @import { Api } from "../../data/api.js" */
/** @import { Store } from "../../core/store.js" */

const RETRY_AFTER = 2000; // ms

export class RunTab {
  /** @type {History | null} */
  #history = null;
  /** @type {Runs} */
  #runs = { running: null, runs: [] };
  #curves = new Stage(byId("curves"));
  #heads = new Stage(byId("run-heads"));
  /** @type {HTMLSelectElement} */
  #picker = byId("runs");
  #frame = 0;
  /** The run whose curve is overlaid. @type {History | null} */
  #versus = null;
  /** The last run that a talk started, which its next scene may stop. @type {Kept<string>} */
  #talksOwn = new Kept("run");

  /** @param {Store} store @param {Api} api */
  constructor(store, api) {
    this.store = store;
    this.api = api;
    this.form = new TrainForm(store, () => this.#trainOrStop());
    this.#curves.canvas.ariaLabel = tr`The loss at each step of training`;
    this.#heads.canvas.ariaLabel = tr`Attention at this snapshot`;
    for (const stage of [this.#curves, this.#heads]) {
      attachPointer(stage, store, { go: (to) => store.set(to), swipe: (by) => this.#move(by) });
    }
    this.#picker.onchange = () => this.#open(this.#picker.value || null);
    /** @type {HTMLSelectElement} */
    const versus = byId("versus");
    versus.onchange = () => store.set({ versus: versus.value || null });
    byId("run-delete").onclick = () => this.#offerDelete();
    byId("snapshots").onclick = (event) => this.#choose(indexAt(event));
    /** @type {View["keys"]} */
    this.keys = {
      ArrowRight: () => this.#move(1),
      PageDown: () => (store.state.run ? this.#move(1) : this.#trainOrStop()),
      ArrowLeft: () => this.#move(-1),
      PageUp: () => this.#move(-1),
      Space: () => this.#trainOrStop(),
      Enter: () => this.#walk(),
    };
    byId("snapshot-to-walk").onclick = () => this.keys.Enter();
  }

  /** @param {State} state @param {() => boolean} stale */
  async show(state, stale) {
    this.form.show();
    if (!state.run || state.run !== this.#history?.name) {
      this.leave();
      await this.#list();
      if (stale()) return;
      const name = state.run ?? (state.talk ? null : this.#runs.running);
      this.store.note({ run: name });
      if (name) await this.#follow(name);
    }
    if (!stale()) await this.#compare(this.store.state);
    if (!stale()) this.#draw();
  }

  /** Offer the other runs that have ended, and fetch the one that is chosen. @param {State} state */
  async #compare({ run, versus }) {
    const others = this.#runs.runs.filter(({ name }) => ![run, this.#runs.running].includes(name));
    const chosen = others.find(({ name }) => name === versus)?.name ?? "";
    const options = others.map((each) => new Option(titleOf(each), each.name));
    byId("versus").replaceChildren(new Option(tr`Compare with…`, ""), ...options);
    Object.assign(byId("versus"), { value: chosen, hidden: !run || !others.length });
    if (chosen === (this.#versus?.name ?? "")) return;
    const history = chosen ? new History(chosen) : null;
    this.#versus = history;
    await history?.follow(this.api, () => {}).catch((error) => this.#complain(error));
  }

  leave() {
    cancelAnimationFrame(this.#frame);
    this.#history?.close();
    this.#history = null;
  }

  /** Waits only for a run that has ended. @param {string} name */
  async #follow(name) {
    const history = new History(name);
    this.#history = history;
    const redraw = () => {
      cancelAnimationFrame(this.#frame);
      this.#frame = requestAnimationFrame(() => this.#draw());
    };
    const following = history.follow(this.api, redraw);
    if (name !== this.#runs.running) return following.catch((error) => this.#complain(error));
    const current = () => this.#history === history;
    following
      .catch(() => {})
      .then(() => {
        if (!current() || history.ended) return;
        this.leave(); // the stream was cut: start it again, through the page's usual retries
        setTimeout(() => this.store.set({}, "replace"), RETRY_AFTER);
      });
  }

  async #list() {
    this.#runs = await this.api.send("api/training");
    const options = this.#runs.runs.map((run) => new Option(titleOf(run), run.name));
    this.#picker.replaceChildren(new Option(tr`Earlier runs`, ""), ...options);
    this.#picker.hidden = !options.length;
  }

  #draw() {
    const [history, { state }] = [this.#history, this.store];
    const snapshot = history?.snapshot(state.snapshot);
    const live = history !== null && !history.ended && history.name === this.#runs.running;
    byId("train-button").textContent = live ? tr`Stop` : tr`Train`;
    byId("run-delete").hidden = !history || live;
    byId("snapshot-to-walk").hidden = !snapshot;
    this.#picker.value = history?.name ?? "";
    byId("run-status").textContent = status(history);
    byId("run-sentence").replaceChildren(...captionNodes(describeLoss(history, snapshot)));
    byId("sample-title").textContent =
      tr`What it writes${snapshot ? tr` after ${count(snapshot.step)} steps` : ""}`;
    byId("sample").textContent = snapshot?.sample ?? "";
    this.#curves.paint((pen) => drawCurves(pen, history, snapshot, this.#versus));
    const head = snapshot && this.#head();
    this.#heads.paint((pen) => {
      if (history?.began && head) drawHeads(pen, history.began.probe, snapshot, head);
    });
    this.#drawSnapshots(history, snapshot);
  }

  /** The sharpest head at the end, unless a cell of another has been chosen. */
  #head() {
    const { layer, head, col } = this.store.state;
    const attention = this.#history?.snapshot(null)?.attention ?? [];
    return col !== null && attention[layer]?.[head] ? { layer, head } : sharpest(attention);
  }

  /** Buttons are reused, so that one with the focus keeps it.
   * @param {History | null} history @param {Snapshot | undefined} chosen */
  #drawSnapshots(history, chosen) {
    const root = byId("snapshots");
    const snapshots = history?.snapshots ?? [];
    while (root.children.length > snapshots.length) root.lastChild?.remove();
    for (const [n, { step }] of snapshots.entries()) {
      const button = root.children[n] ?? root.appendChild(indexed(element("button"), n));
      const loss = number(history?.steps[step].validation_loss ?? NaN);
      button.ariaCurrent = step === chosen?.step ? "location" : null;
      if (button.textContent === `step ${step}${loss}`) continue;
      button.replaceChildren(
        element("span", { className: "tone-soft" }, tr`step ${step}`),
        element("span", { className: "mono" }, loss),
      );
    }
  }

  /** @param {number} by */
  #move(by) {
    const { snapshots = [] } = this.#history ?? {};
    const now = this.#history?.snapshot(this.store.state.snapshot);
    if (now) this.#choose(clamp(snapshots.indexOf(now) + by, 0, snapshots.length - 1));
  }

  /** Choosing the latest follows the run again. @param {number | null} index */
  #choose(index) {
    const { snapshots = [] } = this.#history ?? {};
    if (index === null) return;
    this.store.set({ snapshot: index === snapshots.length - 1 ? null : snapshots[index].step });
  }

  #walk() {
    const history = this.#history;
    const snapshot = history?.snapshot(this.store.state.snapshot);
    if (!history?.began || !snapshot) return;
    this.store.set({
      ...NEW_TEXT,
      ...this.#head(),
      edits: [],
      view: "walk",
      detail: "numbers",
      step: stepOf("attention weights"),
      model: `${history.name}@${snapshot.step}`,
      prompt: history.began.probe.map(({ text }) => text).join(""),
    });
  }

  /** @param {boolean} [interrupt] whether to stop the run that is training, whoever began it */
  async #trainOrStop(interrupt = false) {
    const history = this.#history;
    const live = byId("train-button").textContent === "Stop";
    const inTalk = this.store.state.talk !== null;
    try {
      if (live) return await this.api.send("api/training/stop", { name: history?.name });
      // A speaker cannot pause to answer a question, so a talk stops its own last run unasked.
      if (inTalk) await this.#list();
      interrupt ||= inTalk && this.#runs.running === this.#talksOwn.get();
      const { name } = await this.api.send("api/training/start", { ...this.form.ask, interrupt });
      if (inTalk) this.#talksOwn.set(name);
      this.#open(name);
    } catch (error) {
      this.#complain(error);
    }
  }

  #offerDelete() {
    const name = this.#history?.name;
    const remove = () =>
      this.api.send("api/training/delete", { name }).then(
        () => {
          if (this.store.state.model?.replace(/@\d+$/, "") === name)
            this.store.note({ ...NEW_TEXT, model: null, prompt: null, edits: [] });
          this.#open(null);
        },
        (error) => this.#complain(error),
      );
    const question = tr`Delete ${name}, with its model and its snapshots? This cannot be undone.`;
    showNotice([question], { [tr`Keep`]: clearNotice, [tr`Delete`]: remove }, false);
  }

  /** @param {string | null} run */
  #open(run) {
    this.store.set({ run, snapshot: null, col: null });
  }

  /** @param {unknown} error */
  #complain(error) {
    if (isAbort(error)) return;
    if (!(error instanceof ServerError) || error.code === "unreachable") throw error;
    const usePython = () => {
      this.store.note({ corpus: "python" });
      this.#trainOrStop();
    };
    /** @type {Record<string, Record<string, () => void>>} */
    const waysOut = {
      download_failed: { [tr`Use Python's documentation`]: usePython },
      training: {
        [tr`Show that run`]: () => this.#list().then(() => this.#open(this.#runs.running)),
        [tr`Stop it and train`]: () => this.#trainOrStop(true),
      },
    };
    showNotice([error.message], { ...waysOut[error.code], [tr`OK`]: clearNotice }, false);
  }
}
