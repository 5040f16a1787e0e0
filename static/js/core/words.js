/** How numbers and tokens are written. */

import { arranged, locale, tr } from "./language.js";

// Pictures write thousands of numbers a frame, so Intl is asked once how the language spells them.
const grouped = new Intl.NumberFormat(locale);
const POINT = grouped.formatToParts(0.5).find(({ type }) => type === "decimal")?.value ?? ".";
const PERCENT = new Intl.NumberFormat(locale, { style: "percent", numberingSystem: "latn" }).format(
  0.5,
);

/** To a number of places. @param {number} value @param {number} places */
export const fixed = (value, places) => value.toFixed(places).replace(".", POINT).replace("-", "−");

/** A share, in percent to a number of places. @param {number} share */
export const inPercent = (share, places = 0) => PERCENT.replace("50", fixed(share * 100, places));

/** To `digits` significant digits, with a true minus sign. @param {number} value */
export function number(value, digits = 3) {
  if (Number.isNaN(value)) return "NaN";
  const size = Math.abs(value);
  const sign = value < 0 ? "−" : "";
  if (size === Infinity) return `${sign}∞`;
  if (size === 0) return "0";
  if (size < 1e-3 || size >= 1e7) return sign + size.toExponential(digits - 1).replace(".", POINT);
  return (
    sign +
    (size >= 10 ** digits - 0.5 ? size.toFixed(0) : size.toPrecision(digits).replace(".", POINT))
  );
}

/** Every digit that a float32 holds, in a form that can be pasted. @param {number} value */
export function exact(value) {
  return Number.isInteger(value) || !Number.isFinite(value) ? String(value) : value.toPrecision(7);
}

/** @param {number} share */
export function percent(share) {
  if (Number.isNaN(share)) return "NaN";
  if (share === 0 || share === 1) return inPercent(share);
  if (share > 0.9995) return `>${inPercent(0.999, 1)}`;
  return share < 0.0005 ? `<${inPercent(0.001, 1)}` : inPercent(share, 1);
}

/** In whole percent, for the back row. @param {number} share */
export function roughly(share) {
  if (!(share > 0) || share === 1) return percent(share);
  return share < 0.005
    ? `<${inPercent(0.01)}`
    : share > 0.995 && share < 1
      ? `>${inPercent(0.99)}`
      : inPercent(share);
}

/** To two places, so that a column of them lines up. @param {number} value */
export function digits(value) {
  if (!(Math.abs(value) < 100)) return number(value);
  return fixed(value, 2).replace(/^−(?=0\D00$)/, "");
}

/** @param {number} whole */
export const count = (whole) => grouped.format(whole);

/** The catalogue has a form for each plural. @param {number} whole @param {string} noun in English */
export function counted(whole, noun) {
  const text = tr(["", ` ${noun}s`], count(whole));
  return whole === 1 && text === `1 ${noun}s` ? `1 ${noun}` : text;
}

/** Text with its spaces, newlines and control characters made visible. @param {string} text */
export function visible(text) {
  return text
    .replaceAll(" ", "·")
    .replaceAll("\n", "↵")
    .replaceAll("\t", "→")
    .replace(
      /[\p{Cc}\p{Cf}\p{Z}]/gu,
      (c) => `\\u${c.codePointAt(0)?.toString(16).padStart(4, "0")}`,
    );
}

/** A token that is only some of a character's bytes goes by that character, in ‹ ›.
 * @param {Piece} piece */
export const label = ({ text, part_of, word }) =>
  part_of ? `‹${visible(part_of)}›` : visible(word ? text.trimStart() : text);

/** Among NaNs there is no best token. @param {Guess} guess */
export const guessed = (guess) => (Number.isNaN(guess.probability) ? "NaN" : label(guess.token));

/** With its sign, to two places. @param {number} value */
export function signed(value) {
  if (!Number.isFinite(value)) return number(value);
  return `${value <= -0.005 ? "−" : "+"}${fixed(Math.abs(value), 2)}`;
}

/** GPT-2 has tokens of 64 underscores, which would take a whole line of a caption. */
const LONGEST_TOKEN = 24;

/** @param {Piece} piece @param {Tone} [tone] @returns {Word} */
export function token(piece, tone = "ink") {
  const letters = [...label(piece)];
  const kept = letters.length > LONGEST_TOKEN ? [...letters.slice(0, 12), "…"] : letters;
  return { text: kept.join(""), tone, mono: true };
}

/** @param {string} text @param {Tone} [tone] @returns {Word} */
export const strong = (text, tone = "ink") => ({ text, tone });

/** A sentence with emphasised parts: say`${token(piece)} wins`.
 * @param {TemplateStringsArray} texts @param {(Word | Word[] | number)[]} parts @returns {Word[]} */
export function say(texts, ...parts) {
  return arranged(texts, parts).flatMap((part) =>
    typeof part === "number" ? count(part) : (part ?? []),
  );
}

/** @param {string} variable @returns {Tone} */
export function toneOf(variable) {
  if (variable === "q" || variable === "k" || variable === "v") return variable;
  return ["scores", "weights", "probs"].includes(variable) ? "accent" : "ink";
}

/** A newline gets a mark as well as its break, so that it can be painted and pointed at.
 * @param {string} text */
export const withLineEnds = (text) => text.replaceAll("\n", "↵\n");

/** Each token's share of the running text. A character that spans tokens goes to the last of them.
 * @param {Piece[]} pieces */
export function runningText(pieces) {
  const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];
  return pieces.map(({ text, part_of }) => {
    if (!part_of) return withLineEnds(text);
    const bytes = text
      .split(/\\x(..)/)
      .flatMap((part, n) => (n % 2 ? Number.parseInt(part, 16) : [...encoder.encode(part)]));
    return withLineEnds(decoder.decode(Uint8Array.from(bytes), { stream: true }));
  });
}

/** @param {{ model: number, sampler?: number }} chances @returns {Word[]} */
export function bothChances({ model, sampler }) {
  const then =
    sampler === undefined ? [] : say`, and ${strong(percent(sampler))} after the sampler`;
  return say`${strong(percent(model))} from the model${then}`;
}
