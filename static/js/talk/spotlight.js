/** The spotlight: on stage, all is dimmed but the part under the pointer. */

import { byId } from "../core/dom.js";
import { boxAt, contains, grown } from "../draw/boxes.js";
import { Stage } from "../draw/stage.js";

const PARTS = ".chip, .line, h2, .sentence, #scene-text, #edits, #slide li, #slide img, .branch";
const LEAST = 150; // pixels across, on a canvas: a lone cell or dot would be lost in the dark

export class Spotlight {
  #node = byId("spotlight");
  /** @type {Point} */
  #pointer = [innerWidth / 2, innerHeight / 2];

  constructor() {
    addEventListener("pointermove", ({ clientX, clientY }) => {
      this.#pointer = [clientX, clientY];
      this.aim();
    });
  }

  toggle(on = Boolean(this.#node.hidden)) {
    this.#node.hidden = !on;
    this.aim();
  }

  aim() {
    if (this.#node.hidden) return;
    const [left, top, width, height] = Object.values(grown(partAt(this.#pointer), 6)).map(
      (n) => `${n}px`,
    );
    Object.assign(this.#node.style, { left, top, width, height });
  }
}

/** @param {Point} point @returns {Box} */
function partAt(point) {
  const under = document.elementFromPoint(...point);
  const part = under?.closest(PARTS)?.getBoundingClientRect();
  if (part) return { x: part.x, y: part.y, w: part.width, h: part.height };
  const stage = Stage.all.find(({ root }) => root.contains(under));
  const boxes = stage?.pen
    ? [...stage.pen.parts, ...[...stage.pen.regions, ...stage.pen.links].map(({ box }) => box)]
    : [];
  const [smallest] = boxes
    .map((box) => stage?.boxToClient(box) ?? box)
    .filter((box) => contains(box, ...point) && Math.max(box.w, box.h) >= LEAST / 2)
    .sort((a, b) => a.w * a.h - b.w * b.h);
  return smallest ?? boxAt(point, LEAST);
}
