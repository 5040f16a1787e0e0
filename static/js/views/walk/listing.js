/** The code panel: which listings show, where a click leads, and what a name holds. */

import { byId, indexAt, indexed, offerNumbers } from "../../core/dom.js";
import { codeOf, reaches } from "../../core/edits.js";
import { tr } from "../../core/language.js";
import { hideTip, showTip } from "../../core/tooltip.js";
import { count, number, say, strong, token, toneOf } from "../../core/words.js";
import { Code, isAssigned } from "../../frame/code.js";
import { rowWithin } from "../../pictures/subject.js";

/** @import { Line } from "../../frame/code.js" */

const LINES = 25; // that fit in the panel
const PREVIEWED = 5;

export class ListingPanel {
  #code = new Code(byId("listing"));
  /** @type {Focus | null} */
  #focus = null;
  /** @type {Element | null} */
  #hovered = null;

  /** @param {(hookPoint: HookPoint) => void} go */
  constructor(go) {
    const { root } = this.#code;
    root.onclick = (event) => {
      const hookPoints = this.#hookPointsAt(event);
      const name = event.target instanceof Element ? event.target.textContent : "";
      const own = hookPoints.filter(({ step }) => step.line === hookPoints[0].step.line);
      const named = own.findLast(({ step }) => step.variable === name);
      if (hookPoints.length) go(named ?? own.find(({ step }) => !step.minor) ?? hookPoints[0]);
    };
    root.onpointerover = (event) => this.#describe(event).catch(hideTip);
    root.onpointerleave = () => {
      this.#hovered = null;
      hideTip();
    };
  }

  /** @param {Focus} focus @param {number[]} shape of the lit line's value @param {Place[]} faults */
  show(focus, shape, faults) {
    const isNew = focus.pass !== this.#focus?.pass;
    this.#focus = focus;
    const { pass, hookPoint, head } = focus;
    const { step, layer } = hookPoint;
    if (this.#code.show(visibleListings(pass.trace.listings, step)) || isNew) {
      const running = new Set(pass.hookPoints.flatMap(linesOf).map(String));
      for (const [index, { listing, line, node }] of this.#code.lines.entries()) {
        if (running.has(`${listing},${line}`)) indexed(node, index);
      }
    }
    this.#code.mark(faults);
    this.#code.annotate(
      pass.ask.edits.map((edit) => {
        const edited = pass.hookPoint(edit.step, 0).step;
        return {
          ...edited,
          text: codeOf(edit, edited),
          active: reaches(edit, { step: edited, layer }),
        };
      }),
    );
    this.#code.light(step, shape.join("×"));
    const file = pass.trace.listings.find(({ name }) => name === step.listing)?.file;
    byId("file").textContent = `${file}:${step.line}`;
    byId("round").textContent =
      layer === null && !focus.state.backward
        ? tr`guessing token ${count(pass.trace.tokens.length + 1)}`
        : "";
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
  #hookPointsAt(event) {
    const line = this.#code.lines[indexAt(event) ?? -1];
    if (!line || !this.#focus) return [];
    const { pass, state } = this.#focus;
    const { layer } = pass.selection(state);
    return pass.hookPoints.filter((each) => runsAt(each, line) && (each.layer ?? layer) === layer);
  }

  /** @param {PointerEvent} event */
  async #describe(event) {
    const name = event.target instanceof Element ? event.target.closest(".name") : null;
    const hookPoints = this.#hookPointsAt(event);
    this.#hovered = name;
    hideTip();
    if (!name || !hookPoints.length || !this.#focus) return;
    const { module } = hookPoints[0].step;
    if (module?.name === name.textContent && !isAssigned(name))
      return showTip(aboutModule(module), event);
    const earlier = this.#focus.pass.hookPoints.slice(0, hookPoints[0].index);
    const named = (isAssigned(name) ? hookPoints : earlier).findLast(
      ({ step }) => step.variable === name.textContent,
    );
    // The loop hands the model only the window, and takes back only the last row of logits.
    const { pass } = this.#focus;
    const { listing } = this.#code.lines[indexAt(event) ?? 0];
    const [loop] = pass.trace.listings;
    const inLoop = pass.trace.listings.some(
      (each) => each.name === listing && each.file === loop.file,
    );
    const maker = named?.step.role === "ids" && !inLoop ? pass.at("window") : named;
    const lastOnly = inLoop && maker?.step.role === "logits";
    const focus = lastOnly ? { ...this.#focus, row: pass.tokens.length - 1 } : this.#focus;
    const words =
      maker &&
      maker.step.kind !== "operation" &&
      (await aboutValue(focus, maker, name.textContent, lastOnly));
    if (words && this.#hovered === name) showTip(words, event);
  }
}

/** @param {HookPoint} hookPoint */
const linesOf = ({ step }) => [[step.listing, step.line], ...step.callers];

/** @param {HookPoint} hookPoint @param {Line} at */
function runsAt(hookPoint, { listing, line }) {
  return linesOf(hookPoint).some(([l, n]) => l === listing && n === line);
}

/** All of them if they fit; otherwise the loop's own file, or the model's listings.
 * @param {Listing[]} listings the loop first @param {Step} step */
function visibleListings(listings, step) {
  if (listings.some(({ foreign }) => foreign)) return withCaller(listings, step);
  if (listings.flatMap(({ lines }) => lines).length + listings.length <= LINES) return listings;
  const inLoop = (/** @type {Listing | undefined} */ listing) => listing?.file === listings[0].file;
  const lit = listings.find(({ name }) => name === step.listing);
  return listings.filter((listing) => inLoop(listing) === inLoop(lit));
}

/** One file at a time. If another file called into it, the line that did so comes first.
 * @param {Listing[]} listings @param {Step} step */
function withCaller(listings, step) {
  const own = listings.find(({ name }) => name === step.listing);
  if (!own?.foreign) return listings.filter(({ foreign }) => !foreign);
  const [name, line] = step.callers.findLast(([listing]) => listing !== step.listing) ?? [];
  const caller = listings.find((each) => each.name === name);
  if (!caller || own.lines.length > LINES) return [own];
  return [{ ...caller, lines: caller.lines.filter(({ number }) => number === line) }, own];
}

/** @param {NonNullable<Step["module"]>} module */
function aboutModule({ name, type, shapes, gpt2_name, llama_name }) {
  const all = Object.entries(shapes);
  const total = all.reduce((sum, [, shape]) => sum + shape.reduce((a, b) => a * b, 1), 0);
  const listed = all.map(([key, shape]) => `${key} ${shape.join("×")}`).join(", ");
  const size = total ? say`${total} parameters: ${listed}` : say`No parameters`;
  const [who, text] = gpt2_name
    ? [tr`GPT-2 and nanoGPT`, gpt2_name]
    : [tr`Llama's files`, llama_name];
  const theirs = text ? say`\n${who} call it ${{ text, tone: "ink", mono: true }}` : [];
  return say`${{ text: name, tone: "ink", mono: true }}, a ${type}\n${size}${theirs}`;
}

/** @param {Focus} focus @param {HookPoint} hookPoint @param {string} variable
 * @param {boolean} oneRow */
async function aboutValue({ pass, head, row }, hookPoint, variable, oneRow) {
  const { label, has_heads } = hookPoint.step;
  const at = rowWithin(pass, hookPoint, row);
  const [{ shape }, values] = await Promise.all([
    pass.cell(hookPoint, head, at, null),
    pass.row(hookPoint, head, at),
  ]);
  const first = Array.from(values.subarray(0, PREVIEWED), (value) =>
    hookPoint.step.axis === "id" ? String(value) : number(value),
  );
  const whose = pass.isSampled(hookPoint)
    ? []
    : say`${token(pass.tokens[row], "q")}${has_heads ? tr`, head ${head}` : ""}: `;
  const preview = first.join(", ") + (values.length > PREVIEWED ? ", …" : "");
  const size = shape.length ? say`, of shape ${strong(shape.slice(oneRow ? 1 : 0).join("×"))}` : [];
  return say`${{ text: variable, tone: toneOf(variable), mono: true }}: ${label}${size}\n${whose}${preview}`;
}
