/** The prompt as chips. They select a token, and show where it looks. */

import { byId, element, indexAt, indexed, reveal, revealSoon } from "../core/dom.js";
import { tr } from "../core/language.js";
import { hideTip, showTip } from "../core/tooltip.js";
import { count, label, percent, visible } from "../core/words.js";
import { following } from "../draw/zoom.js";
import { paintAttention } from "./painting.js";

/** @import { Pass } from "../data/pass.js" */
/** @import { Store } from "../core/store.js" */

const CROPPED_SHOWN = 40;

export class Strip {
  #root = byId("chips");
  /** One for each token in the window. @type {HTMLElement[]} */
  #chips = [];
  /** @type {Pass | null} */
  #pass = null;
  /** @type {HTMLElement | undefined} */
  #selected;
  /** @type {Float32Array | null} */
  #weights = null;

  /** @param {Store} store */
  constructor(store) {
    const root = this.#root;
    root.onclick = (event) => {
      const row = indexAt(event);
      if (row !== null) store.set({ row, col: null, rows: following(store.state.rows, row) });
    };
    root.onpointermove = (event) => this.#describe(event);
    root.onpointerleave = hideTip;
    new ResizeObserver(() => this.#selected && reveal(root, this.#selected)).observe(root);
    root.addEventListener("wheel", ({ deltaY }) => root.scrollBy(deltaY, 0), { passive: true });
    byId("restart").onclick = () => store.set({ generated: [], row: null, col: null });
  }

  /** @param {Pass} pass @param {number | null} row the selected token
   * @param {Float32Array | null} [weights] its attention @param {boolean} [hideFirst] */
  show(pass, row, weights = null, hideFirst = false) {
    if (JSON.stringify(pass.ask) !== JSON.stringify(this.#pass?.ask)) this.#build(pass);
    if (weights || this.#weights) paintAttention(this.#chips, weights, hideFirst);
    this.#weights = weights;
    this.showNext(null);
    const chip = row === null ? undefined : this.#chips[row];
    if (chip === this.#selected) return;
    if (this.#selected) this.#selected.ariaSelected = "false";
    this.#selected = chip;
    if (!chip) return;
    chip.ariaSelected = "true";
    revealSoon(this.#root, chip);
  }

  /** The token that was drawn, perhaps still on its way up from the picture.
   * @param {Piece | null} piece @param {Point} [away] its distance from its place, in pixels */
  showNext(piece, [x, y] = [0, 0]) {
    const next = byId("next");
    const text = piece ? label(piece) : "?";
    next.hidden = false;
    if (next.textContent !== text) {
      next.textContent = text;
      if (this.#selected) revealSoon(this.#root, this.#selected);
    }
    next.classList.toggle("drawn", piece !== null);
    next.style.translate = `${x}px ${y}px`;
  }

  clear() {
    this.#pass = null;
    this.#root.replaceChildren();
    byId("next").hidden = true;
  }

  /** @param {Pass} pass */
  #build(pass) {
    const { tokens, cropped } = pass.trace;
    const firstWritten = pass.tokens.length - pass.ask.generated.length;
    const chip = (/** @type {Piece} */ piece, /** @type {string} */ kind) =>
      element(
        "span",
        {
          className: `chip ${kind}${piece.special ? " special" : ""}`,
          role: "option",
          ariaSelected: "false",
        },
        label(piece),
        piece.part_of ? element("small", {}, visible(piece.text)) : "",
      );
    const hidden = Math.max(0, cropped - CROPPED_SHOWN);
    const more = hidden ? [{ id: 0, text: `…${count(hidden)}` }] : [];
    const dropped = [...more, ...tokens.slice(hidden, cropped)].map((piece) =>
      chip(piece, "cropped"),
    );
    this.#chips = pass.tokens.map((piece, n) =>
      indexed(chip(piece, n >= firstWritten ? "written" : ""), n),
    );
    this.#root.replaceChildren(...dropped, ...this.#chips);
    queueMicrotask(() => this.#root.scrollTo(this.#root.scrollWidth, 0)); // as `revealSoon` does
    this.#pass = pass;
    this.#weights = null;
    this.#selected = undefined;
    byId("restart").hidden = !pass.ask.generated.length;
  }

  /** @param {PointerEvent} event */
  #describe(event) {
    if (event.target === this.#root || !this.#pass) return hideTip();
    const at = indexAt(event);
    if (at === null) return showTip([tr`Cropped: this falls outside the context.`], event);
    const { id, part_of, special } = this.#pass.tokens[at];
    const facts = [tr`position ${count(at)}`, tr`id ${id}`];
    if (special) facts.push(tr`a special token, which marks the text's structure`);
    if (part_of) facts.push(tr`some of the bytes of ${part_of}`);
    if (this.#weights) facts.push(tr`gets ${percent(this.#weights[at])} of the attention`);
    showTip([facts.join(" · ")], event);
  }
}
