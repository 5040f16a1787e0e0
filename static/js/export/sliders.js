/** Sliders in an export, which has no model: they move between stops that were recorded. */

import { tr } from "../core/language.js";
import { range } from "../core/numbers.js";
import { same } from "../core/url.js";

/** @import { Store } from "../core/store.js" */
/** By scene, click and slider.
 * @typedef {Record<string, { value: number, changes: Partial<State> }[]>} Stops */

const MOST_STOPS = 11;
const PANELS = "#figure-sliders, #walk-sampler, #edit-list";
const SLIDERS = `:is(${PANELS}) [type=range]`;
const SET_BY_SLIDERS = /** @type {const} */ (["numbers", "edits", "temperature", "top_k", "top_p"]);

/** @param {State} state @param {Element} slider */
function keyOf({ scene, beat }, slider) {
  const panel = slider.closest(PANELS);
  const index = [...(panel?.querySelectorAll("[type=range]") ?? [])].indexOf(slider);
  return `${scene} ${beat} ${panel?.id} ${index}`;
}

const sliders = () =>
  /** @type {HTMLInputElement[]} */ ([...document.querySelectorAll(SLIDERS)]).filter((each) =>
    each.checkVisibility(),
  );

/** Move each slider on screen through its stops, with the others left where they are.
 * @param {Store} store @param {Stops} stops @param {() => Promise<void>} settle */
export async function recordSliders(store, stops, settle) {
  const { state } = store;
  for (const n of sliders().keys()) {
    const own = [];
    for (const value of stopsOf(sliders()[n])) {
      Object.assign(sliders()[n], { value }).dispatchEvent(new Event("input", { bubbles: true }));
      await settle();
      own.push({
        value,
        changes: Object.fromEntries(SET_BY_SLIDERS.map((key) => [key, store.state[key]])),
      });
    }
    stops[keyOf(state, sliders()[n])] = own;
    store.set(state, "replace");
    await settle();
  }
}

/** @param {HTMLInputElement} slider */
function stopsOf({ min, max, step, valueAsNumber }) {
  const steps = Math.round((+max - +min) / +step);
  const places = range(0, MOST_STOPS).map((n) => Math.round((n * steps) / (MOST_STOPS - 1)));
  return new Set([valueAsNumber, ...places.map((place) => +min + place * +step)]);
}

/** Returns a function to call after each drawing, which disables the sliders that have no stops.
 * @param {Store} store @param {Stops} stops */
export function replaySliders(store, stops) {
  const stopsFor = (/** @type {EventTarget | null} */ slider) =>
    stops[keyOf(store.state, /** @type {Element} */ (slider))];
  /** @param {Event} event */
  const snap = (event) => {
    const own = stopsFor(event.target);
    if (!own) return;
    event.stopPropagation();
    const { valueAsNumber: wanted } = /** @type {HTMLInputElement} */ (event.target);
    const [nearest] = own.toSorted(
      (a, b) => Math.abs(a.value - wanted) - Math.abs(b.value - wanted),
    );
    if (!same({ ...store.state, ...nearest.changes }, store.state))
      store.set(nearest.changes, "later");
  };
  addEventListener("input", snap, true);
  return () => {
    for (const slider of [...sliders(), ...document.querySelectorAll("#write-sampler input")]) {
      const disabled = !stopsFor(slider);
      Object.assign(slider, { disabled, title: disabled ? tr`This needs the live model.` : "" });
    }
  };
}
