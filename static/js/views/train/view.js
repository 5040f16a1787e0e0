/** The Train view: a whole run, or one step of one. */

import { byId } from "../../core/dom.js";
import { showTab } from "../../frame/header.js";
import { LessonTab, loadLesson } from "./lesson.js";
import { RunTab } from "./run.js";

/** @import { Api } from "../../data/api.js" */
/** @import { Strip } from "../../frame/strip.js" */
/** @import { Store } from "../../core/store.js" */

export class TrainView {
  /** @param {Store} store @param {Strip} strip @param {Api} api */
  constructor(store, strip, api) {
    this.run = new RunTab(store, api);
    this.lesson = new LessonTab(store, strip);
    this.keys = this.run.keys;
  }

  /** @type {NonNullable<View["alone"]>} */
  alone(state, stale) {
    const whole = showTab(byId("train"), state.tab) === "run";
    (whole ? this.lesson : this.run).leave();
    this.keys = (whole ? this.run : this.lesson).keys;
    return whole ? this.run.show(state, stale) : null;
  }

  /** @type {View["show"]} */
  show(pass, state, stale) {
    return this.lesson.show(pass, state, stale);
  }

  /** @type {NonNullable<View["preload"]>} */
  preload = async (pass, state) => state.tab === "step" && loadLesson(pass, state);

  get shown() {
    return this.lesson.shown;
  }

  get facts() {
    return this.lesson.facts;
  }

  leave() {
    this.run.leave();
    this.lesson.leave();
  }
}
