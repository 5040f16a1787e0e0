/** One cell's arithmetic as a line of real operands, each leading to the line that made it. */

import { tr } from "../core/language.js";
import { isMasking, largest, products, sum } from "../core/numbers.js";
import { count, inPercent, label, number } from "../core/words.js";

/** A sign, or a number with its name. @typedef {string | { text: string, name: string, origin?: Provenance | null, result?: boolean }} Term */
/** @typedef {{ note: string, terms: Term[] }} Formula */

const DIGITS = 4;
/** @type {Record<string, string>} */
export const CURVES = { gelu: "GELU", gelu_tanh: "GELU", relu: "ReLU", silu: "SiLU" };

/** Where a click on an operand leads. `index` is the place in it, if it is a row or a column.
 * @param {Provenance} origin @param {number} [index] @returns {Partial<State>} */
export function toOrigin({ step, layer, head, row, col }, index) {
  return {
    step,
    ...(layer === null ? {} : { layer }),
    ...(head === null ? {} : { head }),
    ...((row ?? index) === undefined ? {} : { row: row ?? index }),
    col: col ?? index ?? null,
  };
}

/** @param {Subject} subject @param {Cell} cell @returns {Formula} */
export function formulaOf({ pass, hookPoint }, cell) {
  const { operands: given, row, col } = cell;
  const { step, inputs } = hookPoint;
  /** @param {number} value @param {string} name @returns {Term} */
  const plain = (value, name) => ({ text: number(value, DIGITS), name });
  /** An operand, or its entry in this column if it is a whole row. @returns {Term} */
  const term = (/** @type {string} */ key, /** @type {string} */ name) => {
    const { values, origin } = given[key];
    const text = number(values[values.length > 1 ? col : 0], DIGITS);
    return { text, name, origin: origin && { ...origin, col: origin.col ?? col } };
  };
  const whole = (/** @type {string} */ key, /** @type {string} */ name) => ({
    text: String(given[key].values[0]),
    name,
    origin: given[key].origin,
  });
  const dot = (/** @type {string} */ a, /** @type {string} */ b) =>
    plain(sum(products(given[a].values, given[b].values)), tr`their sum`);
  /** With no bias to add, there is room to show one product in full. @returns {[string, ...Term[]]} */
  const spelledOut = (
    /** @type {string} */ a,
    /** @type {string} */ b,
    /** @type {string[]} */ names,
  ) => {
    const terms = products(given[a].values, given[b].values);
    const [n] = largest(terms.map(Math.abs), 1);
    const [left, right] = [a, b].map((key, side) => {
      const { values, origin } = given[key];
      const at = origin && { ...origin, row: origin.row ?? n, col: origin.col ?? n };
      return { text: number(values[n], DIGITS), name: names[side], origin: at };
    });
    const rest = ["+", plain(sum(terms) - terms[n], tr`${count(terms.length - 1)} more`)];
    return [
      tr`The largest product, plus the others`,
      left,
      "×",
      right,
      ...(terms.length > 1 ? rest : []),
      "=",
    ];
  };
  const text = step.axis === "id" ? String(cell.value) : number(cell.value, DIGITS);
  const result = { text, name: step.label, result: true };
  const bias = "bias" in given ? ["+", term("bias", tr`bias`)] : [];
  if (cell.absent) return { note: tr`Its operands need the live model`, terms: [result] };
  if (cell.edited && step.kind === "draw")
    return { note: tr`The text went on with this, and not with the draw`, terms: [result] };
  if (cell.edited) return { note: tr`An edit replaced this line's result`, terms: [result] };

  /** @type {Record<string, () => [string, ...Term[]]>} */
  const byKind = {
    tokenize: () => [
      tr`Look the token up in the vocabulary`,
      { text: label(pass.trace.tokens[row]), name: tr`token` },
      "→",
    ],
    crop: () => [tr`Position ${count(row)} of the window`, whole("input", "id"), "→"],
    append: () => [tr`Put it at the end of the list`, whole("input", "id"), "→"],
    draw: () => [tr`The stretch that the number falls in`, term("number", tr`random`), "→"],
    lookup: () => [
      tr`No arithmetic: it is read from the table`,
      whole("index", tr`row`),
      ",",
      { text: String(col), name: tr`column` },
      "→",
    ],
    add: () => [
      tr`Add the two, channel by channel`,
      term("left", inputs[0].step.label),
      "+",
      term("right", inputs[1].step.label),
      "=",
    ],
    multiply: () => [
      tr`Multiply the two, neuron by neuron`,
      ...[term("left", inputs[0].step.label), "×", term("right", inputs[1].step.label), "="],
    ],
    rotate: () => {
      const [angle] = given.angle.values;
      const [cos, sin] = [plain(Math.cos(angle), "cos"), plain(Math.sin(angle), "sin")];
      const isFirst = col < given.partner.values[0];
      return [
        tr`Turn the pair by ${number(angle)} radians`,
        ...[term("first", tr`first`), "×", isFirst ? cos : sin, isFirst ? "−" : "+"],
        ...[term("second", tr`second`), "×", isFirst ? sin : cos, "="],
      ];
    },
    norm: () => [
      tr`${given.mean ? tr`Centre, rescale` : tr`Rescale`}, then gain${bias.length ? tr` and bias` : ""}`,
      ...(given.mean
        ? ["(", term("input", tr`input`), "−", term("mean", tr`mean`), ")"]
        : [term("input", tr`input`)]),
      ...[
        "÷",
        term("spread", given.mean ? tr`spread` : "RMS"),
        "×",
        term("gain", tr`gain`),
        ...bias,
        "=",
      ],
    ],
    linear: () =>
      bias.length
        ? [tr`Add them up, then add the bias`, dot("input", "weights"), ...bias, "="]
        : spelledOut("input", "weights", [tr`input`, tr`weight`]),
    split: () => {
      const joined = term("joined", `qkv[${row}, ${given.joined.origin?.col}]`);
      if (!given.weights) return [tr`Moved, and not changed`, joined, "→"];
      return [
        tr`Made by the matrix, and only moved here`,
        dot("input", "weights"),
        ...bias,
        "=",
        joined,
        "→",
      ];
    },
    scores: () => {
      const divisor = 1 / given.scale.values[0];
      const by = { text: Number.isInteger(divisor) ? String(divisor) : number(divisor, DIGITS) };
      if (divisor === 1) return [tr`Add them up. This line has no scale`, dot("query", "key"), "="];
      return [
        tr`Add them up. The scale is 1 ÷ √${Math.round(divisor ** 2)}`,
        dot("query", "key"),
        "÷",
        { ...by, name: `√${Math.round(divisor ** 2)}` },
        "=",
      ];
    },
    mask: () => [
      col > row
        ? tr`Key ${col} is after query ${row}: hide it`
        : isMasking(cell.value)
          ? tr`Further back than this block looks: hide it`
          : tr`Not in the future: keep it`,
      term("input", tr`score`),
      "→",
    ],
    softmax: () => [
      tr`Less the largest, so exp cannot overflow`,
      ...[
        "exp(",
        term("input", step.axis === "key" ? tr`score` : tr`logit`),
        "−",
        term("largest", tr`largest`),
      ],
      ...[")", "÷", term("total", tr`sum of exps`), "="],
    ],
    mix: () => spelledOut("weights", "values", [tr`weight`, tr`value`]),
    activation: () => [
      tr`Read the curve at the input`,
      ...[`${CURVES[pass.trace.config.activation ?? ""]}(`, term("input", tr`input`), ")", "="],
    ],
    operation: () => [tr`As torch computed it`],
    divide: () => [
      tr`Divide`,
      term("input", tr`logit`),
      "÷",
      term("temperature", tr`temperature`),
      "=",
    ],
    filter: () => {
      const [ahead, share] = [given.tokens_ahead.values[0], given.share_ahead.values[0]];
      const fate = cell.value === -Infinity ? tr`cut` : tr`kept`;
      const rank = tr`${count(ahead)} ahead of it, holding ${inPercent(share, 1)}`;
      return [`${ahead ? rank : tr`Ranked first`}: ${fate}`, term("input", tr`logit`), "→"];
    },
  };
  const [note, ...terms] = byKind[step.kind]();
  return { note, terms: [...terms, result] };
}

/** @param {Formula} formula */
export function formulaText({ note, terms }) {
  return `${note}: ${terms.map((term) => (typeof term === "string" ? term : term.text)).join(" ")}`;
}
