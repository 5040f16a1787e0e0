/** One word in two sentences: two paths from one row of the table. */

import { tr } from "../../core/language.js";
import { clamp } from "../../core/numbers.js";
import { digits, label, say, strong, token } from "../../core/words.js";
import { boxAt } from "../../draw/boxes.js";
import { mixPoint, phase } from "../../draw/motion.js";
import { drawChip } from "../chips.js";
import { BODY, panes } from "../ideas/kit.js";
import { drawCard } from "./kit.js";

/** @import { Pen } from "../../draw/pen.js" */

const TONES = /** @type {const} */ (["q", "k"]);

/** @param {Parting} found @returns {Taught} */
export function parting({ texts, row, cosines: sent }) {
  const cosines = sent.map(Number); // an edit can make them NaN
  const own = texts[0][texts[0].length - 1];
  const [first, last] = [cosines[0], cosines[cosines.length - 1]];
  const least = Math.max(0, cosines.indexOf(Math.min(...cosines)));
  const dips = least > 0 && digits(cosines[least]) !== digits(last);
  const dip = dips
    ? say`${strong(digits(cosines[least]), "accent")} after block ${least - 1}, `
    : [];
  return {
    headline: tr`Context pulls one word two ways`,
    words: say`${token(own)} is one row of the table in both sentences. Its residual streams have a cosine of ${strong(digits(first))} entering the blocks, ${dip}and ${strong(digits(last), dips ? "ink" : "accent")} at the end.`,
    facts: { first, last },
    lit: "cosines",
    usual: [texts[1].map(({ text }) => text).join("")],
    row,
    draw(pen, t) {
      const [card] = panes(pen, { ...pen.whole, h: Math.min(pen.whole.h, 470) }, 1);
      drawCard(pen, card);
      const [top, bottom] = [card.y + 22, card.y + card.h - 66];
      const [y, reach] = [(top + bottom) / 2, (bottom - top) / 2 - 24];
      const angles = cosines.map((cosine) => Math.acos(clamp(cosine, -1, 1)) || 0);
      const widest = Math.max(0.2, ...angles);
      const wide = Math.min(card.w / 4, pen.measure(label(own), { size: 18, mono: true }) + 16);
      const start = card.x + 10 + wide;
      const pitch = (card.x + card.w - 34 - start) / angles.length;
      const reached = phase(t, 0, 1) * angles.length;
      const paths = [-1, 1].map((side) => [
        /** @type {Point} */ ([start, y]),
        ...angles.map(
          (angle, n) =>
            /** @type {Point} */ ([start + (n + 1) * pitch, y + (side * reach * angle) / widest]),
        ),
      ]);
      const notable = [least, angles.length - 1, 0];
      for (const n of new Set([...notable, ...angles.keys()])) {
        if (n + 1 > reached) continue;
        const [[x, high], [, low]] = paths.map((path) => path[n + 1]);
        const lit = notable.includes(n);
        // A notable figure that finds its place taken goes on the line below.
        const at = [y, ...(lit ? [y + 26] : [])].find((each) =>
          pen.isFree(boxAt([x, each], lit ? 46 : 38, 22), card),
        );
        const inside = at !== undefined && low - at > 12 && (lit || pitch > 24);
        pen.line(
          [
            [x, high],
            [x, Math.max(high, (at ?? y) - 12)],
          ],
          "line",
          1.5,
        );
        pen.line(
          [
            [x, Math.min(low, (at ?? y) + 12)],
            [x, low],
          ],
          "line",
          1.5,
        );
        const style = {
          ...BODY,
          size: lit ? 18 : 14,
          bold: lit,
          colour: n === least ? "accent" : "ink",
        };
        if (inside) pen.text(digits(cosines[n]), x, at, { ...style, align: "center" });
        else if (lit) pen.label(digits(cosines[n]), [x, high - 8], -2, card, style);
        if (pen.isFree(boxAt([x, bottom + 26], 30, 12), card))
          pen.text(n ? String(n - 1) : tr`in`, x, bottom + 26, { align: "center" });
      }
      for (const [side, path] of paths.entries()) {
        const whole = Math.floor(reached);
        const tip = mixPoint(path[whole], path[whole + 1] ?? path[whole], reached - whole);
        pen.line([...path.slice(0, whole + 1), tip], TONES[side], 4);
        for (const point of path.slice(1, whole + 1))
          pen.dot(point, pitch > 16 ? 5 : 0, TONES[side]);
        drawSentence(pen, texts[side], TONES[side], card, side ? bottom : top);
      }
      drawChip(pen, label(own), boxAt([start - wide / 2, y], wide, 32), 18);
      pen.text(tr`block`, card.x + 12, bottom + 26);
      const note = pen.narrow ? "" : tr`, and the figures are its cosine. Only the gap is measured`;
      pen.text(
        tr`The gap is the angle between the two vectors${note}`,
        card.x + 12,
        card.y + card.h - 15,
        { max: card.w - 24 },
      );
    },
  };
}

/** Its end, if all of it does not fit.
 * @param {Pen} pen @param {Piece[]} pieces @param {Tone} tone @param {Box} card @param {number} y */
function drawSentence(pen, pieces, tone, card, y) {
  const style = { size: 18, colour: tone };
  const texts = pieces
    .slice(-40)
    .map((each) => (each.part_of ? label(each) : each.text.replace(/\s/g, " ")));
  const word = texts.pop() ?? "";
  while (texts.length && pen.measure(texts.join("") + word, style) > card.w - 60) texts.shift();
  const lead = `${texts.length < pieces.length - 1 ? "…" : ""}${texts.join("")}`;
  pen.words([lead, strong(word, tone)], card.x + 12, y, { ...style, max: card.w - 24 });
}
