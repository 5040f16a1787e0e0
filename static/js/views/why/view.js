/** The Why view: which parts of the pass lie behind one predicted token. */

import { byId } from "../../core/dom.js";
import { tr } from "../../core/language.js";
import { clamp } from "../../core/numbers.js";
import { captionNodes } from "../../core/terms.js";
import { same } from "../../core/url.js";
import { say } from "../../core/words.js";
import { attachPointer } from "../../draw/pointer.js";
import { Stage } from "../../draw/stage.js";
import { withEdits } from "../../frame/edits/changes.js";
import { showTab } from "../../frame/header.js";
import { attribution } from "./attribution.js";
import { lens } from "./lens.js";
import { Patches } from "./patches.js";
import { patchingAnswer } from "./patching.js";
import { QuestionControls } from "./question.js";

/** @import { Pass } from "../../data/pass.js" */
/** @import { Editor } from "../../frame/editor.js" */
/** @import { Strip } from "../../frame/strip.js" */
/** @import { Store } from "../../core/store.js" */

export class WhyView {
  #stage = new Stage(byId("why-picture"));
  /** @type {{ findings: Finding[][], selected: Finding } | null} */
  #shown = null;
  /** The question on screen, and the pass that it was put to.
   * @type {{ ask: Pass["ask"], pins: Partial<State> } | null} */
  #asked = null;

  /** @param {Store} store @param {Strip} strip @param {Pick<Editor, "contrast">} editor */
  constructor(store, strip, editor) {
    this.store = store;
    this.strip = strip;
    this.question = new QuestionControls(store);
    this.patches = new Patches(store, editor);
    attachPointer(this.#stage, store, {
      go: (changes) => store.set({ ...this.#asked?.pins, ...changes }),
    });
    const walk = (more = {}) =>
      this.#shown &&
      store.set({
        ...this.#asked?.pins,
        view: "walk",
        detail: "numbers",
        row: store.state.row,
        ...this.#shown.selected.go,
        col: null,
        t: 1,
        ...more,
      });
    byId("why-to-walk").onclick = () => walk();
    this.#stage.root.ondblclick = () => walk();
    byId("why-apply").onclick = () => {
      const go = this.#shown?.selected.go;
      const { source } = this.patches;
      if (go) walk(withEdits([...store.state.edits, { op: "patch", ...go, source }]));
    };
    /** @type {View["keys"]} */
    this.keys = {
      ArrowRight: () => this.#move(0, 1),
      ArrowLeft: () => this.#move(0, -1),
      ArrowDown: () => this.#move(1, 0),
      PageDown: () => this.#move(1, 0),
      ArrowUp: () => this.#move(-1, 0),
      PageUp: () => this.#move(-1, 0),
      Enter: () => walk(),
    };
  }

  /** @type {View["show"]} */
  async show(pass, state, stale) {
    const tab = showTab(byId("why"), state.tab);
    if (tab !== "patching") this.patches.cancel();
    // Patching explains the last position's prediction, and its cells are the other positions.
    const row = tab === "patching" ? pass.tokens.length - 1 : pass.selection(state).row;
    this.strip.show(pass, row);
    byId("no-blocks").hidden = pass.layers > 0;
    if (!pass.layers) return;
    if (pass.broken)
      return this.#say(tr`An edit has made the logits NaN, so there is no prediction to explain.`);
    // An edit may change which tokens lead, and the question must not follow them unasked.
    const { ask, pins } = this.#asked ?? {};
    const edited = !same(ask, pass.ask) && same({ ...ask, edits: pass.ask.edits }, pass.ask);
    if (edited && !this.store.navigated && !state.talk) this.store.note({ ...pins });
    const question = await this.question.resolve(pass, this.store.state, row, stale);
    if (stale()) return;
    const { token, rival } = question;
    this.#asked = { ask: pass.ask, pins: { token: token.id, rival: rival?.id ?? -1 } };
    if (tab === "patching") {
      return this.patches.follow(question, (run) => {
        if (run.began) this.#draw(patchingAnswer(question, run.began, run.patched), run.running);
        else this.#say(run.problem);
      });
    }
    const answer = await (tab === "lens" ? lens : attribution)(question);
    if (!stale()) this.#draw(answer);
  }

  /** The part that is highlighted, which may be the most notable one rather than the state's. */
  get highlighted() {
    return this.#shown?.selected.go;
  }

  leave() {
    this.#asked = null;
    this.patches.cancel();
  }

  /** @param {Answer} answer @param {boolean} [changing] */
  #draw({ headline, findings, notable, draw }, changing = false) {
    const { state } = this.store;
    const isSelected = (/** @type {Finding} */ { go }) =>
      Object.entries(go).every(([key, value]) => value === state[/** @type {keyof State} */ (key)]);
    const selected = findings.flat().find(isSelected) ?? notable;
    this.#shown = { findings, selected };
    byId("why-headline").textContent = headline;
    byId("why-sentence").ariaBusy = String(changing);
    byId("why-sentence").replaceChildren(...captionNodes(selected.words));
    this.#stage.canvas.ariaLabel = headline;
    this.#stage.paint((pen) => draw(pen, selected));
    this.#enable(true);
  }

  /** @param {string} text */
  #say(text) {
    this.#shown = null;
    byId("why-headline").textContent = "";
    byId("why-sentence").replaceChildren(...captionNodes(say`${text}`));
    this.#stage.paint(() => {});
    this.#enable(false);
  }

  /** @param {boolean} on */
  #enable(on) {
    for (const id of ["why-to-walk", "why-apply"]) Object.assign(byId(id), { disabled: !on });
  }

  /** @param {number} down @param {number} across */
  #move(down, across) {
    if (!this.#shown) return;
    const { findings, selected } = this.#shown;
    const at = findings.findIndex((line) => line.includes(selected));
    const line = findings[clamp(at + down, 0, findings.length - 1)];
    const next = line[clamp(findings[at].indexOf(selected) + across, 0, line.length - 1)];
    this.store.set({ ...this.#asked?.pins, ...next.go }, "later");
  }
}
