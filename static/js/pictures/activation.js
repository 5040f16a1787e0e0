/** Every neuron's value is read off one curve. */

import { tr } from "../core/language.js";
import { largest, range } from "../core/numbers.js";
import { count, exact, number, say, strong, token } from "../core/words.js";
import { below } from "../draw/boxes.js";
import { mix, phase } from "../draw/motion.js";
import { drawRanking } from "../draw/vectors.js";
import { sideFormula } from "./card.js";
import { drawChange, loadChange, shareScale } from "./flow.js";
import { CURVES } from "./formula.js";

/** @import { Pen } from "../draw/pen.js" */

/** @param {Subject} subject @returns {Promise<Picture>} */
export async function activation(subject) {
  const { pass, row } = subject;
  const [source, result, before, after] = await loadChange(subject);
  shareScale([source, result]);
  const leaders = largest(after, 10);
  const firing = after.filter((value) => value > 0).length;
  const curve = CURVES[pass.trace.config.activation ?? ""];
  const who = token(pass.tokens[row], "q");

  return {
    words: say`${curve} flattens negative inputs and lets positive ones through. For ${who}, ${strong(count(firing), "accent")} of ${after.length} neurons fire, and the strongest is ${strong(tr`neuron ${leaders[0]}`)}, at ${strong(number(after[leaders[0]]))}.`,
    draw(pen, frame) {
      const flow = drawChange(pen, subject, frame, [source, result]);
      const marked = frame.cell.row === row ? frame.cell.col : null;
      drawCurve(pen, flow.rest, before, after, phase(frame.t, 0.1, 0.9), row, marked);
      pen.title(say`${curve}: a dot for each neuron of ${who}`, flow.rest);

      const side = sideFormula(pen, subject, frame.cell);
      pen.title(say`Most active neurons of ${who}`, side);
      const ranking = leaders.map((col) => ({
        name: String(col),
        share: after[col] / after[leaders[0]] || 0,
        text: number(after[col]),
        chosen: col === marked,
        target: { cell: { row, col } },
      }));
      drawRanking(pen, ranking, below(side, side.y + 26), phase(frame.t, 0.6, 1), 28);
    },
  };
}

/** The dots start on the line output = input, and settle into the curve that they make.
 * @param {Pen} pen @param {Box} room @param {Float32Array} inputs @param {Float32Array} outputs
 * @param {number} t @param {number} row @param {number | null} marked */
function drawCurve(pen, room, inputs, outputs, t, row, marked) {
  const box = { x: room.x + 4, y: room.y + 14, w: room.w - 40, h: room.h - 18 };
  const [low, high] = [Math.min(-1, ...inputs), Math.max(1, ...inputs)];
  const floor = -0.3 * high;
  const x = (/** @type {number} */ value) => box.x + (box.w * (value - low)) / (high - low);
  const y = (/** @type {number} */ value) => box.y + (box.h * (high - value)) / (high - floor);
  /** @returns {Point} */
  const at = (/** @type {number} */ n) => [
    x(inputs[n]),
    y(mix(Math.max(floor, inputs[n]), outputs[n], t)),
  ];
  pen.fill({ ...box, y: y(0), h: 1 }, "line");
  pen.fill({ ...box, x: x(0), y: box.y + 10, w: 1, h: box.h - 10 }, "line");
  const base = box.y + box.h - 5;
  pen.text(tr`input ${number(low, 2)}`, box.x, base);
  pen.text("0", x(0) + 5, base);
  pen.text(number(high, 2), box.x + box.w, base, { align: "right" });
  pen.text(tr`output`, room.x + room.w, y(0) - 26, { align: "right" });
  pen.text("0", box.x + box.w + 8, y(0));
  pen.text(number(high, 2), box.x + box.w + 8, y(high));
  for (const colour of /** @type {const} */ (["negative", "positive"])) {
    pen.context.fillStyle = pen.palette.css[colour];
    pen.faded(0.55, () => {
      for (let n = 0; n < inputs.length; n++) {
        if (inputs[n] > 0 !== (colour === "positive")) continue;
        const [left, top] = at(n);
        pen.context.fillRect(left - 1.5, top - 1.5, 3, 3);
      }
    });
  }
  if (marked !== null) pen.stroke("ink", 2, (path) => path.arc(...at(marked), 6, 0, 2 * Math.PI));
  pen.region(box, (left) => {
    const distance = (/** @type {number} */ n) => Math.abs(x(inputs[n]) - left);
    const col = range(0, inputs.length).reduce((a, b) => (distance(b) < distance(a) ? b : a));
    return {
      tip: tr`neuron ${col}: ${exact(inputs[col])} → ${exact(outputs[col])}`,
      cell: { row, col },
    };
  });
}
