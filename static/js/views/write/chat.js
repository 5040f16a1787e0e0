/** A prompt as a conversation: its turns, the words about it, and the next question. */

import { byId, element } from "../../core/dom.js";
import { tr } from "../../core/language.js";
import { sum } from "../../core/numbers.js";
import { captionNodes } from "../../core/terms.js";
import { withPrompt } from "../../core/url.js";
import { counted, say, strong } from "../../core/words.js";
import { decodeJson } from "../../data/decode.js";
import { clearNotice, showNotice } from "../../frame/notice.js";

/** @import { Pass } from "../../data/pass.js" */
/** @import { Models } from "../../frame/models.js" */
/** @import { Store } from "../../core/store.js" */
/** @typedef {{ role: string, content: string, start: number, stop: number }} Turn */
/** `base` is the model that this one was tuned from.
 * @typedef {{ turns: Turn[], base: string | null }} Conversation */

/** @type {Conversation} */
const NONE = { turns: [], base: null };
const [HEADLINE, SENTENCE] = ["write-headline", "write-sentence"].map((id) => byId(id));
const PLAIN = { headline: HEADLINE.textContent, sentence: [...SENTENCE.childNodes] };

/** @param {string} model */
export const shortName = (model) => model.split("/").at(-1) ?? model;

/** Each turn's tokens in a bubble, with the template's tokens between the bubbles.
 * @param {HTMLElement[]} nodes one for each token @param {Turn[]} turns */
export function bubbles(nodes, turns) {
  let at = 0;
  /** @param {string} className @param {number} stop */
  const block = (className, stop) => {
    const own = nodes.slice(at, stop);
    at = Math.max(at, stop);
    return element("div", { className, dir: "auto" }, ...own);
  };
  const said = turns.filter(({ role }) => role !== "system");
  return [
    ...said.flatMap(({ role, start, stop }) => [
      block("markers", start),
      block(tr`turn ${role}`, stop),
    ]),
    block("markers", nodes.length),
  ];
}

export class Chat {
  conversation = NONE;
  /** @type {HTMLInputElement} */
  #field = byId("chat-question");

  /** @param {Store} store @param {Models} models
   * @param {{ reply: () => string, leave: () => void }} view */
  constructor(store, models, view) {
    this.store = store;
    this.models = models;
    this.view = view;
    byId("chat-markers").onclick = () => store.set({ markers: !store.state.markers });
    byId("chat-twin").onclick = () =>
      store.set({ twin: store.state.twin ? null : this.conversation.base, twin_ids: [] });
    byId("chat").onsubmit = (event) => {
      event.preventDefault();
      this.#ask(event.submitter === byId("chat-new")).catch((error) =>
        showNotice([error.message], { [tr`OK`]: clearNotice }, false),
      );
    };
  }

  /** @param {Pass} pass @returns {Promise<Conversation>} */
  async of({ api, ask: { model, prompt } }) {
    if (!this.models.chatty.has(model)) return NONE;
    return api.get("api/turns", { model, prompt }, decodeJson);
  }

  /** @param {Pass} pass @param {State} state @param {Conversation} conversation */
  show(pass, state, conversation) {
    this.conversation = conversation;
    const { turns, base } = conversation;
    const isChat = turns.length > 0;
    const { classList } = byId("write");
    classList.toggle("chat", isChat);
    classList.toggle("marked", state.markers);
    byId("chat").hidden = !this.models.chatty.has(pass.ask.model);
    byId("chat-new").hidden = byId("chat-markers").hidden = !isChat;
    byId("chat-twin").hidden = !isChat || !(base ?? state.twin);
    byId("chat-markers").ariaPressed = String(state.markers);
    byId("chat-twin").ariaPressed = String(state.twin !== null);
    this.#field.placeholder = isChat ? tr`Ask the next question` : tr`This is a chat model. Ask it`;
    const [headline, sentence] = isChat
      ? wordsFor(pass, state, conversation)
      : [PLAIN.headline, null];
    HEADLINE.textContent = headline;
    SENTENCE.replaceChildren(...(sentence ? captionNodes(sentence) : PLAIN.sentence));
  }

  /** The turns so far and the question, in the model's template, become the prompt.
   * @param {boolean} afresh */
  async #ask(afresh) {
    const { store, view, models } = this;
    const turns = afresh ? [] : this.conversation.turns;
    const earlier = turns.map(({ role, content }) => ({ role, content }));
    const reply = view.reply();
    // A question that has no reply yet gives way to the new one.
    if (earlier.length && reply) earlier.push({ role: "assistant", content: reply });
    else earlier.pop();
    const [model, question] = [models.current, this.#field.value];
    const { prompt } = await models.api.send("api/chat_prompt", { model, question, earlier });
    // A second Enter, or another model, may have overtaken this question.
    if (model !== models.current || question !== this.#field.value) return;
    this.#field.value = "";
    if (store.state.present) this.#field.blur(); // the speaker's keys work again
    view.leave(); // so that it writes on arrival
    store.set(withPrompt(store.state, prompt));
  }
}

/** @param {Pass} pass @param {State} state @param {Conversation} conversation
 * @returns {[headline: string, sentence: Word[]]} */
function wordsFor({ trace }, { markers, twin }, { turns, base }) {
  const all = trace.tokens.length;
  const said = turns.filter(({ role }) => role !== "system");
  const hidden = all - sum(said.map(({ start, stop }) => stop - start));
  const lost = trace.cropped ? tr` Its context has no room for the first ${trace.cropped}.` : "";
  const whole = strong(counted(all, "token"));
  if (twin && twin === base) {
    return [
      tr`Tuning teaches a model to take turns`,
      say`The tuned model learned to reply and then stop. The base model learned only to carry a text on.`,
    ];
  }
  if (markers) {
    return [
      tr`Hidden tokens say whose turn it is`,
      say`The template wrote ${strong(String(hidden), "v")} of these ${whole}. The model's turn ends when it writes an end token.${lost}`,
    ];
  }
  return [
    tr`A chat is one long text`,
    say`The model keeps no memory: it is given the whole conversation, ${whole}, and continues it.${lost}`,
  ];
}
