/** What `gptwalk export` runs in its browser. */

import { element } from "../core/dom.js";
import { JOBS } from "./jobs.js";
import { page } from "./offers.js";
import { settled } from "./settling.js";

/** The command watches what this returns, until it holds a file or a problem.
 * @param {string} format
 * @param {Pick<import("./jobs.js").Job, "span" | "shape" | "small"> & { talk: string | null }} options */
export function start(format, { talk, ...options }) {
  const status = { bar: element("progress") };
  const make = async () => {
    await settled();
    const state = { ...page.now(), ...(talk !== null && { talk }) };
    return JOBS[format]({ ...options, ...status, state, signal: new AbortController().signal });
  };
  make().then(
    (file) => Object.assign(status, { file }),
    (error) => Object.assign(status, { problem: error.message }),
  );
  return status;
}

/** Base64 of a part of the file. @param {Blob} file @param {number} from @param {number} to */
export async function read(file, from, to) {
  const reader = new FileReader();
  reader.readAsDataURL(file.slice(from, to));
  await new Promise((resolve) => reader.addEventListener("load", resolve));
  return String(reader.result).split(",")[1];
}
