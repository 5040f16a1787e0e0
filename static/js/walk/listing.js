/** The code panel: which listings show, where a click leads, and what a name holds. */

import { byId, indexAt, indexed, offerNumbers } from "../dom.js";
import { codeOf, reaches } from "../edits/wording.js";
import { hideTip, showTip } from "../frame/tooltip.js";
import { count, number, roleOf, say, strong, token } from "../words.js";
import { Code, isAssigned } from "./code.js";
import { rowWithin } from "./scene.js";

/** @import { Line } from "./code.js" */

const LINES = 25; // that fit in the panel
const PREVIEWED = 5;

export class ListingPanel {
  #code = new Code(byId("listing"));
  /** @type {Scene | null} */
  #scene = null;
  /** @type {Element | null} */
  #hovered = null;

  /** @param {(moment: Moment) => void} go */
  constructor(go) {
    const { root } = this.#code;
    root.onclick = (event) => {
      const moments = this.#momentsAt(event);
      const name = event.target instanceof Element ? event.target.textContent : "";
      const own = moments.filter(({ step }) => step.line === moments[0].step.line);
      if (moments.length) go(own.find(({ step }) => step.variable === name) ?? moments[0]);
    };
    root.onpointerover = (event) => this.#describe(event).catch(hideTip);
    root.onpointerleave = () => {
      this.#hovered = null;
      hideTip();
    };
  }

  /** @param {Scene} scene */
  show(scene) {
    this.#scene = scene;
    const { pass, moment, head, cell } = scene;
    const { step, layer } = moment;
    if (this.#code.show(visibleListings(pass.trace.listings, step))) {
      for (const [index, line] of this.#code.lines.entries()) {
        if (pass.moments.some((each) => runsAt(each, line))) indexed(line.node, index);
      }
    }
    this.#code.annotate(
      pass.ask.edits.map((edit) => {
        const edited = pass.moment(edit.step, 0).step;
        return {
          ...edited,
          text: codeOf(edit, edited),
          active: reaches(edit, { step: edited, layer }),
        };
      }),
    );
    this.#code.light(step, cell.shape.join("×"));
    const file = pass.trace.listings.find(({ name }) => name === step.listing)?.file;
    byId("file").textContent = `${file}:${step.line}`;
    byId("round").textContent =
      layer === null ? `guessing token ${count(pass.trace.tokens.length + 1)}` : "";
    /** @type {[string, number, number | null][]} */
    const choices = [
      ["layer", pass.layers, layer],
      ["head", pass.heads, step.has_heads ? head : null],
    ];
    for (const [id, total, value] of choices) {
      /** @type {HTMLSelectElement} */
      const select = byId(id);
      offerNumbers(select, total, value ?? 0);
      select.labels[0].hidden = value === null;
    }
  }

  /** What runs at the line under the pointer, in the current block. @param {Event} event */
  #momentsAt(event) {
    const line = this.#code.lines[indexAt(event) ?? -1];
    if (!line || !this.#scene) return [];
    const { pass, state } = this.#scene;
    const { layer } = pass.selection(state);
    return pass.moments.filter((each) => runsAt(each, line) && (each.layer ?? layer) === layer);
  }

  /** @param {PointerEvent} event */
  async #describe(event) {
    const name = event.target instanceof Element ? event.target.closest(".name") : null;
    const moments = this.#momentsAt(event);
    this.#hovered = name;
    hideTip();
    if (!name || !moments.length || !this.#scene) return;
    const { module } = moments[0].step;
    if (module?.name === name.textContent) return showTip(aboutModule(module), event);
    const earlier = this.#scene.pass.moments.slice(0, moments[0].index);
    const maker = (isAssigned(name) ? moments : earlier).findLast(
      ({ step }) => step.variable === name.textContent,
    );
    const words = maker && (await aboutValue(this.#scene, maker));
    if (words && this.#hovered === name) showTip(words, event);
  }
}

/** @param {Moment} moment @param {Line} at */
function runsAt({ step }, { listing, line }) {
  return [[step.listing, step.line], ...step.callers].some(([l, n]) => l === listing && n === line);
}

/** All of them if they fit; otherwise the loop's own file, or the model's listings.
 * @param {Listing[]} listings the loop first @param {Step} step */
function visibleListings(listings, step) {
  if (listings.flatMap(({ lines }) => lines).length + listings.length <= LINES) return listings;
  const inLoop = (/** @type {Listing | undefined} */ listing) => listing?.file === listings[0].file;
  const lit = listings.find(({ name }) => name === step.listing);
  return listings.filter((listing) => inLoop(listing) === inLoop(lit));
}

/** @param {NonNullable<Step["module"]>} module */
function aboutModule({ name, type, shapes, gpt2_name, llama_name }) {
  const all = Object.entries(shapes);
  const total = all.reduce((sum, [, shape]) => sum + shape.reduce((a, b) => a * b, 1), 0);
  const listed = all.map(([key, shape]) => `${key} ${shape.join("×")}`).join(", ");
  const size = total ? say`${total} parameters: ${listed}` : say`No parameters`;
  const [who, text] = gpt2_name ? ["GPT-2 and nanoGPT", gpt2_name] : ["Llama's files", llama_name];
  const theirs = text ? say`\n${who} call it ${{ text, role: "ink", mono: true }}` : [];
  return say`${{ text: name, role: "ink", mono: true }}, a ${type}\n${size}${theirs}`;
}

/** @param {Scene} scene @param {Moment} moment */
async function aboutValue({ pass, head, row }, moment) {
  const { variable, label, has_heads } = moment.step;
  const at = rowWithin(pass, moment, row);
  const [{ shape }, values] = await Promise.all([
    pass.cell(moment, head, at, null),
    pass.row(moment, head, at),
  ]);
  const first = Array.from(values.subarray(0, PREVIEWED), (value) =>
    moment.step.axis === "id" ? String(value) : number(value),
  );
  const whose = pass.isSampled(moment)
    ? []
    : say`${token(pass.tokens[row], "q")}${has_heads ? `, head ${head}` : ""}: `;
  const preview = first.join(", ") + (values.length > PREVIEWED ? ", …" : "");
  const size = shape.length ? say`, of shape ${strong(shape.join("×"))}` : [];
  return say`${{ text: variable, role: roleOf(variable), mono: true }}: ${label}${size}\n${whose}${preview}`;
}
