/** Figures: the lessons, small experiments that the server runs, and where the parameters live. */

import { byId, indexAt, indexed, RECORDER, untilIdle } from "../../core/dom.js";
import { tr } from "../../core/language.js";
import { clamp, range } from "../../core/numbers.js";
import { captionNodes } from "../../core/terms.js";
import { strong } from "../../core/words.js";
import { Animation } from "../../draw/animation.js";
import { attachPointer } from "../../draw/pointer.js";
import { Stage } from "../../draw/stage.js";
import { Code } from "../../frame/code.js";
import { showSiblings } from "../../frame/lessons.js";
import { ignoresEdits, lessonOf } from "../../pictures/lessons/index.js";
import { markDifferences } from "./compare.js";
import { Controls } from "./controls.js";
import { loadLesson } from "./lesson.js";
import { drawPanels } from "./panels.js";
import { parameters } from "./parameters.js";

/** @import { Pass } from "../../data/pass.js" */
/** @import { Pen } from "../../draw/pen.js" */
/** @import { Strip } from "../../frame/strip.js" */
/** @import { Store } from "../../core/store.js" */
/** @import { Panel } from "./panels.js" */
/**
 * @typedef {object} Figure
 * @property {string} headline
 * @property {Word[]} words
 * @property {(pen: Pen, t: number) => void} draw
 * @property {Record<string, number>} facts
 * @property {Listing[]} [listings]
 * @property {[listing: string, line: number][]} [lines] that can be lit
 * @property {boolean} [compared] whether two listings, side by side, are all that it shows
 * @property {Slider[]} [sliders]
 * @property {string[]} [fields] the labels of a lesson's text fields
 * @property {string[]} [usual] what each stands for while it is empty
 * @property {boolean} [refused] whether their text could not be used
 * @property {[listing: string, line: number]} [lit]
 * @property {[name: string, listing: string, line: number][]} [clickable]
 * @property {(by: number) => Partial<State> | null} [stepped]
 * @property {number} [row]
 */

/** @param {Pass} pass @param {State} state @returns {Promise<Figure>} */
async function loadFigure(pass, state) {
  const [name, lesson] = [state.tab, lessonOf(state)];
  if (lesson) return loadLesson(lesson, pass, state);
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
  ignoresEdits = ignoresEdits;
  preload = loadFigure;
  /** @type {Record<string, number>} */
  facts = {};
  #code = new Code(byId("figure-listing"));
  #stage = new Stage(byId("figure-picture"));
  #animation = new Animation(800);
  /** @type {[string, number][]} */
  #lines = [];
  /** @type {Figure | null} */
  #figure = null;
  /** What the picture on screen is of. It moves again only when this changes. */
  #subject = "";
  #backwards = false;

  /** @param {Store} store @param {Strip} strip */
  constructor(store, strip) {
    this.store = store;
    this.strip = strip;
    this.controls = new Controls(store);
    const light = (/** @type {number} */ index) =>
      this.#lines.length &&
      store.set({ line: this.#lines[clamp(index, 0, this.#lines.length - 1)][0] });
    const step = (/** @type {number} */ by) => async () => {
      if (!lessonOf(store.state)) return light(this.#lit(store.state) + by);
      // Quick presses each start from the picture that the one before led to.
      while (byId("main").ariaBusy === "true") await untilIdle();
      const changes = this.#figure?.stepped?.(by);
      if (!changes) return;
      this.#backwards = by < 0;
      store.set({ ...changes, t: 1 });
    };
    attachPointer(this.#stage, store, {
      go: (changes) => store.set({ ...changes, t: 1 }),
      swipe: (by) => step(by)(),
    });
    this.#code.root.onclick = (event) => {
      const index = indexAt(event);
      if (index !== null) light(index);
    };
    byId("chips").addEventListener("click", (event) => {
      const resets = indexAt(event) !== null && lessonOf(store.state)?.onSelect;
      if (resets) queueMicrotask(() => store.set(resets, "replace"));
    });
    /** @type {View["keys"]} */
    this.keys = { ArrowRight: step(1), PageDown: step(1), ArrowLeft: step(-1), PageUp: step(-1) };
  }

  /** @type {View["show"]} */
  async show(pass, state, stale) {
    const figure = await loadFigure(pass, state);
    if (stale()) return;
    const { headline, words, listings = [], lines = [], sliders = [], fields = [] } = figure;
    const lesson = lessonOf(state);
    [this.facts, this.#lines] = [
      figure.facts,
      figure.clickable?.map(([name]) => [name, 0]) ?? lines,
    ];
    this.strip.show(pass, figure.row ?? null);
    const aside = state.edits.length && ignoresEdits(state);
    byId("figure-headline").textContent = headline;
    byId("figure-sentence").replaceChildren(
      ...captionNodes([...words, aside ? strong(tr` Edits do not apply here.`, "k") : ""]),
    );
    this.controls.showSliders(sliders);
    this.controls.showFields(fields, state.words, figure.usual ?? []);
    showSiblings(byId("figure-siblings"), lesson ? state.tab : null);
    const { classList } = byId("figure");
    classList.toggle("compared", figure.compared === true);
    classList.toggle("lesson", lesson !== null);
    classList.toggle("promptless", lesson?.promptless === true);
    // While a text is being mended, the code stays, so that its field does not move.
    if (!(figure.refused && this.#figure)) byId("figure-code").hidden = !listings.length;
    if (figure.compared) this.#compare(listings, state);
    else if (listings.length)
      this.#showCode(figure, listings, figure.lit ?? lines[this.#lit(state)]);
    this.#stage.canvas.ariaLabel = headline;
    this.#play(figure, state, lesson !== null && window.name !== RECORDER);
  }

  leave() {
    this.#animation.stop();
    this.#figure = null;
    this.#subject = "";
    byId("figure").classList.remove("promptless");
  }

  /** @param {Figure} figure @param {State} state @param {boolean} moves */
  #play(figure, state, moves) {
    const subject = JSON.stringify([state.tab, figure.words, figure.facts]);
    const undone = this.#backwards ? this.#figure : null;
    const still = !moves || this.store.navigated || state.t < 1 || subject === this.#subject;
    [this.#figure, this.#subject, this.#backwards] = [figure, subject, false];
    this.#animation.stop();
    if (still) return this.#stage.paint((pen) => figure.draw(pen, state.t));
    this.#animation.run(0, (t) =>
      this.#stage.paint(
        (pen) => (undone && t < 1 ? undone.draw(pen, 1 - t) : figure.draw(pen, t)),
        t < 1,
      ),
    );
  }

  /** @param {Figure} figure @param {Listing[]} listings @param {[string, number]} lit */
  #showCode({ clickable, lines = [] }, listings, [listing, line]) {
    this.#code.show(listings);
    for (const each of this.#code.lines) {
      const index = clickable
        ? clickable.findIndex(([, name, at]) => name === each.listing && at === each.line)
        : lines.findIndex(([name]) => name === each.listing);
      if (index < 0) delete each.node.dataset.index;
      else indexed(each.node, index);
    }
    this.#code.light({ listing, line, variable: "", callers: [] }, "");
    const { file } = listings.find(({ name }) => name === listing) ?? listings[0];
    byId("figure-file").textContent = `${file}:${line}`;
  }

  /** @param {Listing[]} listings @param {State} state */
  #compare(listings, state) {
    this.#code.show(listings);
    const total = markDifferences(this.#code.root, listings, Number(state.line));
    this.#lines = range(0, total).map((n) => [String(n), 0]);
    byId("figure-file").textContent = "";
    if (state.present)
      byId("figure-sentence").textContent = tr`Difference ${this.#lit(state) + 1} of ${total}`;
  }

  /** @param {State} state */
  #lit({ line }) {
    return Math.max(
      0,
      this.#lines.findIndex(([name]) => name === line),
    );
  }
}
