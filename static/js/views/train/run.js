/** A whole run: its curves, samples and attention, live or scrubbed back through its snapshots. */

import { byId, element, indexAt, indexed, wordNodes } from "../../core/dom.js";
import { clamp } from "../../core/numbers.js";
import { stepOf } from "../../core/steps.js";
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
  #form;
  /** @type {HTMLSelectElement} */
  #picker = byId("runs");
  #frame = 0;

  /** @param {Store} store @param {Api} api */
  constructor(store, api) {
    this.store = store;
    this.api = api;
    this.#form = new TrainForm(store, () => this.#trainOrStop());
    this.#curves.canvas.ariaLabel = "The loss at each step of training";
    this.#heads.canvas.ariaLabel = "Attention at this snapshot";
    for (const stage of [this.#curves, this.#heads]) {
      attachPointer(stage, store, { go: (to) => store.set(to), swipe: (by) => this.#move(by) });
    }
    this.#picker.onchange = () => this.#open(this.#picker.value || null);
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
    this.#form.show();
    if (!state.run || state.run !== this.#history?.name) {
      this.leave();
      await this.#list();
      if (stale()) return;
      const name = state.run ?? (state.talk ? null : this.#runs.running);
      this.store.note({ run: name });
      if (name) await this.#follow(name);
    }
    if (!stale()) this.#draw();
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
    const options = this.#runs.runs.map(
      ({ name, text, steps, weights }) =>
        new Option(`${name}: ${text}, ${weights || `${count(steps)} steps`}`, name),
    );
    this.#picker.replaceChildren(new Option("Earlier runs", ""), ...options);
    this.#picker.hidden = !options.length;
  }

  #draw() {
    const [history, { state }] = [this.#history, this.store];
    const snapshot = history?.snapshot(state.snapshot);
    const live = history !== null && !history.ended && history.name === this.#runs.running;
    byId("train-button").textContent = live ? "Stop" : "Train";
    byId("run-delete").hidden = !history || live;
    byId("snapshot-to-walk").hidden = !snapshot;
    this.#picker.value = history?.name ?? "";
    byId("run-status").textContent = status(history);
    byId("run-sentence").replaceChildren(...wordNodes(describeLoss(history, snapshot)));
    byId("sample-title").textContent =
      `What it writes${snapshot ? ` after ${count(snapshot.step)} steps` : ""}`;
    byId("sample").textContent = snapshot?.sample ?? "";
    this.#curves.paint((pen) => drawCurves(pen, history, snapshot));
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
        element("span", { className: "tone-soft" }, `step ${step}`),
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
      step: stepOf("attention weights"),
      model: `${history.name}@${snapshot.step}`,
      prompt: history.began.probe.map(({ text }) => text).join(""),
    });
  }

  async #trainOrStop() {
    const history = this.#history;
    const live = byId("train-button").textContent === "Stop";
    try {
      if (live) await this.api.send("api/training/stop", { name: history?.name });
      else this.#open((await this.api.send("api/training/start", this.#form.ask)).name);
    } catch (error) {
      this.#complain(error);
    }
  }

  #offerDelete() {
    const name = this.#history?.name;
    const remove = () =>
      this.api.send("api/training/delete", { name }).then(
        () => this.#open(null),
        (error) => this.#complain(error),
      );
    const question = `Delete ${name}, with its model and its snapshots? This cannot be undone.`;
    showNotice([question], { Keep: clearNotice, Delete: remove }, false);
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
      download_failed: { "Use Python's documentation": usePython },
      training: { "Show that run": () => this.#open(null) },
    };
    showNotice([error.message], { ...waysOut[error.code], OK: clearNotice }, false);
  }
}

/** @param {History | null} history */
function status(history) {
  const { asked, began, ended, steps = [] } = history ?? {};
  const last = steps.at(-1);
  if (ended?.how === "failed") return ended.message;
  if (!asked) return "";
  if (!began || !last) return "Starting…";
  const dropout = asked.recipe.dropout ? ", with dropout" : "";
  const what = `${count(began.parameters)} parameters on ${count(began.characters)} characters of ${asked.text}${dropout}.`;
  // While it runs this stays the same, so that a screen reader is not flooded.
  if (!ended) return `Training ${what}`;
  const took = `${count(last.step)} steps in ${number(last.seconds, 2)} s`;
  const best = ended.saved_step ?? last.step;
  const kept =
    best === last.step ? "" : `, with the weights of step ${count(best)}, its best check`;
  return `${what} ${ended.how === "stopped" ? "Stopped after" : "Took"} ${took}; saved as ${history?.name}${kept}.`;
}
