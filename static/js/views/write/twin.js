/** The base model's column: it gets the last question as plain text, with no template. */

import { byId, element } from "../../core/dom.js";
import { tr } from "../../core/language.js";
import { same } from "../../core/url.js";
import { count } from "../../core/words.js";
import { isAbort } from "../../data/http.js";
import { Pass, samplingOf } from "../../data/pass.js";
import { BranchColumn } from "./branch.js";

/** @import { Models } from "../../frame/models.js" */
/** @import { Conversation } from "./chat.js" */

export class Twin {
  /** @type {BranchColumn | null} */
  column = null;
  #root = byId("twin");
  /** @type {string | null} */
  #downloading = null;

  /** @param {Models} models @param {() => void} redraw */
  constructor(models, redraw) {
    this.models = models;
    this.redraw = redraw;
  }

  /** Its pass, unless that needs a download. @param {State} state @param {Conversation} conversation */
  async open(state, conversation) {
    const ask = askOf(state, conversation);
    if (!ask) return {};
    const remote = await this.models.remote(ask.model);
    return remote ? { remote } : { pass: await Pass.open(this.models.api, ask, settingsOf(state)) };
  }

  /** Returns its column, if that is a new one.
   * @param {State} state @param {Conversation} conversation @param {() => boolean} stale
   * @returns {Promise<BranchColumn | undefined>} */
  async show(state, conversation, stale) {
    const [ask, { column }] = [askOf(state, conversation), this];
    this.#root.hidden = !ask;
    if (column && same(column.pass.ask, ask) && same(column.ids, state.twin_ids)) {
      if (column.writing || column.written.length) return;
    }
    column?.stop();
    this.column = null;
    if (!ask) return void this.#root.replaceChildren();
    if (ask.model === this.#downloading) return;
    this.#say(tr`Loading ${ask.model}…`);
    try {
      const { pass, remote } = await this.open(state, conversation);
      if (stale()) return;
      if (!pass) return void (remote && this.#offer(remote));
      const kind = ask.model === conversation.base ? tr`base, ` : "";
      const about = tr`${kind}given the last question as plain text`;
      this.column = new BranchColumn(pass, { ...settingsOf(state), ids: state.twin_ids }, about);
      this.#root.replaceChildren(this.column.root);
      return this.column;
    } catch (error) {
      if (stale()) return;
      // Pointing at a token cancels the requests that are under way.
      if (isAbort(error)) return this.show(state, conversation, stale);
      this.#say(/** @type {Error} */ (error).message);
    }
  }

  /** @param {ModelEntry} entry */
  #offer({ name, download_mb }) {
    const onclick = async () => {
      this.#downloading = name;
      this.#say(tr`Loading ${name}…`);
      const failure = await this.models
        .download(name, (progress) => this.#say(...progress))
        .catch((error) => error.message);
      this.#downloading = null;
      if (failure) this.#say(failure, button);
      else this.redraw();
    };
    const size = download_mb ? tr` ${count(download_mb)} MB` : "";
    const button = element("button", { onclick, className: "primary" }, tr`Download${size}`);
    this.#say(tr`${name} is not on this machine yet. The download happens once.`, button);
  }

  /** @param {(Node | string)[]} parts */
  #say(...parts) {
    if (this.column) return;
    this.#root.replaceChildren(element("div", { className: "empty", role: "status" }, ...parts));
  }
}

/** @param {State} state @param {Conversation} conversation */
function askOf({ twin }, { turns }) {
  const prompt = turns.at(-1)?.content;
  return twin && prompt !== undefined ? { model: twin, prompt, generated: [], edits: [] } : null;
}

/** Those of the reply that it is compared with. @param {State} state */
const settingsOf = (state) => samplingOf(state.branches[0] ?? state);
