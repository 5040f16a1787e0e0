/** Where the Map's lanes and blocks lie. */

import { clamp, largest, range, sum } from "../../core/numbers.js";
import { label } from "../../core/words.js";
import { mix } from "../../draw/motion.js";

/** @import { Pen } from "../../draw/pen.js" */
/** @import { Mapped } from "./index.js" */
/** @import { Stretch } from "./progress.js" */

const [TIGHTEST, WIDEST] = [17, 84]; // between named lanes
const [HEADER, LOOP] = [32, 14];
const HEADROOM = 8; // for the first lane's MLP
const NAMED_SHARE = 0.62; // of the height, when there are more lanes than names fit

/** The lanes most worth a name, the first of them first: those that the selected token draws on.
 * @param {Mapped} mapped */
export function notableLanes({ pass, blocks, row }) {
  const worth = new Float32Array(pass.tokens.length).map((_, n) => n * 1e-9);
  for (const { ribbons, widest } of blocks) {
    for (const { to, source, share } of ribbons) {
      if (to === row) worth[source] = Math.max(worth[source], share / widest);
    }
  }
  return [...new Set([row, worth.length - 1, 0, ...largest(worth, 64)])];
}

export class Layout {
  /** @param {Pen} pen @param {Mapped} mapped @param {number[]} notable
   * @param {number[]} opened by block @param {number} growing how much of a new lane there is */
  constructor(pen, { pass, blocks }, notable, opened, growing) {
    const { whole, narrow } = pen;
    const count = pass.tokens.length;
    const longest = Math.max(
      0,
      ...blocks.flatMap(({ guesses }) => guesses.slice(1).map(({ token }) => label(token).length)),
    );
    /** Whether the guesses under the blocks are too long to lie level. */
    this.slanted = longest > 2 && blocks.length > 4;
    const foot = this.slanted ? 84 : blocks[0]?.guesses.length === 0 && !narrow ? 44 : 62;
    const room = Math.min(whole.h, 620) - HEADER - HEADROOM - foot;
    const all = count * TIGHTEST <= room;
    /** The lanes that have a name. */
    this.named = all ? range(0, count) : notable.slice(0, Math.max(2, (room * NAMED_SHARE) / 20));
    this.pitch = all ? Math.min(WIDEST, room / (count + growing)) : 20;
    const thin = (room - (this.named.length + growing) * this.pitch) / (count - this.named.length);
    /** Between the lanes that have none. */
    this.thin = all ? this.pitch : thin;
    const heights = range(0, count).map((n) => (all || this.named.includes(n) ? this.pitch : thin));
    const used = sum(heights) + growing * this.pitch;
    this.bottom = whole.y + HEADER + HEADROOM + room;
    this.top = this.bottom - HEADROOM - Math.max(used, Math.min(room, 190));
    let y = this.bottom - used;
    /** Each lane's height on the picture. */
    this.ys = heights.map((h) => {
      y += h;
      return y - h / 2;
    });
    this.type = clamp(Math.floor(this.pitch * 0.62), 13, narrow ? 13 : 17);
    const style = { size: this.type, mono: true };
    const names = this.named.map((n) => pen.measure(label(pass.tokens[n]), style));
    this.left =
      whole.x + LOOP + clamp(Math.max(...names) + 16, narrow ? 30 : 84, narrow ? 70 : 130);
    this.right = whole.x + whole.w - (narrow ? 50 : whole.w < 800 ? 100 : 150);
    const [start, stop] = [this.left + (narrow ? 8 : 22), this.right - (narrow ? 6 : 20)];
    const area = stop - start;
    const others = blocks.length - 1;
    const closed = others > 0 ? Math.min(72, (area * (others > 16 ? 0.66 : 0.6)) / others) : 0;
    const gap = Math.min(4, closed / 6);
    let x = start;
    /** @type {Box[]} */
    this.columns = opened.map((open) => {
      const w = mix(closed, area - closed * others, open);
      x += w;
      return { x: x - w + gap / 2, y: this.top, w: w - gap, h: this.bottom - this.top };
    });
    this.opened = opened;
    /** The width of a ribbon that is as long as the vector it joins, in a closed block. */
    const widest = Math.max(...blocks.map((block) => block.widest));
    this.closedScale =
      Math.min(closed * (others > 16 ? 0.55 : 0.26), this.pitch * 0.36) / (widest || 1);
  }

  /** The same in a block that is open, and so magnified. @param {BlockOverview} block */
  openScale({ widest }) {
    return clamp(this.pitch * 0.8, 14, 26) / Math.max(widest, 0.02);
  }

  /** A block with its heading. @param {number} block */
  framed(block) {
    const box = this.columns[block];
    return { ...box, y: box.y - HEADER + 2, h: box.h + HEADER - 2 };
  }

  /** Where a block's ribbons leave and arrive, and where its MLP stands. @param {number} block */
  places(block) {
    const [{ x, w }, open] = [this.columns[block], this.opened[block]];
    const mlp = clamp(w * 0.14, 14, 60);
    return {
      from: x + mix(w * 0.1, Math.min(30, w * 0.1), open),
      to: x + mix(w * 0.58, w - mlp * 2.3, open),
      mlp: x + mix(w * 0.78, w - mlp * 1.1, open),
      reach: mlp * 0.6, // of the MLP's arch, to either side
    };
  }

  /** The part of the picture in which a stretch of the pass happens.
   * @param {Stretch} stretch @param {number} block @returns {Box} */
  zone(stretch, block) {
    const between = (/** @type {number} */ x, /** @type {number} */ stop) => ({
      x,
      y: this.top,
      w: stop - x,
      h: this.bottom - this.top,
    });
    if (stretch === "attention" || stretch === "MLP") {
      const [{ x, w }, { mlp, reach }] = [this.columns[block], this.places(block)];
      const edge = mlp - reach * 1.3;
      return stretch === "MLP" ? between(edge, x + w) : between(x, edge);
    }
    if (["whole", "text", "embed"].includes(stretch)) return between(LOOP, this.left + 20);
    return { x: this.right - 20, y: this.bottom - 90, w: 130, h: 100 };
  }
}
