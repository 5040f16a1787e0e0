/** A scene that is a plain slide: its title, its text as lines, a formula and an image. */

import { byId, element } from "../core/dom.js";
import { tr } from "../core/language.js";

/** @import { Script } from "./script.js" */

export class SlideView {
  keys = {};

  /** @param {Script} script */
  constructor(script) {
    this.script = script;
  }

  /** @param {State} state @param {() => boolean} stale */
  async alone(state, stale) {
    const { scene, api } = this.script;
    const { title = tr`A slide is a scene of a talk`, text = "", formula, image } = scene ?? {};
    const typeset = formula
      ? await api
          .send("api/talks/formula", { name: state.talk, scene: this.script.index })
          .catch(explain)
      : {};
    if (stale()) return;
    byId("slide-title").textContent = title;
    const lines = [...text.split("\n"), typeset.problem ?? ""].filter((line) => line.trim());
    byId("slide-lines").replaceChildren(...lines.map((line) => element("li", {}, line)));
    const svg = typeset.svg && `data:image/svg+xml,${encodeURIComponent(typeset.svg)}`;
    await Promise.all([
      showImage("slide-formula", svg, formula),
      showImage("slide-image", image, title),
    ]);
  }

  async show() {}

  leave() {}
}

/** A formula with a mistake in it must not take the rest of its slide away.
 * @param {Error & { code?: string }} error */
function explain(error) {
  if (error.code === "bad_formula") return { problem: error.message };
  throw error;
}

/** @param {string} id @param {string} [src] @param {string} [alt] */
async function showImage(id, src, alt) {
  const images = src ? [element("img", { src, alt })] : [];
  byId(id).replaceChildren(...images);
  await images[0]?.decode().catch(() => {}); // its `alt` shows
}
