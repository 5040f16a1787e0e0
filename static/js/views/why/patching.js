/** Patching: how far the prediction moves when one activation comes from the second prompt. */

import { tr } from "../../core/language.js";
import { range } from "../../core/numbers.js";
import { stepOf } from "../../core/steps.js";
import { label, number, say, strong, token as word } from "../../core/words.js";
import { drawLegend, scaleOf, streamAfter, Table } from "../../draw/cells.js";

/** @import { Began } from "./patches.js" */

/** @param {Question} question @param {Began} began @param {Patched[]} patched @returns {Answer} */
export function patchingAnswer({ pass, token, rival }, { source, own, other }, patched) {
  const scores = new Map(
    patched.map(({ layer, head, row, score }) => [`${layer} ${head} ${row}`, score]),
  );
  const measure = rival
    ? say`The lead of ${word(token, "accent")} over ${word(rival, "k")}`
    : say`The log-probability of ${word(token, "accent")}`;
  const subject = say`${measure} is ${strong(number(own))}, and ${strong(number(other))} for the second prompt.`;
  /** @param {Finding["go"]} go @param {Word[]} what @param {number | undefined} score @returns {Finding} */
  const finding = (go, what, score) => {
    if (score === undefined) return { go, value: undefined, words: subject };
    const way = strong(
      `${Math.round((100 * (score - own)) / (other - own)) || 0}%`.replace("-", "−"),
      "accent",
    );
    const words = say`${subject} Taking only ${what} from there makes it ${strong(number(score))}: ${way} of the way.`;
    return { go, value: score - own, words };
  };
  const layers = range(0, pass.layers);
  const byPosition = layers.map((layer) =>
    pass.tokens.map((piece, row) =>
      finding(
        { ...streamAfter(layer, pass), row },
        say`the stream of ${word(piece, "q")} as it enters ${strong(tr`block ${layer}`)}`,
        scores.get(`${layer} null ${row}`),
      ),
    ),
  );
  const byHead = layers.map((layer) =>
    range(0, pass.heads).map((head) =>
      finding(
        { step: stepOf("blend"), layer, head },
        say`the output of ${strong(tr`head ${layer}.${head}`)}`,
        scores.get(`${layer} ${head} null`),
      ),
    ),
  );
  const moved = (/** @type {Finding} */ { value }) => (value ?? 0) * Math.sign(other - own);

  return {
    headline: tr`Swap one activation, and see what carries the difference`,
    findings: layers.map((layer) => [...byPosition[layer], ...byHead[layer]]),
    notable: byHead.flat().reduce((a, b) => (moved(b) > moved(a) ? b : a)),
    draw(pen, selected) {
      const { whole, narrow } = pen;
      const [w, h] = narrow ? [whole.w, whole.h / 2] : [whole.w / 2, whole.h];
      const tokens = pass.tokens.map((piece, n) => ({
        text: label(piece),
        colour: piece.id === source[n].id ? undefined : "k",
      }));
      const heads = range(0, pass.heads).map((head) => ({ text: String(head) }));
      for (const [n, findings] of [byPosition, byHead].entries()) {
        const box = { x: whole.x + (narrow ? 0 : n * w), y: whole.y + (narrow ? n * h : 0), w, h };
        pen.title(
          n
            ? say`By head`
            : say`By position, in the stream; ${strong(tr`these tokens`, "k")} differ`,
          box,
        );
        const room = { x: box.x + 60, y: box.y + 66, w: w - (narrow ? 62 : 84), h: h - 96 };
        const [table, scale] = [new Table(room, findings, [64, 44]), scaleOf(findings.flat())];
        table.draw(pen, scale, selected);
        table.nameRows(
          pen,
          layers.map((layer) => tr`block ${layer}`),
        );
        table.nameColumns(pen, n ? heads : tokens, !n);
        const y = table.cell(pass.layers, 0).y + 4;
        drawLegend(pen, scale, { x: room.x, y, w: 120, h: 6 });
        pen.text(tr`change in the ${rival ? tr`lead` : tr`log-probability`}`, room.x + 130, y + 5);
      }
    },
  };
}
