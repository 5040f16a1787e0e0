/** The tour's figures: small experiments that the server runs, and where the parameters live. */

import { byId, element, indexAt, indexed, wordNodes } from "../../core/dom.js";
import { clamp, range } from "../../core/numbers.js";
import { number } from "../../core/words.js";
import { attachPointer } from "../../draw/pointer.js";
import { Stage } from "../../draw/stage.js";
import { Code } from "../../frame/code.js";
import { markDifferences } from "./compare.js";
import { drawPanels } from "./panels.js";
import { parameters } from "./parameters.js";

/** @import { Pass } from "../../data/pass.js" */
/** @import { Pen } from "../../draw/pen.js" */
/** @import { Strip } from "../../frame/strip.js" */
/** @import { Store } from "../../core/store.js" */
/** @import { Panel } from "./panels.js" */
/**
 * @typedef {{ label: string, low: number, high: number, step: number, value: number }} Slider
 * @typedef {object} Figure
 * @property {string} headline
 * @property {Word[]} words
 * @property {(pen: Pen) => void} draw
 * @property {Record<string, number>} facts
 * @property {Listing[]} [listings]
 * @property {[listing: string, line: number][]} [lines] that can be lit
 * @property {boolean} [compared] whether two listings, side by side, are all that it shows
 * @property {Slider[]} [sliders]
 */

/** @param {Pass} pass @param {State} state @returns {Promise<Figure>} */
async function loadFigure(pass, state) {
  const name = state.tab;
  if (name === "parameters") return parameters(pass, pass.selection(state).layer);
  const { layer, head } = pass.selection(state);
  const found = await pass.question("figure", {
    figure: name,
    layer,
    head,
    numbers: state.numbers,
  });
  /** @type {Panel[]} */
  const panels = found.panels;
  return {
    ...found,
    compared: !panels.length,
    words: [found.sentence],
    draw: (pen) => drawPanels(pen, panels),
  };
}

export class FigureView {
  preload = loadFigure;
  /** @type {Record<string, number>} */
  facts = {};
  #code = new Code(byId("figure-listing"));
  #stage = new Stage(byId("figure-picture"));
  /** @type {[string, number][]} */
  #lines = [];

  /** @param {Store} store @param {Strip} strip */
  constructor(store, strip) {
    this.strip = strip;
    attachPointer(this.#stage, store, { go: (changes) => store.set(changes) });
    const light = (/** @type {number} */ index) =>
      this.#lines.length &&
      store.set({ line: this.#lines[clamp(index, 0, this.#lines.length - 1)][0] });
    const step = (/** @type {number} */ by) => () => light(this.#lit(store.state) + by);
    this.#code.root.onclick = (event) => light(indexAt(event) ?? this.#lit(store.state));
    byId("figure-sliders").oninput = () => {
      const inputs = [...byId("figure-sliders").querySelectorAll("input")];
      store.set({ numbers: inputs.map((input) => input.valueAsNumber) }, "later");
    };
    /** @type {View["keys"]} */
    this.keys = { ArrowRight: step(1), PageDown: step(1), ArrowLeft: step(-1), PageUp: step(-1) };
  }

  /** @type {View["show"]} */
  async show(pass, state, stale) {
    const figure = await loadFigure(pass, state);
    if (stale()) return;
    const { headline, words, draw, listings = [], lines = [], sliders = [] } = figure;
    [this.facts, this.#lines] = [figure.facts, lines];
    this.strip.show(pass, null);
    byId("figure-headline").textContent = headline;
    byId("figure-sentence").replaceChildren(...wordNodes(words));
    showSliders(sliders);
    byId("figure-code").hidden = !listings.length;
    byId("figure").classList.toggle("compared", figure.compared === true);
    if (figure.compared) this.#compare(listings, state);
    else if (listings.length) {
      const index = this.#lit(state);
      const [listing, line] = lines[index];
      this.#code.show(listings);
      for (const each of this.#code.lines)
        indexed(
          each.node,
          lines.findIndex(([name]) => name === each.listing),
        );
      this.#code.light({ listing, line, variable: "", callers: [] }, "");
      byId("figure-file").textContent = `${listings[index].file}:${line}`;
    }
    this.#stage.canvas.ariaLabel = headline;
    this.#stage.paint(draw);
  }

  leave() {}

  /** @param {Listing[]} listings @param {State} state */
  #compare(listings, state) {
    this.#code.show(listings);
    const total = markDifferences(this.#code.root, listings, Number(state.line));
    this.#lines = range(0, total).map((n) => [String(n), 0]);
    byId("figure-file").textContent = "";
    if (state.present)
      byId("figure-sentence").textContent = `Difference ${this.#lit(state) + 1} of ${total}`;
  }

  /** @param {State} state */
  #lit({ line }) {
    return Math.max(
      0,
      this.#lines.findIndex(([name]) => name === line),
    );
  }
}

/** Sliders are reused, so that one stays under the finger. @param {Slider[]} sliders */
function showSliders(sliders) {
  const root = byId("figure-sliders");
  while (root.children.length > sliders.length) root.lastChild?.remove();
  for (const [n, { label, low, high, step, value }] of sliders.entries()) {
    const parts = () => [
      element("b"),
      element("span", { className: "mono", ariaHidden: "true" }),
      element("input", { type: "range" }),
    ];
    const [name, figure, input] = (
      root.children[n] ?? root.appendChild(element("label", {}, ...parts()))
    ).children;
    name.textContent = label;
    figure.textContent = step < 1 ? number(value) : String(value);
    Object.assign(input, { min: low, max: high, step });
    if (!input.matches(":active")) Object.assign(input, { value });
  }
}
