/** A talk as a static site: the page, a file for each scene's replies, and one for each pass. */

import { request } from "../data/http.js";
import { asFile, digestOf } from "../data/site.js";
import { passesOf, recorded, withData } from "./gathering.js";

const MOST_BYTES = 150e6; // of whole passes, which let a reader wander from the scenes

/** Resolves to JSON that maps each file's path to its text. @param {string} talk */
export async function site(talk) {
  const start = `#${new URLSearchParams({ talk })}`;
  const { replies, scenes, states, stops } = await recorded(start);
  /** @type {Record<string, string>} */
  const files = {};
  /** @type {import("../data/site.js").Contents} */
  const contents = { scenes: {}, passes: {} };
  for (const [scene, keys] of Map.groupBy(Object.keys(replies), (key) => scenes[key])) {
    const name = `scenes/${scene}.js`;
    files[name] = asFile(Object.fromEntries(keys.map((key) => [key, replies[key]])));
    contents.scenes[name] = keys.map(digestOf);
  }
  /** @type {import("../data/embedded.js").Bundle} */
  const embedded = { parts: {}, replies: [], passes: [], models: {}, chatty: [] };
  let size = 0;
  for (const [n, wanted] of passesOf(states, true).entries()) {
    const ask = { ...wanted, ...(size > MOST_BYTES && { points: [] }) };
    const data = await (await request("api/export/data", JSON.stringify(ask))).json();
    embedded.models = { ...data.models, ...embedded.models };
    embedded.chatty.push(...data.chatty);
    if (!data.replies.length) continue;
    const [name, { model, prompt }] = [`passes/${n}.js`, data.passes[0].ask];
    files[name] = asFile(data);
    contents.passes[name] = { model, prompt };
    size += files[name].length;
  }
  const page = await (await request("api/export/shell", JSON.stringify({ start }))).text();
  const index = withData(page, { embedded, recorded: { replies: {}, stops, site: contents } });
  return new Blob([JSON.stringify({ ...files, "index.html": await index.text() })]);
}
