/** A row is centred (unless the norm is RMSNorm), brought to a spread of 1, then given its gain. */

import { tr } from "../core/language.js";
import { meanAndSpread } from "../core/numbers.js";
import { number, say, strong, token } from "../core/words.js";
import { below } from "../draw/boxes.js";
import { mix, mixBox, phase } from "../draw/motion.js";
import { barLimit, drawBars, senseBars } from "../draw/vectors.js";
import { sideFormula } from "./card.js";
import { drawChange, loadChange } from "./flow.js";
import { drawOperand, OPERAND_HEIGHT } from "./operands.js";

/** @param {Subject} subject @returns {Promise<Picture>} */
export async function norm(subject) {
  const { pass, hookPoint, row } = subject;
  const [input] = hookPoint.inputs;
  const [source, result, before, after] = await loadChange(subject);
  const { mean, spread } = meanAndSpread(before);
  const centres = "mean" in subject.cell.operands;
  const gain = "bias" in subject.cell.operands ? tr`gain and bias` : tr`gain`;
  const names = [
    tr`before`,
    centres ? tr`centred` : tr`not centred`,
    centres ? tr`÷ spread` : tr`÷ RMS`,
    tr`after ${gain.replace(" and", ",")}`,
  ];
  const centred = before.map((value) => value - (centres ? mean : 0));
  const divisor = subject.cell.operands.spread?.values[0] ?? spread;
  const stages = [before, centred, centred.map((value) => value / divisor), after];
  const summaries = stages.map(meanAndSpread);
  const [first, level, last] = [before, stages[2], after].map((values) => barLimit(values));
  const who = token(pass.tokens[row], "q");

  return {
    words: centres
      ? say`LayerNorm brings the row of ${who} from mean ${strong(number(mean))} and spread (standard deviation) ${strong(number(spread))} to 0 and 1. Each channel's learned ${gain} then makes the spread ${strong(number(summaries[3].spread))}.`
      : say`RMSNorm skips the centring. The row of ${who} is divided by its root mean square, ${strong(number(divisor))}, then each channel takes its learned ${gain}.`,
    draw(pen, frame) {
      const { t } = frame;
      const flow = drawChange(pen, subject, frame, [source, result]);

      const { rest } = flow;
      const left = { x: rest.x, y: rest.y + 20, w: rest.w / 2 - 12, h: rest.h - 40 };
      const right = { ...left, x: rest.x + rest.w - left.w };
      const at = phase(t, 0, 0.3) + phase(t, 0.35, 0.6) + phase(t, 0.75, 1);
      const stage = Math.min(2, Math.floor(at));
      const values = stages[stage].map((value, n) => mix(value, stages[stage + 1][n], at - stage));
      // The axis follows a moment behind, so that the shrinking can be seen.
      const limit =
        first * (level / first) ** phase(t, 0.55, 0.75) * (last / level) ** phase(t, 0.85, 1);
      drawBars(pen, before, left, first);
      drawBars(pen, values, mixBox(left, right, phase(t, 0, 0.3)), limit);
      senseBars(pen, before, left, first, input.step.variable);
      senseBars(pen, after, right, limit, hookPoint.step.variable, (col) => ({
        cell: { row, col },
      }));
      for (const [box, n] of /** @type {[Box, number][]} */ ([
        [left, 0],
        [right, Math.round(at)],
      ])) {
        const title = box === left ? say`${who} before` : say`${names[n]}`;
        pen.title(title, { ...box, y: rest.y, w: box.w - 40 });
        const { mean, spread } = summaries[n];
        const shown = strong(Math.abs(mean) < 1e-5 * spread ? "0" : number(mean, 2));
        const words = say`mean ${shown}, spread ${strong(number(spread))}`;
        pen.words(words, box.x, box.y + box.h + 12, { max: box.w });
      }

      const side = sideFormula(pen, subject, frame.cell);
      const titles = {
        input: say`Row of ${token(pass.tokens[frame.cell.row], "q")}`,
        gain: say`Gain, learned`,
        bias: say`Bias, learned`,
      };
      const shown = Object.entries(titles).filter(([key]) => key in frame.cell.operands);
      const pitch = Math.min(OPERAND_HEIGHT + 28, side.h / shown.length);
      for (const [n, [key, title]] of shown.entries()) {
        const grid = drawOperand(pen, frame.cell, { key, title }, below(side, side.y + n * pitch));
        grid.markCell(pen, { row: 0, col: frame.cell.col });
      }
    },
  };
}
