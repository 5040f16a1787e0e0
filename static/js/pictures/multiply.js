/** A gate: two matrices multiplied cell by cell. */

import { tr } from "../core/language.js";
import { largest } from "../core/numbers.js";
import { count, number, say, strong, token } from "../core/words.js";
import { below } from "../draw/boxes.js";
import { mix, phase } from "../draw/motion.js";
import { barLimit, drawBars, drawRanking, senseBars } from "../draw/vectors.js";
import { sideFormula } from "./card.js";
import { Flow, loadMatrix } from "./flow.js";

const SHUT = 0.1;

/** @param {Subject} subject @returns {Promise<Picture>} */
export async function multiply(subject) {
  const { pass, hookPoint, row } = subject;
  const all = [...hookPoint.inputs, hookPoint];
  const [matrices, [gates, before, after]] = await Promise.all([
    Promise.all(all.map((each) => loadMatrix(subject, each, null, 96))),
    Promise.all(all.map((each) => pass.row(each, null, row))),
  ]);
  const leaders = largest(after.map(Math.abs), 10);
  const shut = gates.filter((gate) => Math.abs(gate) < SHUT).length;
  const [who, limit] = [token(pass.tokens[row], "q"), barLimit(before)];

  return {
    words: say`Each neuron is multiplied by its own gate. For ${who}, ${strong(count(shut), "accent")} of ${gates.length} gates are within ${String(SHUT)} of shut, and the loudest to get through is ${strong(tr`neuron ${leaders[0]}`)}, at ${strong(number(after[leaders[0]]))}.`,
    draw(pen, frame) {
      const flow = new Flow(pen, subject, frame, [1, 1, 1], 26);
      const grids = flow.equation(matrices, "×");
      const [, right, result] = grids;
      flow.travel(right, result, frame.t);
      flow.finish(grids);

      const [bars, gated] = [below(flow.rest, flow.rest.y + 20), phase(frame.t, 0.2, 1)];
      pen.title(
        say`${who}: ${strong(tr`before`, "soft")} and ${strong(tr`after`, "accent")} the gates`,
        flow.rest,
      );
      pen.faded(0.3, () => drawBars(pen, before, bars, limit, { colour: "soft" }));
      drawBars(
        pen,
        before.map((value, n) => mix(value, after[n], gated)),
        bars,
        limit,
        { colour: "accent" },
      );
      senseBars(pen, after, bars, limit, hookPoint.step.variable, (col) => ({
        cell: { row, col },
      }));

      const side = sideFormula(pen, subject, frame.cell);
      pen.title(say`Loudest neurons of ${who}`, side);
      const ranking = leaders.map((col) => ({
        name: String(col),
        share: Math.abs(after[col] / after[leaders[0]]) || 0,
        text: number(after[col]),
        chosen: col === frame.cell.col && frame.cell.row === row,
        target: { cell: { row, col } },
      }));
      drawRanking(pen, ranking, below(side, side.y + 26), phase(frame.t, 0.6, 1), 28);
    },
  };
}
