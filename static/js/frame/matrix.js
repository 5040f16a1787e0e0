/** The keys and buttons that Walk and Heads share: selecting a cell, and zooming about it. */

import { clamp } from "../core/numbers.js";
import { zoomAbout } from "../draw/pointer.js";
import { following } from "../draw/zoom.js";

/** @import { Stage } from "../draw/stage.js" */
/** @import { Store } from "../core/store.js" */

export class MatrixControls {
  /** @param {HTMLElement} view @param {Stage} stage @param {Store} store
   * @param {() => Subject | Focus | null} subjectNow */
  constructor(view, stage, store, subjectNow) {
    this.stage = stage;
    this.store = store;
    this.buttons = [
      .../** @type {NodeListOf<HTMLButtonElement>} */ (view.querySelectorAll(".zoom button")),
    ];
    /** @param {(subject: Subject | Focus, by: number) => void} action @param {number} by */
    const bound = (action, by) => () => {
      const subject = subjectNow();
      if (subject) action.call(this, subject, by);
    };
    for (const button of this.buttons) button.onclick = bound(this.#zoom, Number(button.value));
    /** @type {View["keys"]} */
    this.keys = {
      ArrowUp: bound(this.#moveRow, -1),
      ArrowDown: bound(this.#moveRow, 1),
      ",": bound(this.#moveColumn, -1),
      ".": bound(this.#moveColumn, 1),
      "Shift+ArrowUp": bound(this.moveHead, -1),
      "Shift+ArrowDown": bound(this.moveHead, 1),
      "+": bound(this.#zoom, 0.5),
      "=": bound(this.#zoom, 0.5),
      "-": bound(this.#zoom, 2),
      0: () => Boolean(store.state.rows ?? store.state.cols) && bound(this.#zoom, 0)(),
    };
  }

  /** Call once the picture is drawn. */
  refresh() {
    const { rows, cols } = this.store.state;
    const possible = this.stage.pen?.zoomables.some((each) => !each.fixedCols) ?? false;
    const [out, closer] = this.buttons;
    out.disabled = !(rows || cols);
    for (const button of [out, closer]) button.style.visibility = possible ? "" : "hidden";
  }

  /** @param {Focus} focus @param {number} by */
  moveHead({ pass }, by) {
    const head = clamp(pass.selection(this.store.state).head + by, 0, Math.max(0, pass.heads - 1));
    this.store.set({ head, col: null }, "later");
  }

  /** @param {Focus} focus @param {number} by */
  #moveRow({ pass, row: shown }, by) {
    const { state } = this.store;
    const row = clamp(
      (state.row === null ? shown : pass.selection(state).row) + by,
      0,
      pass.tokens.length - 1,
    );
    this.store.set({ row, col: null, rows: following(state.rows, row) }, "later");
  }

  /** @param {Subject | Focus} subject @param {number} by */
  #moveColumn(subject, by) {
    if (!("cell" in subject)) return;
    const { pass, hookPoint, cell, row } = subject;
    const { state } = this.store;
    const col = clamp((state.col ?? cell.col) + by, 0, pass.columns(hookPoint.step) - 1);
    // The mask's picture has an example row of its own, which must stay when its column moves.
    const stay = hookPoint.step.kind === "mask" ? { row } : {};
    this.store.set({ ...stay, col, cols: following(state.cols, col) }, "later");
  }

  /** @param {Subject | Focus} subject @param {number} factor */
  #zoom(subject, factor) {
    if ("cell" in subject) zoomAbout(this.stage, this.store, factor, subject.cell);
  }
}
