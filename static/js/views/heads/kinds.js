/** Kinds of head: labelling, sorting and filtering by the scores that the server measures. */

import { byId, element } from "../../core/dom.js";
import { tr } from "../../core/language.js";
import { withPrompt } from "../../core/url.js";
import { counted } from "../../core/words.js";
import { ServerError } from "../../data/http.js";

/** @import { Pass } from "../../data/pass.js" */
/** @import { Store } from "../../core/store.js" */
/** @import { Head } from "./overview.js" */

const LABELLED = 0.4; // the least score that names a head
const FEWEST_LISTED = 4;
/** A head gets the first that fits. @type {Record<string, { title: string, letter: string, colour: string, does: string }>} */
const KINDS = {
  induction: {
    title: tr`Induction`,
    letter: "I",
    colour: "v",
    does: tr`finds the last time that this token came, and looks at what came next`,
  },
  duplicate: {
    title: tr`Duplicate`,
    letter: "D",
    colour: "k",
    does: tr`looks at earlier copies of the same token`,
  },
  previous: {
    title: tr`Previous token`,
    letter: "P",
    colour: "q",
    does: tr`looks one token back, whatever the text says`,
  },
  sink: {
    title: tr`Sink`,
    letter: "s",
    colour: "soft",
    does: tr`parks its attention on the first token when it has nothing to fetch`,
  },
};

/** @param {HeadKinds} kinds @param {Head} head */
export function kindOf(kinds, { layer, head }) {
  const scored = Object.entries(KINDS).map(([name, kind]) => ({
    ...kind,
    score: kinds[name].scores[layer][head],
  }));
  return scored.find(({ score }) => score >= LABELLED) ?? null;
}

export class KindControls {
  /** Of the model on screen. @type {HeadKinds | null} */
  measured = null;
  #model = "";

  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    const buttons = [null, ...Object.keys(KINDS)].map((kind) => {
      const onclick = () => {
        const [best] = this.ranked(kind) ?? [];
        store.set({ kind, ...(best && { layer: best.layer, head: best.head, col: null }) });
      };
      const { title = tr`All`, letter = "", colour = "" } = kind ? KINDS[kind] : {};
      const badge =
        letter && element("b", { className: `tone-${colour}`, ariaHidden: "true" }, `${letter} `);
      return element("button", { name: kind ?? "", onclick }, badge, title);
    });
    byId("head-kinds").replaceChildren(...buttons);
    byId("kind-example").onclick = () => {
      const prompt = this.measured?.[store.state.kind ?? ""].example;
      if (prompt) store.set(withPrompt(store.state, prompt));
    };
  }

  /** Returns whether there is anything new. @param {Pass} pass */
  async measure(pass) {
    if (this.measured) return false;
    const kinds = await pass.kinds().catch((error) => {
      if (error instanceof ServerError && error.code === "invalid_value") return null;
      throw error;
    });
    if (this.#model === pass.ask.model) this.measured = kinds;
    return true;
  }

  /** The heads of a kind, the highest score first. Null if all heads are wanted. */
  ranked(kind = this.store.state.kind) {
    if (!kind || !Object.hasOwn(KINDS, kind) || !this.measured) return null;
    return this.measured[kind].scores
      .flatMap((scores, layer) => scores.map((score, head) => ({ layer, head, score })))
      .sort((a, b) => b.score - a.score)
      .filter(({ score }, n) => score >= LABELLED || n < FEWEST_LISTED);
  }

  /** @param {Pass} pass */
  show(pass) {
    if (pass.ask.model !== this.#model) this.measured = null;
    this.#model = pass.ask.model;
    const ranked = this.ranked();
    const kind = (ranked && this.store.state.kind) ?? "";
    for (const button of byId("head-kinds").querySelectorAll("button")) {
      button.ariaPressed = String(button.name === kind);
    }
    byId("kind-example").hidden = !this.measured?.[kind]?.example;
    const total = counted(pass.layers * pass.heads, "head");
    const found = ranked?.filter(({ score }) => score >= LABELLED).length;
    byId("heads-title").textContent = ranked ? tr`${found} of ${total}` : tr`All ${total}`;
    const colours = this.store.state.hide_first
      ? tr` Each is coloured up to its own largest weight.`
      : "";
    byId("heads-note").textContent = ranked
      ? tr`Such a head ${KINDS[kind].does}. ${found ? tr`Its score is` : tr`These come nearest. A score is`} the share of attention that does so, on random tokens said twice.`
      : tr`${matchMedia("(hover: none)").matches ? tr`Tap a head to see it below` : tr`Point to preview, click to lock`}. A letter marks a measured habit.${colours}`;
  }
}
