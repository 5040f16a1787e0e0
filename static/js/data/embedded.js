/** In an exported file there is no server, and requests are answered from the file's own data. */

import { tr } from "../core/language.js";
import { fileOf, passFilesFor, replyIn } from "./site.js";
import { StoredPass } from "./stored.js";

/** @param {string} id */
const carried = (id) => JSON.parse(document.getElementById(id)?.textContent ?? "null");

/** What server/export/bundle.py gathers.
 * @typedef {{ parts: Record<string, string>, replies: [string, object, string][], passes: any[], models: Record<string, Example[]>, chatty: string[] }} Bundle */
/** Null on a served page. @type {Bundle | null} */
export const bundle = carried("embedded");

const NEEDS_SERVER = {
  message: tr`This needs the live model. This file holds the passes that were exported, and nothing else. To go further, run gptwalk.`,
  code: "needs_server",
};
// Predictions are stored for all rows, and cut to those that are asked for.
const LOOSE = ["rows"];

/** The same for requests that mean the same. @param {unknown} ask @param {string[]} [ignored] */
export function keyOf(ask, ignored = []) {
  return JSON.stringify(ask, (_, value) => {
    if (value?.constructor !== Object) return value;
    const said = Object.entries(value).filter(
      ([key, v]) => !ignored.includes(key) && v !== null && v?.length !== 0,
    );
    return Object.fromEntries(said.sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}

/** @param {string} text base64 of gzip */
function unpack(text) {
  const [letters, gunzip] = [atob(text), new DecompressionStream("gzip")];
  const bytes = new Uint8Array(letters.length).map((_, n) => letters.charCodeAt(n));
  return new Response(new Blob([bytes]).stream().pipeThrough(gunzip)).arrayBuffer();
}

/** @type {Record<string, string>} */
const parts = {};
const part = (/** @type {string} */ name) => unpack(parts[name]);
/** @type {Map<string, string>} */
const replies = new Map();
/** @type {StoredPass[]} */
const passes = [];

/** @param {Bundle} more */
function take(more) {
  Object.assign(parts, more.parts);
  for (const [path, ask, name] of more.replies) replies.set(path + keyOf(ask, LOOSE), name);
  passes.push(...more.passes.map((each) => new StoredPass(each, part)));
}
if (bundle) take(bundle);

/** What the exporting page saw the server answer, and where it stopped the sliders.
 * @type {{ replies: Record<string, string>, stops: any, site?: import("./site.js").Contents }} */
export const recorded = carried("recorded") ?? { replies: {}, stops: {} };

/** The files of a static site whose passes are here. @type {Map<string, Promise<void>>} */
const taken = new Map();

/** @param {string} path @param {string} [body] @returns {Promise<Response>} */
export async function answer(path, body) {
  const ask = JSON.parse(body ?? "{}");
  const [key, { site }] = [path + keyOf(ask), recorded];
  const seen = recorded.replies[key] ?? (site && (await replyIn(site, key)));
  let found = seen ? await unpack(seen) : await lookUp(path, ask);
  for (const name of found || !site ? [] : passFilesFor(site, ask)) {
    if (!taken.has(name)) taken.set(name, fileOf(name).then(take));
    await taken.get(name)?.catch((error) => {
      taken.delete(name);
      throw error;
    });
    found = await lookUp(path, ask);
    if (found) break;
  }
  if (!found) return Response.json({ error: NEEDS_SERVER }, { status: 404 });
  return new Response(found);
}

/** @param {string} path @param {any} ask @returns {Promise<BodyInit | null | undefined>} */
async function lookUp(path, ask) {
  const models = bundle?.models ?? {};
  if (path === "api/models") {
    const listed = Object.keys(models).map((name) => ({
      name,
      status: "ready",
      description: "Exported",
    }));
    return JSON.stringify({ default: Object.keys(models)[0], models: listed });
  }
  if (path === "api/models/load") {
    return (
      models[ask.model] &&
      `${JSON.stringify({ status: "ready", examples: models[ask.model], chat: bundle?.chatty.includes(ask.model) })}\n`
    );
  }
  if (path === "api/training") return JSON.stringify({ running: null, runs: [] });
  const name = replies.get(path + keyOf(ask, LOOSE));
  if (name && path === "api/predictions") {
    const whole = JSON.parse(new TextDecoder().decode(await part(name)));
    return JSON.stringify({ ...whole, positions: whole.positions.slice(...ask.rows) });
  }
  if (name) return part(name);
  if (ask.gradient) return null; // a stored pass holds the values alone
  const pass = passes.find(({ ask: own }) =>
    Object.keys(own).every((key) => !(key in ask) || keyOf(own[key]) === keyOf(ask[key])),
  );
  if (!pass?.holds(ask)) return null;
  if (path === "api/tensor") return pass.tensor(ask);
  if (path === "api/cell") return pass.cell(ask);
}
