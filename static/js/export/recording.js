/** Runs in a hidden copy of the page: go through a moment or a talk, and keep what the server says. */

import { isFigure } from "../core/address.js";
import { byId, pause, untilIdle } from "../core/dom.js";
import { sum } from "../core/numbers.js";
import { same } from "../core/url.js";
import { keyOf } from "../data/embedded.js";
import { watchReplies } from "../data/http.js";
import { beatsOf } from "../talk/script.js";
import { recordSliders } from "./sliders.js";

/** @import { Store } from "../core/store.js" */
/** @import { Script } from "../talk/script.js" */
/** `scenes` says in which scene each reply was first asked for.
 * @typedef {{ replies: Record<string, string>, scenes: Record<string, number>, states: State[], stops: import("./sliders.js").Stops }} Recording */

// These speak of this machine and its keys, and the exported file does without them.
const UNRECORDED = ["api/access", "api/models", "api/models/load", "api/training"];
const [FIGURE_BYTES, KEY_BYTES, MOST_ROWS] = [60_000, 250, 32];
const MOST_STEPS = 2000; // of a backward pass, which is kept as the page asks for it

/** Call before the first request.
 * @param {Store} store @param {Script} script @param {() => State} now */
export async function record(store, script, now) {
  /** @type {Recording} */
  const recording = { replies: {}, scenes: {}, states: [], stops: {} };
  /** @type {Promise<unknown>[]} */
  const pending = [];
  watchReplies((path, body, reply) => {
    const [key, scene] = [path + keyOf(JSON.parse(body ?? "{}")), Math.max(0, script.index)];
    const keep = async () => {
      const response = await reply;
      if (!response.ok || UNRECORDED.includes(path)) return;
      const kept = await (path === "api/talks/open" ? withoutNotes(response) : response.blob());
      recording.replies[key] = await pack(kept);
      recording.scenes[key] ??= scene;
    };
    pending.push(keep().catch(() => {})); // it was cancelled, so nothing shows it
  });
  const drawn = async () => {
    do {
      await untilIdle();
      await Promise.all(pending.splice(0));
      await pause(0);
    } while (pending.length);
  };
  const settle = async () => {
    await drawn();
    recording.states.push(now());
    await recordSliders(store, recording.stops, drawn);
  };
  await settle();
  const problem = byId("main").matches(".blocked") && byId("notice").firstChild?.textContent;
  if (problem && !store.state.talk)
    return parent.postMessage({ recording, problem }, location.origin);
  if (isFigure) {
    const { state } = store;
    // Other tokens can then be selected, the last first, while the file stays small.
    const size = () => sum(Object.values(recording.replies).map((each) => each.length + KEY_BYTES));
    for (let row = Math.min(byId("chips").children.length, MOST_ROWS) - 1; row >= 0; row--) {
      if (size() > FIGURE_BYTES || !document.querySelector("#chips [aria-selected=true]")) break;
      store.set({ ...state, row, col: null }, "replace");
      await drawn();
    }
  } else if (store.state.backward && store.state.view === "walk" && !store.state.talk) {
    for (const key of ["Home", ...Array(MOST_STEPS).fill("ArrowRight")]) {
      const before = store.state;
      dispatchEvent(new KeyboardEvent("keydown", { key }));
      await drawn();
      if (key !== "Home" && same(before, store.state)) break;
    }
  }
  for (const [index, scene] of script.scenes.entries()) {
    parent.postMessage({ progress: index / script.scenes.length }, location.origin);
    script.go(index, "replace");
    await settle();
    const trains = store.state.view === "train" && store.state.tab !== "step" && !store.state.run;
    for (let beat = 0; beat < (trains ? 0 : beatsOf(scene)); beat++) {
      await script.click(1);
      await settle();
    }
  }
  parent.postMessage({ recording }, location.origin);
}

/** An export is for the audience. @param {Response} response */
async function withoutNotes(response) {
  /** @type {OpenedTalk} */
  const { name, talk, numbers } = await response.json();
  const scene = talk.scene.map((each) => ({ ...each, notes: "" }));
  return new Blob([JSON.stringify({ name, numbers, talk: { ...talk, scene } })]);
}

/** Base64 of gzip. @param {Blob} blob @returns {Promise<string>} */
async function pack(blob) {
  const packed = await new Response(
    blob.stream().pipeThrough(new CompressionStream("gzip")),
  ).blob();
  const reader = new FileReader();
  reader.readAsDataURL(packed);
  await new Promise((resolve) => reader.addEventListener("load", resolve));
  return String(reader.result).split(",")[1];
}
