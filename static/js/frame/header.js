/** The header's plain buttons: the views, their tabs, the theme and the keys. */

import { byId } from "../core/dom.js";
import { storage } from "../core/kept.js";
import { refreshPalette } from "../draw/palette.js";
import { showKeys } from "./keys.js";

/** @import { Store } from "../core/store.js" */

const THEME = "gptwalk.theme";

/** @param {Store} store */
export function attachHeader(store) {
  const leaving = () => (store.state.talk === "tour" ? { talk: null, scene: 0, beat: 0 } : {});
  // Why and Train read these keys too, and mean other things by them.
  const inputs = () =>
    store.state.view === "figure" ? { token: null, line: null, numbers: [], words: [] } : {};
  for (const button of byId("views").querySelectorAll("button")) {
    if (!button.name) continue; // it opens a menu
    button.onclick = () =>
      store.set({
        view: button.name,
        tab: null,
        t: 1,
        rows: null,
        cols: null,
        ...leaving(),
        ...inputs(),
      });
  }
  for (const button of tabs()) {
    button.onclick = () => store.set({ tab: button.name, t: 1, col: null });
  }
  byId("help").onclick = showKeys;

  const dark = matchMedia("(prefers-color-scheme: dark)");
  const { dataset } = document.documentElement;
  dataset.theme = storage("local")?.getItem(THEME) ?? "";
  dark.onchange = refreshPalette;
  byId("theme").onclick = () => {
    const system = dark.matches ? "dark" : "light";
    const other = dark.matches ? "light" : "dark";
    dataset.theme = (dataset.theme || system) === system ? other : "";
    storage("local")?.setItem(THEME, dataset.theme);
    refreshPalette();
  };
}

/** @param {ParentNode} [within] */
const tabs = (within = document) => [
  .../** @type {NodeListOf<HTMLButtonElement>} */ (within.querySelectorAll(".tabs button")),
];

/** Mark a view's chosen tab, and show only that tab's parts. Returns its name.
 * @param {HTMLElement} view @param {string | null} wanted */
export function showTab(view, wanted) {
  const buttons = tabs(view);
  const { name } = buttons.find((button) => button.name === wanted) ?? buttons[0];
  for (const button of buttons) button.ariaPressed = String(button.name === name);
  for (const part of /** @type {NodeListOf<HTMLElement>} */ (view.querySelectorAll("[data-tab]"))) {
    part.hidden = part.dataset.tab !== name;
  }
  return name;
}

/** @param {string} name of a view, "tour" or "lessons" */
export function markView(name) {
  for (const button of byId("views").querySelectorAll("button")) {
    button.ariaCurrent = (button.name || button.id) === name ? "page" : null;
  }
}
