/** What the three answers share: a table of findings, and the names of the stream's stages. */

import { inPercent, signed } from "../core/words.js";
import { Tile } from "../data/tile.js";
import { grown } from "./boxes.js";
import { Heatmap } from "./heatmap.js";

/** @import { Scale } from "./palette.js" */
/** @import { Pen } from "./pen.js" */

/** The line that leaves the stream after `blocks` blocks. @param {number} blocks
 * @param {import("../data/pass.js").Pass} pass @returns {Finding["go"]} */
export function streamAfter(blocks, { hookPoints }) {
  const first = hookPoints.findIndex((hookPoint) => hookPoint.layer === 0);
  const { step, layer } =
    hookPoints.findLast((hookPoint) => hookPoint.layer === blocks - 1) ?? hookPoints[first - 1];
  return { step: step.name, ...(layer === null ? {} : { layer }) };
}

/** A scale whose ends are the largest of the findings. @param {Finding[]} findings @returns {Scale} */
export function scaleOf(findings) {
  const sizes = findings.map(({ value }) => Math.abs(value || 0));
  return { kind: "signed", limit: Math.max(...sizes) || 1 };
}

/** @param {Pen} pen @param {Scale} scale @param {Box} box */
export function drawLegend(pen, scale, box) {
  new Heatmap([new Tile(new Float32Array(1), [0, 1], [0, 1])], scale).legend(pen, box);
}

export class Table {
  /** @param {Box} box @param {Finding[][]} findings */
  constructor(box, findings, [widest, tallest] = [90, 44]) {
    this.box = box;
    this.findings = findings;
    this.w = Math.min(widest, box.w / Math.max(...findings.map((line) => line.length)));
    this.h = Math.min(tallest, box.h / findings.length);
  }

  /** @param {number} down @param {number} across @returns {Box} */
  cell(down, across) {
    const { box, w, h } = this;
    const gap = Math.min(w, h) > 12 ? 2 : 0.5;
    return { x: box.x + across * w, y: box.y + down * h, w: w - gap, h: h - gap };
  }

  /** A finding that has not come yet is an outline.
   * @param {Pen} pen @param {Scale} scale @param {Finding} selected
   * @param {(down: number, across: number) => { text: string, bold: boolean }} [write] */
  draw(pen, scale, selected, write) {
    /** @type {Box | null} */
    let ring = null;
    for (const [down, line] of this.findings.entries()) {
      for (const [across, finding] of line.entries()) {
        const [box, { value, go }] = [this.cell(down, across), finding];
        if (finding === selected) ring = box;
        if (value === undefined) {
          pen.outline(box, "line");
          continue;
        }
        const shade = pen.palette.shade(scale, value);
        pen.fill(box, shade.css, box.w > 14 ? 3 : 0);
        const notable = Math.abs(value) > scale.limit / 10 && box.w >= 38;
        const { text, bold } = write?.(down, across) ?? {
          text: notable ? brief(value) : "",
          bold: false,
        };
        const style = { mono: Boolean(write), bold, colour: shade.text, max: box.w - 2 };
        if (box.h >= 12)
          pen.text(text, box.x + box.w / 2, box.y + box.h / 2 + 0.5, { ...style, align: "center" });
        pen.region(box, {
          tip: write ? `${text} ${inPercent(value, 1)}` : value.toPrecision(5),
          go,
        });
      }
    }
    if (!ring) return;
    pen.outline(grown(ring, 0.5), "page", 4.5);
    pen.outline(grown(ring, 0.5), "ink", 2);
  }

  /** @param {Pen} pen @param {string[]} names */
  nameRows(pen, names) {
    const every = Math.ceil(13 / this.h);
    for (const [n, name] of names.entries()) {
      if (n % every === 0)
        pen.text(name, this.box.x - 6, this.cell(n, 0).y + this.h / 2, { align: "right" });
    }
  }

  /** @param {Pen} pen @param {{ text: string, colour?: string }[]} names */
  nameColumns(pen, names, mono = false) {
    const level = names.every(({ text }) => pen.measure(text, { mono }) <= this.w + 2);
    const every = Math.ceil(13 / this.w);
    for (const [n, { text, colour }] of names.entries()) {
      const [x, style] = [
        this.cell(0, n).x + this.w / 2 - 1,
        { mono, colour, bold: Boolean(colour) },
      ];
      if (level) pen.text(text, x, this.box.y - 11, { ...style, align: "center" });
      else if (n % every === 0)
        pen.turned([x, this.box.y - 6], -0.8, () => pen.text(text, 0, 0, { ...style, max: 56 }));
    }
  }
}

/** @param {number} value */
const brief = (value) => (Math.abs(value) < 10 ? signed(value) : signed(value).slice(0, -1));
