/** The idea of a sliding window: a mask that also hides what lies too far back. */

import { tr } from "../../core/language.js";
import { around, isMasking, length, range } from "../../core/numbers.js";
import { counted, label, say, strong, token } from "../../core/words.js";
import { phase } from "../../draw/motion.js";
import { heading, nameRoom, panes, TOKEN } from "./kit.js";

/** @import { Pass } from "../../data/pass.js" */

const SHOWN = 16; // tokens

/** Whether this mask hides the first token from the last. None of gptwalk's listings does.
 * @param {Pass} pass @param {HookPoint} mask @param {number} head */
export async function hasWindow(pass, mask, head) {
  if (pass.trace.config.architecture !== "recorded") return false;
  return isMasking((await pass.row(mask, head, pass.tokens.length - 1))[0]);
}

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function sliding({ pass, hookPoint, head, row }) {
  const total = pass.tokens.length;
  const span = around(row - SHOWN / 4, SHOWN, total);
  const [rows, last] = await Promise.all([
    pass.rows(hookPoint, head, span),
    pass.row(hookPoint, head, total - 1),
  ]);
  const size = last.filter((score) => !isMasking(score)).length;
  const lost = rows[row - span[0]].subarray(0, row).filter(isMasking).length;
  const fate = lost
    ? say`cannot see the first ${strong(counted(lost, "token"), "k")}`
    : say`still sees the whole past`;
  return {
    headline: tr`A sliding window hides the far past too`,
    words: say`Here a token sees only the latest ${strong(String(size), "accent")}, so ${token(pass.tokens[row], "q")} ${fate}. Older news must hop from block to block.`,
    draw(pen, room, t) {
      const box = heading(
        pen,
        say`What each token can see: ${strong(tr`in the window`, "accent")}, ${strong(tr`too far back`, "k")}, ${strong(tr`still to come`, "soft")}`,
        panes(pen, room, 1)[0],
      );
      const [first, stop] = around(row - span[0] + 0.5, Math.floor(box.h / 19), length(span));
      const names = nameRoom(
        pen,
        range(...span).map((n) => label(pass.tokens[n])),
      );
      const [w, h] = [(box.w - names) / total, Math.min(34, box.h / (stop - first))];
      const reached = phase(t, 0, 0.9) * (stop - first);
      for (const [line, n] of range(first, stop).entries()) {
        const [at, y] = [n + span[0], box.y + line * h];
        const style = {
          ...TOKEN,
          size: h > 22 ? 16 : 14,
          bold: at === row,
          colour: at === row ? "q" : "ink",
        };
        pen.text(label(pass.tokens[at]), box.x + names - 12, y + h / 2, {
          ...style,
          align: "right",
          max: names - 12,
        });
        for (const [key, score] of rows[n].entries()) {
          const cell = {
            x: box.x + names + key * w,
            y: y + 1,
            w: w > 6 ? w - 2 : w + 0.5,
            h: h - 2,
          };
          const isSeen = !isMasking(score) || (key < at && line >= reached);
          const colour = isSeen ? (at === row ? "accent" : "tint") : key > at ? "masked" : "doubt";
          pen.fill(cell, colour, w > 6 ? 3 : 0);
          const text = label(pass.tokens[key]);
          if (at === row && w > 24)
            pen.text(text, cell.x + cell.w / 2, y + h / 2, {
              mono: true,
              colour: isSeen ? "panel" : "ink",
              align: "center",
              max: cell.w,
            });
        }
        pen.link({ ...box, y, h }, tr`Select ${label(pass.tokens[at])}`, { row: at, col: null });
      }
    },
  };
}
