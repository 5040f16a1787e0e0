/** Each kind of failure, with its ways out. */

import { goBack } from "../core/address.js";
import { element } from "../core/dom.js";
import { tr } from "../core/language.js";
import { NEW_TEXT } from "../core/url.js";
import { visible } from "../core/words.js";
import { ServerError } from "../data/http.js";
import { ignoresEdits, lessonOf } from "../pictures/lessons/index.js";
import { showNotice } from "./notice.js";

/** @import { Store } from "../core/store.js" */
/** @import { Editor } from "./editor.js" */
/** @import { Strip } from "./strip.js" */
/** @import { Models } from "./models.js" */

const READS_ANYTHING = "gpt2";
const QUOTED = 600; // characters
const KEPT_TOKENS = 900; // of a prompt too long to trace, which leaves room to write on
const RETRY_AFTER = 2000; // ms

/** Whether the server is only away or busy. @param {unknown} error */
export const isPassing = (error) =>
  error instanceof ServerError && ["unreachable", "server_busy"].includes(error.code);

/** @param {unknown} error @param {{ store: Store, models: Models, editor: Editor, strip: Strip }} page
 * @param {() => boolean} stale whether the page has moved on since */
export function showProblem(error, { store, models, editor, strip }, stale) {
  const retry = () => store.set({}, "replace");
  const restart = () => store.reset();
  if (!(error instanceof ServerError)) {
    reportError(error);
    return showNotice([tr`The page failed to draw this: ${error}`], { [tr`Start over`]: restart });
  }
  const { message, code, characters, suggestion } = error;
  // The last picture is better company than a blank while the server is away.
  if (!isPassing(error)) strip.clear();
  const fallBack = { [tr`Use the default model`]: () => models.choose(null) };
  const mending = {
    [tr`Fix the prompt`]: () => editor.replace(suggestion),
    [tr`Switch to GPT-2`]: () => models.choose(READS_ANYTHING),
  };
  const { view, tab, edits } = store.state;
  if (view === "figure" && code === "unsupported_model" && error.param === "model") {
    const needsSubwords = lessonOf(store.state) && tab !== "growing";
    const suited = [needsSubwords ? "shakespeare-moe" : "shakespeare", READS_ANYTHING];
    const others = suited.filter((name) => name !== models.current);
    return showNotice(
      [message],
      Object.fromEntries(others.map((name) => [tr`Switch to ${name}`, () => models.choose(name)])),
    );
  }
  switch (code) {
    case "unknown_characters":
      return showNotice(
        [
          tr`${models.current} has no token for the marked ${characters.length > 1 ? tr`characters` : tr`character`}, because its training text had none.`,
          marked(editor.prompt ?? "", characters),
        ],
        mending,
      );
    case "unknown_words": {
      const named = error.words.slice(0, 5).map((word) => `“${word.slice(0, 40)}”`);
      return showNotice(
        [
          tr`${models.current} knows only the words of its training text, and not ${named.join(", ")}.`,
        ],
        mending,
      );
    }
    case "not_ids":
      return showNotice([message], { [tr`Fix the prompt`]: mending["Fix the prompt"] });
    case "not_downloaded":
      return showNotice([message], {
        [tr`Download`]: () => models.choose(models.current),
        ...fallBack,
      });
    case "invalid_api_key":
      return showNotice([message]);
    case "server_busy":
    case "unreachable": {
      setTimeout(() => stale() || retry(), RETRY_AFTER * (0.5 + Math.random()));
      const promise = tr`The page keeps trying, and will carry on where it was.`;
      return showNotice([`${message} ${promise}`], {}, false);
    }
    case "trace_too_long":
      return showNotice([message], {
        [tr`Keep only its end`]: () => keepEnd(store, models, editor).catch(retry),
        [tr`Start over`]: restart,
      });
    case "needs_server":
      return showNotice([message], { [tr`Go back`]: goBack });
    default:
      if (view === "figure" && tab === "growing" && error.param === "prompt") {
        const shorten = () => store.set({ ...NEW_TEXT, prompt: null, edits: [] });
        return showNotice([message], { [tr`Use a short prompt`]: shorten });
      }
      if (edits.length && !ignoresEdits(store.state) && error.param !== "model") {
        const undo = () => store.set({ edits: store.state.edits.slice(0, -1) });
        return showNotice([message], { [tr`Undo the last edit`]: undo, [tr`Start over`]: restart });
      }
      return showNotice(
        [message],
        error.param === "model" || code === "forbidden" || code.includes("download")
          ? { [tr`Try again`]: retry, ...fallBack }
          : { [tr`Try again`]: retry, [tr`Start over`]: restart },
      );
  }
}

/** @param {Store} store @param {Models} models @param {Editor} editor */
async function keepEnd(store, { api, current: model }, editor) {
  const { tokens } = await api.send("tokenize", { model, prompt: editor.prompt });
  const kept = [...tokens, ...store.state.generated].slice(-KEPT_TOKENS);
  editor.replace((await api.send("detokenize", { model, tokens: kept })).prompt);
}

/** The text from shortly before its first unknown character, with all of them marked.
 * @param {string} text @param {string[]} unknown */
function marked(text, unknown) {
  const all = [...text];
  const start = Math.max(0, all.findIndex((each) => unknown.includes(each)) - QUOTED / 4);
  const parts = all
    .slice(start, start + QUOTED)
    .map((each) => (unknown.includes(each) ? element("mark", {}, visible(each)) : each));
  const [before, after] = [start > 0, start + QUOTED < all.length].map((cut) => (cut ? "…" : ""));
  return element("blockquote", { className: "mono" }, before, ...parts, after);
}
