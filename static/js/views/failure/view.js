/** In place of every view while the user's code is broken: the line, and the pass up to it.
 * For an exercise: the line, and its values beside the right ones. */

import { byId, element, indexAt, indexed, wordNodes } from "../../core/dom.js";
import { tr } from "../../core/language.js";
import { clamp } from "../../core/numbers.js";
import { same } from "../../core/url.js";
import { attachPointer } from "../../draw/pointer.js";
import { Stage } from "../../draw/stage.js";
import { Code } from "../../frame/code.js";
import { drawCorners } from "../../pictures/operations/corners.js";
import { shapeText, wordsOf } from "../../pictures/operations/index.js";
import { showComparison, withCode } from "./comparison.js";

const ADVICE = {
  right: tr`Your model is starting, and will open here.`,
  unwritten: tr`Each time you save the file, your values appear here beside the right ones.`,
  other: tr`Save the file to try again.`,
};

export class FailureView {
  #code = new Code(byId("failure-listing"));
  #stage = new Stage(byId("failure-picture"));
  /** @type {Failure | null} */
  #failure = null;
  /** Among the operations that ran. One past the last is the one that failed. */
  #at = 0;
  keys = { ArrowLeft: () => this.#go(this.#at - 1), ArrowRight: () => this.#go(this.#at + 1) };

  /** @param {import("../../core/store.js").Store} store @param {() => Failure | null} current */
  constructor(store, current) {
    this.current = current;
    attachPointer(this.#stage, store, { go() {} });
    byId("failure-back").onclick = this.keys.ArrowLeft;
    byId("failure-forward").onclick = this.keys.ArrowRight;
    byId("failure-walk").onclick = () => this.current()?.exercise?.walk();
    this.#code.root.onclick = (event) => this.#go(indexAt(event) ?? this.#at);
  }

  async show() {}

  leave() {}

  async alone() {
    const failure = this.current();
    await Promise.resolve(); // until the view is uncovered, it has no size
    if (!failure || same(failure, this.#failure)) return;
    this.#failure = failure;
    const { title, sentence, place, shapes, exercise } = failure;
    const state = exercise?.state;
    byId("failure").dataset.state = state ?? "";
    byId("failure-title").replaceChildren(...withCode(title));
    byId("failure-place").textContent = `${place.listing}:${place.line}`;
    byId("failure-sentence").replaceChildren(...(exercise ? withCode(sentence) : [sentence]));
    byId("failure-sentence").className = exercise ? "" : "mono";
    const advice = byId("failure-advice");
    advice.textContent = ADVICE[state === "right" || state === "unwritten" ? state : "other"];
    advice.hidden = state === "right" && exercise?.model === "ready";
    byId("failure-walk").hidden = exercise?.model !== "ready";
    byId("failure-walk").textContent = state === "right" ? tr`Walk your model` : tr`Walk it anyway`;
    showComparison(exercise?.comparison);
    byId("failure-shapes").replaceChildren(
      ...shapes.map(([name, shape]) =>
        element("div", {}, element("dt", {}, name), element("dd", {}, shapeText(shape))),
      ),
    );
    byId("failure-pass").hidden = !failure.ran.length;
    this.#go(failure.ran.length);
  }

  /** @param {number} to */
  #go(to) {
    if (!this.#failure) return;
    const { ran, place: broken, listings } = this.#failure;
    this.#at = clamp(to, 0, ran.length);
    const { place } = ran[this.#at] ?? { place: broken };
    this.#code.show(listings.filter(({ name }) => name === place.listing));
    for (const { line, node } of this.#code.lines) {
      const isHere = (/** @type {Place} */ at) => at.listing === place.listing && at.line === line;
      const last = isHere(broken) ? ran.length : ran.findLastIndex((each) => isHere(each.place));
      if (last >= 0) indexed(node, last);
      node.classList.toggle("ran", Boolean(ran[last]));
      node.dataset.shape = ran[last] ? shapeText(ran[last].operation.result.shape) : "";
    }
    this.#code.mark([broken]);
    const shown = ran[Math.min(this.#at, ran.length - 1)];
    const shape = this.#at < ran.length ? shapeText(shown.operation.result.shape) : "";
    this.#code.light({ ...place, variable: "" }, shape);
    byId("failure-file").textContent = `${place.listing}:${place.line}`;
    if (!shown) return;
    const opening = this.#at === ran.length ? tr`Just before, on line` : tr`Line`;
    byId("failure-headline").textContent = `${opening} ${shown.place.line}: ${shown.headline}`;
    byId("failure-words").replaceChildren(...wordNodes(wordsOf(shown.operation)));
    this.#stage.paint((pen) => drawCorners(pen, pen.whole, shown.operation, [], 1, true));
  }
}
