/** The Heads view: all the heads at once, and one of them in full. */

import { byId } from "../../core/dom.js";
import { tr } from "../../core/language.js";
import { clamp, range } from "../../core/numbers.js";
import { stepOf } from "../../core/steps.js";
import { attachPointer } from "../../draw/pointer.js";
import { Stage } from "../../draw/stage.js";
import { following } from "../../draw/zoom.js";
import { MatrixControls } from "../../frame/matrix.js";
import { thumbnail } from "../../pictures/square.js";
import { shownOf } from "../../pictures/subject.js";
import { HeadDetail, loadHead } from "./detail.js";
import { KindControls } from "./kinds.js";
import { drawOverview, drawRanked } from "./overview.js";

/** @import { Pass } from "../../data/pass.js" */
/** @import { Heatmap } from "../../draw/heatmap.js" */
/** @import { Strip } from "../../frame/strip.js" */
/** @import { Store } from "../../core/store.js" */
/** @import { Head } from "./overview.js" */

const LINGER = 40; // ms on a thumbnail before it is fetched, so that crossing the grid asks nothing

export class HeadsView {
  #grid = new Stage(byId("head-grid"));
  /** @type {Awaited<ReturnType<typeof loadHead>> | null} */
  #locked = null;
  /** @type {Head | null} */
  #previewed = null;
  /** The thumbnails that have come, by block. @type {{ key: string, maps: Heatmap[][] }} */
  #thumbnails = { key: "", maps: [] };
  #timer = 0;
  #kinds;

  /** @param {Store} store @param {Strip} strip */
  constructor(store, strip) {
    this.strip = strip;
    this.#kinds = new KindControls(store);
    const select = (/** @type {number} */ row) =>
      store.set({ row, col: null, rows: following(store.state.rows, row) });
    this.detail = new HeadDetail(strip, select);
    const { stage } = this.detail;
    this.matrix = new MatrixControls(byId("heads"), stage, store, () => this.subject);
    this.#grid.canvas.ariaLabel = tr`Every head's attention, in miniature`;
    const go = (/** @type {Partial<State>} */ changes) => store.set(changes);
    attachPointer(stage, store, { go });
    attachPointer(this.#grid, store, {
      go,
      hover: (cell) => this.#preview(cell ? { layer: cell.row, head: cell.col } : null),
    });

    const toWalk = () =>
      store.set({ view: "walk", detail: "numbers", step: stepOf("attention weights"), t: 1 });
    /** Through the heads in reading order. @param {(heads: number) => number} by */
    const move = (by) => () => {
      const pass = this.#locked?.subject.pass;
      if (!pass) return;
      const { layer, head } = pass.selection(store.state);
      const ranked = this.#kinds.ranked();
      if (ranked) {
        const now = ranked.findIndex((each) => each.layer === layer && each.head === head);
        const next = ranked[clamp(now + Math.sign(by(1)), 0, ranked.length - 1)];
        return store.set({ layer: next.layer, head: next.head, col: null }, "later");
      }
      const at = layer * pass.heads + head + by(pass.heads);
      if (at !== clamp(at, 0, pass.layers * pass.heads - 1)) return;
      store.set({ layer: Math.floor(at / pass.heads), head: at % pass.heads, col: null }, "later");
    };
    /** @type {View["keys"]} */
    this.keys = {
      ...this.matrix.keys,
      ArrowRight: move(() => 1),
      PageDown: move(() => 1),
      ArrowLeft: move(() => -1),
      PageUp: move(() => -1),
      "Shift+ArrowRight": move((heads) => heads),
      "Shift+ArrowLeft": move((heads) => -heads),
      Enter: toWalk,
    };
    byId("head-to-walk").onclick = toWalk;
    byId("heads-hide-first").onchange = () => store.set({ hide_first: !store.state.hide_first });
  }

  /** @type {View["show"]} */
  async show(pass, state, stale) {
    this.leave();
    byId("no-heads").hidden = pass.heads > 0;
    if (!pass.heads) return this.strip.show(pass, null);
    const locked = await loadHead(pass, state);
    if (stale()) return;
    this.#locked = locked;
    /** @type {HTMLInputElement} */ (byId("heads-hide-first")).checked = state.hide_first;
    const refresh = () => {
      this.#kinds.show(pass);
      this.detail.show(locked, false, this.#kinds.measured);
    };
    refresh();
    this.matrix.refresh();
    await this.#fillIn(pass, state.hide_first, stale);
    if (stale() || !(await this.#kinds.measure(pass)) || stale()) return;
    refresh();
    this.#drawGrid();
  }

  /** @type {NonNullable<View["preload"]>} */
  preload(pass, state) {
    return Promise.all([loadHead(pass, state), pass.kinds()]);
  }

  get shown() {
    return this.subject ? shownOf(this.subject) : {};
  }

  get subject() {
    return this.#locked?.subject ?? null;
  }

  leave() {
    clearTimeout(this.#timer);
    this.#locked = null;
    this.#previewed = null;
  }

  /** One block at a time, the locked one first: a long prompt replays each.
   * @param {Pass} pass @param {boolean} hideFirst @param {() => boolean} stale */
  async #fillIn(pass, hideFirst, stale) {
    const key = JSON.stringify([pass.identity, hideFirst]);
    if (key !== this.#thumbnails.key) this.#thumbnails = { key, maps: [] };
    const { maps } = this.#thumbnails;
    this.#drawGrid();
    for (const layer of [this.#locked?.subject.hookPoint.layer ?? 0, ...range(0, pass.layers)]) {
      if (maps[layer]) continue;
      const tiles = await pass.thumbnails(layer, hideFirst);
      if (stale()) return;
      maps[layer] = tiles.map((tile) => thumbnail(tile, hideFirst));
      this.#drawGrid();
    }
  }

  #drawGrid() {
    if (!this.#locked) return;
    const { pass, state } = this.#locked.subject;
    const [{ maps }, previewed] = [this.#thumbnails, this.#previewed];
    const [ranked, { measured }] = [this.#kinds.ranked(), this.#kinds];
    const locked = pass.selection(state);
    this.#grid.paint((pen) =>
      ranked
        ? drawRanked(pen, ranked, maps, locked)
        : drawOverview(pen, [pass.layers, pass.heads], maps, locked, previewed, measured),
    );
  }

  /** @param {Head | null} head */
  #preview(head) {
    const [locked, was] = [this.#locked, this.#previewed];
    if (!locked || (head?.layer === was?.layer && head?.head === was?.head)) return;
    this.#previewed = head;
    this.#drawGrid();
    clearTimeout(this.#timer);
    const { pass, state, hookPoint, head: own } = locked.subject;
    if (!head || (head.layer === hookPoint.layer && head.head === own))
      return this.detail.show(locked, false, this.#kinds.measured);
    this.#timer = setTimeout(async () => {
      const loaded = await loadHead(pass, { ...state, ...head, col: null }).catch(() => null);
      if (loaded && this.#previewed === head) this.detail.show(loaded, true, this.#kinds.measured);
    }, LINGER);
  }
}
