/** Reading a file that the user chose, and handing one over. */

import { element } from "../core/dom.js";
import { tr } from "../core/language.js";

/** @param {File} file */
export async function textOf(file) {
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error(tr`${file.name} is not UTF-8 text. Save it as UTF-8, and choose it again.`);
  }
}

/** @param {Blob} blob @param {string} name */
export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
