/** The Break menu: the parts of the model that can be switched off, for the selected block and head. */

import { byId, element } from "../../core/dom.js";
import { meaningOf, titleOf } from "../../core/edits.js";
import { tr } from "../../core/language.js";
import { stepOf } from "../../core/steps.js";
import { same } from "../../core/url.js";
import { subjectOf } from "../../pictures/subject.js";
import { dragScore, isMasked, toEdit, withEdits } from "./changes.js";

/** @import { Pass } from "../../data/pass.js" */
/** @import { Store } from "../../core/store.js" */

export class BreakMenu {
  /** @type {Pass | null} */
  #pass = null;

  /** @param {Store} store @param {() => State} onScreen the state, with what the view highlights */
  constructor(store, onScreen) {
    this.onScreen = onScreen;
    this.store = store;
    byId("break-menu").addEventListener("beforetoggle", ({ newState }) => {
      if (newState === "open" && this.#pass) this.#fill(this.#pass);
    });
  }

  /** @param {Pass} pass */
  show(pass) {
    this.#pass = pass;
    byId("break").hidden = !pass.layers || this.store.state.view === "train";
  }

  /** @param {Pass} pass */
  #fill(pass) {
    const { store } = this;
    const state = this.onScreen();
    const { layer, head, row } = pass.selection(state);
    const last = pass.hookPoints.findLast((hookPoint) => hookPoint.layer === layer);
    /** @type {Edit[]} */
    const edits = [
      { op: "skip", step: stepOf("masked scores") },
      { op: "unscale", step: stepOf("scores") },
      { op: "zero", step: stepOf("position embedding") },
      { op: "skip", step: stepOf("turned keys") },
      { op: "zero", step: stepOf("blend"), layer, head },
      { op: "zero", step: stepOf("MLP update"), layer },
      { op: "drop_residual", step: stepOf("attention residual"), layer },
      { op: "drop_residual", step: stepOf("MLP residual"), layer },
      { op: "skip", step: stepOf("attention norm"), layer },
      { op: "skip_block", step: last?.step.name ?? "", layer },
    ];
    const choices = edits.flatMap((edit) => {
      const { step } = pass.hookPoint(edit.step, 0);
      const needsKind = ["unscale", "drop_residual"].includes(edit.op);
      if (step.name !== edit.step || (needsKind && step.kind === "operation")) return [];
      const others = state.edits.filter((each) => !same(each, edit));
      const on = others.length < state.edits.length;
      const visit = state.view === "walk" && !on ? toEdit(state, edit) : {};
      const toggle = () => store.set({ ...withEdits(on ? others : [...others, edit]), ...visit });
      return choice(titleOf(edit, step), meaningOf(edit, step), toggle, String(on));
    });
    const drag = async () => {
      const onKeys =
        state.view === "heads" || pass.hookPoint(state.step, layer).step.axis === "key";
      const hidden = isMasked(state, { row, col: state.col ?? 0 });
      const where = { ...state, row, col: onKeys && !hidden ? state.col : null };
      dragScore(store, await subjectOf(pass, where, pass.at("attention weights", layer)));
    };
    const title = tr`Drag a score in block ${layer}, head ${head}`;
    const dragging = choice(title, tr`Watch the softmax and the prediction follow.`, drag, null);
    byId("break-menu").replaceChildren(...choices, dragging);
  }
}

/** @param {string} title @param {string} meaning @param {() => void} action
 * @param {string | null} ariaPressed */
function choice(title, meaning, action, ariaPressed) {
  const onclick = () => {
    byId("break-menu").hidePopover();
    action();
  };
  const parts = [element("b", {}, title), element("small", {}, meaning)];
  return element("button", { onclick, ariaPressed, title: meaning }, ...parts);
}
