/** The batch: windows cut from the text, their targets, and the guess at each position. */

import { tr } from "../../core/language.js";
import { range } from "../../core/numbers.js";
import { count, counted, label, percent, say, strong, token } from "../../core/words.js";
import { below, grown } from "../../draw/boxes.js";
import { mixBox, phase, stagger } from "../../draw/motion.js";
import { drawRanking } from "../../draw/vectors.js";
import { drawChip, layChips } from "../../pictures/chips.js";

/** @import { Pen } from "../../draw/pen.js" */

/** The B × T places of a batch, and which is selected. */
export class Batch {
  /** @param {LessonSubject} subject */
  constructor(subject) {
    this.subject = subject;
    this.rows = subject.starts.length;
    this.row = Math.min(subject.row ?? 0, this.rows - 1);
    this.col = Math.min(subject.col ?? 3, subject.window - 1);
    this.shape = `${this.rows}×${subject.window}`;
    this.places = subject.starts.flatMap((start, row) =>
      range(0, subject.window).map((col) => ({
        row,
        col,
        at: start + col,
        x: subject.tokens[start + col],
        y: subject.tokens[start + col + 1],
        ...subject.targets[row][col],
      })),
    );
    this.chosen = this.places[this.row * subject.window + this.col];
  }

  /** @param {Box} room @param {{ row: number, col: number }} place @returns {Box} */
  box(room, { row, col }) {
    const [w, h] = [Math.min(84, room.w / this.subject.window), Math.min(64, room.h / this.rows)];
    return { x: room.x + col * w, y: room.y + row * h, w: w - 4, h: h - 4 };
  }

  /** Ring the selected place, and let a click choose another. @param {Pen} pen @param {Box} room */
  sense(pen, room) {
    pen.outline(grown(this.box(room, this.chosen), 1), "q", 2, 7);
    for (const { row, col } of this.places)
      pen.region(this.box(room, { row, col }), { go: { row, col } });
  }

  /** The tokens that the selected place can see, as text. */
  context(col = this.col) {
    const start = this.subject.starts[this.row];
    return this.subject.tokens
      .slice(start, start + col + 1)
      .map(label)
      .join("");
  }
}

/** @param {LessonSubject} subject @returns {LessonPicture} */
export function inputs(subject) {
  const batch = new Batch(subject);
  const start = subject.starts[batch.row];
  return {
    shape: batch.shape,
    words: say`Your prompt is the training text. ${strong(counted(batch.rows, "window"))} of ${strong(counted(subject.window, "token"))} start at random places in it. They run side by side for speed, and no row ever sees another.`,
    draw(pen, t) {
      const { whole } = pen;
      pen.title(say`The text`, whole);
      const room = { ...below(whole, whole.y + 24), h: whole.h * 0.36 };
      const { chips, size, bottom } = layChips(pen, subject.tokens, start + 4, room, () => "");
      for (const { index, text, box } of chips) {
        const inside = index >= start && index < start + subject.window;
        drawChip(pen, text, box, size, inside ? { edge: "q" } : {});
      }
      pen.title(
        say`x: B = ${batch.rows} rows of T = ${subject.window} tokens`,
        below(whole, bottom),
      );
      const grid = below(whole, bottom + 26);
      for (const place of batch.places) {
        const to = batch.box(grid, place);
        const from = chips.find(({ index }) => index === place.at)?.box ?? { ...to, y: room.y };
        const flown = stagger(t, place.row, batch.rows, 0.6);
        const look = place.row === batch.row ? { edge: "q" } : {};
        if (flown) drawChip(pen, label(place.x), mixBox(from, to, flown), 15, look);
        pen.region(to, {
          tip: `x[${place.row}, ${place.col}] = ${place.x.id}`,
          go: { row: place.row },
        });
      }
    },
  };
}

/** @param {LessonSubject} subject @returns {LessonPicture} */
export function targets(subject) {
  const batch = new Batch(subject);
  return {
    shape: batch.shape,
    words: say`Nobody has to label anything: the answer at each position is simply the next token. So this batch holds ${strong(counted(batch.places.length, "exercise"), "accent")}, one for every length of context.`,
    draw(pen, t) {
      const { main, side } = pen;
      const h = main.h / 2 - 30;
      const [top, lower] = [main.y + 24, main.y + h + 58].map((y) => ({ ...main, y, h }));
      pen.title(say`x: what it reads`, main);
      pen.title(say`y: what it should say`, below(main, lower.y - 24));
      for (const place of batch.places) drawChip(pen, label(place.x), batch.box(top, place), 13);
      for (const place of batch.places) {
        const next = { row: place.row, col: place.col + 1 };
        const dropped = mixBox(batch.box(top, next), batch.box(lower, next), phase(t, 0, 0.5));
        const box = mixBox(dropped, batch.box(lower, place), phase(t, 0.5, 1));
        const seen = next.col < subject.window ? 1 : phase(t, 0.6, 1);
        pen.faded(seen, () => drawChip(pen, label(place.y), box, 13, { fill: "wash" }));
      }
      batch.sense(pen, top);
      if (t >= 1) batch.sense(pen, lower);
      pen.title(say`The exercises in row ${batch.row}`, side);
      const pitch = Math.min(34, (side.h - 28) / subject.window);
      const arrow = side.x + side.w - 84;
      for (const { row, col, y: answer } of batch.places.filter(({ row }) => row === batch.row)) {
        const line = { ...side, y: side.y + 26 + col * pitch, h: pitch };
        const y = line.y + pitch / 2;
        if (col === batch.col) pen.fill(line, "wash", 6);
        const letters = [...batch.context(col)];
        const fits = Math.floor((arrow - side.x - 8) / 7.8);
        const shown = letters.length > fits ? ["…", ...letters.slice(1 - fits)] : letters;
        pen.text(shown.join(""), arrow - 4, y, { mono: true, colour: "ink", align: "right" });
        pen.words(say`→ ${token(answer, "accent")}`, arrow, y, { max: 84 });
        pen.region(line, { go: { row, col } });
      }
    },
  };
}

/** @param {LessonSubject} subject @returns {LessonPicture} */
export function predict(subject) {
  const batch = new Batch(subject);
  const right = batch.places.filter(({ guesses, y }) => guesses[0][0].id === y.id).length;
  const size = subject.trace.config.vocab_size;
  return {
    shape: `${batch.shape}×${size}`,
    words: say`This is the same ${strong(tr`forward`)} that Walk steps through, giving ${size} logits at each position. Its best guess is right in ${strong(count(right), "v")} of ${batch.places.length} places.`,
    draw(pen, t) {
      const { main, side } = pen;
      const h = main.h / 2 - 30;
      const [top, lower] = [main.y + 24, main.y + h + 58].map((y) => ({ ...main, y, h }));
      pen.title(say`x`, main);
      pen.title(
        say`The best guess at what comes next, ${strong(tr`green`, "v")} if it is right`,
        below(main, lower.y - 24),
      );
      for (const place of batch.places) drawChip(pen, label(place.x), batch.box(top, place), 13);
      const [moved, turned] = [phase(t, 0, 0.8), phase(t, 0.35, 0.55)];
      for (const place of batch.places) {
        const [[guess]] = place.guesses;
        const box = mixBox(batch.box(top, place), batch.box(lower, place), moved);
        const look = guess.id === place.y.id ? { edge: "v", colour: "v" } : {};
        if (turned < 1) drawChip(pen, label(place.x), box, 13);
        pen.faded(turned, () => drawChip(pen, label(guess), box, 13, look));
      }
      batch.sense(pen, top);
      if (t >= 1) batch.sense(pen, lower);
      const { guesses, y, loss, x } = batch.chosen;
      const listed = guesses.some(([guess]) => guess.id === y.id);
      /** @type {[Piece, number][]} */
      const all = listed ? guesses : [...guesses, [y, Math.exp(-loss)]];
      pen.title(say`After ${token(x, "q")}`, side);
      pen.words(say`the true next token is ${token(y, "accent")}`, side.x, side.y + 29, {
        max: side.w,
      });
      const items = all.map(([guess, chance]) => ({
        name: label(guess),
        share: chance / guesses[0][1],
        text: percent(chance),
        chosen: guess.id === y.id,
      }));
      drawRanking(pen, items, below(side, side.y + 44), phase(t, 0.5, 1), 30);
    },
  };
}
