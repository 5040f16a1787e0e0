/** The keyboard: keys go to the view, unless the control with the focus needs them. */

import { byId } from "../core/dom.js";
import { hideTip } from "../core/tooltip.js";

const CLICKER = ["PageUp", "PageDown"];

export function showKeys() {
  /** @type {HTMLDialogElement} */ (byId("keys")).showModal();
}

/** @param {() => View["keys"]} keysOfView @param {(erasing: boolean) => void} typing
 * @param {() => boolean} onStage whether the clicker's keys belong to a talk */
export function attachKeys(keysOfView, typing, onStage) {
  addEventListener("keydown", (event) => {
    if (isTaken(event)) return;
    const command = event.metaKey || event.ctrlKey !== event.altKey; // both: AltGr
    // The key itself then lands in the editor, which `typing` opens.
    if (command) return void (event.key === "v" && !event.altKey && typing(false));
    const named = event.key === " " ? "Space" : event.key;
    const key = event.shiftKey && named.length > 1 ? `Shift+${named}` : named;
    if (canScroll(key) && !(CLICKER.includes(key) && onStage())) return;
    const action = key === "?" ? showKeys : keysOfView()[key];
    if (action && action() !== false) {
      event.preventDefault();
      hideTip();
    } else if (/^.$|^Backspace$/u.test(key)) {
      typing(key === "Backspace");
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
  if (key === "Escape" && document.querySelector(":popover-open")) return true;
  if (CLICKER.includes(key)) return false;
  if (target.matches("textarea, select, [type=number], [type=text]")) return true;
  if (target.matches("[type=range]:not(#scrubber)")) return /^Arrow|^Home|^End/.test(key);
  return target.matches("button, input[type=checkbox]") && (key === " " || key === "Enter");
}

/** In a window too small for the page, these keys scroll it as far as it goes. @param {string} key */
function canScroll(key) {
  const { scrollTop, scrollHeight, clientHeight } = document.documentElement;
  if (key === "ArrowUp" || key === "PageUp") return scrollTop >= 1;
  return (key === "ArrowDown" || key === "PageDown") && scrollHeight - clientHeight - scrollTop > 1;
}
