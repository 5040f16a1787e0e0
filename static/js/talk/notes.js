/** The speaker's second window. It shows what the talk's window tells it, and sends keys back. */

import { byId } from "../core/dom.js";

const SENT = ["PageDown", "PageUp", "b", "B", ".", "r", "R"];

import "../core/language.js";

const channel = new BroadcastChannel(location.hash.slice(1));

channel.onmessage = ({ data }) => {
  if (typeof data === "string") return; // a key from another window like this one
  for (const [id, text] of Object.entries(/** @type {Cue} */ (data))) byId(id).textContent = text;
};
channel.postMessage("hello");

addEventListener("keydown", (event) => {
  const key = { ArrowRight: "PageDown", ArrowLeft: "PageUp" }[event.key] ?? event.key;
  if (!SENT.includes(key) || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  channel.postMessage(key);
});
for (const button of document.querySelectorAll("footer button")) {
  button.addEventListener("click", () => channel.postMessage(button.getAttribute("name")));
}

sessionStorage.began ??= Date.now();
byId("timer").onclick = () => Object.assign(sessionStorage, { began: Date.now() });
setInterval(() => {
  const seconds = Math.floor((Date.now() - Number(sessionStorage.began)) / 1000);
  byId("timer").textContent =
    `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}, 250);
