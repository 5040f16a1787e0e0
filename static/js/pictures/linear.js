/** Every row passes through one matrix of weights. */

import { tr } from "../core/language.js";
import { count, say, strong, token, toneOf } from "../core/words.js";
import { Grid } from "../draw/grid.js";
import { Heatmap } from "../draw/heatmap.js";
import { Flow, loadMatrix } from "./flow.js";
import { drawDotProduct } from "./operands.js";
import { fan, joinHeads, unitOf } from "./reshaping.js";

/** @param {Subject} subject @returns {Promise<Picture>} */
export async function linear(subject) {
  const { pass, hookPoint, head } = subject;
  const { step } = hookPoint;
  const [input] = hookPoint.inputs;
  const closeUp = input.step.has_heads ? joinHeads : fan;
  const [source, result, sample, detail] = await Promise.all([
    loadMatrix(subject, input, null, input.step.axis === "neuron" ? 192 : 64),
    loadMatrix(subject, hookPoint, head, step.axis === "channel" ? 64 : 192),
    pass.weights(hookPoint),
    closeUp(subject),
  ]);
  const weights = new Heatmap([sample]);
  const [outputs, inputs] = [sample.rows[1], sample.cols[1]];

  return {
    words: detail.words,
    draw(pen, frame) {
      const flow = new Flow(pen, subject, frame, [inputs, outputs], pen.narrow ? 64 : 92);
      const [from, to] = [source, result].map((matrix, n) => flow.place(matrix, flow.boxes[n]));
      const side = pen.narrow ? 36 : 52;
      const x = (from.box.x + from.box.w + to.box.x) / 2;
      const y = Math.max(from.box.y + 12, from.box.y + (from.box.h - side) / 2);
      const matrix = new Grid(weights, { x: x - side / 2, y, w: side, h: side });
      from.paint(pen);
      for (const grid of [from, to].filter((each) => each.shows(subject.row))) {
        const edge = grid === from ? grid.box.x + grid.box.w : grid.box.x;
        const near = grid === from ? x - side / 2 : x + side / 2;
        pen.ribbon([edge, grid.rowY(subject.row)], [near, y + side / 2], "q", 1.5);
      }
      matrix.paint(pen);
      matrix.sense(pen, "weight");
      pen.text(tr`learned`, x, y - 26, { align: "center", bold: true, colour: "ink" });
      if (!pen.narrow)
        pen.text(`${count(outputs)}×${count(inputs)}`, x, y - 10, { align: "center" });
      weights.legend(pen, { ...matrix.box, y: y + side + 4, h: 4 });
      flow.travel(from, to, frame.t, matrix.box);
      flow.finish([from, to]);
      detail.draw(pen, frame, flow.rest);

      const { row, col } = frame.cell;
      const { variable } = input.step;
      drawDotProduct(
        pen,
        subject,
        frame.cell,
        { key: "input", title: say`${variable} of ${token(pass.tokens[row], "q")}` },
        {
          key: "weights",
          title: say`Weights of ${strong(`${unitOf(step)} ${col}`, toneOf(step.variable))}`,
        },
      );
    },
  };
}
