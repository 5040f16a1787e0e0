/** The key that a shared server asks for. It comes in the link, and is taken out of the address. */

import { storage } from "./kept.js";

const NAME = `gptwalk.key ${location.pathname}`;
/** Tells this page's share of the queue from its neighbours'. */
const CLIENT = Math.random().toString(36).slice(2);
/** @type {string | null} */
let key = storage("session")?.getItem(NAME) ?? storage("local")?.getItem(NAME) ?? null;

/** Call before the address is read. Returns whether it held a key. */
export function takeKey() {
  const given = new URLSearchParams(location.hash.slice(1));
  const found = given.get("key");
  if (found === null) return false;
  // A presenter who opens a link that they copied for the audience stays the presenter.
  if (key === null || found !== storage("local")?.getItem(`${NAME} invites ${key}`)) {
    key = encodeURIComponent(found); // a header can hold nothing else
    for (const kind of /** @type {const} */ (["session", "local"]))
      storage(kind)?.setItem(NAME, key);
  }
  given.delete("key");
  history.replaceState(null, "", `#${given}`);
  return true;
}

/** @param {string} audienceKey the one that goes with the key in use */
export function noteAudienceKey(audienceKey) {
  storage("local")?.setItem(`${NAME} invites ${key}`, audienceKey);
}

export const hasKey = () => key !== null;

/** @returns {Record<string, string>} */
export const credentials = () => ({
  "Gptwalk-Client": CLIENT,
  ...(key !== null && { Authorization: `Bearer ${key}` }),
});
