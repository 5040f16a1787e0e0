/** What the pointer does on a stage: hover, click, drag to pan, wheel to zoom, and swipe. */

import { indexAt, untilIdle } from "../core/dom.js";
import { clamp } from "../core/numbers.js";
import { hideTip, showTip } from "../core/tooltip.js";
import { contains } from "./boxes.js";
import { panned, zoomed } from "./zoom.js";

/** @import { Store } from "../core/store.js" */
/** @import { Stage } from "./stage.js" */
/** @import { Zoom } from "./zoom.js" */
/** @import { Zoomable } from "./pen.js" */

const SWIPE = 48;

/**
 * @param {Stage} stage @param {Store} store
 * @param {object} handlers
 * @param {(changes: Partial<State>) => void} handlers.go
 * @param {(cell: Target["cell"]) => void} [handlers.hover]
 * @param {(direction: number) => void} [handlers.swipe]
 */
export function attachPointer(stage, store, { go, hover, swipe }) {
  const { root } = stage;
  /** @type {{ from: Point, zoom: Zoom, matrix?: Zoomable } | null} */
  let press = null;
  let dragged = false;
  const matrixAt = (/** @type {Point} */ point) =>
    stage.pen?.zoomables.find(({ box }) => contains(box, ...point));

  root.addEventListener("pointerdown", (event) => {
    const from = stage.pointOf(event);
    const { rows, cols } = store.state;
    press = { from, zoom: { rows, cols }, matrix: rows || cols ? matrixAt(from) : undefined };
    dragged = false;
  });
  const isOnHandle = (/** @type {PointerEvent} */ event) =>
    Boolean(stage.pen?.handle && contains(stage.pen.handle.box, ...stage.pointOf(event)));
  attachHandle(stage, store, isOnHandle, () => (dragged = true));

  root.addEventListener("pointermove", (event) => {
    if (press?.matrix && event.buttons) {
      const [x, y] = stage.pointOf(event).map((at, axis) => at - (press?.from[axis] ?? 0));
      dragged ||= Math.hypot(x, y) > 4;
      if (!dragged) return;
      const { box } = press.matrix;
      root.setPointerCapture(event.pointerId);
      hideTip();
      return store.set(panned(press.zoom, press.matrix, [x / box.w, y / box.h]), "later");
    }
    const target = stage.targetOf(event);
    root.style.cursor = isOnHandle(event)
      ? "grab"
      : target?.cell
        ? "crosshair"
        : target?.go
          ? "pointer"
          : "";
    if (target?.tip) showTip([target.tip], event, true);
    else hideTip();
    hover?.(target?.cell);
  });

  root.addEventListener("pointerup", (event) => {
    const [x, y] = stage.pointOf(event).map((at, axis) => at - (press?.from[axis] ?? at));
    const swiped = Math.abs(x) > SWIPE && Math.abs(x) > 2 * Math.abs(y);
    if (event.pointerType === "touch" && swiped && !dragged) swipe?.(-Math.sign(x));
    press = null;
  });

  root.addEventListener("pointerleave", () => {
    hideTip();
    hover?.(undefined);
  });

  root.addEventListener("click", (event) => {
    const byPointer = event.detail > 0;
    if (byPointer && dragged) return;
    const target = byPointer ? stage.targetOf(event) : null;
    const changes = target?.go ?? target?.cell ?? stage.pen?.links[indexAt(event) ?? -1]?.go;
    hideTip();
    if (changes) go(changes);
  });

  root.addEventListener(
    "wheel",
    (event) => {
      const point = stage.pointOf(event);
      const matrix = matrixAt(point);
      if (!matrix || !event.deltaY) return;
      event.preventDefault();
      const { x, y, w, h } = matrix.box;
      const factor = 2 ** clamp(event.deltaY / (event.ctrlKey ? 60 : 240), -0.5, 0.5);
      const at = /** @type {Point} */ ([(point[0] - x) / w, (point[1] - y) / h]);
      store.set(zoomed(store.state, matrix, factor, at), "later");
    },
    { passive: false },
  );
}

/** One drag is one entry in the history, and each pass is drawn before the next is asked for.
 * @param {Stage} stage @param {Store} store @param {(event: PointerEvent) => boolean} isOnHandle
 * @param {() => void} moved */
function attachHandle(stage, store, isOnHandle, moved) {
  const { root } = stage;
  /** How the next move enters the history. Null: nothing is held. @type {"push" | "later" | null} */
  let held = null;
  /** @type {(() => void) | null} */
  let waiting = null;
  root.addEventListener("pointerdown", (event) => (held = isOnHandle(event) ? "push" : null));
  root.addEventListener("touchmove", (event) => held && event.preventDefault(), { passive: false });
  root.addEventListener("pointermove", async (event) => {
    if (!held || !event.buttons) return;
    root.setPointerCapture(event.pointerId);
    moved();
    waiting = () => {
      const changes = stage.pen?.handle?.to(stage.pointOf(event));
      if (changes) store.set(changes, held ?? "later");
      held &&= "later";
    };
    await untilIdle();
    const send = waiting;
    waiting = null;
    send?.();
  });
  root.addEventListener("pointerup", () => (held = null));
}

/** Zoom in or out about a cell, as the buttons and the keys do. A factor of 0 shows everything.
 * @param {Stage} stage @param {Store} store @param {number} factor
 * @param {{ row: number, col: number }} cell */
export function zoomAbout(stage, store, factor, { row, col }) {
  const matrix = stage.pen?.zoomables.find((each) => !each.fixedCols);
  if (!matrix) return;
  if (!factor) return store.set({ rows: null, cols: null }, "replace");
  const { rows, cols } = store.state;
  const share = (/** @type {number} */ index, /** @type {Span} */ [start, stop]) =>
    clamp((index - start) / Math.max(1, stop - start - 1), 0, 1);
  /** @type {Point} */
  const at = [share(col, cols ?? [0, matrix.total[1]]), share(row, rows ?? [0, matrix.total[0]])];
  store.set(zoomed(store.state, matrix, factor, at), "replace");
}
