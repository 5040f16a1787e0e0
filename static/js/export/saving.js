/** Making a file in the page, with its progress and a way to cancel. */

import { byId, element } from "../core/dom.js";
import { tr } from "../core/language.js";
import { isAbort } from "../data/http.js";
import { download } from "../frame/files.js";
import { clearNotice, showNotice } from "../frame/notice.js";
import { JOBS } from "./jobs.js";

/** @import { Job } from "./jobs.js" */

/** @param {string} format @param {Pick<Job, "state" | "span" | "shape">} wanted */
export async function save(format, wanted) {
  if (byId("exporting"))
    return showNotice(
      [tr`Another export is under way. Wait for it.`],
      { [tr`OK`]: clearNotice },
      false,
    );
  const stop = new AbortController();
  const bar = element("progress", { ariaLabel: tr`Exporting` });
  const cancel = element("button", { onclick: () => stop.abort() }, tr`Cancel`);
  const busy = element("div", { id: "exporting", role: "status" }, tr`Exporting…`, bar, cancel);
  document.body.append(busy);
  try {
    const file = await JOBS[format]({ ...wanted, small: false, bar, signal: stop.signal });
    download(file, `${wanted.span === "talk" ? wanted.state.talk : "gptwalk"}.${format}`);
  } catch (error) {
    if (!isAbort(error))
      showNotice([/** @type {Error} */ (error).message], { [tr`OK`]: clearNotice }, false);
  } finally {
    busy.remove();
  }
}
