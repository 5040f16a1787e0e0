/** The optimiser's step: a patch of weights before and after, and the loss on the same batch. */

import { tr } from "../../core/language.js";
import { largest, percentile } from "../../core/numbers.js";
import { exact, number, say, strong } from "../../core/words.js";
import { Tile } from "../../data/tile.js";
import { Grid } from "../../draw/grid.js";
import { Heatmap } from "../../draw/heatmap.js";
import { mix, mixBox, phase } from "../../draw/motion.js";
import { drawFormula } from "../../pictures/card.js";
import { Batch } from "./batch.js";
import { matrixName } from "./gradients.js";
import { ceiling, drawLossLine } from "./losses.js";

const VISIBLE = 0.03; // of the largest weight: a smaller change hardly shifts a colour

/** @param {LessonSubject} subject @returns {LessonPicture} */
export function update(subject) {
  const { loss, loss_after, rate } = subject;
  const matrix = subject.matrices[subject.matrix];
  const { before, gradient, after, corner } = matrix;
  const [height, width] = [before.length, before[0].length];
  const [steepest] = largest(gradient.flat().map(Math.abs), 1);
  const row = Math.min(subject.row ?? Math.floor(steepest / width), height - 1);
  const col = Math.min(subject.col ?? steepest % width, width - 1);
  const maps = [before, gradient, after].map((rows) => {
    const tile = new Tile(Float32Array.from(rows.flat()), [0, height], [0, width]);
    const limit = rows === gradient ? percentile(rows, 1) : percentile([...before, ...after], 1);
    return new Heatmap([tile], { kind: "signed", limit });
  });
  const { places } = new Batch(subject);
  const most = ceiling(places.flatMap((place) => [place.loss, place.loss_after]));
  const [was, is] = [strong(number(loss, 4)), strong(number(loss_after, 4), "accent")];
  const moves = after.flatMap((values, r) => values.map((value, c) => value - before[r][c]));
  const furthest = percentile([moves], 1);
  const change =
    furthest < VISIBLE * percentile(before, 1)
      ? say`here that is too little to see`
      : say`here by as much as ${strong(number(furthest, 2))}`;
  const verdict =
    loss_after < loss
      ? say`The loss on this batch falls from ${was} to ${is}. Real runs use AdamW or Muon, which rescale each step.`
      : say`This step was too long: it overshoots, and the loss goes from ${was} to ${is}.`;
  return {
    shape: "",
    words: say`Each weight moves by its gradient times a learning rate of ${strong(number(rate, 1))}: ${change}. ${verdict}`,
    draw(pen, t) {
      const { whole } = pen;
      const place = tr`rows ${corner[0]} to ${corner[0] + height - 1}, columns ${corner[1]} to ${corner[1] + width - 1}`;
      const used = pen.title([matrixName(matrix)], whole);
      pen.text(
        tr`${pen.narrow ? tr`a patch` : `${place},`} of ${matrix.shape.join("×")}`,
        whole.x + used + 10,
        whole.y + 9,
        {
          max: whole.w - used - 10,
        },
      );
      const gap = pen.narrow ? 22 : 76;
      const w = (whole.w - 2 * gap) / 3;
      const h = Math.min(whole.h * 0.27, (w / width) * height);
      const grids = maps.map(
        (map, n) => new Grid(map, { x: whole.x + n * (w + gap), y: whole.y + 46, w, h }),
      );
      for (const [n, name] of [tr`before`, tr`gradient`, tr`after`].entries()) {
        const grid = grids[n];
        pen.text(name, grid.box.x, grid.box.y - 11, { colour: "ink", size: 14 });
        if (n < 2 || t >= 1) grid.paint(pen);
        grid.map.legend(pen, { x: grid.box.x, y: grid.box.y + h + 6, w, h: 5 });
        grid.sense(pen, name, (row, col) => ({
          tip: `${name}[${corner[0] + row}, ${corner[1] + col}] = ${exact([before, gradient, after][n][row][col])}`,
          go: { row, col },
        }));
        const sign = [pen.narrow ? "−" : tr`− rate ×`, "=", ""][n];
        pen.text(sign, grid.box.x + w + gap / 2, grid.box.y + h / 2, {
          size: 15,
          colour: "ink",
          align: "center",
        });
      }
      const [old, slope, fresh] = grids;
      if (t < 1) {
        old.paint(pen, old.rows, mixBox(old.box, fresh.box, phase(t, 0, 0.4)));
        const landed = phase(t, 0.3, 0.7);
        pen.faded(0.8 * (1 - phase(t, 0.6, 0.8)), () =>
          slope.paint(pen, slope.rows, mixBox(slope.box, fresh.box, landed)),
        );
        pen.faded(phase(t, 0.7, 0.9), () => fresh.paint(pen));
      }
      for (const grid of grids) grid.markCell(pen, { row, col });
      const [from, by, to] = [before, gradient, after].map((rows) => rows[row][col]);
      const terms = [
        ...[
          { text: number(from, 7), name: tr`before` },
          "−",
          { text: number(rate, 1), name: tr`rate` },
        ],
        ...["×", { text: number(by, 4), name: tr`gradient` }, "="],
        { text: number(to, 7), name: tr`after`, result: true },
      ];
      const top = drawFormula(pen, { note: tr`Plain gradient descent`, terms }, whole);

      const y = old.box.y + h + 38;
      const moved = phase(t, 0.55, 1);
      pen.title(
        say`Each ${pen.narrow ? tr`loss` : tr`position's loss slides to its dot`}, and their mean: ${was} → ${is}`,
        {
          ...whole,
          y,
        },
      );
      const line = { ...whole, y: y + 26, h: top - y - 56 };
      const x = drawLossLine(pen, line, most);
      for (const [n, each] of places.entries()) {
        const level = line.y + (line.h * (n + 0.5)) / (places.length + 1);
        const now = x(mix(each.loss, each.loss_after, moved));
        pen.line(
          [
            [x(each.loss), level],
            [now, level],
          ],
          "tint",
          2,
        );
        pen.dot([now, level], 3, "accent");
      }
      pen.fill({ x: x(loss) - 0.5, y: line.y, w: 1, h: line.h }, "soft");
      pen.fill({ x: x(mix(loss, loss_after, moved)) - 1.5, y: line.y, w: 3, h: line.h }, "accent");
    },
  };
}
