/** The card under a written token: what else it could have been, and what its pass attended to. */

import { byId, element, wordNodes } from "../../core/dom.js";
import { tr } from "../../core/language.js";
import { clamp, largest } from "../../core/numbers.js";
import { bothChances, label, percent, say, strong, token } from "../../core/words.js";

/** @import { BranchColumn } from "./branch.js" */
/** @typedef {{ column: BranchColumn, index: number }} Place */

const ALTERNATIVES = 6;
const NO_CACHE_LESSON = ["recorded", "bigram"];

export class Inspector {
  root = byId("inspector");
  /** @type {Place | null} */
  place = null;

  /** @param {(place: Place, id: number) => void} branch @param {(place: Place) => void} walk
   * @param {(place: Place) => void} seeCache */
  constructor(branch, walk, seeCache) {
    byId("token-to-cache").onclick = () => this.place && seeCache(this.place);
    this.branch = branch;
    byId("token-to-walk").onclick = () => this.place && walk(this.place);
  }

  /** @param {Place} place */
  open(place) {
    const { column, index } = place;
    if (column === this.place?.column && index === this.place.index) return;
    this.close();
    this.place = place;
    const { token: own, probability, alternatives } = column.written[index];
    showChances(own, { model: probability });
    const buttons = alternatives.slice(0, ALTERNATIVES).map((guess) => {
      const taken = guess.token.id === own.id;
      const onclick = () => (taken ? this.close() : this.branch(place, guess.token.id));
      const parts = [label(guess.token), percent(guess.probability)].map((text) =>
        element("span", {}, text),
      );
      const button = element(
        "button",
        { className: "mono", onclick, ariaCurrent: taken ? "true" : null },
        ...parts,
      );
      button.style.setProperty("--chance", `${100 * guess.probability}%`);
      return button;
    });
    byId("alternatives").replaceChildren(...buttons);
    byId("attended").textContent = column.pass.heads ? tr`Finding what it looked at…` : "";
    byId("token-to-cache").hidden = NO_CACHE_LESSON.includes(column.pass.trace.config.architecture);
    column.look(index, null);
    this.root.hidden = false;
    this.#position(column.nodes[index]);
    this.#attend(place).catch(() => byId("attended").replaceChildren());
  }

  close() {
    this.place?.column.look(null, null);
    this.place = null;
    this.root.hidden = true;
  }

  /** @param {Place} place */
  async #attend(place) {
    const { column, index } = place;
    column.pass.api.moveOn();
    const { ids, sampling, written } = column;
    const pass = await column.pass.after(ids.slice(0, index), ids[index], sampling);
    if (this.place === place) showChances(written[index].token, pass.chances);
    if (!pass.heads) return;
    const weights = await pass.attended(pass.tokens.length - 1);
    if (this.place !== place) return;
    column.look(index, weights);
    const key = weights.length > 1 ? largest(weights.subarray(1), 1)[0] + 1 : 0;
    const aside = key ? tr`, the first token aside` : "";
    const words = say`${strong(tr`Violet`, "accent")} is what it looked at, over all heads${aside}: most of all ${token(pass.tokens[key])}, with ${percent(weights[key])}.`;
    byId("attended").replaceChildren(...wordNodes(words));
    this.#position(column.nodes[index]);
  }

  /** Touching the token, so that the pointer can move straight onto it. @param {HTMLElement} node */
  #position(node) {
    const [at = node.getBoundingClientRect()] = node.getClientRects();
    const { offsetWidth: wide, offsetHeight: high, style } = this.root;
    const fits = at.bottom + high < innerHeight;
    const beside = at.right + wide < innerWidth ? at.right : at.left - wide;
    const x = fits || beside < 0 ? at.left - 12 : beside;
    const y = fits ? at.bottom + 2 : beside < 0 ? at.top - high : innerHeight - high - 4;
    style.left = `${clamp(x, 4, innerWidth - wide - 4)}px`;
    style.top = `${Math.max(4, y)}px`;
  }
}

/** @param {Piece} piece @param {Parameters<typeof bothChances>[0]} chances */
function showChances(piece, chances) {
  const words = say`${token(piece, "accent")} had ${bothChances(chances)}. Pick another of the model's guesses to branch from here:`;
  byId("inspected").replaceChildren(...wordNodes(words));
}
