/** Responses as values. */

import { catalogue, translated } from "../core/language.js";

const SENTENCES = ["headline", "label", "sentence", "title"]; // that the server writes for the page
const NOT_FINITE = ["Infinity", "-Infinity", "NaN"];
const TEXT_FIELDS = ["text", "part_of", "sample"];

/** @param {ArrayBuffer} bytes */
export const decodeJson = (bytes) => parseJson(new TextDecoder().decode(bytes));

/** JSON has no infinity or NaN, so the server sends them as strings. @param {string} text */
export function parseJson(text) {
  if (!catalogue && !/Infinity"|"NaN"/.test(text)) return JSON.parse(text); // a reviver is slow
  return JSON.parse(text, (key, value) => {
    if (SENTENCES.includes(key) && typeof value === "string") return translated(value);
    return NOT_FINITE.includes(value) && !TEXT_FIELDS.includes(key) ? Number(value) : value;
  });
}

/** @typedef {{ values: Float32Array, size: number[], integers: Record<string, Int32Array> }} Tensors */

/** The safetensors format: the header's length, a JSON header, then the data.
 * @param {ArrayBuffer} bytes @returns {Tensors} */
export function decodeTensors(bytes) {
  const start = 8 + Number(new DataView(bytes).getBigUint64(0, true));
  /** @type {Record<string, { shape: number[], data_offsets: Span }>} */
  const { values, ...rest } = decodeJson(bytes.slice(8, start));
  /** @param {{ data_offsets: Span }} entry @returns {[ArrayBuffer, number, number]} */
  const place = ({ data_offsets: [from, to] }) => [bytes, start + from, (to - from) / 4];
  const integers = Object.entries(rest).map(([name, at]) => [name, new Int32Array(...place(at))]);
  return {
    values: new Float32Array(...place(values)),
    size: values.shape,
    integers: Object.fromEntries(integers),
  };
}
