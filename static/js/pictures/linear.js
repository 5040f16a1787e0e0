/** Every row passes through one matrix of weights. */

import { Grid } from "../draw/grid.js";
import { Heatmap } from "../draw/heatmap.js";
import { count, roleOf, say, strong, token } from "../words.js";
import { Flow, loadMatrix } from "./flow.js";
import { drawDotProduct } from "./operands.js";
import { fan, joinHeads, splitHeads } from "./reshaping.js";

/** @param {Scene} scene @returns {Promise<Picture>} */
export async function linear(scene) {
  const { pass, moment, head } = scene;
  const { step } = moment;
  const [input] = moment.inputs;
  const closeUp = step.has_heads ? splitHeads : input.step.has_heads ? joinHeads : fan;
  const [source, result, sample, detail] = await Promise.all([
    loadMatrix(scene, input, null, input.step.axis === "neuron" ? 192 : 64),
    loadMatrix(scene, moment, head, step.axis === "neuron" ? 192 : 64),
    pass.weights(moment, head, [48, 48]),
    closeUp(scene),
  ]);
  const weights = new Heatmap([sample]);
  const [outputs, inputs] = [sample.rows[1], sample.cols[1]];
  // Widths are true to the sizes, except that a head is drawn larger, to be legible.
  const shares = step.has_heads ? [1.3, 1] : [inputs, outputs];

  return {
    words: detail.words,
    draw(pen, frame) {
      const flow = new Flow(pen, scene, frame, shares, pen.narrow ? 64 : 92);
      const [from, to] = [source, result].map((matrix, n) => flow.place(matrix, flow.boxes[n]));
      const side = pen.narrow ? 36 : 52;
      const x = (from.box.x + from.box.w + to.box.x) / 2;
      const y = Math.max(from.box.y + 12, from.box.y + (from.box.h - side) / 2);
      const matrix = new Grid(weights, { x: x - side / 2, y, w: side, h: side });
      from.paint(pen);
      for (const grid of [from, to].filter((each) => each.shows(scene.row))) {
        const edge = grid === from ? grid.box.x + grid.box.w : grid.box.x;
        const near = grid === from ? x - side / 2 : x + side / 2;
        pen.ribbon([edge, grid.rowY(scene.row)], [near, y + side / 2], "q", 1.5);
      }
      matrix.paint(pen);
      matrix.sense(pen, "weight");
      pen.text("learned", x, y - 26, { align: "center", bold: true, colour: "ink" });
      if (!pen.narrow)
        pen.text(`${count(outputs)}×${count(inputs)}`, x, y - 10, { align: "center" });
      weights.legend(pen, { ...matrix.box, y: y + side + 4, h: 4 });
      flow.travel(from, to, frame.t, matrix.box);
      flow.finish([from, to]);
      detail.draw(pen, frame, flow.rest);

      const { row, col } = frame.cell;
      const { variable } = input.step;
      const unit = step.axis === "neuron" ? "neuron" : "channel";
      drawDotProduct(
        pen,
        scene,
        frame.cell,
        { key: "input", title: say`${variable} of ${token(pass.tokens[row], "q")}` },
        {
          key: "weights",
          title: say`Weights of ${strong(`${unit} ${col}`, roleOf(step.variable))}`,
        },
      );
    },
  };
}
