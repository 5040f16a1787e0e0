/** The two pickers: the token to explain, and its rival. */

import { byId, element } from "../../core/dom.js";
import { tr } from "../../core/language.js";
import { label, percent } from "../../core/words.js";
import { askForText } from "../../frame/notice.js";

/** @import { Pass } from "../../data/pass.js" */
/** @import { Store } from "../../core/store.js" */

const NONE = -1;
const TYPED = "typed";
const FROM_PROMPT = 40;

export class QuestionControls {
  /** @param {Store} store */
  constructor(store) {
    this.store = store;
  }

  /** @param {Pass} pass @param {State} state @param {number} row @param {() => boolean} stale
   * @returns {Promise<Question>} */
  async resolve(pass, state, row, stale) {
    const { candidates } = await pass.predictions(row, [row, row + 1]);
    /** @param {number} id */
    const find = async (id) =>
      candidates.find((guess) => guess.token.id === id)?.token ??
      /** @type {Piece} */ ((await pass.cell(pass.at("logits"), 0, row, id)).token);
    const token = await find(state.token ?? candidates[0].token.id);
    const runnerUp = candidates.find((guess) => guess.token.id !== token.id)?.token.id ?? NONE;
    const against = state.rival === token.id ? runnerUp : (state.rival ?? runnerUp);
    const rival = against === NONE ? null : await find(against);
    if (!stale()) {
      this.#offer(pass, "token", token, candidates);
      this.#offer(pass, "rival", rival, candidates);
    }
    return { pass, state, row, token, rival };
  }

  /** @param {Pass} pass @param {"token" | "rival"} key @param {Piece | null} chosen
   * @param {Guess[]} candidates */
  #offer(pass, key, chosen, candidates) {
    /** @type {HTMLSelectElement} */
    const select = byId(`why-${key}`);
    const likely = candidates.map(
      ({ token, probability }) =>
        new Option(`${label(token)} ${percent(probability)}`, `${token.id}`),
    );
    const seen = [...(chosen ? [chosen] : []), ...pass.tokens.slice(-FROM_PROMPT)];
    const others = [...new Map(seen.map((piece) => [piece.id, piece])).values()]
      .filter(({ id }) => !candidates.some(({ token }) => token.id === id))
      .map((piece) => new Option(label(piece), `${piece.id}`));
    select.replaceChildren(
      ...(key === "rival" ? [new Option(tr`no rival`, `${NONE}`)] : []),
      element("optgroup", { label: tr`Likeliest` }, ...likely),
      element("optgroup", { label: tr`Others` }, ...others, new Option(tr`Type a token…`, TYPED)),
    );
    const shown = String(chosen?.id ?? NONE);
    select.value = shown;
    select.onchange = () => {
      if (select.value !== TYPED) return this.store.set({ [key]: Number(select.value) });
      select.value = shown;
      this.#askFor(pass, key);
    };
  }

  /** @param {Pass} pass @param {"token" | "rival"} key */
  #askFor(pass, key) {
    const question = tr`Type one token. A word in mid-sentence starts with a space.`;
    askForText({ question, label: tr`Token`, verb: tr`Use` }, async (prompt) => {
      const { tokens } = await pass.api.send("tokenize", { model: pass.ask.model, prompt });
      if (tokens.length === 1) return void this.store.set({ [key]: tokens[0] });
      return tr`That is ${tokens.length} tokens for this model. Try just its beginning.`;
    });
  }
}
