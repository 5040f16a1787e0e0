/** A formula drawn as a card, whose operands lead to the lines that made them. */

import { tr } from "../core/language.js";
import { formulaOf, toOrigin } from "./formula.js";

/** @import { Pen } from "../draw/pen.js" */
/** @import { Formula, Term } from "./formula.js" */

const FIGURE = { size: 16, mono: true };
const [PAD, GAP, NOTE, LINE] = [10, 6, 26, 42];

/**
 * Draw a formula in a card that rests on the bottom of `box`. Returns the card's top.
 * @param {Pen} pen @param {Formula} formula @param {Box} box
 */
export function drawFormula(pen, { note, terms }, box) {
  const widthOf = (/** @type {Term} */ term) =>
    typeof term === "string"
      ? pen.measure(term, FIGURE)
      : Math.max(pen.measure(term.text, FIGURE), Math.min(96, pen.measure(term.name)));
  let [x, line] = [0, 0];
  const placed = terms.map((term, n) => {
    const w = widthOf(term);
    // A sign moves to the next line together with the number after it.
    const needs = typeof term === "string" && term !== ")" ? w + GAP + widthOf(terms[n + 1]) : w;
    if (x > 0 && x + needs > box.w - 2 * PAD) [x, line] = [0, line + 1];
    x += w + GAP;
    return { term, w, x: box.x + PAD + x - w - GAP, line };
  });
  const h = NOTE + (line + 1) * LINE + 2;
  const card = { ...box, y: box.y + box.h - h, h };
  pen.fill(card, "panel", 8);
  pen.outline(card, "line", 1, 8);
  pen.text(note, card.x + PAD, card.y + 15, { max: card.w - 2 * PAD });
  for (const { term, w, x, line } of placed) {
    const y = card.y + NOTE + line * LINE + 12;
    if (typeof term === "string") {
      pen.text(term, x, y, FIGURE);
      continue;
    }
    const colour = term.result ? "accent" : "ink";
    const style = { ...FIGURE, colour, bold: term.result, max: box.w - 2 * PAD };
    const wide = pen.text(term.text, x + w / 2, y, { ...style, align: "center" });
    pen.text(term.name, x + w / 2, y + 18, { align: "center", max: w + 14 });
    if (term.origin) {
      pen.fill({ x: x + (w - wide) / 2, y: y + 9, w: wide, h: 1 }, "accent");
      const name = tr`${term.name} ${term.text}: go to the line that made it`;
      pen.link({ x: x - 2, y: y - 11, w: w + 4, h: 38 }, name, toOrigin(term.origin));
    }
  }
  return card.y;
}

/** The card at the foot of the side panel. Returns the room that is left above it.
 * @param {Pen} pen @param {Subject} subject @param {Cell} cell @returns {Box} */
export function sideFormula(pen, subject, cell) {
  const top = drawFormula(pen, formulaOf(subject, cell), pen.side);
  return { ...pen.side, h: top - pen.side.y - 12 };
}
