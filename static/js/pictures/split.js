/** The split into heads: q, k and v are stretches of qkv's columns, and a head is a stretch of one. */

import { tr } from "../core/language.js";
import { sum } from "../core/numbers.js";
import { count, say, strong, token, toneOf } from "../core/words.js";
import { grown } from "../draw/boxes.js";
import { mixBox, phase } from "../draw/motion.js";
import { drawStrip, stripOf } from "../draw/vectors.js";
import { Flow, loadMatrix } from "./flow.js";
import { drawDotProduct } from "./operands.js";
import { drawHeads, levels, titled } from "./strips.js";

/** @import { Grid } from "../draw/grid.js" */
/** @import { Heatmap } from "../draw/heatmap.js" */
/** @import { Pen } from "../draw/pen.js" */
/** q, k or v, and its columns in qkv. @typedef {{ hookPoint: HookPoint, cols: Span, strip: Heatmap }} Part */

const GAP = 16; // between q, k and v, once they are apart

/** @param {Subject} subject @returns {Promise<Picture>} */
export async function split(subject) {
  const { pass, hookPoint, head, row } = subject;
  const [{ step }, [qkv]] = [hookPoint, hookPoint.inputs];
  const [joined, result, whole, heads] = await Promise.all([
    loadMatrix(subject, qkv, null, 192),
    loadMatrix(subject, hookPoint, head, 64),
    pass.row(qkv, null, row),
    pass.row(hookPoint, null, row),
  ]);
  const size = pass.columns(step);
  const counts = [pass.heads, pass.groups, pass.groups];
  /** @type {Part[]} */
  const parts = pass.partsOf(qkv).map((each, n) => {
    const start = size * sum(counts.slice(0, n));
    const stop = start + size * counts[n];
    // Each has its own colour scale: beside the keys, the values would look blank.
    const strip = stripOf(whole.subarray(start, stop), 16 * counts[n]);
    return { hookPoint: each, cols: [start, stop], strip };
  });
  const own = parts.findIndex((part) => part.hookPoint === hookPoint);
  const sharing = pass.heads / counts[own];
  const start = parts[own].cols[0] + size * Math.floor(head / sharing);
  const [who, tone] = [token(pass.tokens[row], "q"), toneOf(step.variable)];
  const first = head - (head % sharing);
  const shared = sharing > 1 ? say` Heads ${first} to ${first + sharing - 1} share it.` : [];
  const strips = {
    whole: stripOf(whole, 16 * sum(counts)),
    heads: stripOf(heads, 16 * pass.heads),
  };

  return {
    words: say`Nothing is computed here: the ${count(whole.length)} numbers of ${who} are cut into q, k and v, and each of those into heads. Columns ${start} to ${start + size - 1} become the ${strong(step.label, tone)} of head ${head}.${shared}`,
    draw(pen, frame) {
      const flow = new Flow(pen, subject, frame, [2.2, 1], 34);
      const [from, to] = [joined, result].map((matrix, n) => flow.place(matrix, flow.boxes[n]));
      from.paint(pen);
      flow.sign("→", from, to);
      drawCut(pen, from, to, from.part(from.rows, [start, start + size]), tone, frame.t);
      flow.finish([from, to]);
      drawRow(pen, subject, flow.rest, strips, parts, own, frame.t);
      drawDotProduct(
        pen,
        subject,
        frame.cell,
        {
          key: "input",
          title: say`${qkv.inputs[0].step.variable} of ${token(pass.tokens[frame.cell.row], "q")}`,
        },
        {
          key: "weights",
          title: say`Weights of ${strong(tr`column ${count(start + frame.cell.col)}`, tone)}`,
        },
      );
    },
  };
}

/** The head's columns slide out of qkv, and widen.
 * @param {Pen} pen @param {Grid} from @param {Grid} to @param {Box} band @param {Tone} tone @param {number} t */
function drawCut(pen, from, to, band, tone, t) {
  pen.faded(0.55, () => {
    pen.fill({ ...from.box, w: band.x - from.box.x }, "page");
    const right = band.x + band.w;
    pen.fill({ ...from.box, x: right, w: from.box.x + from.box.w - right }, "page");
  });
  pen.outline(grown(band, 1), tone, 2);
  const moving = mixBox(band, to.box, phase(t, 0.45, 1));
  if (t < 1) pen.outline(to.box, "line");
  to.paint(pen, to.rows, moving);
  pen.outline(grown(moving, 1), tone, 2);
}

/** The selected token's row comes apart into q, k and v, and then one of those into heads.
 * @param {Pen} pen @param {Subject} subject @param {Box} box
 * @param {{ whole: Heatmap, heads: Heatmap }} strips @param {Part[]} parts @param {number} own
 * @param {number} t */
function drawRow(pen, subject, box, { whole, heads }, parts, own, t) {
  const { pass, hookPoint, row } = subject;
  const [top, middle, bottom] = levels(box);
  const [{ step: qkv }] = hookPoint.inputs;
  titled(pen, whole, top, say`${qkv.variable} of ${token(pass.tokens[row], "q")}`);
  drawStrip(pen, whole, top, qkv.variable, (col) => ({ go: { step: qkv.name, col } }));
  /** @param {Box} level @param {Span} cols @param {number} n @param {number} gap */
  const place = (level, cols, n, gap) => {
    const unit = (level.w - gap * (parts.length - 1)) / whole.cols[1];
    return { ...level, x: level.x + cols[0] * unit + n * gap, w: (cols[1] - cols[0]) * unit };
  };
  const apart = phase(t, 0, 0.4);
  const boxes = parts.map(({ hookPoint: { step }, cols, strip }, n) => {
    const at = mixBox(place(top, cols, n, 0), place(middle, cols, n, GAP), apart);
    const tone = toneOf(step.variable);
    const go = () => ({ go: { step: step.name } });
    pen.faded(n === own ? 1 : 1 - 0.45 * apart, () => drawStrip(pen, strip, at, step.variable, go));
    if (n === own) pen.outline(grown(at, 1), tone, 2);
    const name = [{ text: step.variable, tone, mono: true }];
    pen.faded(phase(t, 0.3, 0.4), () => titled(pen, strip, { ...at, y: middle.y }, name));
    return at;
  });
  if (apart < 1) return;
  drawHeads(pen, subject, heads, boxes[own], bottom, phase(t, 0.45, 1), hookPoint);
  const each = say`${pass.heads} heads of ${pass.columns(hookPoint.step)} numbers`;
  pen.faded(phase(t, 0.9, 1), () => pen.title(each, { ...bottom, y: bottom.y - 20 }));
}
