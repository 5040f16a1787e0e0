/** The Map: a lane for each token, running through every block, with one block opened out. */

import { phase } from "../../draw/motion.js";
import { drawClosed, drawOpen } from "./blocks.js";
import { drawEdits } from "./edits.js";
import { drawEnd, drawLanes, drawLegend, drawTokens } from "./ends.js";
import { drawGuesses } from "./guesses.js";
import { Layout, notableLanes } from "./layout.js";
import { stretchOf } from "./progress.js";
import { captionOf } from "./words.js";

/** @import { Stretch } from "./progress.js" */
/** What a frame is drawn from. `layer` is the open block's.
 * @typedef {Focus & { blocks: BlockOverview[], layer: number, stretch: Stretch }} Mapped */

/** @param {Focus} focus @returns {Promise<Picture<WalkFrame>>} */
export async function map(focus) {
  const { pass, state, row } = focus;
  const blocks = await pass.map(row);
  const stretch = stretchOf(pass, focus.hookPoint);
  const mapped = { ...focus, blocks, layer: pass.selection(state).layer, stretch };
  const notable = notableLanes(mapped);
  return {
    ...captionOf(mapped),
    draw(pen, { t, opened }) {
      const growing = stretch === "append" && !pass.broken ? phase(t, 0, 0.6) : 0;
      const layout = new Layout(pen, mapped, notable, opened, growing);
      drawColumns(pen, layout);
      drawLanes(pen, layout, mapped, t);
      for (const n of blocks.keys()) {
        pen.faded(1 - opened[n], () => drawClosed(pen, layout, mapped, n));
        pen.faded(opened[n], () => drawOpen(pen, layout, mapped, n, t));
      }
      drawEdits(pen, layout, mapped);
      drawTokens(pen, layout, mapped, t);
      drawGuesses(pen, layout, mapped, t);
      drawLegend(pen, layout, mapped);
      drawEnd(pen, layout, mapped, t);
      pen.anchor = layout.zone(stretch, mapped.layer);
    },
  };
}

/** @param {import("../../draw/pen.js").Pen} pen @param {Layout} layout */
export function drawColumns(pen, layout) {
  const { opened } = layout;
  for (const [n, box] of layout.columns.entries()) {
    pen.faded(0.45 * (1 - opened[n]), () => pen.fill(box, "masked", Math.min(8, box.w / 3)));
    pen.faded(opened[n], () => {
      pen.fill(layout.framed(n), "panel", 10);
      pen.outline(layout.framed(n), "accent", 1.5, 10);
    });
  }
}
