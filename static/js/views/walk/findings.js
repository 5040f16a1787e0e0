/** The mistakes found in the user's code: a mark at each line, and a card with the evidence. */

import { byId, element } from "../../core/dom.js";
import { tr } from "../../core/language.js";
import { counted, number } from "../../core/words.js";
import { Code } from "../../frame/code.js";

/** @param {Place} a @param {Place} b */
const sameLine = (a, b) => a.listing === b.listing && a.line === b.line;

/** @type {Record<string, string>} */
const VERDICTS = { right: tr`Right`, wrong: tr`Not right yet` };

export class Findings {
  /** @type {Mistake[]} */
  #all = [];
  /** @type {Focus | null} */
  #focus = null;
  /** One that was asked for, until the walk moves on. @type {Mistake | null} */
  #asked = null;
  /** @type {Mistake | undefined} */
  #shown;
  #place = "";

  /** @param {(hookPoint: HookPoint) => void} go @param {() => void} refresh */
  constructor(go, refresh) {
    this.go = go;
    this.refresh = refresh;
    byId("findings").onclick = () => {
      const at = this.#shown ? this.#all.indexOf(this.#shown) : -1;
      this.#visit(this.#all[(at + 1) % this.#all.length]);
    };
  }

  /** @param {Mistake} finding */
  #visit(finding) {
    if (finding.open) return finding.open();
    const at = this.#hookPointOf(finding);
    this.#asked = finding;
    this.#place = at ? placeOf(at) : this.#place;
    if (at) this.go(at);
    else this.refresh();
  }

  /** Call before the picture is measured. @param {Focus} focus @param {Mistake[]} all */
  show(focus, all) {
    const { hookPoint, state } = focus;
    if (this.#place !== placeOf(hookPoint) || !all.some((each) => each === this.#asked))
      this.#asked = null;
    [this.#focus, this.#all, this.#place] = [focus, all, placeOf(hookPoint)];
    byId("findings").hidden = !all.length;
    const verdict = all.length === 1 && all[0].open ? all[0].kind : "";
    byId("findings").dataset.state = verdict;
    byId("findings").textContent = VERDICTS[verdict] ?? counted(all.length, "finding");
    byId("findings").title = verdict
      ? tr`Show the verdict`
      : tr`Go to the next mistake that was found`;
    const isHere = (/** @type {Mistake} */ each) => !each.open && isAt(each, hookPoint);
    const here = state.detail === "map" ? undefined : all.find(isHere);
    const shown = state.present ? undefined : (this.#asked ?? here);
    if (shown !== this.#shown && shown) fill(shown, !this.#hookPointOf(shown));
    this.#shown = shown;
    byId("finding").hidden = !shown;
    const listed = state.detail === "map" && !state.present && !shown ? all : [];
    const button = (/** @type {Mistake} */ each) =>
      element(
        "button",
        { onclick: () => this.#visit(each), className: each.kind === "right" ? "solved" : "" },
        element("b", {}, each.title.replaceAll("`", "")),
        each.place.line ? ` ${each.place.listing}:${each.place.line}` : "",
      );
    byId("finding-list").replaceChildren(...listed.map(button));
  }

  /** The very expression if it is a step, or else the last step on its line. @param {Mistake} finding */
  #hookPointOf(finding) {
    const { pass, state } = this.#focus ?? {};
    const near = pass?.hookPoints.filter((each) => isAt(finding, each)) ?? [];
    const inBlock = near.filter(({ layer }) => (layer ?? state?.layer) === state?.layer);
    const exact = inBlock.find(({ step }) => `${step.extent}` === `${finding.place.extent}`);
    return exact ?? inBlock.at(-1) ?? near[0];
  }
}

/** @param {HookPoint} hookPoint */
const placeOf = ({ step, layer }) => `${step.name} ${layer}`;

/** A step inside a fused call belongs to the line that makes the call.
 * @param {Mistake} finding @param {HookPoint} hookPoint */
function isAt({ place }, { step }) {
  const [listing, line] = step.callers.at(-1) ?? ["", 0];
  return (
    sameLine(place, step) ||
    (listing !== step.listing && sameLine(place, { ...step, listing, line }))
  );
}

/** @param {Mistake} finding @param {boolean} withCode whether the code panel cannot show its line */
function fill({ title, sentence, place, listing, evidence }, withCode) {
  byId("finding-title").textContent = title;
  byId("finding-place").textContent = `${place.listing}:${place.line}`;
  byId("finding-sentence").textContent = sentence;
  byId("finding-code").hidden = !withCode;
  const code = new Code(byId("finding-code"));
  const lines = listing.lines.filter(({ number }) => Math.abs(number - place.line) <= 1);
  code.show([{ ...listing, lines }]);
  code.light({ ...place, variable: "" }, "");
  byId("experiment").hidden = !evidence;
  byId("experiment-text").textContent = evidence?.experiment ?? "";
  const most = Math.max(...(evidence?.results ?? []).map(([, value]) => Math.abs(value))) || 1;
  const rows = (evidence?.results ?? []).map(([name, value]) => {
    const row = element("div", {}, element("dt", {}, name), element("dd", {}, number(value)));
    row.style.setProperty("--share", String(Math.abs(value) / most));
    return row;
  });
  byId("experiment-results").replaceChildren(...rows);
}
