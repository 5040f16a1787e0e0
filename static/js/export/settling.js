/** Waiting until the page shows all that it is going to. */

import { byId } from "../core/dom.js";

const UNDER_WAY = [
  "main[aria-busy=true]",
  // These go on after the page stops being busy.
  "#write:not([hidden]) .writing",
  "#inspector:not([hidden]) #attended:not(:empty, :has(b))",
  "#why:not([hidden]) #patching-progress:not([hidden])",
].join();

/** Throws what the page says, if it cannot show the state. */
export async function settled() {
  while (document.querySelector(UNDER_WAY)) {
    await new Promise((resolve) => {
      const observer = new MutationObserver(() => resolve(observer.disconnect()));
      observer.observe(document.body, { subtree: true, attributes: true, childList: true });
    });
  }
  if (!byId("notice").hidden) throw new Error(byId("notice").querySelector("p")?.textContent);
}
