/** The header's plain buttons: the views, the theme, the keys and Share. */

import { byId } from "../dom.js";
import { refreshPalette } from "../draw/palette.js";
import { toFragment } from "../state/url.js";
import { showKeys } from "./keys.js";
import { showLink } from "./notice.js";

/** @import { Store } from "../state/store.js" */

const THEME = "gptwalk.theme";

/** @param {Store} store @param {() => Partial<State>} resolved what the defaults stand for here */
export function attachHeader(store, resolved) {
  for (const button of byId("views").querySelectorAll("button")) {
    button.onclick = () => store.set({ view: button.name, t: 1, rows: null, cols: null });
  }
  byId("help").onclick = showKeys;
  byId("share").onclick = () => share({ ...store.state, ...resolved() });

  const dark = matchMedia("(prefers-color-scheme: dark)");
  const { dataset } = document.documentElement;
  dataset.theme = localStorage.getItem(THEME) ?? "";
  dark.onchange = refreshPalette;
  byId("theme").onclick = () => {
    const system = dark.matches ? "dark" : "light";
    const other = dark.matches ? "light" : "dark";
    dataset.theme = (dataset.theme || system) === system ? other : "";
    localStorage.setItem(THEME, dataset.theme);
    refreshPalette();
  };
}

/** @param {string} name */
export function markView(name) {
  for (const button of byId("views").querySelectorAll("button")) {
    button.ariaCurrent = button.name === name ? "page" : null;
  }
}

/** @param {State} state */
async function share(state) {
  const link = new URL(toFragment(state), location.href).href;
  try {
    await navigator.clipboard.writeText(link);
    byId("share").textContent = "Link copied";
    setTimeout(() => byId("share").replaceChildren("Share"), 1500);
  } catch {
    showLink(link); // plain HTTP on a local network has no clipboard
  }
}
