/** Following a talk: which scene is on, and what one click of the clicker does. */

import { fragment } from "../core/address.js";
import { untilIdle } from "../core/dom.js";
import { clamp } from "../core/numbers.js";
import { DEFAULTS, same } from "../core/url.js";

/** @import { Api } from "../data/api.js" */
/** @import { Store } from "../core/store.js" */

/** The clicks that a scene takes before the next begins. @param {Scene} scene */
export const beatsOf = (scene) =>
  (scene.question ? 1 : 0) + scene.advance + (scene.click?.length ?? 0);

/** Those of a scene's further clicks that have been made. @param {Scene} scene @param {number} beat */
export const clicksMade = (scene, beat) =>
  scene.click?.slice(0, Math.max(0, beat - (scene.question ? 1 : 0))) ?? [];

export class Script {
  /** @type {OpenedTalk | null} */
  opened = null;
  #clicks = Promise.resolve();

  /** @param {Store} store @param {Api} api @param {() => View["keys"]} keysOfView */
  constructor(store, api, keysOfView) {
    this.store = store;
    this.api = api;
    this.keysOfView = keysOfView;
  }

  get scenes() {
    return this.opened?.name === this.store.state.talk ? this.opened.talk.scene : [];
  }

  /** The place of the scene that the state names. The tour's scenes keep their numbers in links,
   * wherever they stand. */
  get index() {
    const { scene } = this.store.state;
    const numbers = this.scenes.length ? this.opened?.numbers : null;
    return numbers?.includes(scene) ? numbers.indexOf(scene) : scene;
  }

  /** @returns {Scene | undefined} */
  get scene() {
    return this.scenes[this.index];
  }

  /** Fetch the talk that the state names. A link that names nothing more goes to its scene. */
  async follow() {
    const { store } = this;
    const { state } = store;
    const tour = state.view === "tour";
    const name = tour ? "tour" : state.talk;
    if (name === null) return;
    if (name !== this.opened?.name) this.opened = await this.api.send("api/talks/open", { name });
    const bare = store.navigated && !new URLSearchParams(fragment().slice(1)).has("view");
    if (store.state !== state || !(tour || bare)) return;
    store.note({ talk: name });
    const { unread } = store;
    this.go(this.index, "replace");
    store.unread = store.state.scene === state.scene ? unread : [...unread, `scene=${state.scene}`];
  }

  /** Everything that a scene leaves out has its default, so that it looks as it did in rehearsal.
   * @param {number} index @returns {State} */
  stateOf(index) {
    const { talk, present } = this.store.state;
    const scene = this.opened?.numbers?.[index] ?? index;
    return { ...DEFAULTS, ...this.scenes[index]?.moment, talk, present, scene };
  }

  /** @param {number} index @param {"push" | "replace"} [history] */
  go(index, history) {
    this.store.set(this.stateOf(clamp(index, 0, Math.max(0, this.scenes.length - 1))), history);
  }

  /** Clicks are taken in order, and none is lost while a picture loads. @param {1 | -1} by */
  click(by) {
    this.#clicks = this.#clicks.then(() => this.#click(by)).catch(reportError);
    return this.#clicks;
  }

  /** @param {1 | -1} by */
  async #click(by) {
    const { store, scene, index } = this;
    const { beat, aside } = store.state;
    const key = by > 0 ? "PageDown" : "PageUp";
    if (!scene || aside) return void this.keysOfView()[key]?.();
    const asking = scene.question ? 1 : 0;
    if (by > 0 && beat < asking) {
      // The figure `map` opens as Walk, and what a reveal leaves out must still mean the figure.
      const { view, tab, detail, step } = this.stateOf(index);
      return store.set({
        ...(view === "figure" && { view, tab, detail, step }),
        ...scene.reveal,
        beat: 1,
      });
    }
    if (by < 0 && beat && beat <= asking) return this.go(index);
    if (by > 0 ? beat >= beatsOf(scene) : !beat) {
      return this.scenes[index + by] ? this.go(index + by) : undefined;
    }
    if (scene.click?.length) return store.set(this.#changes(scene, beat, beat + by));
    await untilIdle();
    this.keysOfView()[key]?.(scene);
    store.note({ beat: beat + by });
  }

  /** What the speaker has changed by hand stays, until a click brings another model or prompt.
   * @param {Scene} scene @param {number} from @param {number} to @returns {Partial<State>} */
  #changes(scene, from, to) {
    const [before, after] = [from, to].map((beat) => {
      const moments = clicksMade(scene, beat).map(({ moment }) => moment);
      return Object.assign(this.stateOf(this.index), scene.reveal, ...moments, {
        beat,
      });
    });
    if (before.model !== after.model || before.prompt !== after.prompt) return after;
    return Object.fromEntries(
      Object.entries(after).filter(([key, now]) => !same(now, before[key])),
    );
  }
}
