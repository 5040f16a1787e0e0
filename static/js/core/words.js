/** How numbers and tokens are written. */

/** To `digits` significant digits, with a true minus sign. @param {number} value */
export function number(value, digits = 3) {
  if (Number.isNaN(value)) return "NaN";
  const size = Math.abs(value);
  const sign = value < 0 ? "−" : "";
  if (size === Infinity) return `${sign}∞`;
  if (size === 0) return "0";
  if (size < 1e-3 || size >= 1e7) return sign + size.toExponential(digits - 1);
  return sign + (size >= 10 ** digits - 0.5 ? size.toFixed(0) : size.toPrecision(digits));
}

/** Every digit that a float32 holds, in a form that can be pasted. @param {number} value */
export function exact(value) {
  return Number.isInteger(value) || !Number.isFinite(value) ? String(value) : value.toPrecision(7);
}

/** @param {number} share */
export function percent(share) {
  if (Number.isNaN(share)) return "NaN";
  if (share === 0 || share === 1) return `${share * 100}%`;
  if (share > 0.9995) return ">99.9%";
  return share < 0.0005 ? "<0.1%" : `${(share * 100).toFixed(1)}%`;
}

/** In whole percent, for the back row. @param {number} share */
export function roughly(share) {
  if (!(share > 0) || share === 1) return percent(share);
  return share < 0.005
    ? "<1%"
    : share > 0.995 && share < 1
      ? ">99%"
      : `${Math.round(share * 100)}%`;
}

/** To two places, so that a column of them lines up. @param {number} value */
export function digits(value) {
  if (!(Math.abs(value) < 100)) return number(value);
  return value
    .toFixed(2)
    .replace(/^-(?=0\.00$)/, "")
    .replace("-", "−");
}

/** @param {number} whole */
export const count = (whole) => whole.toLocaleString("en-US");

/** @param {number} whole @param {string} noun */
export const counted = (whole, noun) => `${count(whole)} ${noun}${whole === 1 ? "" : "s"}`;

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
  return `${value <= -0.005 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
}

/** @param {Piece} piece @param {Tone} [tone] @returns {Word} */
export const token = (piece, tone = "ink") => ({ text: label(piece), tone, mono: true });

/** @param {string} text @param {Tone} [tone] @returns {Word} */
export const strong = (text, tone = "ink") => ({ text, tone });

/** A sentence with emphasised parts: say`${token(piece)} wins`.
 * @param {TemplateStringsArray} texts @param {(Word | Word[] | number)[]} parts @returns {Word[]} */
export function say(texts, ...parts) {
  return texts.flatMap((text, index) => {
    const part = parts[index] ?? [];
    return [text, typeof part === "number" ? count(part) : part].flat();
  });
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
