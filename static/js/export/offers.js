/** The controls that save a video or slides. The code that makes them loads on first use. */

import { byId } from "../core/dom.js";

/** For `gptwalk export` too. */
export const page = /** @type {{ now: () => State }} */ ({});

/** @param {() => State} now */
export function attachFilms(now) {
  page.now = now;
  byId("save-film").onclick = () => ask("step");
  byId("film-save").onclick = () => {
    const { format, span, shape } = Object.fromEntries(new FormData(byId("film-form")));
    saveAs(String(format), { span, shape });
  };
}

/** The talk that is open. @param {string} format "pdf", "pptx", or "video" to ask which */
export const saveTalk = (format) => (format === "video" ? ask("talk") : saveAs(format));

/** @param {string} span what is chosen at first */
function ask(span) {
  const { elements } = /** @type {HTMLFormElement} */ (byId("film-form"));
  byId("share-menu").hidePopover();
  Object.assign(byId("film-talk"), { disabled: page.now().talk === null });
  Object.assign(elements.namedItem("span") ?? {}, { value: span });
  /** @type {HTMLDialogElement} */ (byId("film")).showModal();
}

/** @param {string} format @param {object} [choices] */
async function saveAs(format, choices) {
  const state = page.now();
  const { save } = await import("./saving.js");
  await save(format, { state, span: "talk", shape: "wide", ...choices });
}
