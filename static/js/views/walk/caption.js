/** The words around Walk's picture: its headline, its sentence and the selected cell's value. */

import { byId } from "../../core/dom.js";
import { tr } from "../../core/language.js";
import { captionNodes } from "../../core/terms.js";
import { exact } from "../../core/words.js";
import { isMasked } from "../../frame/edits/changes.js";
import { chainText } from "../../pictures/backward/numbers.js";
import { formulaOf, formulaText } from "../../pictures/formula.js";

const PARKED = 0.3; // the first token's share above which hiding it is offered

/** @param {Awaited<ReturnType<typeof import("../../pictures/subject.js").load>>} shown
 * @param {HTMLCanvasElement} canvas */
export function showCaption({ focus, subject, picture: { words, headline }, weights }, canvas) {
  const { hookPoint, state, head } = focus;
  const { step, layer } = hookPoint;
  byId("headline").textContent = headline ?? step.headline;
  byId("sentence").replaceChildren(...captionNodes(words));
  const place =
    layer === null ? "" : tr`Block ${layer}${step.has_heads ? tr`, head ${head}` : ""}. `;
  const spoken = `${place}${headline ?? step.headline}. ${byId("sentence").textContent}`;
  if (byId("announcement").textContent !== spoken) byId("announcement").textContent = spoken;
  canvas.ariaLabel = subject ? tr`Picture of the ${step.label}` : tr`Map of the whole pass`;
  const cell = state.detail === "numbers" && !state.backward && subject?.cell;
  byId("drag-score").hidden =
    !cell ||
    step.axis !== "key" ||
    step.kind === "operation" ||
    isMasked(state, cell) ||
    state.edits.some(({ op }) => op === "set");
  const offered = cell && step.kind === "softmax" && weights && weights.length > 1;
  byId("hide-first").hidden = !(offered && (state.hide_first || weights[0] > PARKED));
  byId("hide-first").textContent = state.hide_first ? tr`Show that column` : tr`Hide that column`;
  showPlace(focus);
}

/** On stage, where the timeline is gone: the model, the block and the head. @param {Focus} focus */
function showPlace({ pass, state, hookPoint: { step, layer }, head }) {
  const parts = [
    pass.trace.model.split("/").at(-1),
    layer !== null && pass.layers > 1 && tr`block ${layer}`,
    step.has_heads && tr`head ${head}`,
    state.backward && tr`backward`,
  ];
  byId("place").textContent = parts.filter(Boolean).join(" · ");
}

/** @param {Subject} subject @param {Cell} cell */
export function showCell(subject, cell) {
  const { isBackward } = subject.pass;
  const { variable, axis, kind } = subject.hookPoint.step;
  byId("walk").classList.toggle("cornered", kind === "operation" && !isBackward);
  const sampled = subject.pass.isSampled(subject.hookPoint);
  const place = axis === "id" ? [cell.row] : sampled ? [cell.col] : [cell.row, cell.col];
  byId("cell-name").textContent =
    `${variable}${isBackward ? ".grad" : ""}${cell.shape.length ? `[${place.join(", ")}]` : ""} =`;
  byId("cell-value").textContent = sampled && subject.pass.broken ? "NaN" : exact(cell.value);
  byId("arithmetic").textContent = isBackward
    ? chainText(subject, cell)
    : formulaText(formulaOf(subject, cell));
}
