/** The logit lens: the best guess after every block at every position, and one token's rise. */

import { tr } from "../../core/language.js";
import { around, range } from "../../core/numbers.js";
import {
  count,
  guessed,
  inPercent,
  label,
  percent,
  say,
  strong,
  token as word,
} from "../../core/words.js";
import { below } from "../../draw/boxes.js";
import { drawLegend, streamAfter, Table } from "../../draw/cells.js";
import { Plot } from "../../draw/plot.js";

/** @import { Pen } from "../../draw/pen.js" */

const POSITIONS = 14;
const SHARE = /** @type {const} */ ({ kind: "share", limit: 1, linear: true });

/** @param {Question} question @returns {Promise<Answer>} */
export async function lens({ pass, row, token, rival }) {
  const rows = around(row, POSITIONS, pass.tokens.length);
  /** @type {{ best: Guess[][], token: Standing[], rival: Standing[] | null }} */
  const found = await pass.question("lens", { row, rows, token: token.id, rival: rival?.id });
  const stages = found.best.map((_, n) => (n ? tr`block ${n - 1}` : tr`embed`));
  const leads = found.token.findLastIndex(({ rank }) => rank > 1) + 1;
  /** @type {Finding[][]} */
  const findings = found.best.map((guesses, stage) =>
    guesses.map((guess, n) => {
      const { rank, probability } = found.token[stage];
      const when = stage ? tr`after ${stages[stage]}` : tr`straight after the embeddings`;
      const standing =
        guess.token.id === token.id
          ? stage === leads
            ? say` It leads from here to the end.`
            : []
          : say` ${word(token, "accent")} is number ${strong(count(rank))}, with ${percent(probability)}.`;
      return {
        go: { ...streamAfter(stage, pass), row: rows[0] + n },
        value: guess.probability,
        words: say`If the model stopped ${when}, it would follow ${word(pass.tokens[rows[0] + n], "q")} with ${word(guess.token)}, at ${strong(percent(guess.probability))}.${standing}`,
      };
    }),
  );
  const column = findings.map((line) => line[row - rows[0]]);

  return {
    headline: tr`The guess takes shape block by block`,
    findings,
    notable: column[Math.min(leads, pass.layers)],
    draw(pen, selected) {
      const { main, side } = pen;
      const room = { x: main.x + 60, y: main.y + 24, w: main.w - 60, h: main.h - 50 };
      const least = pass.tokens.every((piece) => label(piece).length === 1) ? 30 : 66;
      const shown = around(row - rows[0], Math.floor(room.w / least), rows[1] - rows[0]);
      const table = new Table(
        room,
        findings.map((line) => line.slice(...shown)),
      );
      table.draw(pen, SHARE, selected, (stage, n) => {
        const guess = found.best[stage][shown[0] + n];
        return { text: guessed(guess), bold: guess.token.id === token.id };
      });
      table.nameRows(pen, stages);
      for (const [n, at] of range(rows[0] + shown[0], rows[0] + shown[1]).entries()) {
        const style = {
          mono: true,
          bold: at === row,
          colour: at === row ? "q" : "ink",
          max: table.w - 4,
        };
        pen.text(label(pass.tokens[at]), table.cell(0, n).x + table.w / 2, room.y - 12, {
          ...style,
          align: "center",
        });
      }
      const y = table.cell(stages.length, 0).y + 4;
      drawLegend(pen, SHARE, { x: room.x, y, w: 120, h: 6 });
      const echo =
        pass.trace.config.tied && room.w > 480
          ? tr`; early rows often just echo their own token`
          : "";
      pen.text(tr`the guess's chance${echo}`, room.x + 130, y + 5, { max: room.w - 130 });

      const curves = [{ piece: token, standings: found.token, colour: "accent" }];
      if (rival && found.rival)
        curves.unshift({ piece: rival, standings: found.rival, colour: "k" });
      pen.title(
        say`The chance of ${word(token, "accent")}${rival ? say` and of ${word(rival, "k")}` : ""}`,
        side,
      );
      const half = side.h / 2 + 12;
      const stage = column.indexOf(selected);
      drawRise(
        pen,
        { ...below(side, side.y + 20), h: half - 24 },
        curves,
        stage,
        column,
        ({ probability }) => 100 * probability,
        "%",
      );
      pen.title(say`Rank among ${pass.trace.config.vocab_size} tokens`, below(side, side.y + half));
      const lower = { ...side, y: side.y + half + 20, h: half - 20 };
      drawRise(pen, lower, curves, stage, column, ({ rank }) => -Math.log10(rank), "rank");
    },
  };
}

/** @param {Pen} pen @param {Box} room @param {{ standings: Standing[], colour: string }[]} curves
 * @param {number} stage @param {Finding[]} column @param {(standing: Standing) => number} height
 * @param {"%" | "rank"} unit */
function drawRise(pen, room, curves, stage, column, height, unit) {
  const all = curves.flatMap(({ standings }) => standings.map(height));
  const last = column.length - 2;
  /** @type {Span} */
  const up = unit === "%" ? [0, Math.max(1, ...all) * 1.05] : [Math.min(-1, ...all) * 1.05, 0];
  const plot = new Plot({ ...room, x: room.x + 8, w: room.w - 8 }, [-1, last], up);
  const blocks = range(0, last + 1).filter((n) => n % Math.ceil((last + 1) / 12) === 0);
  const levels =
    unit === "%"
      ? { write: (/** @type {number} */ n) => inPercent(n / 100) }
      : { write: (/** @type {number} */ n) => count(10 ** -n), marks: range(Math.ceil(up[0]), 1) };
  plot.drawAxes(pen, tr`after block`, { marks: blocks }, levels);
  if (stage >= 0) pen.fill({ ...plot.box, x: plot.at(stage - 1, 0)[0] - 0.5, w: 1 }, "soft");
  for (const { standings, colour } of curves) {
    const points = standings.map((standing, n) => plot.at(n - 1, height(standing)));
    pen.line(points, colour, 2.5);
    for (const [n, point] of points.entries()) pen.dot(point, n === stage ? 5 : 3, colour);
  }
  pen.region(plot.box, (x) => {
    const at = Math.round(plot.valueAt(x)) + 1;
    const facts = curves.map(
      ({ standings }) =>
        tr`${percent(standings[at].probability)}, rank ${count(standings[at].rank)}`,
    );
    return { tip: facts.reverse().join(" · "), go: column[at].go };
  });
}
