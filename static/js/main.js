/** The page: whenever the state changes, open its pass and let the chosen view draw it. */

import { byId, markBusy, RECORDER } from "./core/dom.js";
import { Store } from "./core/store.js";
import { Api } from "./data/api.js";
import { bundle } from "./data/embedded.js";
import { isAbort } from "./data/http.js";
import { Pass } from "./data/pass.js";
import { Exporter } from "./export/exporter.js";
import { attachImageSaving } from "./export/images.js";
import { record } from "./export/recording.js";
import { Editor } from "./frame/editor.js";
import { EditsBar } from "./frame/edits/bar.js";
import { BreakMenu } from "./frame/edits/menu.js";
import { attachHeader, markView } from "./frame/header.js";
import { attachImporting } from "./frame/importing.js";
import { Invitation } from "./frame/invitation.js";
import { attachKeys } from "./frame/keys.js";
import { Models } from "./frame/models.js";
import { clearNotice, showUnread } from "./frame/notice.js";
import { showProblem } from "./frame/problems.js";
import { attachShare } from "./frame/share.js";
import { Strip } from "./frame/strip.js";
import { TalksDialog } from "./talk/dialog.js";
import { Guide } from "./talk/guide.js";
import { Presenter } from "./talk/presenter.js";
import { Script } from "./talk/script.js";
import { FigureView } from "./views/figure/view.js";
import { HeadsView } from "./views/heads/view.js";
import { TrainView } from "./views/train/view.js";
import { WalkView } from "./views/walk/view.js";
import { WhyView } from "./views/why/view.js";
import { WriteView } from "./views/write/view.js";

if (bundle && !location.hash) history.replaceState(null, "", bundle.start);
document.documentElement.classList.toggle("exported", bundle !== null);
const store = new Store();
const api = new Api();
const models = new Models(store, api);
const editor = new Editor(store);
const strip = new Strip(store);
const breaker = new BreakMenu(store);
const edits = new EditsBar(store);
/** @type {Record<string, View>} */
const views = {
  walk: new WalkView(store, strip),
  heads: new HeadsView(store, strip),
  write: new WriteView(store, strip, models),
  why: new WhyView(store, strip, editor),
  train: new TrainView(store, strip, api),
  figure: new FigureView(store, strip),
};
const viewName = (state = store.state) => (Object.hasOwn(views, state.view) ? state.view : "walk");
const script = new Script(store, api, () => views[viewName()].keys);
const guide = new Guide(store, script);
const invitation = new Invitation(api, () => now());
const presenter = new Presenter(store, script, editor, invitation);
// A canvas does not redraw when a font arrives, so the first picture waits for them.
const fonts = Promise.allSettled(
  ["Text", "Code"].map((name) => document.fonts.load(`1rem "Gptwalk ${name}"`)),
);
let latest = 0;

async function render() {
  const ticket = ++latest;
  const stale = () => ticket !== latest;
  const [name, view] = [viewName(), views[viewName()]];
  markBusy(true);
  api.moveOn();
  presenter.dress();
  markView(store.state.talk === "tour" ? "tour" : name);
  for (const other of Object.values(views)) if (other !== view) other.leave();
  try {
    await Promise.all([fonts, script.follow()]);
    if (stale()) return;
    guide.frame();
    const alone = view.alone?.(store.state, stale);
    byId("prompt").hidden = Boolean(alone);
    if (alone) uncover(name);
    const pass = await (alone ?? showPass(name, stale));
    if (!stale()) await guide.speak(pass ?? null, view, stale);
  } catch (error) {
    if (stale() || isAbort(error)) return;
    view.leave();
    showProblem(error, { store, models, editor, strip });
  }
  if (stale()) return;
  markBusy(false);
  presenter.tell();
  preloadNextScene().catch(() => {}); // a failure shows if the scene is reached
}

/** @param {string} name @param {() => boolean} stale */
async function showPass(name, stale) {
  const [{ state }, view] = [store, views[name]];
  const { model, examples } = await models.ready(state.model, stale);
  if (stale()) return;
  editor.show(state.prompt ?? examples[0].prompt, examples);
  const pass = await openPass(state, model, examples);
  if (stale()) return;
  models.describe(pass.trace);
  uncover(name);
  breaker.show(pass);
  // The view asks first, since its next requests wait for its first answer.
  await Promise.all([view.show(pass, state, stale), edits.show(pass, byId(name), stale)]);
  if (!stale()) showUnread(store, pass, name);
  return pass;
}

/** @param {State} state @param {string} model @param {Example[]} examples */
function openPass(state, model, examples) {
  const prompt = state.prompt ?? examples[0].prompt;
  const generated = views[viewName(state)].promptOnly ? [] : state.generated;
  return Pass.open(api, { model, prompt, generated, edits: state.edits }, state);
}

async function preloadNextScene() {
  if (!script.scenes[store.state.scene + 1]) return;
  const state = script.stateOf(store.state.scene + 1);
  const { model, examples } = await models.warm(state.model);
  if (!examples) return;
  const pass = await openPass(state, model, examples);
  await views[viewName(state)].preload?.(pass, state);
}

/** @param {string} name */
function uncover(name) {
  clearNotice();
  for (const each of Object.keys(views)) byId(each).hidden = each !== name;
}

/** The state, with its defaults spelled out as they stand on this server. */
const now = () => ({ ...store.state, model: models.current, prompt: editor.prompt });
const exporter = new Exporter(now);
new TalksDialog(store, api, script, {
  now,
  present: () => presenter.start(),
  exportTalk: () => exporter.talk(),
});
attachHeader(store);
attachShare(now, () => views[viewName()].subject ?? null, invitation);
attachKeys(
  () => ({ ...views[viewName()].keys, ...presenter.keys }),
  (erasing) => store.state.present || editor.startTyping(erasing),
);
attachImageSaving();
attachImporting(models);
if (window.name === RECORDER) record(store, script, now);
store.subscribe(render);
render();
