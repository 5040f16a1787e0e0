/** Ideas of choosing the next token: the logits, and each step of the sampler. */

import { tr } from "../../core/language.js";
import { stepOf } from "../../core/steps.js";
import { count, digits, label, roughly, say, strong, token } from "../../core/words.js";
import { below, grown } from "../../draw/boxes.js";
import { mix, phase } from "../../draw/motion.js";
import { drawChances } from "../chances.js";
import { samplerSentence, stepsOfSampler } from "../sampler.js";
import { drawBars, heading, panes, TOKEN } from "./kit.js";

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function logits({ pass, row }) {
  const { low, high, counts, best } = await pass.tally(row);
  const [own, total] = [token(pass.tokens[row], "q"), pass.trace.config.vocab_size];
  const winner = say`${token(best[0].token, "accent")}, which gives it a chance of ${strong(roughly(best[0].probability), "accent")}`;
  return {
    headline: pass.layers
      ? tr`The tokens that point its way win`
      : tr`A token's row is its whole guess`,
    words: pass.layers
      ? say`Every token that could follow has a vector, and scores by how far it reaches along that of ${own}. The furthest is ${winner}.`
      : say`The row of ${own} holds a score, or logit, for each token that could follow. The highest is ${winner}.`,
    draw(pen, room, t) {
      const [left, right] = panes(pen, room, 3, 2);
      const card = heading(pen, [tr`All ${count(total)} tokens, by score`], left);
      pen.fill(card, "panel", 10);
      pen.outline(card, "line", 1, 10);
      const axis = { x: card.x + 24, y: card.y + card.h - 44, w: card.w - 62 };
      const spread = phase(t, 0, 0.65);
      const x = (/** @type {number} */ share) => axis.x + axis.w * mix(0.5, share, spread);
      const [tallest, reach] = [Math.max(...counts), Math.max(20, card.h - 110)];
      for (const [n, each] of counts.entries()) {
        const h = each && Math.max(4, (reach * each) / Math.max(tallest, 6));
        pen.fill(
          {
            x: x(n / counts.length),
            y: axis.y - 4 - h,
            w: Math.max(1, axis.w / counts.length - 1),
            h,
          },
          "tint",
          1,
        );
      }
      pen.arrow([axis.x - 10, axis.y], [axis.x + axis.w + 26, axis.y], "q", 4);
      const ends =
        pen.text(digits(low), axis.x - 10, axis.y + 22) +
        pen.text(digits(high), axis.x + axis.w + 20, axis.y + 22, { align: "right" });
      const name = pass.layers ? say`along the vector of ${own}` : say`the row of ${own}`;
      pen.words(name, axis.x + ends / 2 + 12, axis.y + 22, { size: 15, max: axis.w - ends - 10 });
      pen.faded(phase(t, 0.55, 0.8), () => {
        for (const [n, guess] of best.slice(0, 3).entries()) {
          const at = x((guess.logit - low) / (high - low || 1));
          const top = card.y + 24 + n * Math.min(38, (axis.y - card.y - 30) / 3);
          const colour = n ? "soft" : "accent";
          pen.line(
            [
              [at, axis.y],
              [at, top],
            ],
            colour,
            n ? 1 : 2,
          );
          pen.dot([at, axis.y], n ? 5 : 7, colour);
          const style = {
            ...TOKEN,
            size: n ? 16 : 20,
            bold: !n,
            colour: n ? "ink" : "accent",
            max: 170,
          };
          pen.label(label(guess.token), [at, top], Math.PI, grown(card, -2), style, 5);
        }
      });
      const items = best.map(({ token: piece, probability }, n) => ({
        name: label(piece),
        share: probability / best[0].probability,
        text: roughly(probability),
        lit: !n,
      }));
      drawBars(pen, heading(pen, [tr`The chance to come next`], right), items, phase(t, 0.6, 1));
    },
  };
}

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function sampler(subject) {
  const { pass, hookPoint, state } = subject;
  const { candidates, chosen } = pass.trace.draw;
  const { before, now } = stepsOfSampler(subject);
  const { kind, headline } = hookPoint.step;
  const most = Math.max(candidates[0].chances[before], candidates[0].chances[now]);
  return {
    headline,
    words: samplerSentence(subject),
    draw(pen, room, t) {
      const list = { ...room, h: Math.min(room.h - 84, 300) };
      const shown = candidates.slice(0, Math.max(2, Math.min(6, Math.floor(list.h / 23))));
      if (kind === "draw" && !shown.some(({ token }) => token.id === chosen.token.id))
        shown[shown.length - 1] = chosen;
      const changed = phase(t, 0.2, 0.9);
      const items = shown.map(({ token: piece, chances }, n) => {
        const chance = chances[changed < 0.5 ? before : now];
        const go = { step: stepOf("window"), generated: [...state.generated, piece.id], row: null };
        return {
          name: label(piece),
          share: mix(chances[before], chances[now], changed) / most,
          text: chance ? roughly(chance) : tr`cut`,
          lit: kind === "draw" ? t > 0.75 && piece.id === chosen.token.id : !n,
          ...(kind === "draw" && { go }),
        };
      });
      const bars = drawBars(pen, list, items);
      const full = bars[0].w / items[0].share;
      for (const [n, bar] of bars.entries()) {
        const was = (full * shown[n].chances[before]) / most;
        if (was > 2 && Math.abs(was - bar.w) > 2)
          pen.faded(0.7, () => pen.fill({ ...bar, y: bar.y + bar.h + 1, w: was, h: 2.5 }, "soft"));
      }
      const line = { ...below(room, list.y + list.h - 4), h: 86 };
      if (kind !== "draw")
        pen.text(
          before === now || kind === "softmax" || pen.narrow
            ? tr`All the chances, end to end`
            : tr`All the chances, end to end. Grey lines show them before this step.`,
          line.x,
          line.y + 18,
          { max: line.w },
        );
      drawChances(pen, subject, line, before, now, t, bars);
    },
  };
}
