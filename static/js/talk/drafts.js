/** Changes to a talk that the server has not saved yet. They outlive a reload or a failed save. */

import { Kept } from "../core/kept.js";
import { same } from "../core/url.js";

/** @param {string} name @returns {Kept<{ talk: Talk, revision: string }>} */
export const draftOf = (name) => new Kept(`draft ${name}`, "local");

/** Whether two talks hold the same typing. The server fills in other keys' defaults.
 * @param {Talk[]} talks */
export function sameWords(...talks) {
  const [a, b] = talks.map(({ title, scene }) => [
    title,
    scene.map(({ title, text, notes, advance, formula, image, moment: { detail, hide } }) => [
      [title, text, notes, advance],
      [formula, image, detail, hide],
    ]),
  ]);
  return same(a, b);
}
