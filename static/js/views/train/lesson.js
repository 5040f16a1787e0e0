/** One step of training, a line at a time, with the prompt as the text. */

import { byId, element, indexAt, indexed, reveal, slideTo } from "../../core/dom.js";
import { tr } from "../../core/language.js";
import { clamp } from "../../core/numbers.js";
import { stepOf } from "../../core/steps.js";
import { captionNodes } from "../../core/terms.js";
import { decodeJson } from "../../data/decode.js";
import { Animation } from "../../draw/animation.js";
import { attachPointer } from "../../draw/pointer.js";
import { Stage } from "../../draw/stage.js";
import { Code } from "../../frame/code.js";
import { inputs, predict, targets } from "./batch.js";
import { backward, matrixName, reset, steepestOf } from "./gradients.js";
import { losses, mean } from "./losses.js";
import { update } from "./update.js";

/** @import { Pass } from "../../data/pass.js" */
/** @import { Strip } from "../../frame/strip.js" */
/** @import { Store } from "../../core/store.js" */

/** @type {Record<string, (subject: LessonSubject) => LessonPicture>} */
const PICTURES = { inputs, targets, predict, losses, mean, backward, update, reset };

/** @param {Pass} pass @param {State} state
 * @returns {Promise<{ listing: Listing, steps: Step[], lesson: Lesson }>} */
export function loadLesson({ ask: { model }, tokens, api }, { seed, boost }) {
  const ask = { model, prompt: tokens.map(({ id }) => id), seed: Math.abs(seed), boost };
  return api.get("api/training/step", ask, decodeJson);
}

export class LessonTab {
  /** @type {Record<string, number>} */
  facts = {};
  /** @type {Partial<State>} */
  shown = {};
  #code = new Code(byId("lesson-listing"));
  #stage = new Stage(byId("lesson-picture"));
  #animation = new Animation();
  /** @type {Step[]} */
  #steps = [];
  /** @type {(t: number) => void} */
  #draw = () => {};
  #arriving = false;

  /** @param {Store} store @param {Strip} strip */
  constructor(store, strip) {
    this.store = store;
    this.strip = strip;
    const step = (/** @type {number} */ by) => this.#go(this.#index() + by, by > 0);
    attachPointer(this.#stage, store, { go: (changes) => store.set(changes), swipe: step });
    for (const root of [this.#code.root, byId("lesson-lines")]) {
      root.onclick = (event) => this.#go(indexAt(event) ?? this.#index(), true);
    }
    const chosen = (/** @type {string} */ id) =>
      Number(/** @type {HTMLInputElement} */ (byId(`lesson-${id}`)).value);
    for (const id of ["boost", "matrix"]) {
      byId(`lesson-${id}`).onchange = () =>
        store.set({ [id]: chosen(id), line: stepOf("weight update") });
    }
    byId("lesson-batch").onclick = () => store.set({ seed: store.state.seed + 1 });
    byId("lesson-progress").oninput = () => {
      this.#animation.stop();
      store.note({ t: chosen("progress") }, "later");
      this.#draw(store.state.t);
    };
    /** @param {"row" | "col"} key @param {number} by */
    const move = (key, by) => () =>
      store.set({ [key]: clamp((store.state[key] ?? 0) + by, 0, 7) }, "later");
    /** @type {View["keys"]} */
    this.keys = {
      ArrowRight: () => step(1),
      PageDown: () => step(1),
      Space: () => step(1),
      ArrowLeft: () => step(-1),
      PageUp: () => step(-1),
      ArrowUp: move("row", -1),
      ArrowDown: move("row", 1),
      ",": move("col", -1),
      ".": move("col", 1),
    };
    byId("lesson-back").onclick = () => this.keys.ArrowLeft();
    byId("lesson-forward").onclick = () => this.keys.ArrowRight();
  }

  /** @type {View["show"]} */
  async show(pass, state, stale) {
    const { listing, steps, lesson } = await loadLesson(pass, state);
    if (stale()) return;
    this.facts = { before: lesson.loss, after: lesson.loss_after };
    this.#steps = steps;
    const step = steps[this.#index()];
    const matrix = Math.min(state.matrix ?? steepestOf(lesson), lesson.matrices.length - 1);
    this.shown = { line: step.name, matrix };
    const selection = { row: state.row, col: state.col, matrix };
    const picture = PICTURES[step.kind]({ ...lesson, ...selection, trace: pass.trace });
    this.strip.show(pass, null);
    this.#showCode(listing, step, picture.shape);
    /** @type {HTMLSelectElement[]} */
    const [boosts, matrices] = [byId("lesson-boost"), byId("lesson-matrix")];
    const options = lesson.matrices.map((each, n) => new Option(matrixName(each), String(n)));
    matrices.replaceChildren(...options);
    [boosts.value, matrices.value] = [String(state.boost), String(matrix)];
    byId("lesson-headline").textContent = step.headline;
    byId("lesson-sentence").replaceChildren(...captionNodes(picture.words));
    this.#stage.canvas.ariaLabel = tr`Picture of the ${step.label}`;
    this.#draw = (t) => {
      this.#stage.paint((pen) => picture.draw(pen, t), t < 1);
      slideTo(byId("lesson-progress"), t);
    };
    this.#animation.stop();
    if (this.#arriving) this.#animation.run(0, this.#draw);
    else this.#draw(state.t);
    this.#arriving = false;
  }

  leave() {
    this.#animation.stop();
  }

  #index() {
    const { line } = this.store.state;
    return Math.max(
      0,
      this.#steps.findIndex(({ name }) => name === line),
    );
  }

  /** @param {number} index @param {boolean} animated */
  #go(index, animated) {
    if (!this.#steps[index]) return;
    this.#arriving = animated;
    this.store.set({ line: this.#steps[index].name, t: 1 });
  }

  /** @param {Listing} listing @param {Step} step @param {string} shape */
  #showCode(listing, step, shape) {
    const steps = this.#steps;
    if (this.#code.show([listing])) {
      for (const { line, node } of this.#code.lines) {
        const index = steps.findIndex((each) => each.line === line);
        if (index >= 0) indexed(node, index);
      }
      const buttons = steps.map(({ name, label }, n) => {
        const title = element("span", { className: "tone-soft" }, label);
        const short = element("span", { className: "mono" }, name.replace("train.", ""));
        return indexed(element("button", {}, title, short), n);
      });
      byId("lesson-lines").replaceChildren(...buttons);
    }
    this.#code.light(step, shape);
    byId("lesson-file").textContent = `${listing.file}:${step.line}`;
    for (const [n, button] of [...byId("lesson-lines").children].entries()) {
      button.ariaCurrent = steps[n] === step ? "location" : null;
      if (steps[n] === step) reveal(byId("lesson-lines"), /** @type {HTMLElement} */ (button));
    }
  }
}
