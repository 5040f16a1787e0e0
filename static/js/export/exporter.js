/** Exporting the pass on screen, or the whole talk, as one HTML file. */

import { byId, element } from "../core/dom.js";
import { tr } from "../core/language.js";
import { toFragment } from "../core/url.js";
import { request } from "../data/http.js";
import { download } from "../frame/files.js";
import { clearNotice, showNotice } from "../frame/notice.js";
import { passesOf, recorded, withData } from "./gathering.js";

const MOST_BYTES = 80e6; // with all that a talk's scenes show

export class Exporter {
  /** @param {() => State} now */
  constructor(now) {
    this.now = now;
    const moment = () => ({ ...now(), talk: null, scene: 0, beat: 0, present: false });
    byId("save-html").onclick = () =>
      save("walk", (bar) => whole(toFragment(moment()), false, bar));
    byId("save-embed").onclick = () =>
      save("figure", async (bar) => (await import("./embed.js")).embedded(moment(), bar));
  }

  talk() {
    const name = this.now().talk ?? "";
    return save(name, (bar) => whole(`#${new URLSearchParams({ talk: name })}`, true, bar));
  }
}

/** @param {string} name @param {(bar: HTMLProgressElement) => Promise<Blob>} make */
async function save(name, make) {
  byId("share-menu").hidePopover();
  const bar = element("progress", { ariaLabel: tr`Exporting` });
  const busy = element("div", { id: "exporting", role: "status" }, tr`Exporting…`, bar);
  document.body.append(busy);
  try {
    download(await make(bar), `${name}.html`);
  } catch (error) {
    showNotice([/** @type {Error} */ (error).message], { [tr`OK`]: clearNotice }, false);
  } finally {
    busy.remove();
  }
}

/** A moment with its whole pass, or a talk with as many of its passes as there is room for.
 * @param {string} start @param {boolean} isTalk @param {HTMLProgressElement} [bar] */
export async function whole(start, isTalk, bar) {
  const { replies, states, stops } = await recorded(start, bar);
  bar?.removeAttribute("value");
  const page = await request(
    "api/export",
    JSON.stringify({ start, passes: passesOf(states, isTalk) }),
  );
  const file = withData(await page.text(), { recorded: { replies, stops } });
  if (file.size > MOST_BYTES) {
    const [size, most] = [Math.round(file.size / 1e6), MOST_BYTES / 1e6];
    throw new Error(
      tr`The file would be ${size} MB, and may be ${most}. Use shorter prompts, or split the talk.`,
    );
  }
  return file;
}
