/** One row against every row of the table, and how each position's prediction fared. */

import { tr } from "../core/language.js";
import { around, clamp, range } from "../core/numbers.js";
import { count, exact, fixed, label, number, percent, say, strong, token } from "../core/words.js";
import { below } from "../draw/boxes.js";
import { Grid } from "../draw/grid.js";
import { Heatmap } from "../draw/heatmap.js";
import { mix, phase } from "../draw/motion.js";
import { drawStrip, stripOf } from "../draw/vectors.js";
import { toOrigin } from "./formula.js";
import { drawDotProduct } from "./operands.js";

/** @import { Pen } from "../draw/pen.js" */

const POSITIONS = 24;

/** @param {Subject} subject @returns {Promise<Picture>} */
export async function logits(subject) {
  const { pass, hookPoint, row } = subject;
  const [input] = hookPoint.inputs;
  const span = around(row, POSITIONS, pass.tokens.length);
  const [predictions, values] = await Promise.all([
    pass.predictions(row, span),
    pass.row(input, null, row),
  ]);
  const { candidates } = predictions;
  const ids = candidates.map((guess) => guess.token.id);
  const table = new Heatmap([await pass.weights(hookPoint, ids)]);
  const strip = stripOf(values, 192);
  const { vocab_size, tied } = pass.trace.config;
  const who = token(pass.tokens[row], "q");
  const [best] = candidates;

  return {
    words: say`The row of ${who} meets all ${vocab_size} rows of ${tied ? tr`the same table that embedded the tokens` : tr`the output table`}. ${token(best.token, "accent")} matches best, with a logit of ${strong(number(best.logit, 4))}: a ${strong(percent(best.probability))} chance of coming next.`,
    draw(pen, frame) {
      const { main } = pen;
      const pitch = clamp((main.h - 240) / candidates.length, 18, 30);
      const names = 84;
      const top = {
        x: main.x + names,
        y: main.y + 20,
        w: Math.min(main.w * 0.42, main.w - names - 130),
        h: pitch,
      };
      const grid = new Grid(table, { ...top, y: top.y + pitch + 22, h: pitch * ids.length });
      const [figures, bars] = [top.x + top.w + 62, top.x + top.w + 70];
      const used = pen.title(say`h of ${who}`, { ...top, y: main.y });
      pen.text(`±${number(strip.scale.limit, 2)}`, top.x + used + 8, main.y + 9);
      const origin = { step: input.step.name, layer: input.layer, head: null, row, col: null };
      drawStrip(pen, strip, top, "h", (col) => ({ go: toOrigin(origin, col) }));
      const heading = grid.box.y - 10;
      pen.text(
        tr`× ${top.w > 140 ? tr`table ` : ""}rows, ±${number(table.scale.limit, 2)}`,
        top.x,
        heading,
        { max: top.w },
      );
      pen.text(tr`= logit`, figures, heading, { align: "right" });
      pen.text(tr`chance`, bars, heading);
      grid.paint(pen);

      const passed = mix(-1, ids.length, phase(frame.t, 0, 0.85));
      for (const [n, guess] of candidates.entries()) {
        const chosen = guess.token.id === frame.cell.col && frame.cell.row === row;
        const style = { mono: true, bold: chosen, colour: chosen ? "ink" : "soft" };
        const y = grid.rowY(n);
        pen.text(label(guess.token), top.x - 8, y, { ...style, align: "right", max: names - 8 });
        const done = clamp(passed - n, 0, 1);
        pen.faded(done, () => {
          pen.text(number(guess.logit, 4), figures, y, { ...style, align: "right" });
          const room = main.x + main.w - bars - 46;
          const w = Math.max(1, (room * done * guess.probability) / best.probability);
          pen.fill(
            { x: bars, y: y - pitch * 0.32, w, h: pitch * 0.64 },
            chosen ? "accent" : "tint",
            3,
          );
          pen.text(percent(guess.probability), bars + w + 4, y, style);
        });
        const tip = `logits[${row}, ${guess.token.id}] = ${exact(guess.logit)}`;
        pen.region(
          { ...main, y: y - pitch / 2, h: pitch },
          { tip, cell: { row, col: guess.token.id } },
        );
      }
      pen.faded(1 - phase(frame.t, 0.8, 0.95), () => {
        const box = {
          ...top,
          y: Math.max(top.y, grid.box.y + Math.min(passed, ids.length - 1) * pitch),
        };
        strip.paint(pen, box);
        pen.outline(box, "q", 2);
      });
      const end = grid.box.y + grid.box.h + 12;
      if (vocab_size > ids.length)
        pen.text(tr`and ${count(vocab_size - ids.length)} more rows`, top.x, end);
      drawPositions(pen, subject, below(main, end + 18), predictions, span);

      drawDotProduct(
        pen,
        subject,
        frame.cell,
        { key: "input", title: say`h of ${token(pass.tokens[frame.cell.row], "q")}` },
        {
          key: "weights",
          title: say`Table row of ${token(frame.cell.token ?? best.token, "accent")}`,
        },
      );
    },
  };
}

/** @param {Pen} pen @param {Subject} subject @param {Box} box @param {Predictions} predictions @param {Span} span */
function drawPositions(pen, { pass, row }, box, { positions, loss }, span) {
  const mean = loss === null ? [] : say`: mean loss of all ${strong(number(loss), "accent")}`;
  pen.title(
    say`Each position ${pen.narrow ? tr`guesses` : tr`predicts its next token`}${mean}`,
    box,
  );
  const names = [tr`after`, tr`best guess`, tr`really next`, tr`was given`, tr`loss: −ln`];
  const pitch = Math.min(24, (box.h - 24) / names.length);
  const y = (/** @type {number} */ line) => box.y + 24 + (line + 0.5) * pitch;
  for (const [line, name] of names.entries()) pen.text(name, box.x, y(line));
  const least = pass.tokens.every((piece) => label(piece).length === 1) ? 50 : 60;
  const fits = Math.floor((box.w - 72) / least);
  const w = (box.w - 72) / fits;
  const shown = around(row - span[0], fits, positions.length);
  for (const [n, offset] of range(...shown).entries()) {
    const at = span[0] + offset;
    const { best, loss } = positions[offset];
    const next = pass.tokens[at + 1];
    const column = { x: box.x + 72 + n * w, y: box.y + 23, w, h: pitch * names.length + 2 };
    if (at === row) pen.fill(column, "wash", 6);
    const cells = [
      [label(pass.tokens[at]), at === row ? "q" : "ink"],
      [label(best), best.id === next?.id ? "v" : "soft"],
      [next ? label(next) : "?", "ink"],
      [loss === null ? "" : percent(Math.exp(-loss)), "soft"],
      [loss === null ? "" : fixed(loss, 2), "soft"],
    ];
    for (const [line, [text, colour]] of cells.entries()) {
      const style = { mono: true, colour, bold: colour === "v" || colour === "q", max: w - 4 };
      pen.text(text, column.x + w / 2, y(line), { ...style, align: "center" });
    }
    pen.region(column, { go: { row: at, col: null } });
  }
}
