/** The strip under the picture that carries a scene's words. */

import { byId } from "../core/dom.js";
import { tr } from "../core/language.js";
import { captionNodes } from "../core/terms.js";
import { NEW_TEXT } from "../core/url.js";
import { strong } from "../core/words.js";
import { filledIn } from "./facts.js";
import { beatsOf, clicksMade } from "./script.js";

/** @import { Pass } from "../data/pass.js" */
/** @import { Store } from "../core/store.js" */
/** @import { Script } from "./script.js" */

export class Guide {
  /** @type {HTMLSelectElement} */
  #chapters = byId("chapters");

  /** @param {Store} store @param {Script} script */
  constructor(store, script) {
    this.store = store;
    this.script = script;
    byId("scene-next").onclick = () => (this.#atEnd ? leave() : script.click(1));
    byId("scene-back").onclick = () => script.click(-1);
    byId("scene-again").onclick = () => script.go(script.index);
    byId("scene-offer").onclick = () => store.set({ ...NEW_TEXT, ...script.scene?.offer });
    const leave = () => {
      const view = ["figure", "slide"].includes(store.state.view)
        ? { view: "walk", tab: null }
        : {};
      store.set({ talk: null, scene: 0, beat: 0, aside: false, ...view });
    };
    byId("scene-leave").onclick = leave;
    this.#chapters.onchange = () => script.go(Number(this.#chapters.value));
  }

  get #atEnd() {
    const [{ scenes, scene }, { beat }] = [this.script, this.store.state];
    return scene !== undefined && scene === scenes.at(-1) && beat >= beatsOf(scene);
  }

  /** All but the words, which may have to wait for the model. */
  frame() {
    const [{ scenes, scene, index }, { state }] = [this.script, this.store];
    byId("guide").hidden = !scene;
    if (!scene) return;
    const starts = [...scenes.entries()].filter(([n, { chapter }]) => chapter || !n);
    const options = starts.map(
      ([n, { chapter }], at) => new Option(`${at + 1}. ${chapter ?? tr`Start`}`, `${n}`),
    );
    if (this.#chapters.textContent !== options.map(({ text }) => text).join(""))
      this.#chapters.replaceChildren(...options);
    this.#chapters.value = String(starts.findLast(([n]) => n <= index)?.[0]);
    this.#chapters.hidden = starts.length < 2;
    byId("scene-title").textContent = state.aside ? tr`From the audience` : scene.title;
    byId("scene-count").textContent = tr`${index + 1} of ${scenes.length}`;
    const asking = scene.question && !state.beat;
    byId("scene-next").textContent = this.#atEnd ? tr`Done` : asking ? tr`Reveal` : tr`Next`;
    const offered = scene.offer?.model;
    byId("scene-offer").hidden = !offered || offered === state.model;
    byId("scene-offer").textContent = tr`See it in ${offered?.split("/").at(-1)}`;
  }

  /** @param {Pass | null} pass @param {View} view @param {() => boolean} stale */
  async speak(pass, view, stale) {
    const { scene } = this.script;
    if (!scene) return;
    const { state } = this.store;
    const { beat, aside } = state;
    const latest = clicksMade(scene, beat).findLast(({ text }) => text !== undefined)?.text;
    const own = [
      state.view === "slide" ? "" : scene.text,
      scene.question,
      beat ? scene.answer : "",
    ];
    const fill = (text = "") => filledIn(aside ? "" : text, pass, view);
    const [text, question, answer] = await Promise.all(
      (latest === undefined ? own : [latest, "", ""]).map(fill),
    );
    if (stale()) return;
    const asked = question.map((word) => (typeof word === "string" ? strong(word) : word));
    const words = aside ? [] : [...text, " ", ...asked, " ", ...answer];
    const said = words.some((word) => (typeof word === "string" ? word : word.text).trim());
    byId("scene-text").replaceChildren(...captionNodes(said ? words : []));
    this.frame();
  }
}
