/** The one tooltip, which follows the pointer. */

import { byId, wordNodes } from "./dom.js";

const GAP = 14;

/** @param {Word[]} words @param {{ clientX: number, clientY: number }} at */
export function showTip(words, { clientX, clientY }, mono = false) {
  const tip = byId("tip");
  tip.replaceChildren(...wordNodes(words));
  tip.classList.toggle("mono", mono);
  tip.hidden = false;
  const x = Math.max(4, Math.min(clientX + GAP, innerWidth - tip.offsetWidth - 4));
  const fits = clientY + GAP + tip.offsetHeight < innerHeight;
  tip.style.translate = `${x}px ${fits ? clientY + GAP : clientY - GAP - tip.offsetHeight}px`;
}

export function hideTip() {
  byId("tip").hidden = true;
}
