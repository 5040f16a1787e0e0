/** The dialog in which moments become scenes, and scenes a talk. Every change is saved at once. */

import { byId } from "../core/dom.js";
import { tr } from "../core/language.js";
import { DEFAULTS, same } from "../core/url.js";
import { download, textOf } from "../frame/files.js";
import { draftOf, sameWords } from "./drafts.js";
import { imageOf, readField, sceneAt, showRows } from "./rows.js";

/** @import { Api } from "../data/api.js" */
/** @import { Store } from "../core/store.js" */
/** @import { Script } from "./script.js" */

const PAUSE = 400; // ms without a key before typing is saved
const MOST_BYTES = 4e6; // of a talk's images, within what the server takes in one request
const OF_THE_TALK = ["talk", "scene", "beat", "aside", "present"];
// Written even at their defaults, so that no later default can change a scene.
const ALWAYS = ["view", "detail", "temperature", "top_k", "top_p", "seed"];

export class TalksDialog {
  /** @type {HTMLDialogElement} */
  #dialog = byId("talks");
  /** @type {HTMLSelectElement} */
  #names = byId("talk-names");
  /** @type {OpenedTalk | null} */
  #opened = null;
  /** One request at a time, since each save builds on the revision before it. */
  #queue = Promise.resolve();
  #timer = 0;
  /** @type {WeakSet<Talk>} */
  #unsaved = new WeakSet();

  /** @param {Store} store @param {Api} api @param {Script} script
   * @param {{ now: () => State, present: () => void, exportTalk: () => void, saveTalk: (format: string) => void }} page */
  constructor(store, api, script, page) {
    this.store = store;
    this.api = api;
    this.script = script;
    this.now = page.now;
    byId("talks-open").onclick = () => {
      this.#dialog.showModal();
      Object.assign(byId("talk-fields"), { disabled: true }); // or the talk's arrival would erase typing
      this.#then(async () => {
        const names = await this.#list();
        const name = this.#opened?.name ?? store.state.talk;
        await this.#take("open", { name: name ?? names.at(-1) });
        // With no talk of their own yet, a user starts from a blank one.
        if (!name && this.#opened?.built_in) this.#show(null);
      });
    };
    this.#names.onchange = () => this.#then(() => this.#take("open", { name: this.#names.value }));
    byId("talk-new").onclick = () => this.#then(() => this.#take("new", { title: tr`My talk` }));
    byId("talk-copy").onclick = () =>
      this.#then(() => this.#take("add", { text: this.#opened?.text }));
    /** @type {HTMLInputElement} */
    const picker = byId("talk-file");
    picker.onchange = () => {
      const [file] = picker.files ?? [];
      if (file)
        this.#then(async () => this.#take("add", { text: await textOf(file), file: file.name }));
      this.#then(async () => void Object.assign(picker, { value: "" }), false);
    };
    byId("talk-delete").onclick = () => this.#then(() => this.#delete());
    byId("talk-fields").oninput = (event) => this.#edit(event);
    byId("talk-fields").onchange = () => this.#save();
    byId("scene-add").onclick = () => {
      const headline = [...document.querySelectorAll("main h2")].findLast((each) =>
        each.checkVisibility(),
      );
      this.#add(headline?.textContent ?? "", this.#moment());
    };
    byId("slide-add").onclick = () => this.#add("A slide", { view: "slide" });
    byId("scenes").onclick = (event) => this.#act(event);
    byId("talk-start").onclick = () => this.#play(null);
    byId("talk-present").onclick = () => this.#play(null, page.present);
    byId("talk-export").onclick = () => this.#play(null, page.exportTalk);
    for (const format of ["pdf", "pptx", "video"])
      byId(`talk-export-${format}`).onclick = () => this.#play(null, () => page.saveTalk(format));
    byId("talk-download").onclick = () =>
      this.#then(async () =>
        download(new Blob([this.#opened?.text ?? ""]), `${this.#opened?.name}.toml`),
      );
  }

  /** @param {() => Promise<unknown>} work */
  #then(work, reports = true) {
    const status = byId("talk-status");
    this.#queue = this.#queue.then(work).then(
      () => void (reports && status.classList.remove("failed")),
      (error) => void Object.assign(status, { textContent: error.message, className: "failed" }),
    );
  }

  /** @returns {Promise<string[]>} */
  async #list() {
    /** @type {[string, string][]} */
    const talks = Object.entries(await this.api.send("api/talks/titles"));
    const options = talks.map(([name, title]) => {
      const twins = talks.filter(([, other]) => other === title).length > 1;
      return new Option(twins ? `${title} (${name})` : title, name);
    });
    this.#names.replaceChildren(...options);
    this.#names.value = this.#opened?.name ?? "";
    return talks.map(([name]) => name);
  }

  /** @param {string} how @param {object} ask */
  async #take(how, ask) {
    /** @type {OpenedTalk} */
    const opened = await this.api.send(`api/talks/${how}`, ask);
    const kept = draftOf(opened.name);
    const draft = how === "open" ? kept.get() : null;
    const unsaved = draft?.revision === opened.revision;
    if (draft && !unsaved && !sameWords(draft.talk, opened.talk)) {
      // The file changed meanwhile. Neither version may be lost, so this one becomes a copy.
      await this.#take("new", { ...draft.talk, title: tr`${draft.talk.title} (unsaved changes)` });
      return void kept.set(null);
    }
    if (draft && unsaved) opened.talk = draft.talk;
    else kept.set(null);
    if (how !== "open") await this.#list();
    this.#show(opened);
    if (!unsaved) return;
    this.#keep(opened);
    this.#save();
  }

  async #delete() {
    const { name, talk } = /** @type {OpenedTalk} */ (this.#opened);
    if (!confirm(tr`Delete “${talk.title}”, with its notes? This cannot be undone.`)) return;
    await this.api.send("api/talks/delete", { name });
    draftOf(name).set(null);
    if (this.store.state.talk === name)
      this.store.set({ talk: null, scene: 0, beat: 0, aside: false });
    this.#show(null);
    await this.#list();
  }

  /** @param {OpenedTalk | null} opened */
  #show(opened) {
    this.#opened = opened;
    const fixed = opened?.built_in === true;
    this.#names.value = opened?.name ?? "";
    for (const id of ["talk-title", "talk-copy"]) byId(id).hidden = !opened;
    byId("talk-delete").hidden = !opened || fixed;
    byId("talk-actions").hidden = !opened?.talk.scene.length;
    Object.assign(byId("talk-fields"), { disabled: fixed });
    Object.assign(byId("talk-title"), { value: opened?.talk.title ?? "" });
    byId("talk-status").textContent = fixed
      ? tr`This talk is built in. Make a copy to change it.`
      : tr`Set the page up as you want it, then add it as a scene. Changes are saved as you go.`;
    showRows(byId("scenes"), opened?.talk.scene ?? []);
  }

  /** @param {(talk: Talk) => unknown} change
   * @param {() => void} [shown] Runs before the save, during which the user goes on typing. */
  #change(change, shown) {
    this.#then(async () => {
      if (!this.#opened) await this.#take("new", { title: tr`My talk` });
      const opened = /** @type {OpenedTalk} */ (this.#opened);
      await change(opened.talk);
      this.#show(opened);
      shown?.();
      this.#keep(opened);
      await this.#send(opened);
    });
  }

  /** @param {OpenedTalk} opened */
  #keep({ name, talk, revision }) {
    this.#unsaved.add(talk);
    draftOf(name).set({ talk, revision });
  }

  /** A change whose save fails stays on screen, and goes along with the next. */
  #save() {
    clearTimeout(this.#timer);
    const opened = this.#opened;
    if (opened && this.#unsaved.has(opened.talk)) this.#then(() => this.#send(opened));
  }

  /** @param {OpenedTalk} opened */
  async #send(opened) {
    const { name, talk, revision } = opened;
    const sent = structuredClone(talk);
    const saved = await this.api.send("api/talks/save", { name, talk: sent, revision });
    Object.assign(opened, { revision: saved.revision, text: saved.text });
    if (this.script.opened?.name === name) this.script.opened = opened;
    if (!same(sent, talk)) return this.#keep(opened); // the typing went on meanwhile
    this.#unsaved.delete(talk);
    draftOf(name).set(null);
    await this.#list();
    byId("talk-status").textContent = tr`Saved as ${name}.toml.`;
  }

  /** @returns {Partial<State>} */
  #moment() {
    const kept = Object.entries(this.now()).filter(([key, value]) => {
      const usual = same(value, DEFAULTS[/** @type {keyof State} */ (key)]);
      return !OF_THE_TALK.includes(key) && value !== null && (ALWAYS.includes(key) || !usual);
    });
    return Object.fromEntries(kept);
  }

  /** @param {string} title @param {Partial<State>} moment */
  #add(title, moment) {
    const scene = { title, text: "", notes: "", advance: 0, moment };
    this.#change(
      (talk) => talk.scene.push(scene),
      () => {
        const field = byId("scenes").lastElementChild?.querySelector("input");
        field?.focus(); // which scrolls to it
        field?.select();
      },
    );
  }

  /** @param {Event} event */
  #edit(event) {
    const [scene, opened] = [sceneAt(event.target), this.#opened];
    const field = /** @type {HTMLInputElement} */ (event.target);
    if (!opened) return;
    if (!scene) opened.talk.title = field.value;
    else if (field.files) return this.#takeImage(scene, field.files[0]);
    else readField(scene, field);
    this.#keep(opened);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#save(), PAUSE);
  }

  /** @param {Scene} scene @param {File} [file] */
  #takeImage(scene, file) {
    if (!file) return;
    this.#change(async (talk) => {
      const image = await imageOf(file);
      const others = talk.scene.filter((each) => each !== scene);
      if (JSON.stringify(others).length + image.length > MOST_BYTES)
        throw new Error(
          tr`With ${file.name} the talk would pass ${MOST_BYTES / 1e6} MB. Use a simpler image, or split the talk.`,
        );
      scene.image = image;
    });
  }

  /** @param {Event} event */
  #act({ target }) {
    const scene = sceneAt(target);
    if (!scene || !(target instanceof HTMLButtonElement)) return;
    if (target.name === "show") return this.#play(scene);
    const moment = this.#moment();
    /** @type {Record<string, (scenes: Scene[], at: number) => unknown>} */
    const changes = {
      retake: () => Object.assign(scene, { moment }),
      "no-image": () => delete scene.image,
      remove: (scenes, at) => scenes.splice(at, 1),
      up: (scenes, at) => scenes.splice(Math.max(0, at - 1), 0, ...scenes.splice(at, 1)),
      down: (scenes, at) => scenes.splice(at + 1, 0, ...scenes.splice(at, 1)),
    };
    if (target.name === "remove" && !confirm(tr`Remove this scene and its notes?`)) return;
    this.#change((talk) => {
      const at = talk.scene.indexOf(scene); // earlier clicks may have moved or removed it by now
      if (at >= 0) changes[target.name](talk.scene, at);
    });
  }

  /** @param {Scene | null} from @param {() => void} [then] */
  #play(from, then) {
    this.#save();
    this.#then(async () => {
      this.script.opened = this.#opened;
      this.store.note({ talk: this.#opened?.name }, "push");
      const scenes = this.#opened?.talk.scene ?? [];
      this.script.go(from ? Math.max(0, scenes.indexOf(from)) : 0, "replace");
      this.#dialog.close();
      then?.();
    });
  }
}
