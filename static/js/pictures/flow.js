/** The frame that most steps share: matrices side by side, a row for each token. */

import { tr } from "../core/language.js";
import { clamp, length, sum } from "../core/numbers.js";
import { count, toneOf } from "../core/words.js";
import { below } from "../draw/boxes.js";
import { Grid, labelRoom } from "../draw/grid.js";
import { Heatmap } from "../draw/heatmap.js";
import { bands, mixBox, phase, stagger } from "../draw/motion.js";
import { toOrigin } from "./formula.js";

/** @import { Pen } from "../draw/pen.js" */
/** @typedef {{ hookPoint: HookPoint, map: Heatmap, head: number | null, zooms: boolean, title?: string }} Matrix */

const [TITLE, LEGEND] = [22, 48];
const BELOW = 236; // what the legends and the close-up need

/** One of a subject's matrices. Columns zoom only if they are the same kind as the result's.
 * @param {Subject} subject @param {HookPoint} hookPoint @param {number | null} [head]
 * @returns {Promise<Matrix>} */
export async function loadMatrix(subject, hookPoint, head = subject.head, columns = 128) {
  const { rows, cols } = subject.pass.window(subject.hookPoint.step, subject.state);
  const zooms = hookPoint.step.axis === subject.hookPoint.step.axis;
  const view = zooms ? { rows, cols } : { rows };
  const tiles = await subject.pass.tiles(hookPoint, head, view, [192, columns]);
  return { hookPoint, map: new Heatmap(tiles), head, zooms };
}

/** A step's one input and its result, and the selected token's row of each. @param {Subject} subject */
export function loadChange(subject) {
  const { pass, hookPoint, head, row } = subject;
  const [input] = hookPoint.inputs;
  return Promise.all([
    loadMatrix(subject, input, head, 192),
    loadMatrix(subject, hookPoint, head, 192),
    pass.row(input, head, row),
    pass.row(hookPoint, head, row),
  ]);
}

/** The rows of one matrix travel to become another's.
 * @param {Pen} pen @param {Subject} subject @param {Frame} frame @param {Matrix[]} matrices */
export function drawChange(pen, subject, frame, matrices, sign = "→") {
  const flow = new Flow(pen, subject, frame, [1, 1], 30);
  const [from, to] = matrices.map((matrix, n) => flow.place(matrix, flow.boxes[n]));
  from.paint(pen);
  flow.sign(sign, from, to);
  flow.travel(from, to, frame.t);
  flow.finish([from, to]);
  return flow;
}

/** Give several matrices one colour scale, so that their sizes can be compared by eye.
 * @param {Matrix[]} matrices */
export function shareScale(matrices) {
  const limit = Math.max(...matrices.map(({ map }) => map.scale.limit));
  for (const { map } of matrices) map.scale = { kind: "signed", limit };
}

export class Flow {
  /**
   * @param {Pen} pen @param {Subject} subject @param {Frame} frame
   * @param {number[]} shares the matrices' relative widths
   * @param {number} gap between them
   */
  constructor(pen, subject, frame, shares, gap, { labelled = true, extra = 0 } = {}) {
    this.pen = pen;
    this.subject = subject;
    this.frame = frame;
    const { main } = pen;
    this.labels = labelRoom(subject.pass.tokens);
    const h = Math.min(clamp(main.h - BELOW, main.h * 0.38, main.h * 0.5), length(frame.rows) * 26);
    let x = main.x + (labelled ? this.labels : 0) + extra;
    const room = main.x + main.w - x - gap * (shares.length - 1);
    /** @type {Box[]} */
    this.boxes = shares.map((share) => {
      const box = { x, y: main.y + TITLE, w: (room * share) / sum(shares), h };
      x += box.w + gap;
      return box;
    });
    const rest = below(main, main.y + TITLE + Math.max(h, 72) + LEGEND + 8);
    /** Room for the selected token's own picture. */
    this.rest = { ...rest, h: Math.min(rest.h, 260) };
  }

  /** Place a matrix, with its name, legend and hover. The caller paints it.
   * @param {Matrix} matrix @param {Box} box */
  place({ hookPoint, map, head, zooms, title }, box) {
    const { pen, frame, subject } = this;
    const grid = new Grid(map, box, frame.rows, zooms ? frame.cols : map.cols);
    const { variable, name, has_heads } = hookPoint.step;
    const tone = toneOf(variable);
    const used = pen.title([title ?? { text: variable, tone, mono: true }], {
      ...box,
      y: box.y - TITLE,
    });
    const [rows, cols] = [map.rows, map.cols].map((span) => count(length(span)));
    const zoomed = length(grid.cols) < length(map.cols);
    const size = zoomed ? tr`${grid.cols[0]} to ${grid.cols[1] - 1}` : `${rows}×${cols}`;
    if (used + 8 + pen.measure(size) <= box.w + (pen.narrow ? 2 : 18))
      pen.text(size, box.x + used + 8, box.y - 13);
    const bar = Math.min(box.w, 120);
    map.legend(pen, { x: box.x + (box.w - bar) / 2, y: box.y + box.h + 7, w: bar, h: 6 });
    grid.sense(pen, variable, (row, col) => {
      if (hookPoint === subject.hookPoint) return { cell: { row, col } };
      const size = subject.pass.columns(hookPoint.step);
      const which = has_heads ? (head ?? Math.floor(col / size)) : null;
      return {
        go: toOrigin({ step: name, layer: hookPoint.layer, head: which, row, col: col % size }),
      };
    });
    pen.zoomables.push({ box, total: [map.rows[1], map.cols[1]], fixedCols: !zooms });
    return grid;
  }

  /** Place two operands and their result in a row, and paint the operands.
   * @param {Matrix[]} matrices @param {string} operator */
  equation(matrices, operator) {
    const grids = matrices.map((matrix, n) => this.place(matrix, this.boxes[n]));
    const [left, right, result] = grids;
    left.paint(this.pen);
    right.paint(this.pen);
    this.sign(operator, left, right);
    this.sign("=", right, result);
    return grids;
  }

  /** A sign in the gap after a grid. @param {string} text @param {Grid} left @param {Grid} right */
  sign(text, left, right) {
    const x = (left.box.x + left.box.w + right.box.x) / 2;
    const y = left.box.y + left.box.h / 2;
    this.pen.text(text, x, y, { size: 18, mono: true, colour: "ink", align: "center" });
  }

  /** Rows leave `from` one after another, pass through `via` and land on `to` as their results.
   * @param {Grid} from @param {Grid} to @param {number} t @param {Box} [via] */
  travel(from, to, t, via) {
    const { pen } = this;
    if (t >= 1) return to.paint(pen);
    this.recede(from, t);
    pen.outline(to.box, "line");
    const moving = bands(to.rows);
    for (const [n, band] of moving.entries()) {
      const at = stagger(t, n, moving.length, 0.55);
      if (at === 0) continue;
      const [start, end] = [from.part(band), to.part(band)];
      const middle = via ? { ...via, y: via.y + (via.h - end.h) / 2, h: end.h } : null;
      const box = !middle
        ? mixBox(start, end, at)
        : mixBox(
            at < 0.5 ? start : middle,
            at < 0.5 ? middle : end,
            at < 0.5 ? 2 * at : 2 * at - 1,
          );
      const turned = phase(at, 0.4, 0.6);
      if (turned < 1) from.paint(pen, band, box);
      pen.faded(turned, () => to.paint(pen, band, box));
      this.escort(band, box);
    }
  }

  /** A matrix pales while its rows are on their way, so that they stand out against it.
   * @param {Grid} grid @param {number} t */
  recede(grid, t) {
    const pale = 0.72 * phase(t, 0, 0.12) * (1 - phase(t, 0.85, 1));
    this.pen.faded(pale, () => this.pen.fill(grid.box, "page"));
  }

  /** The selected token's row keeps its outline as it travels. @param {Span} band @param {Box} box */
  escort(band, box) {
    const { row } = this.subject;
    if (row < band[0] || row >= band[1]) return;
    const h = box.h / length(band);
    this.pen.outline({ ...box, y: box.y + (row - band[0]) * h, h }, "q", 2.5);
  }

  /** Labels, the selection and the note on colours. The last grid is the step's result.
   * @param {Grid[]} grids */
  finish(grids, labelsAt = grids[0].box.x) {
    const { pen, subject, frame } = this;
    const result = grids[grids.length - 1];
    grids[0].labelRows(pen, subject.pass.tokens, subject.row, this.labels, labelsAt);
    for (const grid of grids) grid.markRow(pen, subject.row);
    if (frame.t >= 1) result.markCell(pen, frame.cell);
    if (result.map.scale.kind === "share") return;
    const shrunk = grids.some((grid) => !grid.map.tileFor(grid.rows, grid.cols).exact);
    const { x, w } = pen.main;
    const note = tr`Colours end at the 98th percentile.`;
    const longer = tr`${note} Squeezed to fit, keeping the largest values.`;
    const said = shrunk && pen.measure(longer) <= w ? longer : note;
    pen.text(said, x + w, this.rest.y - 16, { align: "right", max: w });
  }
}
