/** Where a model's parameters live. */

import { tr } from "../../core/language.js";
import { sum } from "../../core/numbers.js";
import { count, percent, say, strong } from "../../core/words.js";
import { below } from "../../draw/boxes.js";

/** @import { Pass } from "../../data/pass.js" */
/** @import { Figure } from "./view.js" */

/** @param {Pass} pass @param {number} layer the block that a click leads into @returns {Figure} */
export function parameters({ trace, hookPoints }, layer) {
  const modules = new Map(trace.steps.toReversed().map((step) => [step.module?.name, step]));
  const parts = trace.steps.flatMap((step) => {
    if (!step.module || modules.get(step.module.name) !== step) return [];
    const { name, shapes } = step.module;
    const copies = hookPoints.filter((hookPoint) => hookPoint.step === step).length;
    const shared = step.role === "logits" && trace.config.tied;
    const own = Object.entries(shapes).filter(([key]) => !(shared && key === "weight"));
    const size = copies * sum(own.map(([, shape]) => shape.reduce((a, b) => a * b, 1)));
    const made = shared ? tr`shares the token table` : tr`${copies} of ${shapes.weight?.join("×")}`;
    return shapes.weight ? [{ step, name, size, made }] : [];
  });
  const inMlp = sum(parts.filter(({ name }) => name.startsWith("mlp_")).map(({ size }) => size));
  const most = Math.max(...parts.map(({ size }) => size));
  return {
    headline: tr`Where the parameters live`,
    words: say`All ${strong(count(trace.parameters))} learned numbers, by the name that the listing gives them. The MLPs hold ${strong(percent(inMlp / trace.parameters), "accent")}. Click a bar to see its line.`,
    facts: { mlp: inMlp / trace.parameters },
    draw(pen) {
      const box = below(pen.whole, pen.whole.y + 4);
      const pitch = Math.min(44, box.h / parts.length);
      const [names, figures] = pen.narrow ? [124, 100] : [170, 330];
      for (const [n, { step, name, size, made }] of parts.entries()) {
        const line = { ...box, y: box.y + n * pitch, h: pitch };
        const [y, font] = [line.y + pitch / 2, pen.narrow ? 13 : 16];
        const w = Math.max(1, ((box.w - names - figures) * size) / most);
        pen.text(name, box.x + names - 10, y, {
          size: font,
          mono: true,
          colour: "ink",
          align: "right",
        });
        pen.fill(
          { x: box.x + names, y: line.y + 4, w, h: pitch - 8 },
          name.startsWith("mlp_") ? "accent" : "tint",
          4,
        );
        pen.words(
          say`${strong(count(size))}  ${pen.narrow ? "" : made}`,
          box.x + names + w + 8,
          y,
          { size: font },
        );
        pen.link(line, `${name}: ${count(size)}`, {
          view: "walk",
          tab: null,
          step: step.name,
          layer,
        });
      }
    },
  };
}
