/** Ideas that are shown on the text itself: tokenise, crop, the mask, and append. */

import { tr } from "../../core/language.js";
import { around, isMasking, range } from "../../core/numbers.js";
import { stepOf } from "../../core/steps.js";
import { count, counted, digits, label, number, say, strong, token } from "../../core/words.js";
import { boxAt, grown, middle } from "../../draw/boxes.js";
import { mix, mixBox, phase, stagger } from "../../draw/motion.js";
import { drawChip } from "../chips.js";
import { BODY } from "./kit.js";

/** @import { Pen } from "../../draw/pen.js" */

const MOST = 16; // tokens

/** Chips as large as fit, in centred lines, each with room for a figure under it.
 * @param {Pen} pen @param {Box} room @param {Piece[]} tokens @param {number} focus
 * @param {(at: number) => string} figure */
function layOut(pen, room, tokens, focus, figure, most = MOST) {
  const tries = [42, 36, 30, 26, 22, 18, 15].map((size) => {
    const [h, gap, small] = [size * 1.8, size * 0.35, Math.max(14, Math.round(size * 0.72))];
    /** @type {{ at: number, text: string, x: number, w: number, bare: number }[][]} */
    const lines = [[]];
    let x = 0;
    for (const at of range(...around(focus, most, tokens.length))) {
      const text = label(tokens[at]);
      const bare = Math.min(pen.measure(text, { size, mono: true }), room.w / 2);
      const under = pen.measure(figure(at), { size: small, mono: true }) + 5;
      const w = Math.max(bare + size * 0.7, under);
      if (x + w > room.w) [x, lines[lines.length]] = [0, []];
      lines[lines.length - 1].push({ at, text, x, w, bare });
      x += w + gap;
    }
    const pitch = h + small * 2.6;
    const top = room.y + Math.max(0, (Math.min(room.h, 380) - lines.length * pitch) / 2);
    const chips = lines.flatMap((line, n) => {
      const wide = line[line.length - 1].x + line[line.length - 1].w;
      let tight = room.x + (room.w - line.reduce((total, { bare }) => total + bare, 0)) / 2;
      return line.map(({ at, text, x, w, bare }) => {
        const box = { x: room.x + (room.w - wide) / 2 + x, y: top + n * pitch, w, h };
        tight += bare;
        return { at, text, box, tight: { ...box, x: tight - bare, w: bare } };
      });
    });
    const bottom = top + lines.length * pitch;
    return {
      chips,
      size,
      small,
      bottom,
      fits: bottom <= room.y + room.h && lines.length < (size > 30 ? 2 : size > 18 ? 3 : Infinity),
    };
  });
  const oneLine = tries.find(
    ({ fits, size, chips }) => fits && size > 20 && chips[0].box.y === chips.at(-1)?.box.y,
  );
  return oneLine ?? tries.find(({ fits }) => fits) ?? (most > 4 ? null : tries[tries.length - 1]);
}

/** @param {Parameters<typeof layOut>} given */
function fitted(...[pen, room, tokens, focus, figure]) {
  for (let most = MOST; ; most /= 2) {
    const found = layOut(pen, room, tokens, focus, figure, most);
    if (found) return found;
  }
}

/** @param {Pen} pen @param {string} text @param {Box} chip @param {number} size @param {string} colour */
function drawUnder(pen, text, chip, size, colour, dropped = 1) {
  const y = chip.y + chip.h / 2 + (chip.h / 2 + size) * dropped;
  const style = { size, mono: true, bold: colour !== "soft", colour };
  pen.faded(dropped, () => pen.text(text, chip.x + chip.w / 2, y, { ...style, align: "center" }));
}

/** @param {Pen} pen @param {string} text @param {Box} room @param {number} y */
const drawNote = (pen, text, room, y) =>
  pen.text(text, room.x + room.w / 2, y, { size: 15, align: "center", max: room.w });

/** @param {{ at: number }[]} chips @param {number} total */
const andMore = (chips, total) =>
  chips.length < total ? tr` (${count(total - chips.length)} more not shown)` : "";

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function tokenize({ pass, row }) {
  const { tokens, cropped, config } = pass.trace;
  const own = tokens[row + cropped];
  return {
    headline: tr`Text breaks into pieces, and each is a number`,
    words: say`This text makes ${strong(counted(tokens.length, "piece"))}, called tokens. The model never sees ${token(own, "q")}, only its number in a list of ${config.vocab_size}: ${strong(String(own.id), "accent")}.`,
    draw(pen, room, t) {
      const id = (/** @type {number} */ at) => String(tokens[at].id);
      const { chips, size, small, bottom } = fitted(
        pen,
        { ...room, h: room.h - 30 },
        tokens,
        row + cropped,
        id,
      );
      const apart = phase(t, 0.05, 0.5);
      for (const [n, { at, text, box, tight }] of chips.entries()) {
        const edge = at === row + cropped ? "q" : undefined;
        drawChip(pen, text, mixBox(tight, box, apart), size, { edge, solid: apart });
        drawUnder(pen, id(at), box, small, "accent", stagger(phase(t, 0.45, 1), n, chips.length));
        if (at >= cropped) pen.region(box, { go: { row: at - cropped } });
      }
      drawNote(
        pen,
        tr`Only the numbers go into the model${andMore(chips, tokens.length)}`,
        room,
        bottom + 14,
      );
    },
  };
}

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function crop({ pass, row }) {
  const { tokens, cropped, config } = pass.trace;
  const fate = cropped
    ? say`The first ${strong(count(cropped), "k")} of this text are dropped, as if never written.`
    : say`This text has ${tokens.length}, so all of it is read.`;
  return {
    headline: tr`The model reads only the latest tokens`,
    words: say`Its window, or context, holds ${strong(counted(config.context, "token"), "accent")}. ${fate}`,
    draw(pen, room, t) {
      const place = (/** @type {number} */ at) => (at < cropped ? "" : String(at - cropped));
      const { chips, size, small, bottom } = fitted(
        pen,
        { ...room, h: room.h - 70 },
        tokens,
        cropped || row,
        place,
      );
      const done = phase(t, 0, 1);
      for (const { at, text, box } of chips) {
        const lost = at < cropped;
        const moved = { ...box, y: box.y + (lost ? 14 * done : 0) };
        drawChip(
          pen,
          text,
          moved,
          size,
          lost ? { fill: "masked", colour: "soft" } : { fill: "wash" },
        );
        if (lost) pen.fill({ ...moved, y: moved.y + box.h / 2, w: box.w * done, h: 2 }, "k");
        drawUnder(pen, place(at), box, small, "soft", done);
      }
      const unit = (room.w - 40) / (cropped + config.context);
      const gauge = { x: room.x + 20, y: bottom + 6, w: tokens.length * unit, h: 26 };
      const frame = { ...gauge, x: gauge.x + cropped * unit * done, w: config.context * unit };
      pen.fill(gauge, "masked", 4);
      pen.fill({ ...frame, w: Math.max(3, pass.tokens.length * unit) }, "tint", 4);
      pen.outline(frame, "accent", 2.5, 4);
      drawNote(
        pen,
        tr`The window: ${count(pass.tokens.length)} of ${count(config.context)} positions used`,
        room,
        gauge.y + 44,
      );
    },
  };
}

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function mask({ pass, hookPoint, head, row }) {
  const [scores, masked] = await Promise.all(
    [hookPoint.inputs[0], hookPoint].map((each) => pass.row(each, head, row)),
  );
  const isHidden = (/** @type {number} */ at) => isMasking(masked[at]) && at > row;
  const hidden = range(0, masked.length).filter(isHidden).length;
  const own = token(pass.tokens[row], "q");
  return {
    headline: tr`A curtain hides all that comes later`,
    words: hidden
      ? say`${own} must guess what follows it, so it may not look there. Its ${strong(counted(hidden, "later score"))} ${hidden > 1 ? tr`become` : tr`becomes`} ${strong(number(masked[row + 1]), "accent")}, which wins no attention.`
      : say`Nothing follows ${own}, so nothing is hidden from it. Select an earlier token to see the curtain fall.`,
    draw(pen, room, t) {
      const score = (/** @type {number} */ at) => digits(scores[at]);
      const inner = { ...room, y: room.y + 26, h: room.h - 56 };
      const { chips, size, small, bottom } = fitted(pen, inner, pass.tokens, row, score);
      const fallen = phase(t, 0.1, 0.8);
      for (const { at, text, box } of chips) {
        const lit = at === row ? "q" : undefined;
        drawChip(pen, text, box, size, { edge: lit, colour: lit });
        const gone = isHidden(at) && fallen > 0.8;
        drawUnder(
          pen,
          gone ? number(masked[at], 1) : score(at),
          box,
          small,
          gone ? "accent" : "soft",
        );
        const note = boxAt([box.x + box.w / 2, box.y - 14], 100, 14);
        if (lit && pen.isFree(note, room))
          pen.text(tr`looks from here`, ...middle(note), {
            bold: true,
            colour: "q",
            align: "center",
          });
        pen.region(box, { go: { row: at, col: null } });
      }
      const covered = chips.filter(({ at }) => isHidden(at));
      for (const y of new Set(covered.map(({ box }) => box.y))) {
        const line = covered.filter(({ box }) => box.y === y);
        const [first, last] = [grown(line[0].box, 3), grown(line[line.length - 1].box, 3)];
        const curtain = { ...first, w: last.x + last.w - first.x, h: first.h * fallen };
        pen.faded(0.8, () => pen.fill(curtain, "night", 3));
        for (let x = curtain.x + 7; x < curtain.x + curtain.w; x += 12)
          pen.faded(0.45, () => pen.fill({ ...curtain, x, w: 2.5 }, "tint"));
        pen.fill({ ...curtain, y: curtain.y - 3, h: 4 }, "accent", 2);
      }
      drawNote(
        pen,
        tr`The scores that ${label(pass.tokens[row])} gave${andMore(chips, pass.tokens.length)}`,
        room,
        bottom + 8,
      );
    },
  };
}

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function append({ pass, state }) {
  const { token: chosen } = pass.trace.draw.chosen;
  const tokens = [...pass.trace.tokens, chosen];
  return {
    headline: tr`The token joins the text, and round we go`,
    words: say`That was one whole pass, for one token: ${token(chosen, "accent")}. The next pass reads the longer text from the start.`,
    draw(pen, room, t) {
      const id = (/** @type {number} */ at) => String(tokens[at].id);
      const { chips, size, small, bottom } = fitted(
        pen,
        { ...room, h: room.h - 50 },
        tokens,
        tokens.length - 1,
        id,
      );
      const flown = phase(t, 0, 0.7);
      for (const { at, text, box } of chips) {
        const isNew = at === tokens.length - 1;
        const look = isNew ? { edge: "accent", fill: "accent", colour: "panel" } : {};
        drawChip(pen, text, isNew ? { ...box, y: mix(bottom, box.y, flown) } : box, size, look);
        drawUnder(pen, id(at), box, small, isNew ? "accent" : "soft", isNew ? phase(t, 0.7, 1) : 1);
      }
      const button = { x: room.x + room.w / 2 - 85, y: bottom + 6, w: 170, h: 36 };
      pen.outline(button, "accent", 2, 18);
      pen.text(tr`Go round again`, button.x + 85, button.y + 18, {
        ...BODY,
        bold: true,
        colour: "accent",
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
