/** The Break menu: the parts of the model that can be switched off, for the selected block and head. */

import { byId, element } from "../dom.js";
import { same } from "../state/url.js";
import { sceneOf } from "../walk/scene.js";
import { dragScore, toEdit, withEdits } from "./changes.js";
import { meaningOf, titleOf } from "./wording.js";

/** @import { Pass } from "../data/pass.js" */
/** @import { Store } from "../state/store.js" */

export class BreakMenu {
  /** @type {Pass | null} */
  #pass = null;

  /** @param {Store} store */
  constructor(store) {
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
    const { state } = store;
    const { layer, head } = pass.selection(state);
    const last = pass.moments.findLast((moment) => moment.layer === layer);
    /** @type {Edit[]} */
    const edits = [
      { op: "skip", step: "attn.masked" },
      { op: "unscale", step: "attn.scores" },
      { op: "zero", step: "embed.position" },
      { op: "skip", step: "attn.k_turned" },
      { op: "zero", step: "attn.mix", layer, head },
      { op: "zero", step: "mlp.out", layer },
      { op: "drop_residual", step: "attn.residual", layer },
      { op: "drop_residual", step: "mlp.residual", layer },
      { op: "skip", step: "attn.norm", layer },
      { op: "skip_block", step: last?.step.name ?? "", layer },
    ];
    const choices = edits.flatMap((edit) => {
      const { step } = pass.moment(edit.step, 0);
      if (step.name !== edit.step) return [];
      const others = state.edits.filter((each) => !same(each, edit));
      const on = others.length < state.edits.length;
      const visit = state.view === "walk" && !on ? toEdit(state, edit) : {};
      const toggle = () => store.set({ ...withEdits(on ? others : [...others, edit]), ...visit });
      return choice(titleOf(edit, step), meaningOf(edit, step), toggle, String(on));
    });
    const drag = async () => {
      const onKeys = pass.moment(state.step, layer).step.axis === "key";
      const where = { ...state, col: onKeys ? state.col : null };
      dragScore(store, await sceneOf(pass, where, pass.moment("attn.weights", layer)));
    };
    const title = `Drag a score in block ${layer}, head ${head}`;
    const dragging = choice(title, "Watch the softmax and the prediction follow.", drag, null);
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
