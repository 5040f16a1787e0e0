/** A figure for a web page starts here, and not in main.js: it has one view and no frame. */

import { byId, markBusy } from "../core/dom.js";
import { Store } from "../core/store.js";
import { Api } from "../data/api.js";
import { recorded } from "../data/embedded.js";
import { isAbort, ServerError } from "../data/http.js";
import { openPass } from "../data/opening.js";
import { Animation } from "../draw/animation.js";
import { EditsBar } from "../frame/edits/bar.js";
import { Strip } from "../frame/strip.js";
import { replaySliders } from "./sliders.js";

document.documentElement.classList.add("exported");
const [store, api] = [new Store(), new Api()];
const [strip, edits] = [new Strip(store), new EditsBar(store)];
const markSliders = replaySliders(store, recorded.stops);
/** The file holds only the one that it shows. @type {Record<string, () => Promise<View>>} */
const VIEWS = {
  walk: async () => new (await import("../views/walk/view.js")).WalkView(store, strip, () => []),
  heads: async () => new (await import("../views/heads/view.js")).HeadsView(store, strip),
  why: async () =>
    new (await import("../views/why/view.js")).WhyView(store, strip, { contrast: null }),
  figure: async () => new (await import("../views/figure/view.js")).FigureView(store, strip),
};
const root = byId(store.state.view);
const [view] = await Promise.all([
  VIEWS[root.id](),
  ...["Text", "Code"].map((name) => document.fonts.load(`1rem "Gptwalk ${name}"`)),
]);
let [drawn, latest] = [store.state, 0];

async function render() {
  const [ticket, { state }] = [++latest, store];
  const stale = () => ticket !== latest;
  markBusy(true);
  try {
    const text = { model: state.model ?? "", prompt: state.prompt ?? "" };
    const pass = await openPass(api, state, text, view);
    await Promise.all([view.show(pass, state, stale), edits.show(pass, root, stale)]);
    drawn = state;
    markSliders();
  } catch (error) {
    if (stale() || isAbort(error)) return;
    if (!(error instanceof ServerError) || state === drawn) throw error;
    return store.set(drawn, "replace"); // the file has no values for that click
  }
  if (!stale()) markBusy(false);
}

root.hidden = false;
store.subscribe(render);
await render();

const motion = new Animation(1400);
const play = () => motion.run(0, (t) => store.set({ t }, "replace"));
byId("replay").onclick = play;
const seen = new IntersectionObserver(
  (entries) => {
    if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
    seen.disconnect();
    if (store.state.t === 1) play();
  },
  { threshold: 0.6 },
);
seen.observe(root);
