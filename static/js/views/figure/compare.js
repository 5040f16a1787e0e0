/** Two listings side by side. A stage shows one of their differences at a time. */

import { tr } from "../../core/language.js";
import { codeIn } from "../../frame/code.js";

/** What a line computes, whatever it calls the result. @param {Element} line */
const workOf = (line) => codeIn(line).replace(/^ *[\w, ]+ = /, "");

/** Mark the lines that the other listing lacks, and those of difference `shown`, which counts from 0.
 * Returns how many differences there are.
 * @param {HTMLElement} root @param {Listing[]} listings @param {number} shown */
export function markDifferences(root, listings, shown) {
  const blocks = /** @type {HTMLElement[]} */ ([...root.children]);
  // Lines belong to one difference if as many shared lines come before them.
  const placed = blocks.flatMap((block, n) => {
    Object.assign(block.dataset, { file: listings[n].file, lacking: tr`has no such lines` });
    const others = [...blocks[1 - n].children].map(workOf);
    let shared = 0;
    return [...block.children].map((line) => {
      const differs = line.classList.toggle("differs", !others.includes(workOf(line)));
      return { line, place: differs ? shared : void shared++ };
    });
  });
  const places = [...new Set(placed.flatMap(({ place }) => place ?? []))].sort((a, b) => a - b);
  const wanted = places[shown] ?? places[0];
  for (const { line, place } of placed) line.classList.toggle("near", place === wanted);
  return places.length;
}
