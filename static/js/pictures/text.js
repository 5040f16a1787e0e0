/** The steps of `generate` that handle the text: tokenise, crop and append. */

import { tr } from "../core/language.js";
import { stepOf } from "../core/steps.js";
import { count, counted, label, say, strong, token, visible } from "../core/words.js";
import { below } from "../draw/boxes.js";
import { during, mix, mixBox, phase, stagger } from "../draw/motion.js";
import { sideFormula } from "./card.js";
import { drawCaption, drawChip, layChips } from "./chips.js";
import { drawOutlook } from "./outlook.js";

/** @import { Pen } from "../draw/pen.js" */
/** @import { Chip } from "./chips.js" */

const FOOT = 112; // under the chips, for the list of ids or the gauge

/** @param {Pen} pen */
const chipRoom = (pen) => ({ ...pen.main, y: pen.main.y + 28, h: pen.main.h - 28 - FOOT });

/** @param {Pen} pen @param {Chip[]} chips @param {number} total */
function drawHeading(pen, chips, total, what = "") {
  const [first, last] = [chips[0].index, chips[chips.length - 1].index];
  const part = chips.length < total ? tr`Tokens ${count(first)} to ${count(last)} of ` : "";
  pen.title(say`${part}${part ? count(total) : counted(total, "token")}${what}`, pen.main);
}

/** The ids as the list that Python holds. Each flies in from under its chip.
 * @param {Pen} pen @param {Piece[]} tokens @param {Chip[]} chips @param {number} top
 * @param {number} lit @param {(chip: Chip, n: number) => number} progress */
function drawList(pen, tokens, chips, top, lit, progress) {
  const { main } = pen;
  const style = { size: 15, mono: true };
  const room = Math.floor(main.w / 9) * 2.4;
  const longest = Math.max(...chips.map(({ index }) => String(tokens[index].id).length)) + 2;
  const most = Math.floor(room / longest);
  const at = chips.findIndex((chip) => chip.index === lit);
  const shown = chips.slice(Math.max(0, at + 1 - most)).slice(0, most);
  const card = { ...main, y: top + 8, h: 92 };
  pen.fill(card, "panel", 8);
  pen.outline(card, "line", 1, 8);
  let [x, y] = [card.x + 12, card.y + 22];
  x += pen.text(shown[0].index ? "ids = […, " : "ids = [", x, y, style);
  for (const [n, chip] of shown.entries()) {
    const id = String(tokens[chip.index].id);
    const end = n < shown.length - 1 ? ", " : chip.index < tokens.length - 1 ? ", …]" : "]";
    const w = pen.measure(id, style);
    if (x + w + end.length * 9 > card.x + card.w) [x, y] = [card.x + 12, y + 24];
    const landed = progress(chip, n / shown.length);
    const from = [chip.box.x + (chip.box.w - w) / 2, chip.box.y + chip.box.h + 12];
    const look = { ...style, bold: chip.index === lit, colour: chip.index === lit ? "q" : "ink" };
    if (landed > 0) pen.text(id, mix(from[0], x, landed), mix(from[1], y, landed), look);
    pen.faded(landed === 1 ? 1 : 0, () => pen.text(end, x + w, y, style));
    x += w + end.length * 9;
  }
}

/** @param {Subject} subject @returns {Promise<Picture>} */
export async function tokenize(subject) {
  const { pass, hookPoint, cell } = subject;
  const { tokens, text, cropped, config } = pass.trace;
  const piece = tokens[cell.row];
  const nearby = await pass.neighbours(hookPoint.step, piece.id);
  const who = token(piece, "q");
  const id = strong(String(piece.id));
  const broken = piece.part_of ? say` Its bytes are only part of ${strong(piece.part_of)}.` : [];
  const opening =
    pass.ask.prompt === ""
      ? say`The prompt is empty, so the model starts from its start token.`
      : say`${counted([...text].length, "character")} make ${strong(counted(tokens.length, "token"))}.`;
  return {
    words: say`${opening} ${who} is entry ${id} in a vocabulary of ${config.vocab_size}, and the model sees only such numbers.${broken}`,
    draw(pen, { t, cell: shown }) {
      const caption = (/** @type {number} */ index) => String(tokens[index].id);
      const { chips, size, bottom } = layChips(pen, tokens, cell.row, chipRoom(pen), caption);
      drawHeading(pen, chips, tokens.length, tr`, with their ids`);
      const split = phase(t, 0, 0.35);
      for (const [n, { index, text, box, tight }] of chips.entries()) {
        const lit = index === cell.row;
        drawCaption(pen, caption(index), box, lit, stagger(during(t, 0.3, 0.65), n, chips.length));
        drawChip(pen, text, mixBox(tight, box, split), size, {
          edge: lit ? "q" : "line",
          solid: split,
        });
        const go = index < cropped ? undefined : { row: index - cropped };
        pen.region(box, { tip: `ids[${index}] = ${caption(index)}`, go });
      }
      drawList(pen, tokens, chips, bottom, cell.row, (_, at) =>
        phase(t, 0.6 + 0.15 * at, 0.85 + 0.15 * at),
      );
      drawOutlook(pen, below(pen.main, bottom + FOOT + 2), subject);

      const side = sideFormula(pen, subject, shown);
      pen.title(say`The vocabulary around ${who}`, side);
      const list = below(side, side.y + 26);
      const pitch = Math.min(30, list.h / nearby.length);
      for (const [n, entry] of nearby.entries()) {
        const line = { ...list, y: list.y + n * pitch, h: pitch };
        const lit = entry.id === piece.id;
        if (lit) pen.fill(line, "wash", 6);
        const style = { size: 14, mono: true, bold: lit, colour: lit ? "q" : "soft" };
        const y = line.y + pitch / 2;
        pen.text(String(entry.id), line.x + 60, y, { ...style, align: "right" });
        pen.text(visible(entry.text ?? ""), line.x + 80, y, { ...style, max: line.w - 88 });
      }
    },
  };
}

/** @param {Subject} subject @returns {Promise<Picture>} */
export async function crop(subject) {
  const { pass, state, row } = subject;
  const { tokens, cropped, config } = pass.trace;
  const context = strong(count(config.context));
  const focus = cropped && state.row === null ? cropped : row + cropped;
  return {
    words: cropped
      ? say`There are ${tokens.length} tokens and room for ${context}, so the oldest ${strong(count(cropped), "k")} ${cropped === 1 ? tr`is` : tr`are`} dropped. The model has no memory of them, and positions count from 0 again.`
      : say`The context holds ${context} tokens and this text has ${strong(count(tokens.length))}, so nothing is dropped yet. Once it is full, each new token pushes the oldest one out.`,
    draw(pen, { t, cell }) {
      const caption = (/** @type {number} */ index) =>
        index < cropped ? "" : String(index - cropped);
      const { chips, size, bottom } = layChips(pen, tokens, focus, chipRoom(pen), caption);
      drawHeading(pen, chips, tokens.length, tr`, with their positions`);
      for (const [n, { index, text, box }] of chips.entries()) {
        const reached = stagger(t, chips.length - 1 - n, chips.length, 0.7);
        const lit = index === row + cropped;
        if (index < cropped) {
          const fallen = { ...box, y: box.y + 8 * reached };
          drawChip(pen, text, fallen, size, { fill: reached ? "masked" : "panel", colour: "soft" });
          pen.fill({ ...fallen, y: fallen.y + box.h / 2, w: box.w * reached, h: 1.5 }, "k");
          continue;
        }
        drawCaption(pen, caption(index), box, lit, reached);
        drawChip(pen, text, box, size, {
          edge: lit ? "q" : "line",
          fill: reached > 0.5 ? "wash" : "panel",
        });
        pen.region(box, {
          tip: `window[${index - cropped}] = ${tokens[index].id}`,
          go: { row: index - cropped },
        });
      }

      const { main } = pen;
      const unit = main.w / (cropped + config.context);
      const frame = { x: main.x + cropped * unit, y: bottom + 34, w: config.context * unit, h: 30 };
      pen.title(
        say`The context: ${pass.tokens.length} of ${config.context} places used`,
        below(main, bottom + 8),
      );
      pen.fill(frame, "panel", 4);
      pen.fill({ ...frame, x: main.x, w: Math.max(cropped && 2, cropped * unit - 1) }, "k", 2);
      const slid = { ...frame, x: mix(main.x, frame.x, phase(t, 0, 1)) };
      pen.fill(
        { ...slid, w: Math.max(2, pass.tokens.length * unit * (cropped ? 1 : phase(t, 0, 1))) },
        "tint",
        4,
      );
      pen.outline(slid, "accent", 2, 4);
      if (cropped) pen.text(tr`${count(cropped)} dropped`, main.x, frame.y + 44, { colour: "k" });

      const side = sideFormula(pen, subject, cell);
      pen.title(say`Why there is a limit`, side);
      const learned = pass.trace.steps.some(({ role }) => role === "position embedding")
        ? tr`learned one row for each of ${count(config.context)} positions, and has none for a later one`
        : tr`was trained on up to ${count(config.context)} tokens, and never saw two further apart`;
      const why = tr`The model ${learned}. Attention also compares every token with every other, so twice the text costs four times the comparisons.`;
      const last = tr`This model looks only at the last token, so the limit changes nothing.`;
      pen.paragraph(pass.layers ? why : last, below(side, side.y + 24));
    },
  };
}

/** @param {Subject} subject @returns {Promise<Picture>} */
export async function append(subject) {
  const { pass, state } = subject;
  const { token: chosen } = pass.trace.draw.chosen;
  const tokens = [...pass.trace.tokens, chosen];
  const last = tokens.length - 1;
  return {
    words: say`${token(chosen, "accent")} becomes token ${tokens.length}. That was one whole pass, for one token. The next one runs every line again.`,
    draw(pen, { t, cell }) {
      const caption = (/** @type {number} */ index) => String(tokens[index].id);
      const { chips, size, bottom } = layChips(pen, tokens, last, chipRoom(pen), caption);
      drawHeading(pen, chips, tokens.length);
      drawList(pen, tokens, chips, bottom, last, (chip) =>
        chip.index < last ? 1 : phase(t, 0.75, 1),
      );
      const flown = phase(t, 0, 0.65);
      for (const { index, text, box } of chips) {
        drawCaption(
          pen,
          caption(index),
          box,
          index === last,
          index < last ? 1 : phase(t, 0.6, 0.75),
        );
        if (index < last) drawChip(pen, text, box, size);
        else {
          const start = {
            ...box,
            x: pen.main.x + pen.main.w / 2,
            y: pen.main.y + pen.main.h - box.h,
          };
          const look = { edge: "accent", fill: "accent", colour: "panel" };
          drawChip(pen, text, mixBox(start, box, flown), size, look);
        }
      }

      const side = sideFormula(pen, subject, cell);
      pen.title(say`Round ${state.generated.length + 1} is done`, side);
      const note = tr`Only the list of ids goes on to the next round. The model has no other memory of choosing ${label(chosen)}.`;
      const button = { ...side, y: pen.paragraph(note, below(side, side.y + 24)) + 14, h: 38 };
      pen.fill(button, "accent", 8);
      const style = { size: 15, bold: true, colour: "panel" };
      pen.text(tr`Go round again`, button.x + button.w / 2, button.y + 19, {
        ...style,
        align: "center",
      });
      const generated = [...state.generated, chosen.id];
      pen.link(button, tr`Go round again`, {
        step: stepOf("window"),
        generated,
        ahead: state.ahead.slice(1),
        row: null,
      });
    },
  };
}
