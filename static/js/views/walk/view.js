/** The Walk view: one line of the pass at a time, beside the picture of what it did. */

import { isFigure } from "../../core/address.js";
import { byId, pause, slideTo } from "../../core/dom.js";
import { phase } from "../../draw/motion.js";
import { attachPointer } from "../../draw/pointer.js";
import { Stage } from "../../draw/stage.js";
import { following } from "../../draw/zoom.js";
import { dragScore } from "../../frame/edits/changes.js";
import { MatrixControls } from "../../frame/matrix.js";
import { SamplerControls } from "../../frame/sampler.js";
import { wayBack } from "../../pictures/backward/route.js";
import { load, shownOf } from "../../pictures/subject.js";
import { showCaption, showCell } from "./caption.js";
import { Findings } from "./findings.js";
import { Levels } from "./levels.js";
import { ListingPanel } from "./listing.js";
import { Player } from "./player.js";
import { skipped, stepped, toHookPoint, toPart } from "./route.js";
import { Timeline } from "./timeline.js";

/** @import { Pass } from "../../data/pass.js" */
/** @import { Strip } from "../../frame/strip.js" */
/** @import { Store } from "../../core/store.js" */

const SCRUB = 0.05;
const GLANCE = 50; // milliseconds between looks at whether the picture has come to rest

export class WalkView {
  /** What is on screen. @type {Awaited<ReturnType<typeof load>> | null} */
  #shown = null;
  /** The latest pass, which may not be drawn yet. @type {Pass | null} */
  #pass = null;
  /** The cell under the pointer, once its operands have come. @type {Cell | null} */
  #hovered = null;
  /** @type {Target["cell"]} */
  #pointedAt;
  #stage = new Stage(byId("picture"));

  /** @param {Store} store @param {Strip} strip @param {(model: string) => Mistake[]} findingsIn */
  constructor(store, strip, findingsIn) {
    this.findingsIn = findingsIn;
    this.store = store;
    this.strip = strip;
    const player = new Player(store, (moving) => this.#draw(moving));
    this.player = player;
    const levels = new Levels(store, this.#stage, () => player.isMoving || this.#draw(false));
    this.levels = levels;
    this.sampler = new SamplerControls(byId("walk-sampler"), store);
    this.matrix = new MatrixControls(
      byId("walk"),
      this.#stage,
      store,
      () => this.subject ?? this.#shown?.focus ?? null,
    );

    /** An action that pauses, then goes where `route` leads.
     * @template T @param {(pass: Pass, state: State, to: T) => Partial<State> | null} route */
    const jump =
      (route, from = 0) =>
      (/** @type {T} */ to) => {
        player.stop();
        if (this.#pass) player.go(route(this.#pass, store.state, to) ?? {}, from);
      };
    /** A scene's clicks pass over minor steps, unless it began on one.
     * @param {number} by @param {Scene} [scene] */
    const step = (by, scene) => {
      const counts = (/** @type {HookPoint} */ { step }) =>
        !scene || !step.minor || step.name === scene.moment?.step;
      jump((pass, state) => stepped(pass, state, by, counts), by > 0 ? 0 : 1)(null);
    };
    const play = (/** @type {number} */ by) => this.#pass && player.toggle(this.#pass, by);
    const toEnd = jump((pass, state, /** @type {number} */ end) => {
      const way = state.backward ? wayBack(pass) : pass.hookPoints;
      return toHookPoint(pass, state, way[end * (way.length - 1)]);
    });
    byId("backward").onclick = jump((pass, state) => ({
      ...(state.backward && this.#shown && toHookPoint(pass, state, this.#shown.focus.hookPoint)),
      backward: !state.backward,
    }));
    this.listing = new ListingPanel(jump(toHookPoint));
    this.findings = new Findings(
      jump((pass, state, /** @type {HookPoint} */ to) => ({
        ...toHookPoint(pass, state, to),
        detail: state.detail === "map" ? "idea" : state.detail,
      })),
      () => store.set({}, "replace"),
    );
    this.timeline = new Timeline(jump(toPart), (hookPoint, t) => this.#scrub(hookPoint, t));
    attachPointer(this.#stage, store, {
      go: (changes) => this.#follow(changes),
      hover: (cell) => this.#hover(cell),
      swipe: (by) => step(by),
    });

    /** @type {View["keys"]} */
    this.keys = {
      ...this.matrix.keys,
      ArrowRight: () => step(1),
      PageDown: (scene) => step(1, scene),
      ArrowLeft: () => step(-1),
      PageUp: (scene) => step(-1, scene),
      "Shift+ArrowRight": () => jump(skipped)(1),
      "Shift+ArrowLeft": () => jump(skipped)(-1),
      Space: () => play(1),
      "Shift+Space": () => play(-1),
      "[": () => player.pause(player.t - SCRUB),
      "]": () => player.pause(player.t + SCRUB),
      Home: () => toEnd(0),
      End: () => toEnd(1),
      Enter: () => levels.go(levels.depth + 1),
      "Shift+Enter": () => levels.go(levels.depth - 1),
      Escape: () => levels.go(levels.depth - 1),
      // On a desk, a digit starts a prompt.
      ...Object.fromEntries(
        [0, 1, 2].map((n) => [n + 1, () => store.state.present && levels.go(n)]),
      ),
    };
    byId("back").onclick = () => step(-1);
    byId("forward").onclick = () => step(1);
    byId("play").onclick = () => play(player.direction || 1);
    byId("hide-first").onclick = () =>
      store.set({ hide_first: !store.state.hide_first, col: null });
    byId("drag-score").onclick = () => this.subject && dragScore(store, this.subject);
    const chosen = (/** @type {string} */ id) =>
      Number(/** @type {HTMLInputElement} */ (byId(id)).value);
    byId("progress").oninput = () => player.pause(chosen("progress"));
    byId("speed").onchange = () => store.set({ speed: chosen("speed") }, "replace");
    for (const id of ["layer", "head"])
      byId(id).onchange = () => store.set({ [id]: chosen(id), col: null });
  }

  /** @type {View["show"]} */
  async show(pass, state, stale) {
    // One token has no loss, and a prompt is one token while it is being typed.
    if (pass.tokens.length < 2) state = { ...state, backward: false };
    this.#pass = pass;
    const shown = await load(pass, state);
    if (stale()) return;
    const { focus, subject, weights, shape } = shown;
    this.#shown = shown;
    this.#hovered = null;
    this.#pointedAt = undefined;
    this.levels.show(focus, () => {
      this.strip.show(pass, focus.row, weights, state.hide_first);
      const findings = this.findingsIn(pass.ask.model);
      this.listing.show(
        focus,
        shape,
        findings.map(({ place }) => place),
      );
      this.findings.show(focus, findings);
      this.timeline.show(focus);
      this.sampler.form.hidden = !subject || !pass.isSampled(focus.hookPoint);
      this.sampler.show(state);
      byId("backward").ariaPressed = String(state.backward);
      Object.assign(byId("backward"), { disabled: pass.tokens.length < 2 });
      /** @type {HTMLSelectElement} */ (byId("speed")).value = String(state.speed);
      showCaption(shown, this.#stage.canvas);
      if (subject) showCell(subject, subject.cell);
      this.#stage.measure();
      this.player.begin(pass);
    });
    this.matrix.refresh();
    if (!isFigure) this.#prefetch(pass, state, stale).catch(() => {}); // a failure shows if the step is reached
  }

  preload = load;

  get shown() {
    return this.subject ? shownOf(this.subject) : {};
  }

  get subject() {
    return this.#shown?.subject ?? null;
  }

  leave() {
    this.player.stop();
    this.levels.leave();
    this.#pass = null;
  }

  /** @param {boolean} moving */
  #draw(moving) {
    if (!this.#shown) return;
    const { focus, picture } = this.#shown;
    const { pass, hookPoint } = focus;
    const { t } = this.player;
    const frame = { t, opened: this.levels.opened, hovered: this.#hovered };
    this.#stage.paint((pen) => picture.draw(pen, frame), moving);
    const { token } = pass.trace.draw.chosen;
    const kind = pass.broken ? null : hookPoint.step.kind;
    if (kind === "draw") this.#flyUp(t < 0.75 ? null : token, phase(t, 0.75, 1));
    if (kind === "append") this.strip.showNext(token);
    this.timeline.move(hookPoint, t);
    slideTo(byId("progress"), t);
  }

  /** The drawn token rises from the line of chances to the end of the prompt.
   * @param {Piece | null} token @param {number} flown */
  #flyUp(token, flown) {
    this.strip.showNext(token);
    const from = this.#stage.pen?.landmark;
    if (!token || !from || flown === 1) return;
    const [x, y] = this.#stage.toClient(from);
    const home = byId("next").getBoundingClientRect();
    const away = [x - home.x - home.width / 2, y - home.y - home.height / 2];
    this.strip.showNext(token, [away[0] * (1 - flown), away[1] * (1 - flown)]);
  }

  /** The next steps, then the one before. @param {Pass} pass @param {State} state @param {() => boolean} stale */
  async #prefetch(pass, state, stale) {
    await new Promise(requestAnimationFrame).then(() => pause(0)); // this frame comes first
    const by = this.player.direction || 1;
    let [from, where] = [pass, state];
    const pictures = [];
    for (const direction of [by, by, -by]) {
      if (direction !== by) [from, where] = [pass, state];
      const changes = this.player.next(from, where, direction);
      if (stale() || !changes) break;
      where = { ...where, ...changes };
      if (changes.generated) from = await from.after(changes.generated, where.ahead[0]);
      pictures.push((await load(from, where)).picture);
    }
    while (this.player.isMoving && !stale()) await pause(GLANCE);
    const [next] = pictures;
    if (stale() || !next || state.detail === "map") return;
    this.#stage.rehearse((pen) => next.draw(pen, { t: 0, opened: [], hovered: null }));
  }

  /** @param {HookPoint} hookPoint @param {number} t */
  #scrub(hookPoint, t) {
    const { store, player } = this;
    const { step, layer } = store.state;
    if (!this.#pass) return;
    if (
      hookPoint === this.#shown?.focus.hookPoint &&
      hookPoint === this.#pass.hookPoint(step, layer)
    ) {
      return player.pause(t);
    }
    player.stop();
    store.set({ ...toHookPoint(this.#pass, store.state, hookPoint), t }, "later");
  }

  /** A click in the picture: on a cell, or on an operand that leads to another line.
   * @param {Partial<State>} changes */
  #follow(changes) {
    if (!this.#shown) return;
    const { pass, hookPoint } = this.#shown.focus;
    const { state } = this.store;
    const to = pass.hookPoint(changes.step ?? state.step, changes.layer ?? state.layer);
    const { row, ...rest } = changes;
    const next = { ...toHookPoint(pass, state, to), ...rest };
    // An operand that lays the heads side by side counts its columns through all of them.
    const joined = to.step.has_heads && !hookPoint.step.has_heads && rest.head === undefined;
    if (joined && typeof rest.col === "number") {
      const size = pass.columns(to.step);
      Object.assign(next, { head: Math.floor(rest.col / size), col: rest.col % size });
    }
    // The state's row is a place in the window. The sampler's single row is not one.
    if (row !== undefined && (row === null || !pass.isSampled(to))) {
      const shift = to !== hookPoint && to.step.kind === "tokenize" ? pass.trace.cropped : 0;
      next.row = row === null ? null : Math.max(0, row - shift);
      next.rows ??= following(state.rows, next.row);
    }
    if (next.cols === undefined) next.cols = following(state.cols, next.col ?? null);
    this.player.stop();
    // A click that leads to another step plays it, except among the numbers, where a cell is wanted.
    if (state.detail !== "numbers" && (to !== hookPoint || changes.detail)) this.player.go(next);
    else this.store.set(next);
  }

  /** @param {Target["cell"]} at */
  async #hover(at) {
    const shown = this.#shown;
    if (!shown?.subject || (at?.row === this.#pointedAt?.row && at?.col === this.#pointedAt?.col))
      return;
    this.#pointedAt = at;
    const { pass, hookPoint, head, cell: selected } = shown.subject;
    const cell = at ? await pass.cell(hookPoint, head, at.row, at.col).catch(() => null) : null;
    if (this.#pointedAt !== at || this.#shown !== shown) return;
    this.#hovered = cell;
    showCell(shown.subject, cell ?? selected);
    this.#draw(false);
  }
}
