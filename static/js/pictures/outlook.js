/** A card for the first screen: what the pass is about to work out. */

import { isFigure } from "../core/address.js";
import { tr } from "../core/language.js";
import { stepOf } from "../core/steps.js";
import { label, percent, say } from "../core/words.js";
import { below, grown } from "../draw/boxes.js";
import { drawRanking } from "../draw/vectors.js";

/** @import { Pen } from "../draw/pen.js" */

const [HEADING, PITCH, MOST] = [52, 26, 5];

/** Drawn only where there is room. @param {Pen} pen @param {Box} room @param {Subject} subject */
export function drawOutlook(pen, room, { pass, state }) {
  const { draw } = pass.trace;
  const hint =
    state.talk || state.present || isFigure ? "" : tr` Press Play to see how, or take the Tour.`;
  const fits = Math.min(MOST, Math.floor((room.h - HEADING - 24) / PITCH));
  if (fits < 2 || Number.isNaN(draw.chosen.chances[stepOf("logits")])) return;
  const leaders = draw.candidates.slice(0, fits);
  const card = { ...room, h: HEADING + leaders.length * PITCH + 20 };
  const box = grown(card, -12);
  pen.fill(card, "wash", 10);
  pen.title(say`A GPT does one thing: it guesses the next token`, box);
  const lead = pen.narrow && hint ? "" : tr`These are its guesses.`;
  pen.text(`${lead}${hint}`.trim(), box.x, box.y + 30, { max: box.w });
  const items = leaders.map(({ token, chances }, n) => ({
    name: label(token),
    share: chances[stepOf("logits")] / leaders[0].chances[stepOf("logits")],
    text: percent(chances[stepOf("logits")]),
    chosen: n === 0,
    target: { go: { step: stepOf("logits"), row: null, col: token.id } },
  }));
  drawRanking(pen, items, below(box, card.y + HEADING + 8), 1, PITCH);
}
