/** Each edit, marked on the lanes that it touches. */

import { reaches, titleOf } from "../../core/edits.js";
import { boxAt } from "../../draw/boxes.js";
import { into, stretchOf } from "./progress.js";

/** @import { Pen } from "../../draw/pen.js" */
/** @import { Mapped } from "./index.js" */
/** @import { Layout } from "./layout.js" */

/** @param {Pen} pen @param {Layout} layout @param {Mapped} mapped */
export function drawEdits(pen, layout, { pass }) {
  const marked = new Set();
  for (const edit of pass.ask.edits) {
    for (const hookPoint of pass.hookPoints.filter((each) => reaches(edit, each))) {
      const { step, layer } = hookPoint;
      const stretch = stretchOf(pass, hookPoint);
      let x = stretch === "embed" ? layout.left + 10 : layout.right - 12;
      if (layer !== null) {
        const { to, mlp, reach } = layout.places(layer);
        x = stretch === "MLP" ? mlp + reach * layout.opened[layer] : to - 22 * layout.opened[layer];
      }
      const size = layer === null || layout.opened[layer] > 0.5 ? 5 : 3.5;
      const title = titleOf(edit, step);
      const row = edit.row ?? null;
      for (const lane of row === null ? layout.named : [row]) {
        if (marked.size === marked.add(`${x} ${lane}`).size) continue;
        const y = layout.ys[lane];
        pen.dot([x, y], size + 3, "panel");
        for (const way of [size, -size])
          pen.line(
            [
              [x - size, y - way],
              [x + size, y + way],
            ],
            "k",
            2.2,
          );
        const go = into(hookPoint, {
          row: lane,
          ...(typeof edit.head === "number" && { head: edit.head }),
        });
        pen.region(boxAt([x, y], 18), { tip: title, go });
      }
    }
  }
}
