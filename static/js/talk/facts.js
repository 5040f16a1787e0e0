/** Names in braces, such as {guess}, in a scene's text. The model fills them in. */

import { tr } from "../core/language.js";
import { stepOf } from "../core/steps.js";
import { count, digits, guessed, label, number, percent, strong } from "../core/words.js";

/** @import { Pass } from "../data/pass.js" */

/** How some of the views' own facts are written. @type {Record<string, (value: number) => string>} */
const WRITTEN = {
  top: percent,
  ahead: percent,
  mlp: percent,
  cosine: digits,
  first: digits,
  last: digits,
  times: (value) => count(Math.round(value * 10) / 10),
};

/** @param {string} text @returns {Word} */
const chip = (text) => ({ text, tone: "accent", mono: true });

/** @param {Pass} pass @returns {Promise<Predictions>} */
function predicted(pass) {
  const last = pass.tokens.length - 1;
  return pass.predictions(last, [last, last + 1]);
}

/** @type {Record<string, (pass: Pass, subject?: Subject | null) => Promise<Word | undefined>>} */
const FACTS = {
  guess: async (pass) => chip(guessed((await predicted(pass)).candidates[0])),
  chance: async (pass) => percent((await predicted(pass)).candidates[0].probability),
  loss: async (pass) => number((await predicted(pass)).loss ?? NaN),
  plain_loss: async (pass) => FACTS.loss(await pass.under([])),
  lead: async ({ trace: { lens } }) =>
    tr`block ${lens.findLastIndex(({ token }) => token.id !== lens.at(-1)?.token.id) + 1}`,
  model: async ({ trace }) => trace.model.split("/").at(-1),
  unit: async ({ trace }) =>
    trace.tokens[0].word
      ? tr`one word`
      : trace.by_character
        ? tr`one character`
        : tr`a word or a piece of one`,
  drawn: async ({ trace }) => chip(label(trace.draw.chosen.token)),
  kept: async ({ trace }) => count(trace.draw.kept[stepOf("top-p")]),
  tokens: async ({ trace }) => count(trace.tokens.length),
  cropped: async ({ trace }) => count(trace.cropped),
  context: async ({ trace }) => count(trace.config.context),
  vocabulary: async ({ trace }) => count(trace.config.vocab_size),
  uniform: async ({ trace }) => number(Math.log(trace.config.vocab_size)),
  parameters: async ({ trace }) => count(trace.parameters),
  cell: async (_, subject) => (subject ? number(subject.cell.value) : undefined),
  share: async (_, subject) => (subject ? percent(subject.cell.value) : undefined),
  key: async ({ tokens }, subject) =>
    subject?.hookPoint.step.axis === "key" ? chip(label(tokens[subject.cell.col])) : undefined,
};

/** A name that nothing on screen answers stays as it was written.
 * @param {string} text @param {Pass | null} pass @param {View} view @returns {Promise<Word[]>} */
export function filledIn(text, pass, { subject, facts = {} }) {
  /** @param {string} name @returns {Promise<Word | undefined>} */
  const lookUp = async (name) => {
    if (!Object.hasOwn(facts, name))
      return pass && Object.hasOwn(FACTS, name) ? FACTS[name](pass, subject) : undefined;
    const value = facts[name];
    return Object.hasOwn(WRITTEN, name)
      ? WRITTEN[name](value)
      : Number.isInteger(value)
        ? count(value)
        : number(value);
  };
  const parts = text.split(/\{(\w+)\}/).map(async (part, n) => {
    const found = n % 2 ? await lookUp(part) : null;
    return typeof found === "string"
      ? strong(found, "accent")
      : (found ?? (n % 2 ? `{${part}}` : part));
  });
  return Promise.all(parts);
}
