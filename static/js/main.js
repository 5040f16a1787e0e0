/** The page: whenever the state changes, open its pass and let the chosen view draw it. */

import { byId, markBusy, RECORDER } from "./core/dom.js";
import { Store } from "./core/store.js";
import { withMapOpened } from "./core/url.js";
import { Api } from "./data/api.js";
import { bundle, recorded } from "./data/embedded.js";
import { isAbort } from "./data/http.js";
import { openPass } from "./data/opening.js";
import { OwnCode } from "./data/own.js";
import { Exporter } from "./export/exporter.js";
import { attachImageSaving } from "./export/images.js";
import { attachFilms, saveTalk } from "./export/offers.js";
import { record } from "./export/recording.js";
import { replaySliders } from "./export/sliders.js";
import { Editor } from "./frame/editor.js";
import { EditsBar } from "./frame/edits/bar.js";
import { BreakMenu } from "./frame/edits/menu.js";
import { attachGlossary } from "./frame/glossary.js";
import { attachHeader, markView } from "./frame/header.js";
import { attachImporting } from "./frame/importing.js";
import { Invitation } from "./frame/invitation.js";
import { attachKeys } from "./frame/keys.js";
import { attachLessons } from "./frame/lessons.js";
import { Models } from "./frame/models.js";
import { clearNotice, showUnread } from "./frame/notice.js";
import { isPassing, showProblem } from "./frame/problems.js";
import { attachShare } from "./frame/share.js";
import { Strip } from "./frame/strip.js";
import { Vocabulary } from "./frame/vocabulary.js";
import { lessonOf } from "./pictures/lessons/index.js";
import { TalksDialog } from "./talk/dialog.js";
import { Guide } from "./talk/guide.js";
import { Presenter } from "./talk/presenter.js";
import { Script } from "./talk/script.js";
import { SlideView } from "./talk/slide.js";
import { FailureView } from "./views/failure/view.js";
import { FigureView } from "./views/figure/view.js";
import { HeadsView } from "./views/heads/view.js";
import { TrainView } from "./views/train/view.js";
import { WalkView } from "./views/walk/view.js";
import { WhyView } from "./views/why/view.js";
import { WriteView } from "./views/write/view.js";

document.documentElement.classList.toggle("exported", bundle !== null);
const store = new Store();
const api = new Api();
const own = new OwnCode(api, () => store.set({}, "replace"));
const models = new Models(store, api, own);
const editor = new Editor(store);
const strip = new Strip(store);
const vocabulary = new Vocabulary(editor);
const breaker = new BreakMenu(store, () => ({ ...store.state, ...views[viewName()].highlighted }));
const edits = new EditsBar(store);
const train = new TrainView(store, strip, api);
/** @type {Record<string, View>} */
const views = {
  walk: new WalkView(store, strip, (model) => own.about(model)?.findings ?? []),
  heads: new HeadsView(store, strip),
  write: new WriteView(store, strip, models),
  why: new WhyView(store, strip, editor),
  train,
  figure: new FigureView(store, strip),
  failure: new FailureView(store, () => models.failure),
};
const viewName = ({ view } = store.state) => {
  if (models.failure && view !== "slide" && view !== "train") return "failure";
  return Object.hasOwn(views, view) && view !== "failure" ? view : "walk";
};
const script = new Script(store, api, () => views[viewName()].keys);
views.slide = new SlideView(script);
const guide = new Guide(store, script);
const invitation = new Invitation(api, () => now());
const presenter = new Presenter(store, script, editor, invitation);
// A canvas does not redraw when a font arrives, so the first picture waits for them.
const fonts = Promise.allSettled(
  ["Text", "Code"].map((name) => document.fonts.load(`1rem "Gptwalk ${name}"`)),
);
const markSliders = bundle && replaySliders(store, recorded.stops);
let latest = 0;
/** The last pass that was opened. @type {{ trace: Trace, examples: Example[] } | null} */
let opened = null;

async function render() {
  const ticket = ++latest;
  const stale = () => ticket !== latest;
  const [name, view] = [viewName(), views[viewName()]];
  markBusy(true);
  api.moveOn();
  presenter.dress();
  markView(store.state.talk === "tour" ? "tour" : lessonOf(store.state) ? "lessons" : name);
  for (const other of Object.values(views)) if (other !== view) other.leave();
  try {
    await Promise.all([fonts, script.follow()]);
    if (stale()) return;
    guide.frame();
    const alone = view.alone?.(store.state, stale);
    byId("prompt").hidden = Boolean(alone);
    if (alone) uncover(name);
    const pass = await (alone ?? showPass(name, stale));
    if (stale()) return;
    if (name !== "failure") showUnread(store, shownIn(name, pass ?? null));
    await guide.speak(pass ?? null, view, stale);
    markSliders?.();
  } catch (error) {
    if (stale() || isAbort(error)) return;
    if (!isPassing(error)) view.leave(); // otherwise it stays, and takes the speaker's clicks
    showProblem(error, { store, models, editor, strip }, stale);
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
  const pass = await passFor(state, model, examples);
  if (stale()) return;
  opened = { trace: pass.trace, examples };
  models.describe(pass.trace);
  uncover(name);
  breaker.show(pass);
  if (view.ignoresEdits?.(state)) byId("break").hidden = true;
  vocabulary.show(pass, state);
  // The view asks first, since its next requests wait for its first answer.
  await Promise.all([view.show(pass, state, stale), edits.show(pass, byId(name), stale)]);
  return pass;
}

/** What is on screen for each key that a link can put out of range.
 * @param {string} view @param {import("./data/pass.js").Pass | null} pass @returns {Partial<State>} */
function shownIn(view, pass) {
  const tab = byId(view).querySelector(".tabs [aria-pressed=true]")?.getAttribute("name");
  const { state } = store;
  const ofThePass = pass && {
    step: pass.hookPoint(state.step, 0).step.name,
    ...pass.selection(state),
    ...views[view].shown,
  };
  return { view, ...(tab && { tab }), ...ofThePass };
}

/** @param {State} state @param {string} model @param {Example[]} examples */
function passFor(state, model, examples) {
  const text = { model, prompt: state.prompt ?? examples[0].prompt };
  return openPass(api, state, text, views[viewName(state)]);
}

async function preloadNextScene() {
  if (!script.scenes[script.index + 1]) return;
  const state = withMapOpened(script.stateOf(script.index + 1));
  if (state.view === "slide") return;
  const { model, examples } = await models.warm(state.model);
  if (!examples) return;
  const pass = await passFor(state, model, examples);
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
  saveTalk,
});
attachHeader(store);
attachGlossary(store);
attachLessons(store, models, () => opened);
attachShare(now, () => views[viewName()].subject ?? null, invitation);
attachKeys(
  () => ({ ...views[viewName()].keys, ...presenter.keys }),
  (erasing) => store.state.present || editor.startTyping(erasing),
  () => store.state.present || Boolean(script.scene),
);
attachImageSaving();
attachFilms(now);
attachImporting(models, (files) => {
  const wanted = byId("train-form").checkVisibility();
  if (wanted) train.run.form.take(files);
  return wanted;
});
if (window.name === RECORDER && location.search === "?studio") {
  const pass = () => passFor(now(), models.current ?? "", []);
  const page = { store, script, pass, view: () => views[viewName()] };
  const detail = import("./export/studio.js").then(({ Studio }) => new Studio(page));
  frameElement?.dispatchEvent(new CustomEvent("studio", { detail }));
} else if (window.name === RECORDER) record(store, script, now);
store.subscribe(render);
render();
