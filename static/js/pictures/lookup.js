/** Each id pulls its row out of a table. */

import { tr } from "../core/language.js";
import {
  count,
  fixed,
  label,
  number,
  percent,
  say,
  strong,
  token,
  visible,
} from "../core/words.js";
import { below } from "../draw/boxes.js";
import { Grid } from "../draw/grid.js";
import { Heatmap } from "../draw/heatmap.js";
import { bands, mixBox, phase, stagger } from "../draw/motion.js";
import { barLimit, drawBars, drawRanking, senseBars } from "../draw/vectors.js";
import { sideFormula } from "./card.js";
import { Flow, loadMatrix } from "./flow.js";

/** @import { Ranked } from "../draw/vectors.js" */

/** @param {Subject} subject @returns {Promise<Picture>} */
export async function lookup(subject) {
  const { pass, hookPoint, row } = subject;
  const byToken = hookPoint.inputs.length > 0;
  const indexOf = (/** @type {number} */ at) => (byToken ? pass.tokens[at].id : at);
  const [result, sample, values, { title, ranking, remark }] = await Promise.all([
    loadMatrix(subject, hookPoint, null, 192),
    pass.weights(hookPoint),
    pass.row(hookPoint, null, row),
    hookPoint.step.axis === "vocabulary" ? favourites(subject) : neighbours(subject, indexOf(row)),
  ]);
  const table = new Heatmap([sample]);
  const limit = barLimit(values);
  const who = byToken ? token(pass.tokens[row], "q") : strong(tr`position ${count(row)}`, "q");
  const opening = byToken
    ? say`${who} is id ${strong(String(indexOf(row)))}, so it takes that row: `
    : say`Attention is blind to order, so ${who} adds a row of its own: `;

  return {
    words: say`${opening}${values.length} numbers, or channels, learned in training. ${remark}`,
    draw(pen, frame) {
      const flow = new Flow(pen, subject, frame, [1, 2.1], 118, { labelled: false });
      const source = new Grid(table, { ...flow.boxes[0], h: Math.max(72, flow.boxes[0].h) });
      const target = flow.place(result, flow.boxes[1]);
      const used = pen.title(say`table`, { ...source.box, y: pen.main.y });
      const size = `${count(table.rows[1])}×${count(table.cols[1])}`;
      pen.text(sample.exact ? size : tr`${size}, sampled`, source.box.x + used + 8, pen.main.y + 9);
      source.paint(pen);
      source.sense(pen, "table");
      table.legend(pen, { ...source.box, y: source.box.y + source.box.h + 7, h: 6 });

      const moving = bands(target.rows);
      if (frame.t < 1) pen.outline(target.box, "line");
      else target.paint(pen);
      for (const [n, band] of moving.entries()) {
        const at = stagger(frame.t, n, moving.length);
        const chosen = row >= band[0] && row < band[1];
        const [from, to] = [chosen ? row : band[0], target.part(band)];
        const start = { ...source.box, y: source.rowY(indexOf(from)) - 1, h: 2 };
        /** @type {Point[]} */
        const ends = [
          [start.x + start.w, start.y + 1],
          [to.x - flow.labels - 2, target.rowY(from)],
        ];
        pen.faded(chosen ? 1 : 0.35 * at, () =>
          pen.ribbon(ends[0], ends[1], chosen ? "q" : "soft", chosen ? 2 : 1),
        );
        if (chosen) pen.fill(start, "q");
        if (frame.t >= 1 || at === 0) continue;
        target.paint(pen, band, mixBox(start, to, at));
        flow.escort(band, mixBox(start, to, at));
      }
      flow.finish([target]);

      const bars = below(flow.rest, flow.rest.y + 20);
      pen.title(say`The row of ${who}`, flow.rest);
      const grow = phase(frame.t, 0.6, 1);
      pen.faded(grow, () => drawBars(pen, values, bars, limit / Math.max(grow, 0.01)));
      senseBars(pen, values, bars, limit, hookPoint.step.variable, (col) => ({
        cell: { row, col },
      }));

      const side = sideFormula(pen, subject, frame.cell);
      pen.title(say`${title[0]} ${who}`, side);
      pen.text(title[1], side.x, side.y + 29, { max: side.w });
      drawRanking(pen, ranking, below(side, side.y + 44), grow, 28);
    },
  };
}

/** @typedef {{ title: string[], ranking: Ranked[], remark: Word[] }} Aside */

/** @param {Subject} subject @param {number} index @returns {Promise<Aside>} */
async function neighbours({ pass, hookPoint }, index) {
  const found = await pass.neighbours(hookPoint.step, index);
  const ranking = found.map(({ id, text, cosine }, n) => ({
    name: text === null ? tr`position ${id}` : visible(text),
    share: cosine ?? 0,
    text: fixed(cosine ?? 0, 3),
    chosen: n === 0,
    target: { tip: tr`row ${id}: cosine ${number(cosine ?? 0, 4)}` },
  }));
  const nearest = ranking.length ? token({ id: 0, text: ranking[0].name }) : null;
  const named = found[0]?.text === null ? strong(ranking[0].name) : nearest;
  return {
    title: [tr`Rows most like`, tr`by cosine: 1 is the same direction`],
    ranking,
    remark: named ? say`The row most like it belongs to ${named}.` : [],
  };
}

/** When the row is itself the prediction. @param {Subject} subject @returns {Promise<Aside>} */
async function favourites({ pass, row }) {
  const { candidates } = await pass.predictions(row, [row, row + 1]);
  const [best] = candidates;
  return {
    title: [tr`What follows`, tr`the row's best scores, as chances`],
    ranking: candidates.map((guess) => ({
      name: label(guess.token),
      share: guess.probability / best.probability,
      text: percent(guess.probability),
      chosen: guess === best,
      target: { cell: { row, col: guess.token.id } },
    })),
    remark: say`Each scores one possible next token, and ${token(best.token, "accent")} leads.`,
  };
}
