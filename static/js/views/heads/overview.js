/** Every head of every block as a thumbnail. Blocks that have not come yet are left empty. */

import { tr } from "../../core/language.js";
import { range } from "../../core/numbers.js";
import { fixed } from "../../core/words.js";
import { grown } from "../../draw/boxes.js";
import { kindOf } from "./kinds.js";

/** @import { Heatmap } from "../../draw/heatmap.js" */
/** @import { Pen } from "../../draw/pen.js" */
/** @typedef {{ layer: number, head: number }} Head */

const [LEFT, TOP, BETWEEN] = [42, 38, 26];
const LARGEST = 96;

/** @param {Pen} pen @param {[layers: number, heads: number]} size @param {Heatmap[][]} maps
 * @param {Head} locked @param {Head | null} previewed @param {HeadKinds | null} kinds */
export function drawOverview(pen, [layers, heads], maps, locked, previewed, kinds) {
  const { x, y, w, h } = pen.whole;
  // A deep model's blocks go on in a second bank, beside the first.
  const pitchWith = (/** @type {number} */ banks) =>
    Math.min(
      LARGEST,
      (w - LEFT - (banks - 1) * BETWEEN) / banks / heads,
      (h - TOP) / Math.ceil(layers / banks),
    );
  const banks = pitchWith(2) > pitchWith(1) ? 2 : 1;
  const [pitch, deep] = [pitchWith(banks), Math.ceil(layers / banks)];
  const gap = pitch > 30 ? 4 : 2;
  const place = (/** @type {Head} */ { layer, head }) => ({
    x: x + LEFT + Math.floor(layer / deep) * (heads * pitch + BETWEEN) + head * pitch,
    y: y + TOP + (layer % deep) * pitch,
    w: pitch - gap,
    h: pitch - gap,
  });
  const style = (/** @type {boolean} */ bold) => ({ bold, colour: bold ? "accent" : "soft" });
  pen.turned([x + 7, y + TOP + (deep * pitch - gap) / 2], -Math.PI / 2, () =>
    pen.text(tr`block`, 0, 0, { align: "center" }),
  );
  for (const layer of range(0, layers)) {
    const first = place({ layer, head: 0 });
    if (layer % deep === 0) {
      pen.text(tr`head`, first.x + (heads * pitch - gap) / 2, y + 8, { align: "center" });
      for (const head of range(0, heads)) {
        const centre = first.x + head * pitch + first.w / 2;
        pen.text(`${head}`, centre, y + TOP - 11, {
          ...style(head === locked.head),
          align: "center",
        });
      }
    }
    pen.text(`${layer}`, first.x - 6, first.y + first.h / 2, {
      ...style(layer === locked.layer),
      align: "right",
    });
    for (const head of range(0, heads)) {
      const box = place({ layer, head });
      drawThumbnail(pen, maps, { layer, head }, box, gap);
      const kind = kinds && pitch >= 22 ? kindOf(kinds, { layer, head }) : null;
      const look = { bold: kind?.colour !== "soft", colour: kind?.colour };
      if (kind) pen.text(kind.letter, box.x + box.w - 2, box.y + 8, { ...look, align: "right" });
    }
  }
  if (previewed) pen.outline(grown(place(previewed), 1.5), "soft", 2);
  pen.outline(grown(place(locked), 1.5), "accent", 2.5);
}

/** The heads of one kind, the highest score first, as many as fit.
 * @param {Pen} pen @param {(Head & { score: number })[]} ranked @param {Heatmap[][]} maps
 * @param {Head} locked */
export function drawRanked(pen, ranked, maps, locked) {
  const { x, y, w, h } = pen.whole;
  const across = Math.max(2, Math.floor(w / (ranked.length > 12 ? 78 : 116)));
  const pitch = w / across;
  const fits = across * Math.max(1, Math.floor((h - 18) / (pitch + 14)));
  const at = ranked.findIndex(({ layer, head }) => layer === locked.layer && head === locked.head);
  const first = Math.max(0, at - (at % fits)); // of the page that holds the locked head
  for (const [n, head] of ranked.slice(first, first + fits).entries()) {
    const [left, top] = [
      x + 3 + (n % across) * pitch,
      y + 3 + Math.floor(n / across) * (pitch + 14),
    ];
    const box = { x: left, y: top, w: pitch - 10, h: pitch - 10 };
    const chosen = head.layer === locked.layer && head.head === locked.head;
    drawThumbnail(pen, maps, head, box, 10);
    if (chosen) pen.outline(grown(box, 1.5), "accent", 2.5);
    const under = box.y + box.h + 11;
    pen.text(`${head.layer}.${head.head}`, box.x, under, {
      bold: true,
      colour: chosen ? "accent" : "ink",
    });
    pen.text(fixed(head.score, 2), box.x + box.w, under, { align: "right" });
  }
  if (ranked.length <= fits) return;
  const left = ranked.length - first - fits;
  const words = left > 0 ? tr`and ${left} more →` : tr`← back to the highest`;
  const { layer, head } = ranked[left > 0 ? first + fits : 0];
  const used = pen.text(words, x, y + h - 8, { colour: "accent", bold: true });
  pen.link(
    { x, y: y + h - 18, w: used, h: 18 },
    left > 0 ? tr`Show ${left} more heads` : tr`Back to the highest`,
    { layer, head, col: null },
  );
}

/** @param {Pen} pen @param {Heatmap[][]} maps @param {Head} head @param {Box} box @param {number} gap */
function drawThumbnail(pen, maps, { layer, head }, box, gap) {
  if (maps[layer]) maps[layer][head].paint(pen, box);
  else pen.outline(box, "line");
  pen.region(grown(box, gap / 2), {
    go: { layer, head, col: null },
    cell: { row: layer, col: head },
  });
}
