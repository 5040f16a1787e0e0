/** Gathering what an export holds: the replies that a moment needs, and its passes. */

import { element, RECORDER } from "../core/dom.js";
import { catalogue } from "../core/language.js";
import { samplingOf } from "../data/pass.js";

/** @import { Recording } from "./recording.js" */

/** @param {string} page @param {Record<string, object>} data by the id under which the page finds it */
export function withData(page, data) {
  const end = page.lastIndexOf("</body>");
  const scripts = Object.entries({ ...data, ...(catalogue && { catalogue }) }).map(
    ([id, value]) =>
      `<script id="${id}" type="application/json">${JSON.stringify(value).replaceAll("<", "\\u003c")}</script>`,
  );
  return new Blob([page.slice(0, end), ...scripts, page.slice(end)], { type: "text/html" });
}

/** A fresh copy of the page remembers nothing, so it asks for all that it shows.
 * @param {string} start @param {HTMLProgressElement} [bar] @returns {Promise<Recording>} */
export function recorded(start, bar, isFigure = false) {
  const frame = element("iframe", {
    name: RECORDER,
    src: `./?${isFigure ? "figure" : ""}${start}`,
    id: "recorder",
    inert: true,
  });
  const done = new AbortController();
  document.body.append(frame);
  return new Promise((resolve, reject) => {
    /** @param {MessageEvent} event */
    const listen = ({ source, data }) => {
      if (source !== frame.contentWindow) return;
      if (!data.recording) return void Object.assign(bar ?? {}, { value: data.progress });
      done.abort();
      frame.remove();
      if (data.problem) reject(new Error(data.problem));
      else resolve(data.recording);
    };
    addEventListener("message", listen, { signal: done.signal });
  });
}

/** Each pass once. After them come their unedited twins, which an edited line is shown against.
 * @param {State[]} states @param {boolean} optional */
export function passesOf(states, optional) {
  const shown = states.filter(({ model, prompt }) => model !== null && prompt !== null);
  const twins = shown.map((state) => ({ ...state, edits: [] }));
  /** @type {Map<string, object>} */
  const passes = new Map();
  for (const [n, state] of [...shown, ...twins].entries()) {
    const { model, prompt, generated, edits, head, row } = state;
    const trace = { model, prompt, generated, edits, ...samplingOf(state) };
    const key = JSON.stringify(trace);
    if (!passes.has(key)) passes.set(key, { trace, head, row, optional: optional || n > 0 });
  }
  return [...passes.values()];
}
