/** The keyboard: keys go to the view, unless the control with the focus needs them. */

import { byId } from "../core/dom.js";
import { hideTip } from "../core/tooltip.js";

const CLICKER = ["PageUp", "PageDown"];

export function showKeys() {
  /** @type {HTMLDialogElement} */ (byId("keys")).showModal();
}

/** @param {() => View["keys"]} keysOfView @param {(erasing: boolean) => void} typing */
export function attachKeys(keysOfView, typing) {
  addEventListener("keydown", (event) => {
    if (event.metaKey || event.ctrlKey !== event.altKey || isTaken(event)) return; // both: AltGr
    const named = event.key === " " ? "Space" : event.key;
    const key = event.shiftKey && named.length > 1 ? `Shift+${named}` : named;
    const action = key === "?" ? showKeys : keysOfView()[key];
    if (action) {
      event.preventDefault();
      hideTip();
      action();
    } else if (/^[\p{L}\p{N}"']$|^Backspace$/u.test(key)) {
      typing(key === "Backspace"); // the key itself then lands in the editor
    }
  });

  // A control that was used with the mouse gives the keys back, so Space plays and arrows step.
  let byPointer = false;
  addEventListener("pointerdown", () => (byPointer = true), true);
  addEventListener("keydown", () => (byPointer = false), true);
  for (const [type, controls] of [
    ["click", "button, [type=range], [type=checkbox]"],
    ["change", "select, [type=range]"],
  ]) {
    addEventListener(type, () => {
      const focused = document.activeElement;
      if (byPointer && focused instanceof HTMLElement && focused.matches(controls)) focused.blur();
    });
  }
}

/** @param {KeyboardEvent} event */
function isTaken({ target, key }) {
  if (!(target instanceof Element) || document.querySelector("dialog[open]")) return true;
  if (CLICKER.includes(key)) return false;
  if (target.matches("textarea, select, [type=number], [type=text]")) return true;
  if (target.matches("[type=range]:not(#scrubber)")) return /^Arrow|^Home|^End/.test(key);
  return target.matches("button, input[type=checkbox]") && (key === " " || key === "Enter");
}
