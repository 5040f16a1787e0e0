/** The Lessons menu. An entry keeps the model and the user's own prompt wherever they suit it. */

import { byId, markBusy } from "../core/dom.js";
import { stepOf } from "../core/steps.js";
import { NEW_TEXT, withPrompt } from "../core/url.js";
import { showGlossary } from "./glossary.js";

/** @import { Store } from "../core/store.js" */
/** @import { Models } from "./models.js" */
/**
 * @typedef {object} Entry
 * @property {(trace: Trace, models: Models) => boolean} suits
 * @property {string[]} models otherwise the first of these that is on disk. The last is bundled
 * @property {Partial<State>} state
 * @property {Partial<State>} [example] unless the user has a prompt of their own
 * @property {boolean} [fixed] whether the example replaces even that
 */

const MIXTURE = "shakespeare-moe";
const COURT = "Good morrow, my lord, and welcome to the court of the king";
const CLEARED = {
  tab: null,
  line: null,
  t: 1,
  numbers: [],
  words: [],
  token: null,
  backward: false,
};

/** @param {Trace} trace */
const hasSubwords = ({ by_character, tokens }) => !by_character && !tokens[0].word;

/** @param {string} tab @param {Entry["suits"]} suits @param {Partial<State>} [example] @returns {Entry} */
const figure = (tab, suits, example, bundled = MIXTURE) => ({
  suits,
  models: ["gpt2", bundled],
  state: { view: "figure", tab },
  example,
});

/** @param {Role} role @returns {Entry} */
const modern = (role, layer = 0) => ({
  suits: () => false,
  models: [MIXTURE],
  state: { view: "walk", detail: "idea", step: stepOf(role), layer, head: 0 },
  example: { prompt: COURT },
  fixed: true,
});

/** @type {Record<string, Entry>} */
const ENTRIES = {
  merges: figure("merges", hasSubwords, { prompt: "The unthankful kings" }),
  learning: figure("learning", () => true),
  letters: figure("letters", hasSubwords, { prompt: "How many r are in strawberry" }),
  languages: figure("languages", hasSubwords),
  neighbours: figure("neighbours", (trace) => !trace.by_character, {
    prompt: "Long live the king",
  }),
  arithmetic: figure("arithmetic", hasSubwords),
  parting: figure("parting", hasSubwords, {
    prompt: "She sat on the river bank",
    words: ["She paid money into the bank"],
  }),
  growing: figure(
    "growing",
    ({ config, cropped, tokens }) =>
      config.architecture !== "recorded" &&
      Boolean(config.layers) &&
      !cropped &&
      tokens.length < config.context,
    undefined,
    "shakespeare",
  ),
  backward: {
    suits: ({ config, tokens }) => Boolean(config.layers) && tokens.length > 1,
    models: ["gpt2", "shakespeare"],
    state: { view: "walk", backward: true, detail: "map", step: stepOf("logits") },
  },
  chat: {
    suits: ({ model }, { chatty }) => chatty.has(model),
    models: ["HuggingFaceTB/SmolLM2-135M-Instruct", "shakespeare-moe-chat"],
    state: { view: "write" },
  },
  rope: modern("turned keys"),
  gqa: modern("keys"),
  window: modern("masked scores"),
  swiglu: modern("neurons"),
  experts: modern("chosen experts", 2),
};

/** @param {Store} store @param {Models} models
 * @param {() => { trace: Trace, examples: Example[] } | null} latest the last pass that was shown */
export function attachLessons(store, models, latest) {
  const menu = byId("lesson-menu");
  let moves = 0;
  store.subscribe(() => moves++);
  /** @param {Entry} entry */
  const open = async ({ suits, models: offered, state, example, fixed }) => {
    const [seen, began, { prompt, talk }] = [latest(), ++moves, store.state];
    markBusy(true);
    const stays =
      seen?.trace.model === models.current && !models.failure && suits(seen.trace, models);
    const listed = stays
      ? []
      : await models.api.models().then(
          (all) => all.models,
          () => [],
        );
    const isHere = (/** @type {string} */ name) =>
      listed.some((entry) => entry.name === name && entry.status !== "remote");
    const model = stays ? models.current : (offered.find(isHere) ?? offered.at(-1));
    const supplied = [
      ...(seen?.examples ?? []),
      ...Object.values(ENTRIES).map((each) => each.example),
    ];
    const isOwn = prompt && !talk && !supplied.some((each) => each?.prompt === prompt);
    // A model of characters or of a few words may not be able to read another's prompt.
    const readable = stays ? hasSubwords(seen.trace) : model !== "shakespeare";
    const carried = isOwn && !fixed && (stays || (readable && state.view !== "write"));
    const given = !carried && readable && example;
    if (moves !== began) return; // the user has gone elsewhere meanwhile
    const text = stays
      ? given && given.prompt !== prompt && withPrompt(store.state, given.prompt ?? "")
      : { ...NEW_TEXT, model, prompt: carried ? prompt : null, layer: 0, head: 0, edits: [] };
    const leaving = { talk: null, scene: 0, beat: 0, aside: false };
    store.set({ ...text, ...CLEARED, rows: null, cols: null, ...leaving, ...state, ...given });
  };
  addEventListener("click", ({ target }) => {
    const name =
      target instanceof Element && target.closest("[data-lesson]")?.getAttribute("data-lesson");
    if (!name) return;
    menu.hidePopover();
    open(ENTRIES[name]);
  });
  byId("glossary-open").onclick = () => {
    menu.hidePopover();
    showGlossary();
  };
}

/** Copies of the menu's buttons for the lessons in the same group as `name`.
 * @param {HTMLElement} root @param {string | null} name */
export function showSiblings(root, name) {
  const all = [...document.querySelectorAll("#lesson-menu [data-lesson]")];
  const own = all.find((each) => each.getAttribute("data-lesson") === name);
  const group = all.filter((each) => each.parentElement === own?.parentElement);
  if (root.textContent !== group.map((each) => each.textContent).join(""))
    root.replaceChildren(...group.map((each) => each.cloneNode(true)));
  for (const [n, button] of [...root.children].entries())
    button.ariaCurrent = group[n] === own ? "page" : null;
}
