/** A reshape or a transpose: bars coloured by their token travel to their new places. */

import { tr } from "../../core/language.js";
import { label } from "../../core/words.js";
import { below } from "../../draw/boxes.js";
import { mixBox, stagger } from "../../draw/motion.js";

/** @import { Pen } from "../../draw/pen.js" */

const COLOURS = "#9cc4f2 #f7bd87 #9bd6b5 #d3b6f5 #f2a7b3 #ecd985 #94d8de #c9cbb0".split(" ");
const [ON_COLOUR, WRONG_ON_COLOUR] = ["#1b1c24", "#7a1708"]; // the bars are pale in both themes
const [HEAD, NAMES, GAP, TALLEST] = [30, 66, 12, 30];

/** @param {Pen} pen @param {Box} room @param {Operation} operation @param {Move} move
 * @param {Piece[]} tokens @param {number} t */
export function drawMove(pen, room, { operands, result }, { before, after }, tokens, t) {
  const share = (HEAD + before.rows * TALLEST) / (2 * HEAD + (before.rows + after.rows) * TALLEST);
  const h = Math.min((room.h - 16) * share, HEAD + before.rows * TALLEST);
  const from = layOut(pen, { ...room, h }, before, operands[0], "before", tokens);
  const to = layOut(pen, below(room, room.y + h + 16), after, result, "after", tokens);
  pen.faded(t > 0 && t < 1 ? 0.45 : 1, () => {
    for (const bar of before.bars) drawBar(pen, from(bar.at), bar, tokens, t === 0 || t === 1);
  });
  const order = [...new Set(after.bars.map(({ token }) => token))].sort((a, b) => a - b);
  for (const bar of after.bars) {
    const [start, end] = [from(bar.source), to(bar.at)];
    const done = stagger(t, order.indexOf(bar.token), order.length, 0.5);
    if (!end || !done) continue;
    pen.faded(start ? 1 : done, () =>
      drawBar(pen, mixBox(start ?? end, end, done), bar, tokens, done === 1),
    );
  }
}

/** Draws the frame of one tensor. Returns where each stretch lies in it, if it is in sight.
 * @param {Pen} pen @param {Box} place @param {Arrangement} arrangement @param {Corner} corner
 * @param {string} when @param {Piece[]} tokens */
function layOut(pen, place, arrangement, { name, shape }, when, tokens) {
  pen.parts.push(place);
  const left = arrangement.by_token ? NAMES : 0;
  const boxes = Math.min(arrangement.boxes, pen.narrow ? 3 : Infinity);
  const rows = Math.min(arrangement.rows, Math.max(1, Math.floor((place.h - HEAD) / 17)));
  const w = (place.w - left - GAP * (boxes - 1)) / boxes;
  const pitch = Math.min(TALLEST, (place.h - HEAD) / rows);
  const [groups, each] = [shape.slice(0, -2).reduce((a, b) => a * b, 1), shape[shape.length - 2]];
  const part = groups > boxes || each > rows ? tr`, in part` : "";
  const what = `${groups > 1 ? tr`${groups} groups of ` : ""}${each} ${each > 1 ? tr`rows` : tr`row`}`;
  /** @type {Word[]} */
  const title = [{ text: name, tone: when === "after" ? "accent" : "ink", mono: true }];
  pen.words(
    [...title, tr` ${when}: ${shape.join("×")}, or ${what}${part}`],
    place.x,
    place.y + 11,
    {
      size: 15,
      colour: "ink",
      max: place.w,
    },
  );
  const top = place.y + HEAD;
  for (const [n, piece] of tokens.slice(0, left ? rows : 0).entries()) {
    const style = /** @type {const} */ ({ mono: true, align: "right", max: NAMES - 10 });
    pen.text(label(piece), place.x + left - 10, top + (n + 0.5) * pitch - 1, style);
  }
  /** @param {Stretch} stretch @returns {Box | null} */
  return ({ box, row, start, stop }) => {
    if (box >= boxes || row >= rows || stop > 1) return null;
    const x = place.x + left + box * (w + GAP) + start * w;
    return { x, y: top + row * pitch, w: (stop - start) * w - (stop < 1 ? 2 : 0), h: pitch - 3 };
  };
}

/** @param {Pen} pen @param {Box | null} box @param {Bar} bar @param {Piece[]} tokens
 * @param {boolean} atRest */
function drawBar(pen, box, { token, owner }, tokens, atRest) {
  if (!box) return;
  const name = label(tokens[token]);
  const fault = owner === null || owner === token ? "" : token > owner ? "future" : tr`wrong row`;
  pen.fill(box, COLOURS[token % COLOURS.length], 4);
  if (!atRest) return;
  const y = box.y + box.h / 2;
  const style = { mono: true, bold: true, colour: ON_COLOUR };
  const fits = pen.measure(name, style) + 8 <= box.w;
  const used = fits ? pen.text(name, box.x + Math.min(8, box.w / 5), y, style) : box.w;
  if (fault === "future") pen.outline(box, "positive", 2, 4);
  const warning = [fault === "future" ? tr`from the future` : fault, fault].find(
    (text) => pen.measure(text, { bold: true }) + used + 22 <= box.w,
  );
  const loud = /** @type {const} */ ({ bold: fault === "future", align: "right" });
  if (warning) pen.text(warning, box.x + box.w - 7, y, { ...loud, colour: WRONG_ON_COLOUR });
  const place = fault && owner !== null ? tr`, in the place of ${label(tokens[owner])}` : "";
  pen.region(box, { tip: tr`Numbers of ${name}${place}` });
}
