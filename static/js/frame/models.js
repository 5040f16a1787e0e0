/** The model picker, and getting a model ready. Only a click ever starts a download. */

import { byId, element, RECORDER } from "../core/dom.js";
import { locale, tr } from "../core/language.js";
import { NEW_TEXT } from "../core/url.js";
import { count, counted } from "../core/words.js";
import { ServerError } from "../data/http.js";
import { managing } from "./managing.js";
import { showNotice } from "./notice.js";

/** @import { Api } from "../data/api.js" */
/** @import { OwnCode } from "../data/own.js" */
/** @import { Store } from "../core/store.js" */

const QUIET_FOR = 250; // ms: a model that loads sooner needs no notice
const compact = new Intl.NumberFormat(locale, {
  notation: "compact",
  maximumSignificantDigits: 3,
});

export class Models {
  /** The name of the model that the state asks for. @type {string | null} */
  current = null;
  /** Those with a chat template. @type {Set<string>} */
  chatty = new Set();
  /** @type {string | null} */
  #default = null;
  /** Of the models that are ready. @type {Map<string, Example[]>} */
  #examples = new Map();
  /** @type {Set<string | null>} */
  #chosen = new Set();
  /** @type {AbortController | null} */
  #watching = null;

  /** @param {Store} store @param {Api} api @param {OwnCode} own */
  constructor(store, api, own) {
    this.own = own;
    this.store = store;
    this.api = api;
    byId("model-menu").addEventListener("beforetoggle", ({ newState }) => {
      if (newState === "open") this.#list().catch(() => {}); // the last list stays
    });
  }

  /** Why the model that the state asks for cannot be walked, if it is the user's own code. */
  get failure() {
    return this.own.about(this.store.state.model ?? this.#default)?.failure ?? null;
  }

  /** A prompt of the user's own goes along to the other model. @param {string | null} model */
  choose(model) {
    const { prompt } = this.store.state;
    const examples = this.#examples.get(this.current ?? "") ?? [];
    const own = examples.some((example) => example.prompt === prompt) ? null : prompt;
    const other = { ...NEW_TEXT, model, prompt: own, layer: 0, head: 0, matrix: null, edits: [] };
    this.#chosen.add(model);
    this.store.set(model === this.current ? {} : { ...other, twin: null });
  }

  /** @param {string} model */
  walk(model) {
    this.store.note({ view: "walk", tab: null });
    this.choose(model);
  }

  /** @param {string | null} name @param {() => boolean} stale */
  async ready(name, stale) {
    this.#watching?.abort();
    const known = this.#examples.has(name ?? this.#default ?? "");
    const entries = known ? [] : await this.#list();
    const model = name ?? this.#default ?? "";
    if (stale()) return { model, examples: [] };
    if (model !== this.current) {
      this.current = model;
      byId("model-name").textContent = model.split("/").at(-1) ?? model;
      byId("model-facts").textContent = "";
    }
    if (!known)
      await this.#load(
        model,
        entries.find((entry) => entry.name === model),
      );
    return { model, examples: this.#examples.get(model) ?? [] };
  }

  /** Get a model that is on disk ready, without a word. Returns its name and examples.
   * @param {string | null} name */
  async warm(name) {
    const model = name ?? this.#default ?? "";
    const entries = this.#examples.has(model) ? [] : (await this.api.models()).models;
    if (entries.some((entry) => entry.name === model && entry.status !== "remote")) {
      for await (const event of this.api.stream("api/models/load", { model })) {
        if (event.status === "ready") this.#note(model, event);
      }
    }
    return { model, examples: this.#examples.get(model) };
  }

  /** Its entry, if it would have to be downloaded. @param {string} name */
  async remote(name) {
    const { models } = await this.api.models();
    return models.find((entry) => entry.name === name && entry.status === "remote");
  }

  /** @param {Trace} trace */
  describe({ model, parameters, config, device, weights }) {
    const own = this.own.about(model);
    if (own?.reloads) byId("model-name").textContent = own.file;
    const state = own?.reloads
      ? own.stage === "training"
        ? tr`training`
        : tr`reloads on save`
      : "";
    const depth = config.layers && !state ? [counted(config.layers, "block")] : [];
    const facts = [compact.format(parameters), ...depth, weights, state || device.toUpperCase()];
    byId("model-facts").textContent = facts.filter(Boolean).join(" · ");
  }

  /** @param {string} model @param {ModelEntry | undefined} entry */
  async #load(model, entry) {
    if (entry?.status === "remote" && !this.#chosen.has(model)) {
      const size = entry.download_mb ? tr` is ${count(entry.download_mb)} MB, and` : "";
      const message = tr`${model} is not on this machine yet. The download${size} happens once.`;
      throw new ServerError({ message, code: "not_downloaded" });
    }
    this.#watching = new AbortController();
    await this.download(
      model,
      (progress) => this.failure || showNotice(progress),
      this.#watching.signal,
    );
  }

  /** Load a model, downloading it if need be. @param {string} model
   * @param {(progress: HTMLElement[]) => void} show @param {AbortSignal} [signal] */
  async download(model, show, signal) {
    const began = performance.now();
    const [text, bar] = [element("p"), element("progress", { ariaLabel: tr`Loading` })];
    for await (const event of this.api.stream("api/models/load", { model }, signal)) {
      if (event.status === "ready") return this.#note(model, event);
      if (performance.now() - began < QUIET_FOR) continue;
      const [done, total] = [event.downloaded, event.total].map((n) => count(Math.round(n / 1e6)));
      const fetching = event.downloaded < event.total;
      const words = fetching
        ? tr`Downloading ${model}: ${done} of ${total} MB`
        : tr`Loading ${model}…`;
      if (text.textContent !== words) text.textContent = words;
      if (fetching) bar.value = event.downloaded / event.total;
      else bar.removeAttribute("value");
      if (!text.isConnected) show([text, bar]);
    }
    throw new ServerError({ message: tr`The server stopped while loading.`, code: "unreachable" });
  }

  /** @param {string} model @param {{ examples: Example[], chat: boolean }} ready */
  #note(model, { examples, chat }) {
    this.#examples.set(model, examples);
    if (chat) this.chatty.add(model);
  }

  async #list() {
    const { models, default: first } = await this.api.models();
    this.#default = first;
    if (models.some(({ source }) => source === "script") && window.name !== RECORDER)
      this.own.follow();
    const menu = byId("model-menu");
    const chosen = this.store.state.model ?? first;
    const buttons = models.map(
      ({ name, status, download_mb, description, parameters, context, loss, weights }) => {
        const facts = [
          parameters && compact.format(parameters),
          context && tr`context ${count(context)}`,
          weights,
          loss && tr`loss ${loss.toFixed(2)}`,
        ];
        const fetched = tr`Downloads${download_mb ? tr` ${count(download_mb)} MB` : ""}: `;
        const onclick = () => {
          menu.hidePopover();
          this.choose(name);
        };
        return element(
          "button",
          { onclick, ariaCurrent: name === chosen ? "true" : null },
          element("b", {}, name),
          element("small", {}, facts.filter(Boolean).join(" · ")),
          element("small", {}, status === "remote" ? fetched : "", description),
        );
      },
    );
    const onclick = () => {
      menu.hidePopover();
      byId("model-files").click();
    };
    const hint = tr`nanoGPT, the lecture or Hugging Face, with its vocabulary. Or drop the files here.`;
    const parts = [element("b", {}, tr`Import a checkpoint…`), element("small", {}, hint)];
    menu.replaceChildren(
      ...buttons,
      element("button", { onclick, id: "model-import", className: "manage" }, ...parts),
    );
    const own = models.some(({ name, source }) => name === chosen && source === "user");
    if (own && chosen !== first)
      menu.append(...managing(chosen, this.api, (next) => this.#replace(chosen, next)));
    return models;
  }

  /** After a model was renamed or, with null, deleted. @param {string} old @param {string | null} next */
  #replace(old, next) {
    this.#examples.delete(old);
    this.api.forget(old);
    if (next) this.store.set({ model: next }, "replace");
    else this.choose(null);
  }
}
