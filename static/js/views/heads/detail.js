/** One head: as a matrix, as arcs, and painted on the running text. */

import { byId, element, indexAt, indexed, reveal } from "../../core/dom.js";
import { tr } from "../../core/language.js";
import { captionNodes } from "../../core/terms.js";
import { exact, fixed, runningText } from "../../core/words.js";
import { Stage } from "../../draw/stage.js";
import { paintAttention } from "../../frame/painting.js";
import { Looks } from "../../pictures/looks.js";
import { loadWeights, placeSquare } from "../../pictures/square.js";
import { subjectOf } from "../../pictures/subject.js";
import { kindOf } from "./kinds.js";

/** @import { Pass } from "../../data/pass.js" */
/** @import { Strip } from "../../frame/strip.js" */

/** @param {Pass} pass @param {State} state */
export async function loadHead(pass, state) {
  const hookPoint = pass.at("attention weights", state.layer);
  const { head, row } = pass.selection(state);
  const [subject, map, weights] = await Promise.all([
    subjectOf(pass, state, hookPoint),
    loadWeights(pass, hookPoint, head, state),
    pass.row(hookPoint, head, row),
  ]);
  return { subject, map, weights };
}

export class HeadDetail {
  stage = new Stage(byId("head-picture"));
  #text = byId("head-text");
  /** @type {Pass | null} */
  #pass = null;
  /** @type {HTMLElement[]} */
  #words = [];

  /** @param {Strip} strip @param {(row: number) => void} select */
  constructor(strip, select) {
    this.strip = strip;
    this.#text.onclick = (event) => {
      const row = indexAt(event);
      if (row !== null) select(row);
    };
  }

  /** @param {Awaited<ReturnType<typeof loadHead>>} loaded @param {boolean} preview
   * @param {HeadKinds | null} kinds */
  show({ subject, map, weights }, preview, kinds) {
    const { pass, state, hookPoint, head, row, cell } = subject;
    const looks = new Looks(pass.tokens, row, weights, state.hide_first);
    const title = tr`Block ${hookPoint.layer}, head ${head}`;
    const kind = kinds && kindOf(kinds, { layer: hookPoint.layer ?? 0, head });
    const about = [kind && `${kind.title} ${fixed(kind.score, 2)}`, preview && tr`click to lock`];
    const hint = element(
      "span",
      { className: "tone-soft" },
      ...about.map((a) => (a ? ` · ${a}` : "")),
    );
    byId("head-title").replaceChildren(title, hint);
    byId("head-sentence").replaceChildren(...captionNodes(looks.sentence(cell.col)));
    const value = element("b", {}, exact(cell.value));
    byId("head-readout").replaceChildren(`weights[${row}, ${cell.col}] = `, value);
    this.strip.show(pass, row, weights, state.hide_first);
    this.#paintText(pass, row, weights, state.hide_first);
    this.stage.canvas.ariaLabel = tr`The attention of block ${hookPoint.layer}, head ${head}`;
    this.stage.paint((pen) => {
      const view = pass.window(hookPoint.step, state);
      const grid = placeSquare(pen, pen.main, map, pass.tokens, view, cell, "weights");
      grid.paint(pen);
      grid.markRow(pen, row);
      grid.markCell(pen, cell);
      looks.draw(pen, pen.side, cell.col, 1, 72, map.tiles[0]);
    });
  }

  /** @param {Pass} pass @param {number} row @param {Float32Array} weights @param {boolean} hideFirst */
  #paintText(pass, row, weights, hideFirst) {
    if (pass !== this.#pass) {
      this.#pass = pass;
      this.#words = runningText(pass.tokens).map((text, n) =>
        indexed(element("span", {}, text), n),
      );
      this.#text.replaceChildren(...this.#words);
    }
    paintAttention(this.#words, weights, hideFirst);
    this.#text.querySelector(".selected")?.classList.remove("selected");
    this.#words[row].classList.add("selected");
    reveal(this.#text, this.#words[row]);
  }
}
