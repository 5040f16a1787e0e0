/** What tokens hide and what they cost: a word's letters, and other languages. */

import { tr, translated } from "../../core/language.js";
import { count, counted, fixed, label, say, strong, visible } from "../../core/words.js";
import { below } from "../../draw/boxes.js";
import { during, mix, phase, stagger } from "../../draw/motion.js";
import { BODY, heading, rowsOf, TOKEN } from "../ideas/kit.js";
import { drawKey, spelled } from "./kit.js";

/** @import { Pen } from "../../draw/pen.js" */

/** @param {Letters} found @returns {Taught} */
export function letters({ word, letter, count: times, spellings }) {
  const [all, own] = [[...word], spellings[0].pieces];
  const ids = own.map(({ id }) => id).join(" ");
  return {
    headline: tr`The model never sees the letters`,
    words: say`You can count ${strong(count(times), "k")} of ${spelled(letter, "k")} in ${spelled(word, "q")}. The model gets ${strong(counted(own.length, "id"), "accent")}, and must have learned how each is spelled. Write the word another way, and it gets other ids.`,
    facts: { letters: all.length, pieces: own.length },
    lit: "ids",
    usual: [letter],
    draw(pen, t) {
      const { whole, narrow } = pen;
      const half = { ...whole, w: narrow ? whole.w : whole.w / 2 - 12 };
      const other = narrow ? below(half, half.y + 76) : { ...half, x: half.x + half.w + 24 };
      /** @param {string} text */
      const big = (text) => {
        const fits = (40 * half.w) / pen.measure(text, { size: 40, mono: true });
        return { size: Math.max(13, Math.min(40, fits - 1)), mono: true, max: half.w };
      };
      heading(pen, [tr`You see ${counted(all.length, "letter")}`], half);
      const marked = all.map((each) =>
        each.toLowerCase() === letter ? spelled(each, "k") : visible(each),
      );
      pen.words(marked, half.x, half.y + 48, { ...big(visible(word)), colour: "ink" });
      heading(pen, [tr`The model sees ${counted(own.length, "id")}`], other);
      const moved = phase(t, 0, 0.55);
      const [x, y] = [mix(half.x, other.x, moved), mix(half.y, other.y, moved) + 48];
      pen.faded(moved ** 3, () =>
        pen.text(ids, x, y, { ...big(ids), bold: true, colour: "accent" }),
      );
      const rows = rowsOf(below(whole, other.y + 84), spellings.length, 76);
      for (const [n, line] of rows.entries()) {
        pen.faded(stagger(during(t, 0.4, 1), n, rows.length), () => {
          pen.fill({ ...line, h: 1 }, "line");
          pen.text(translated(spellings[n].name), line.x, narrow ? line.y + 13 : line.mid, {
            size: 15,
          });
          const room = narrow ? below(line, line.y + 20) : { ...line, x: 112, w: line.w - 112 };
          drawTokens(pen, spellings[n].pieces, room);
        });
      }
    },
  };
}

/** As many as fit, each over its id. @param {Pen} pen @param {Piece[]} pieces @param {Box} room */
function drawTokens(pen, pieces, room) {
  const size = room.h > 60 ? 21 : 16;
  const h = Math.min(room.h - 5, size + 30);
  let { x } = room;
  for (const [n, piece] of pieces.entries()) {
    const [text, id] = [label(piece), String(piece.id)];
    const styles = [
      { ...TOKEN, size, max: room.w - 80 },
      { mono: true, bold: true, colour: "accent" },
    ];
    const wide = Math.max(pen.measure(text, styles[0]), pen.measure(id, styles[1]));
    const box = { x, y: room.y + (room.h - h) / 2, w: Math.min(wide, room.w - 80) + 10, h };
    if (n && x + box.w > room.x + room.w - (n < pieces.length - 1 ? 40 : 0))
      return pen.text(`+${pieces.length - n}`, x + 2, box.y + h / 2, { size: 15 });
    pen.fill(box, "wash", 6);
    for (const [row, each] of [text, id].entries())
      pen.text(each, x + box.w / 2, box.y + h * [0.32, 0.77][row], {
        ...styles[row],
        align: "center",
      });
    x += box.w + 5;
  }
}

/** @param {Languages} found @returns {Taught} */
export function languages({ costs }) {
  const given = costs.filter(({ language }) => language).sort((a, b) => a.times - b.times);
  const [dearest, own] = [given[given.length - 1], costs.find(({ language }) => !language)];
  const shown = own ? [...given, own] : given;
  const times = Math.round(dearest.times * 10) / 10;
  const yours = own ? say` Yours takes ${strong(count(own.pieces.length), "q")}.` : [];
  return {
    headline: tr`The same sentence, at another price`,
    words: say`“${costs[0].text}” takes ${strong(counted(costs[0].pieces.length, "token"), "accent")}. In ${translated(dearest.language ?? "")} it takes ${strong(count(dearest.pieces.length), "k")}, or ${times} times as many, since few merges were learned for it.${yours}`,
    facts: { times: dearest.times },
    lit: "times",
    draw(pen, t) {
      const { whole, narrow } = pen;
      drawKey(
        pen,
        [whole.x, whole.y + 9],
        [
          [tr`a token`, "accent"],
          [tr`a token with part of a character`, "k"],
        ],
      );
      const note = tr`The translations are model-written`;
      if (!narrow) pen.text(note, whole.x + whole.w, whole.y + 9, { align: "right" });
      const most = Math.max(...shown.map(({ pieces }) => pieces.length));
      const left = whole.x + 76;
      const unit = Math.min(30, (whole.w - 76 - 104) / most);
      for (const [n, line] of rowsOf(below(whole, whole.y + 24), shown.length, 58).entries()) {
        const { language, text, pieces, times } = shown[n];
        const worded = line.h >= 42;
        const [h, y] = [Math.min(20, line.h - 8), worded ? line.mid + 9 : line.mid];
        const style = { ...BODY, bold: shown[n] === dearest || !language };
        pen.text(language ? translated(language) : tr`Yours`, line.x, y, {
          ...style,
          colour: language ? "ink" : "q",
        });
        if (worded) pen.text(text, left, y - 20, { max: whole.w - 96 });
        const reached = Math.min(pieces.length, Math.round(phase(t, 0, 1) * most));
        for (const [at, piece] of pieces.slice(0, reached).entries()) {
          const box = { x: left + at * unit, y: y - h / 2, w: unit * 0.8, h };
          pen.fill(box, piece.part_of ? "k" : "accent", unit > 5 ? 2 : 0);
          pen.region(box, { tip: tr`${label(piece)} · id ${piece.id}` });
        }
        const ratio = reached === pieces.length ? `  ${fixed(times, 1)}×` : "";
        pen.words([strong(count(reached)), ratio], left + reached * unit + 6, y, { size: 16 });
      }
    },
  };
}
