/** Video and slides: a hidden copy of the page draws each frame, and the server encodes them. */

import { element, RECORDER } from "../core/dom.js";
import { tr } from "../core/language.js";
import { toFragment } from "../core/url.js";
import { lines, request } from "../data/http.js";

/** @import { Job } from "./jobs.js" */
/** @import { Studio } from "./studio.js" */

/** The stage that is laid out, in CSS pixels. */
const STAGES = { wide: [1280, 720], square: [1000, 1000] };
const HEIGHT = 1080;
const BATCH = 1.2e6; // characters. With one frame more, still within the limit on a request.

/** @param {string} format @param {Job} job @returns {Promise<Blob>} */
export async function film(format, { state, span, shape, small, bar, signal }) {
  const [wide, high] = STAGES[shape];
  const scale = HEIGHT / high / (small ? 2 : 1);
  const frame = element("iframe", {
    name: RECORDER,
    src: `./?studio${startOf(state, span)}`,
    className: "studio",
    inert: true,
    width: String(wide),
    height: String(high),
  });
  const ended = new AbortController();
  const over = AbortSignal.any([signal, ended.signal]);
  const work = async () => {
    const studio = await opened(frame);
    const { title, clicks, seconds } = await studio.plan(span, scale);
    const [width, height] = [wide, high].map((side) => Math.round(side * scale));
    // The server keeps the unfinished file only while this stream is open.
    const held = lines("api/export/start", { format, width, height, title, clicks, seconds }, over);
    const { id, rate } = (await held.next()).value;
    const listen = async () => {
      while (!(await held.next()).done);
    };
    listen().catch(() => {}); // the next request will say what went wrong
    await send(id, studio.frames(rate, format === "mp4"), bar, over);
    return (await request("api/export/finish", JSON.stringify({ id }), over)).blob();
  };
  try {
    return await new Promise((resolve, reject) => {
      signal.throwIfAborted();
      signal.addEventListener("abort", () => reject(signal.reason));
      work().then(resolve, reject);
    });
  } finally {
    ended.abort();
    frame.remove();
  }
}

/** One step keeps the words of the scene that it is in. @param {State} state @param {Job["span"]} span */
function startOf(state, span) {
  if (span === "talk") return `#${new URLSearchParams({ talk: state.talk ?? "", present: "1" })}`;
  const alone = span === "pass" && state.view !== "slide";
  const outside = alone && { talk: null, scene: 0, beat: 0, aside: false };
  return toFragment({ ...state, ...outside, present: true });
}

/** @param {HTMLIFrameElement} frame @returns {Promise<Studio>} */
function opened(frame) {
  return new Promise((resolve, reject) => {
    // Modules run before `load`, so by then the page has answered or never will.
    frame.addEventListener("studio", (event) => resolve(/** @type {CustomEvent} */ (event).detail));
    frame.onload = () =>
      reject(new Error(tr`The page could not be opened again. Check that the server is running.`));
    document.body.append(frame);
  });
}

/** The server encodes one batch while the next is drawn.
 * @param {string} id @param {ReturnType<Studio["frames"]>} drawn
 * @param {HTMLProgressElement} bar @param {AbortSignal} signal */
async function send(id, drawn, bar, signal) {
  /** @type {import("./studio.js").Frame[]} */
  const batch = [];
  /** @type {Promise<unknown>} */
  let sending = Promise.resolve();
  const flush = async () => {
    await sending;
    // Whatever watches the browser's requests, as Playwright does, would be sent a copy of a string.
    const body = /** @type {any} */ (new Blob([JSON.stringify({ id, frames: batch.splice(0) })]));
    sending = request("api/export/frames", body, signal);
    sending.catch(() => {}); // it is thrown where it is next waited for
  };
  for await (const { done, ...frame } of drawn) {
    bar.value = done;
    const last = batch.at(-1);
    if (last?.count && last.image === frame.image) last.count += frame.count ?? 0;
    else batch.push(frame);
    await breathe();
    if (batch.length >= 30 || batch.reduce((sum, { image }) => sum + image.length, 0) > BATCH)
      await flush();
  }
  await flush();
  await sending;
}

/** Lets a click on Cancel through. A timer would wait a second in a tab that is out of sight. */
function breathe() {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(null);
  return new Promise((resolve) => {
    port1.onmessage = () => resolve(port1.close());
  });
}
