/** The states that a step, a pass or a talk goes through, and how long each of them stays. */

import { tr } from "../core/language.js";
import { clamp } from "../core/numbers.js";
import { same } from "../core/url.js";
import { wayBack } from "../pictures/backward/route.js";
import { beatsOf } from "../talk/script.js";
import { isLandmark } from "../views/walk/route.js";
import { settled } from "./settling.js";

/** @import { Store } from "../core/store.js" */
/** @import { Pass } from "../data/pass.js" */
/** @import { Script } from "../talk/script.js" */
/** @typedef {{ store: Store, script: Script, view: () => View, pass: () => Promise<Pass> }} Page */
/**
 * @typedef {object} Shot what is on screen
 * @property {number} motion seconds in which `t` runs
 * @property {number} [rest] seconds for which it then stays. If absent, until its words are read.
 * @property {string} [title]
 * @property {string} [notes]
 * @property {boolean} [idle] whether its click changed nothing
 *
 * @typedef {object} Plan
 * @property {string} title
 * @property {number} clicks
 * @property {number} seconds at least
 * @property {AsyncGenerator<Shot>} shots
 */

const ALONE = { motion: 2, rest: 2 };
const SLOW = { motion: 1.2, rest: 1.3 };
const FAST = { motion: 0.4, rest: 0.1 };
const WORDS_A_SECOND = 4;
const [SHORTEST, LONGEST] = [2, 15]; // seconds for reading
const MOST_STEPS = 600; // of a lesson
/** A click that changes one of these shows another picture, which plays from its start. */
const OF_THE_PICTURE = /** @type {const} */ ([
  "scene",
  "view",
  "tab",
  "detail",
  "backward",
  "step",
  "layer",
  "line",
  "numbers",
  "words",
]);

/** The seconds that it takes to read. @param {string} text */
export function readingTime(text) {
  const words = [...new Intl.Segmenter(undefined, { granularity: "word" }).segment(text)];
  const seconds = words.filter(({ isWordLike }) => isWordLike).length / WORDS_A_SECOND;
  return clamp(seconds, SHORTEST, LONGEST);
}

/** @param {"step" | "pass" | "talk"} span @param {Page} page @returns {Promise<Plan>} */
export async function planOf(span, page) {
  if (span === "talk") return ofTalk(page);
  const { store, script } = page;
  const { view, tab, speed } = store.state;
  const isLesson = view === "figure" || (view === "train" && tab === "step");
  /** @type {[Partial<State>, Shot][]} */
  let stops = [[{}, { ...ALONE, notes: script.scene?.notes }]];
  if (span === "pass" && view === "walk") stops = ofPass(await page.pass(), store.state);
  else if (span === "pass" && isLesson) stops = await ofLesson(page);
  async function* shots() {
    for (const [changes, shot] of stops) {
      store.set({ ...changes, t: 1 }, "later");
      await settled();
      yield shot;
    }
  }
  const seconds = stops.reduce((sum, [, { motion, rest = 0 }]) => sum + motion + rest, 0) / speed;
  return { title: "gptwalk", clicks: stops.length, seconds, shots: shots() };
}

/** As Play goes: every line of the selected block, and the landmarks of the others.
 * @param {Pass} pass @param {State} state @returns {[Partial<State>, Shot][]} */
function ofPass(pass, state) {
  const { layer } = pass.selection(state);
  const isBackward = state.backward && pass.tokens.length > 1;
  const whole = isBackward && state.detail === "map" ? pass.hookPoints.slice(0, 1) : [];
  const way = isBackward ? [...whole, ...wayBack(pass)] : pass.hookPoints;
  const hurries = (/** @type {HookPoint} */ each) => each.layer !== null && each.layer !== layer;
  let open = layer; // on the Map, the last block stays open after it has run
  return way
    .filter((each) => !hurries(each) || isLandmark(pass, each))
    .map((each) => {
      open = each.layer ?? open;
      const whole = { col: null, cols: null, rows: null };
      return [{ step: each.step.name, layer: open, ...whole }, hurries(each) ? FAST : SLOW];
    });
}

/** Found by stepping through it. @param {Page} page @returns {Promise<[Partial<State>, Shot][]>} */
async function ofLesson({ store, view }) {
  /** @param {string} key */
  const walk = async (key) => {
    const seen = [store.state];
    while (seen.length <= MOST_STEPS) {
      await view().keys[key]?.();
      await settled();
      if (same(store.state, seen.at(-1))) return seen;
      seen.push(store.state);
    }
    throw new Error(tr`This lesson has more than ${MOST_STEPS} steps. Use a shorter text.`);
  };
  await walk("ArrowLeft");
  return (await walk("ArrowRight")).map((state) => [state, { ...SLOW, rest: 2 }]);
}

/** @param {Page} page @returns {Promise<Plan>} */
async function ofTalk({ store, script }) {
  const { scenes, opened } = script;
  if (!opened) await settled();
  if (!scenes.length) throw new Error(tr`This talk has no scenes.`);
  async function* shots() {
    let before = null;
    for (const [index, scene] of scenes.entries()) {
      const { title, notes } = scene;
      for (let beat = 0; beat <= beatsOf(scene); beat++) {
        const { view, tab, run } = store.state;
        // That click would start a run of training, and an export must change nothing.
        const advances = beat > beatsOf(scene) - scene.advance;
        const idle = advances && view === "train" && tab !== "step" && !run;
        if (!beat) script.go(index, "replace");
        else if (!idle) await script.click(1);
        await settled().catch(({ message }) => {
          throw new Error(tr`Scene ${index + 1}, “${title}”, cannot be shown. ${message}`);
        });
        const picture = OF_THE_PICTURE.map((key) => store.state[key]);
        const isNew = !same(picture, before) && store.state.view !== "slide";
        before = picture;
        yield { motion: isNew ? SLOW.motion : 0, title, notes, idle };
      }
    }
  }
  const least = (/** @type {Scene} */ scene) =>
    (readingTime(scene.text) + (beatsOf(scene) - scene.advance) * SHORTEST) /
    (scene.moment?.speed ?? 1);
  return {
    title: opened?.talk.title ?? "",
    clicks: scenes.reduce((sum, scene) => sum + 1 + beatsOf(scene), 0),
    seconds: scenes.reduce((sum, scene) => sum + least(scene), 0),
    shots: shots(),
  };
}
