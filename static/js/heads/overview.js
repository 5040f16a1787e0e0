/** Every head of every block as a thumbnail. Blocks that have not come yet are left empty. */

import { grown } from "../draw/pen.js";
import { range } from "../numbers.js";

/** @import { Heatmap } from "../draw/heatmap.js" */
/** @import { Pen } from "../draw/pen.js" */
/** @typedef {{ layer: number, head: number }} Head */

const [LEFT, TOP] = [42, 38];
const LARGEST = 96;

/** @param {Pen} pen @param {[layers: number, heads: number]} size @param {Heatmap[][]} maps
 * @param {Head} locked @param {Head | null} previewed */
export function drawOverview(pen, [layers, heads], maps, locked, previewed) {
  const { x, y, w, h } = pen.whole;
  const pitch = Math.min(LARGEST, (w - LEFT) / heads, (h - TOP) / layers);
  const gap = pitch > 30 ? 4 : 2;
  const place = (/** @type {Head} */ { layer, head }) => ({
    x: x + LEFT + head * pitch,
    y: y + TOP + layer * pitch,
    w: pitch - gap,
    h: pitch - gap,
  });
  const style = (/** @type {boolean} */ bold) => ({ bold, colour: bold ? "accent" : "soft" });
  pen.text("head", x + LEFT + (heads * pitch - gap) / 2, y + 8, { align: "center" });
  pen.turned([x + 7, y + TOP + (layers * pitch - gap) / 2], -Math.PI / 2, () =>
    pen.text("block", 0, 0, { align: "center" }),
  );
  for (const head of range(0, heads)) {
    const centre = x + LEFT + head * pitch + (pitch - gap) / 2;
    pen.text(`${head}`, centre, y + TOP - 11, { ...style(head === locked.head), align: "center" });
  }
  for (const layer of range(0, layers)) {
    const middle = y + TOP + layer * pitch + (pitch - gap) / 2;
    pen.text(`${layer}`, x + LEFT - 8, middle, {
      ...style(layer === locked.layer),
      align: "right",
    });
    for (const head of range(0, heads)) {
      const box = place({ layer, head });
      if (maps[layer]) maps[layer][head].paint(pen, box);
      else pen.outline(box, "line");
      pen.region(grown(box, gap / 2), {
        go: { layer, head, col: null },
        cell: { row: layer, col: head },
      });
    }
  }
  if (previewed) pen.outline(grown(place(previewed), 1.5), "soft", 2);
  pen.outline(grown(place(locked), 1.5), "accent", 2.5);
}
