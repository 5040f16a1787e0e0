/** Under each block of the Map: what the model would say if it stopped there. */

import { catalogue, tr } from "../../core/language.js";
import { clamp } from "../../core/numbers.js";
import { label, roughly } from "../../core/words.js";
import { mix, phase } from "../../draw/motion.js";
import { into, isAhead, ran } from "./progress.js";

/** @import { Pen } from "../../draw/pen.js" */
/** @import { Mapped } from "./index.js" */
/** @import { Layout } from "./layout.js" */

/** @param {Pen} pen @param {Layout} layout @param {Mapped} mapped @param {number} t */
export function drawGuesses(pen, layout, mapped, t) {
  const { pass, blocks } = mapped;
  if (!blocks.length || isAhead(mapped, 0)) return;
  const y = layout.bottom + 8;
  if (!pen.narrow)
    pen.paragraph(tr`guess, if we stopped here`, {
      x: 16,
      y: y + (catalogue ? 2 : 14),
      w: layout.left - 12,
      h: 0,
    });
  let lastNamed = -Infinity;
  for (const [block, { x, w }] of layout.columns.entries()) {
    const { token, probability } = blocks[block].guesses[1];
    if (isAhead(mapped, block) || Number.isNaN(probability)) continue;
    const open = layout.opened[block];
    pen.faded(open * 2 - 1, () => drawChange(pen, { x, y, w, h: 46 }, mapped, block, t));
    if (open > 0.5) continue;
    pen.fill({ x, y, w, h: 5 }, "masked", 2);
    pen.fill({ x, y, w: w * probability, h: 5 }, "accent", 2);
    const [text, centre] = [label(token), x + w / 2];
    const tip = tr`If the model stopped after block ${block}, it would say ${text}, at ${roughly(probability)}.`;
    pen.region({ x, y, w, h: 60 }, { tip, go: into(pass.endOf(block, true)) });
    if (centre - lastNamed < (layout.slanted ? 21 : text.length * 9 + 4)) continue;
    lastNamed = centre;
    const style = { mono: true, colour: "ink" };
    if (!layout.slanted)
      pen.text(text, centre, y + 21, {
        ...style,
        size: w > 40 ? 16 : 13,
        align: "center",
        max: Math.max(w, 20),
      });
    else
      pen.turned([centre + 4, y + 14], -0.62, () =>
        pen.text(text, 0, 0, { ...style, align: "right", max: 88 }),
      );
  }
}

/** The open block's guess, before and after the update that is running.
 * @param {Pen} pen @param {Box} box @param {Mapped} mapped @param {number} block @param {number} t */
function drawChange(pen, box, mapped, block, t) {
  const { pass, blocks, stretch } = mapped;
  const attends = stretch === "attention";
  const { token, before, probability } = blocks[block].guesses[attends ? 0 : 1];
  const sum = pass.at(attends ? "attention residual" : "MLP residual", block);
  const [centre, y] = [box.x + box.w / 2, box.y + 12];
  const style = { size: 17, bold: true, colour: "ink" };
  pen.region(box, { go: into(sum) });
  if (!attends && stretch !== "MLP") {
    pen.text(roughly(probability), centre, y + 22, { ...style, colour: "accent", align: "center" });
    return void pen.text(label(token), centre, y, {
      ...style,
      mono: true,
      align: "center",
      max: box.w - 30,
    });
  }
  const reach = clamp(box.w / 2 - 48, 9, 44);
  const arrived = sum === mapped.hookPoint ? phase(ran(mapped, sum, t), 0, 0.8) : 1;
  pen.text(roughly(before), centre - reach - 6, y, { size: 16, align: "right" });
  pen.arrow([centre - reach, y], [mix(centre - reach, centre + reach, arrived), y], "accent", 2);
  pen.faded(arrived, () =>
    pen.text(roughly(probability), centre + reach + 6, y, { ...style, colour: "accent" }),
  );
  pen.text(label(token), centre, y + 22, {
    ...style,
    mono: true,
    align: "center",
    max: box.w * 0.6,
  });
}
