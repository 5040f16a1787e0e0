/** The dialog in which moments become scenes, and scenes a talk. Every change is saved at once. */

import { byId, indexAt, indexed } from "../core/dom.js";
import { DEFAULTS, same } from "../core/url.js";
import { download, textOf } from "../frame/files.js";

/** @import { Api } from "../data/api.js" */
/** @import { Store } from "../core/store.js" */
/** @import { Script } from "./script.js" */

const BUILT_IN = "tour";
const OF_THE_TALK = ["talk", "scene", "beat", "aside", "present"];
// Written even at their defaults, so that no later default can change a scene.
const ALWAYS = ["view", "temperature", "top_k", "top_p", "seed"];

export class TalksDialog {
  /** @type {HTMLDialogElement} */
  #dialog = byId("talks");
  /** @type {HTMLSelectElement} */
  #names = byId("talk-names");
  /** @type {OpenedTalk | null} */
  #opened = null;
  /** One request at a time, since each save builds on the revision before it. */
  #queue = Promise.resolve();

  /** @param {Store} store @param {Api} api @param {Script} script
   * @param {{ now: () => State, present: () => void, exportTalk: () => void }} page */
  constructor(store, api, script, page) {
    this.store = store;
    this.api = api;
    this.script = script;
    this.now = page.now;
    byId("talks-open").onclick = () => {
      this.#dialog.showModal();
      this.#then(async () => {
        const names = await this.#list();
        const name =
          this.#opened?.name ?? store.state.talk ?? names.findLast((each) => each !== BUILT_IN);
        if (name) return this.#take("open", { name });
        this.#show(null);
      });
    };
    this.#names.onchange = () => this.#then(() => this.#take("open", { name: this.#names.value }));
    byId("talk-new").onclick = () => this.#then(() => this.#take("new", { title: "My talk" }));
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
    byId("talk-title").onchange = ({ target }) =>
      this.#change(
        (talk) => Object.assign(talk, { title: /** @type {HTMLInputElement} */ (target).value }),
        false,
      );
    byId("scene-add").onclick = () => this.#add();
    byId("scenes").onchange = (event) => this.#edit(event);
    byId("scenes").onclick = (event) => this.#act(event);
    byId("talk-start").onclick = () => this.#play(0);
    byId("talk-present").onclick = () => this.#play(0, page.present);
    byId("talk-export").onclick = () => this.#play(0, page.exportTalk);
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
    const names = await this.api.send("api/talks");
    this.#names.replaceChildren(...names.map((/** @type {string} */ name) => new Option(name)));
    return names;
  }

  /** @param {string} how @param {object} ask */
  async #take(how, ask) {
    const opened = await this.api.send(`api/talks/${how}`, ask);
    await this.#list();
    this.#show(opened);
  }

  /** @param {OpenedTalk | null} opened */
  #show(opened) {
    this.#opened = opened;
    const fixed = opened?.name === BUILT_IN;
    this.#names.value = opened?.name ?? "";
    for (const id of ["talk-title", "talk-copy"]) byId(id).hidden = !opened;
    byId("talk-actions").hidden = !opened?.talk.scene.length;
    Object.assign(byId("talk-fields"), { disabled: fixed });
    Object.assign(byId("talk-title"), { value: opened?.talk.title ?? "" });
    byId("talk-status").textContent = fixed
      ? "The tour is built in. Make a copy to change it."
      : "Set the page up as you want it, then add it as a scene. Changes are saved as you go.";
    const template = /** @type {HTMLTemplateElement} */ (byId("scene-row")).content.children[0];
    const rows = (opened?.talk.scene ?? []).map((scene, n) => {
      const row = /** @type {HTMLElement} */ (template.cloneNode(true));
      for (const key of /** @type {const} */ (["title", "text", "notes", "advance"])) {
        Object.assign(row.querySelector(`[name=${key}]`) ?? {}, { value: scene[key] });
      }
      return indexed(row, n);
    });
    byId("scenes").replaceChildren(...rows);
  }

  /** A change whose save fails stays on screen, and goes along with the next.
   * @param {(talk: Talk) => unknown} change @param {boolean} redraw */
  #change(change, redraw = true) {
    this.#then(async () => {
      if (!this.#opened) await this.#take("new", { title: "My talk" });
      const opened = /** @type {OpenedTalk} */ (this.#opened);
      change(opened.talk);
      if (redraw) this.#show(opened);
      const { name, talk, revision } = opened;
      Object.assign(opened, await this.api.send("api/talks/save", { name, talk, revision }));
      if (this.script.opened?.name === name) this.script.opened = opened;
      byId("talk-status").textContent = `Saved as ${name}.toml.`;
    });
  }

  /** @returns {Partial<State>} */
  #moment() {
    const kept = Object.entries(this.now()).filter(([key, value]) => {
      const usual = same(value, DEFAULTS[/** @type {keyof State} */ (key)]);
      return !OF_THE_TALK.includes(key) && value !== null && (ALWAYS.includes(key) || !usual);
    });
    return Object.fromEntries(kept);
  }

  #add() {
    const headline = [...document.querySelectorAll("main h2")].findLast((each) =>
      each.checkVisibility(),
    );
    const scene = {
      title: headline?.textContent ?? "",
      text: "",
      notes: "",
      advance: 0,
      moment: this.#moment(),
    };
    this.#change((talk) => talk.scene.push(scene));
    this.#then(
      async () => byId("scenes").lastElementChild?.querySelector("input")?.select(),
      false,
    );
  }

  /** @param {Event} event */
  #edit(event) {
    const [index, { name, value }] = [
      indexAt(event) ?? 0,
      /** @type {HTMLInputElement} */ (event.target),
    ];
    const changes = { [name]: name === "advance" ? Number(value) : value };
    this.#change((talk) => Object.assign(talk.scene[index], changes), false);
  }

  /** @param {Event} event */
  #act(event) {
    const [index, { target }] = [indexAt(event) ?? 0, event];
    if (!(target instanceof HTMLButtonElement)) return;
    if (target.name === "show") return this.#play(index);
    const moment = this.#moment();
    /** @param {number} by @returns {(talk: Talk) => unknown} */
    const move =
      (by) =>
      ({ scene }) =>
        scene.splice(Math.max(0, index + by), 0, ...scene.splice(index, 1));
    /** @type {Record<string, (talk: Talk) => unknown>} */
    const changes = {
      retake: ({ scene }) => Object.assign(scene[index], { moment }),
      remove: ({ scene }) => scene.splice(index, 1),
      up: move(-1),
      down: move(1),
    };
    if (target.name !== "remove" || confirm("Remove this scene and its notes?"))
      this.#change(changes[target.name]);
  }

  /** @param {number} index @param {() => void} [then] */
  #play(index, then) {
    this.#then(async () => {
      this.script.opened = this.#opened;
      this.store.note({ talk: this.#opened?.name }, "push");
      this.script.go(index, "replace");
      this.#dialog.close();
      then?.();
    });
  }
}
