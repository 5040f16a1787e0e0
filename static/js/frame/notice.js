/** The card under the prompt that says what is happening, or what went wrong and what to do. */

import { byId, element } from "../core/dom.js";
import { tr } from "../core/language.js";
import { same } from "../core/url.js";

/** @import { Store } from "../core/store.js" */

/** @param {(Node | string)[]} parts @param {Record<string, () => void>} [actions] the best first
 * @param {boolean} [blocking] whether the view behind it no longer matches the state */
export function showNotice(parts, actions = {}, blocking = true) {
  const buttons = Object.entries(actions).map(([name, onclick], n) =>
    element("button", { onclick, className: n ? "" : "primary" }, name),
  );
  byId("notice").replaceChildren(
    ...parts.map((part) => (typeof part === "string" ? element("p", {}, part) : part)),
    ...(buttons.length ? [element("div", {}, ...buttons)] : []),
  );
  byId("notice").hidden = false;
  byId("main").classList.toggle("blocked", blocking);
}

export function clearNotice() {
  byId("notice").hidden = true;
  byId("main").classList.remove("blocked");
}

/** @param {string} value */
export function showToCopy(value) {
  const field = element("textarea", {
    value,
    rows: 5,
    readOnly: true,
    ariaLabel: tr`Text to copy`,
  });
  showNotice([tr`Copy this:`, field], { [tr`Done`]: clearNotice }, false);
  field.select();
}

/** Say which parts of an opened link could not be followed, rather than show something else.
 * @param {Store} store @param {Partial<State>} shown what is on screen for each key */
export function showUnread({ navigated, unread, state }, shown) {
  const missed = Object.entries(navigated ? shown : {}).flatMap(([key, value]) => {
    const asked = state[/** @type {keyof State} */ (key)];
    return asked === null || same(asked, value) ? [] : [`${key}=${String(asked).slice(0, 30)}`];
  });
  const all = [...unread, ...missed];
  if (!all.length) return;
  const text = tr`This link asks for ${all.join(", ")}, which cannot be shown here. This is the nearest.`;
  showNotice([text], { [tr`OK`]: clearNotice }, false);
}

/** Ask for one line of text. `use` returns what is wrong with it, or nothing.
 * @param {{ question: string, label: string, verb: string, value?: string }} words
 * @param {(text: string) => Promise<string | undefined>} use */
export function askForText({ question, label, verb, value = "" }, use) {
  const field = element("input", { type: "text", className: "mono", value, ariaLabel: label });
  const hint = element("p", {}, question);
  const submit = async () => {
    hint.textContent = (await use(field.value).catch((error) => error.message)) ?? question;
  };
  field.addEventListener("keydown", ({ key }) => key === "Enter" && submit());
  showNotice([hint, field], { [verb]: submit, [tr`Cancel`]: clearNotice }, false);
  field.select();
}
