/** The page: whenever the state changes, open its pass and let the chosen view draw it. */

import { isAbort } from "./data/http.js";
import { Pass } from "./data/pass.js";
import { Source } from "./data/source.js";
import { byId } from "./dom.js";
import { EditsBar } from "./edits/bar.js";
import { BreakMenu } from "./edits/menu.js";
import { Editor } from "./frame/editor.js";
import { attachHeader, markView } from "./frame/header.js";
import { attachKeys } from "./frame/keys.js";
import { Models } from "./frame/models.js";
import { clearNotice, showUnread } from "./frame/notice.js";
import { showProblem } from "./frame/problems.js";
import { attachShare } from "./frame/share.js";
import { Strip } from "./frame/strip.js";
import { HeadsView } from "./heads/view.js";
import { Store } from "./state/store.js";
import { TrainView } from "./train/view.js";
import { WalkView } from "./walk/view.js";
import { WhyView } from "./why/view.js";
import { WriteView } from "./write/view.js";

const store = new Store();
const source = new Source();
const models = new Models(store, source);
const editor = new Editor(store);
const strip = new Strip(store);
const breaker = new BreakMenu(store);
const edits = new EditsBar(store);
/** @type {Record<string, View>} */
const views = {
  walk: new WalkView(store, strip),
  heads: new HeadsView(store, strip),
  write: new WriteView(store, strip),
  why: new WhyView(store, strip, editor),
  train: new TrainView(store, strip, source),
};
const viewName = () => (Object.hasOwn(views, store.state.view) ? store.state.view : "walk");
// A canvas does not redraw when a font arrives, so the first picture waits for them.
const fonts = Promise.allSettled(
  ["Text", "Code"].map((name) => document.fonts.load(`1rem "Gptwalk ${name}"`)),
);
let latest = 0;

async function render() {
  const ticket = ++latest;
  const stale = () => ticket !== latest;
  const [name, view] = [viewName(), views[viewName()]];
  byId("main").ariaBusy = "true";
  source.moveOn();
  markView(name);
  for (const other of Object.values(views)) if (other !== view) other.leave();
  try {
    await fonts;
    if (stale()) return;
    const alone = view.alone?.(store.state, stale);
    byId("prompt").hidden = Boolean(alone);
    if (alone) uncover(name);
    await (alone ?? showPass(name, stale));
  } catch (error) {
    if (stale() || isAbort(error)) return;
    view.leave();
    strip.clear();
    showProblem(error, { store, models, editor });
  }
  if (!stale()) byId("main").ariaBusy = "false";
}

/** @param {string} name @param {() => boolean} stale */
async function showPass(name, stale) {
  const [{ state }, view] = [store, views[name]];
  const { model, examples } = await models.ready(state.model, stale);
  if (stale()) return;
  const prompt = state.prompt ?? examples[0].prompt;
  editor.show(prompt, examples);
  const generated = view.promptOnly ? [] : state.generated;
  const pass = await Pass.open(source, { model, prompt, generated, edits: state.edits }, state);
  if (stale()) return;
  models.describe(pass.trace);
  uncover(name);
  breaker.show(pass);
  await Promise.all([edits.show(pass, byId(name), stale), view.show(pass, state, stale)]);
  if (!stale()) showUnread(store, pass, name);
}

/** @param {string} name */
function uncover(name) {
  clearNotice();
  for (const each of Object.keys(views)) byId(each).hidden = each !== name;
}

attachHeader(store);
attachShare(
  store,
  () => ({ model: models.current, prompt: editor.prompt }),
  () => views[viewName()].scene ?? null,
);
attachKeys(() => views[viewName()].keys, editor);
store.subscribe(render);
render();
