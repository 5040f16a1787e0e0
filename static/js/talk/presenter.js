/** Presenter mode: its look, the clicker's keys, and the line to the speaker's second window. */

import { byId } from "../core/dom.js";
import { Kept } from "../core/kept.js";
import { tr } from "../core/language.js";
import { bundle } from "../data/embedded.js";
import { refreshPalette } from "../draw/palette.js";
import { beatsOf } from "./script.js";
import { Spotlight } from "./spotlight.js";

/** @import { Editor } from "../frame/editor.js" */
/** @import { Store } from "../core/store.js" */
/** @import { Script } from "./script.js" */

const HINT_FOR = 4000; // ms

export class Presenter {
  /** The window's name outlives a reload, and tells its notes from another window's. */
  #channel;
  #hint = 0;
  #spotlight = new Spotlight();

  /** @param {Store} store @param {Script} script @param {Editor} editor
   * @param {{ show: () => void }} invitation */
  constructor(store, script, editor, invitation) {
    this.store = store;
    this.script = script;
    const blank = () => {
      byId("blank").hidden = !byId("blank").hidden;
      this.tell();
    };
    /** A click that ends a blank screen does nothing more. @param {1 | -1} by */
    const click = (by) => () => (byId("blank").hidden ? script.click(by) : blank());
    /** Where the talk was when the audience's prompt was taken. @type {Kept<State>} */
    const left = new Kept("aside");
    const resume = () => {
      const [was, { aside, talk, scene }] = [left.get(), store.state];
      if (aside && was?.talk === talk && was.scene === scene) store.set(was);
      else if (script.scene) script.go(script.index);
    };
    const audience = () => {
      const view = ["walk", "heads", "write", "why"].includes(store.state.view)
        ? {}
        : { view: "walk", tab: null };
      const leaving = Boolean(script.scene) && !store.state.aside;
      if (leaving) left.set(store.state);
      store.set({ ...view, ...(leaving && { aside: true, edits: [], hide: [] }) });
      byId("prompt").hidden = false;
      editor.startAfresh();
    };
    /** @type {View["keys"]} */
    const letters = {
      b: blank,
      a: audience,
      q: () => invitation.show(),
      r: resume,
      s: () => this.#spotlight.toggle(),
      n: () => void (bundle || this.openNotes()), // an export holds no notes
    };
    /** @type {View["keys"]} */
    this.clicker = { PageDown: click(1), PageUp: click(-1) };
    /** @type {View["keys"]} */
    this.presenting = {
      ...this.clicker,
      ...letters,
      ...Object.fromEntries(
        Object.entries(letters).map(([key, action]) => [key.toUpperCase(), action]),
      ),
      ".": blank,
      Escape: () => store.set({ present: false }),
    };
    byId("present").onclick = () => this.start();
    byId("blank").onclick = blank;
    window.name ||= `gptwalk-${Math.random().toString(36).slice(2)}`;
    this.#channel = new BroadcastChannel(window.name);
    this.#channel.onmessage = ({ data: key }) => {
      if (Object.hasOwn(this.presenting, key)) this.presenting[key]();
      else this.tell();
    };
  }

  /** Those that come before the view's own. */
  get keys() {
    return this.store.state.present ? this.presenting : this.script.scene ? this.clicker : {};
  }

  start() {
    document.documentElement.requestFullscreen?.().catch(() => {}); // a window will do
    this.store.set({ present: true });
    byId("present-hint").hidden = false;
    clearTimeout(this.#hint);
    this.#hint = setTimeout(() => byId("present-hint").toggleAttribute("hidden", true), HINT_FOR);
  }

  /** Make the page's look agree with the state. */
  dress() {
    const [{ classList, dataset }, { present, hide }] = [
      document.documentElement,
      this.store.state,
    ];
    dataset.hide = hide.join(" ");
    if (classList.contains("present") === present) return;
    classList.toggle("present", present);
    refreshPalette();
    if (present) return;
    byId("blank").hidden = true;
    this.#spotlight.toggle(false);
    if (document.fullscreenElement) document.exitFullscreen();
  }

  openNotes() {
    open(`notes#${window.name}`, `${window.name}-notes`, "popup,width=820,height=620");
  }

  /** Bring the second window up to date. */
  tell() {
    this.#spotlight.aim();
    const [{ scene, scenes, index }, { state }] = [this.script, this.store];
    const left = scene ? beatsOf(scene) - state.beat : 0;
    const following = scenes[index + 1]?.title ?? tr`the end`;
    const clicks = left > 0 ? tr`, after ${left} more ${left > 1 ? tr`clicks` : tr`click`}` : "";
    const notices = [
      state.aside && tr`R returns to the talk`,
      !byId("blank").hidden && tr`the screen is blank`,
    ];
    const place = scene ? tr`Scene ${index + 1} of ${scenes.length}` : tr`No talk is open`;
    /** @type {Cue} */
    const cue = {
      place: [place, ...notices].filter(Boolean).join(" · "),
      title: scene?.title ?? "",
      notes: scene?.notes ?? "",
      text: scene ? byId("scene-text").textContent : "",
      next: scene ? tr`Next: ${following}${clicks}` : "",
    };
    this.#channel.postMessage(cue);
  }
}
