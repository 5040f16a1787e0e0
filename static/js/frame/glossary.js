/** The glossary: one term beside the word that was clicked, or all of them. */

import { byId, element } from "../core/dom.js";
import { tr } from "../core/language.js";
import { clamp } from "../core/numbers.js";

export function showGlossary() {
  byId("term").hidePopover();
  /** @type {HTMLDialogElement} */ (byId("glossary")).showModal();
}

/** @param {Element} word */
function showTerm(word) {
  const [card, entry] = [byId("term"), byId(word.getAttribute("data-term") ?? "")];
  const all = element("button", { className: "inline", onclick: showGlossary }, tr`All terms`);
  card.replaceChildren(element("dl", {}, ...entry.cloneNode(true).childNodes), all);
  card.showPopover();
  const { left, top, bottom } = word.getBoundingClientRect();
  const fits = bottom + card.offsetHeight + 8 < innerHeight;
  card.style.left = `${clamp(left - 16, 4, innerWidth - card.offsetWidth - 4)}px`;
  card.style.top = `${fits ? bottom + 6 : Math.max(4, top - card.offsetHeight - 6)}px`;
}

/** @param {import("../core/store.js").Store} store */
export function attachGlossary(store) {
  /** @param {Event} event */
  const termAt = ({ target }) => (target instanceof Element ? target.closest(".term") : null);
  const close = () => byId("term").matches(":popover-open") && byId("term").hidePopover();
  addEventListener("click", (event) => {
    const word = termAt(event);
    if (word) showTerm(word);
    // A link in the glossary changes only the fragment, so the dialog would stay open.
    if (event.target instanceof Element && event.target.matches("#glossary a"))
      /** @type {HTMLDialogElement} */ (byId("glossary")).close();
  });
  /** These keys would otherwise also reach the view. @param {KeyboardEvent} event */
  const onKey = (event) => {
    const word = ["Enter", " "].includes(event.key) && termAt(event);
    if (!word) return;
    event.preventDefault();
    event.stopPropagation();
    showTerm(word);
  };
  addEventListener("keydown", onKey, true);
  store.subscribe(close);
}
