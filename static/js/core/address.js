/** Where the state is written: in the address bar or, for a file in another page's frame, here.
 * A frame shares its parent's history, and a sandboxed one may not touch it. */

const start = document.querySelector("meta[name=start]")?.getAttribute("content") ?? null;
/** Whether this is one picture for a web page, or the hidden page that records one. */
export const isFigure = document.documentElement.matches(".embed") || location.search === "?figure";
/** Fragments, the latest last. Null where the browser keeps them. */
const kept = start !== null && (isFigure || self !== top) ? [location.hash || start] : null;
if (start && !kept && !location.hash) history.replaceState(null, "", start);

export const fragment = () => kept?.at(-1) ?? location.hash;

/** @param {string} next @param {boolean} isNew whether Back should return to the one before */
export function writeFragment(next, isNew) {
  if (kept) kept.splice(isNew ? kept.length : -1, 1, next);
  else history[isNew ? "pushState" : "replaceState"](null, "", next);
}

export function goBack() {
  if (!kept) return history.back();
  if (kept.length > 1) kept.pop();
  dispatchEvent(new Event("popstate"));
}

// A link within the page, as in the glossary, changes the fragment.
if (kept)
  addEventListener("hashchange", () => {
    kept.push(location.hash);
    dispatchEvent(new Event("popstate"));
  });
