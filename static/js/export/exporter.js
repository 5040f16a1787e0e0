/** Exporting the pass on screen, or the whole talk, as one HTML file. */

import { byId, element, RECORDER } from "../core/dom.js";
import { toFragment } from "../core/url.js";
import { request } from "../data/http.js";
import { samplingOf } from "../data/pass.js";
import { download } from "../frame/files.js";
import { clearNotice, showNotice } from "../frame/notice.js";

/** @import { Recording } from "./recording.js" */

const MOST_BYTES = 80e6; // with all that a talk's scenes show

export class Exporter {
  /** @param {() => State} now */
  constructor(now) {
    this.now = now;
    byId("save-html").onclick = () => {
      byId("share-menu").hidePopover();
      this.#export(
        toFragment({ ...now(), talk: null, scene: 0, beat: 0, present: false }),
        "walk",
        false,
      );
    };
  }

  talk() {
    const name = this.now().talk ?? "";
    return this.#export(`#${new URLSearchParams({ talk: name })}`, name, true);
  }

  /** @param {string} start @param {string} name @param {boolean} optional whether passes may be left out */
  async #export(start, name, optional) {
    const bar = element("progress", { ariaLabel: "Exporting" });
    const busy = element("div", { id: "exporting", role: "status" }, "Exporting…", bar);
    document.body.append(busy);
    try {
      const { replies, states, stops } = await recorded(start, bar);
      bar.removeAttribute("value");
      const page = await (
        await request("api/export", JSON.stringify({ start, passes: passesOf(states, optional) }))
      ).text();
      const data = JSON.stringify({ replies, stops }).replaceAll("<", "\\u003c");
      const end = page.lastIndexOf("</body>");
      const script = `<script id="recorded" type="application/json">${data}</script>`;
      const file = new Blob([page.slice(0, end), script, page.slice(end)], { type: "text/html" });
      if (file.size > MOST_BYTES) {
        const sizes = `${Math.round(file.size / 1e6)} MB, and may be ${MOST_BYTES / 1e6}`;
        throw new Error(`The file would be ${sizes}. Use shorter prompts, or split the talk.`);
      }
      download(file, `${name}.html`);
    } catch (error) {
      showNotice([/** @type {Error} */ (error).message], { OK: clearNotice }, false);
    } finally {
      busy.remove();
    }
  }
}

/** A fresh copy of the page remembers nothing, so it asks for all that it shows.
 * @param {string} start @param {HTMLProgressElement} bar @returns {Promise<Recording>} */
function recorded(start, bar) {
  const frame = element("iframe", {
    name: RECORDER,
    src: `./?${start}`,
    id: "recorder",
    inert: true,
  });
  const done = new AbortController();
  document.body.append(frame);
  return new Promise((resolve) => {
    /** @param {MessageEvent} event */
    const listen = ({ source, data }) => {
      if (source !== frame.contentWindow) return;
      if (!data.recording) return void Object.assign(bar, { value: data.progress });
      done.abort();
      frame.remove();
      resolve(data.recording);
    };
    addEventListener("message", listen, { signal: done.signal });
  });
}

/** Each pass once. After them come their unedited twins, which an edited line is shown against.
 * @param {State[]} states @param {boolean} optional */
function passesOf(states, optional) {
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
