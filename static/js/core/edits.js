/** An edit in words, and as the line of code that it amounts to. */

import { number } from "./words.js";

/** Whether an edit bears on a step at a layer, and on a head if one is given.
 * @param {Edit} edit @param {{ step: Step, layer: number | null }} at @param {number} [head] */
export function reaches(edit, { step, layer }, head) {
  const sameHead = head === undefined || (edit.head ?? head) === head;
  return edit.step === step.name && (edit.layer ?? layer) === layer && sameHead;
}

/** @param {Edit} edit */
function where({ layer, head }) {
  const named = Object.entries({ block: layer, head }).filter(([, at]) => Number.isInteger(at));
  return named.map((pair) => pair.join(" ")).join(", ");
}

/** @param {Edit} edit @param {Step} step */
export function titleOf(edit, step) {
  const { op, row = null, col } = edit;
  /** @type {Record<string, string>} */
  const titles = {
    "skip mask": "No causal mask",
    "skip norm": "No norm",
    "skip activation": "No activation",
    "skip rotate": "No turning",
    "zero position embedding": "No positions",
    "zero blend": Number.isInteger(edit.head) ? "Head off" : "Every head off",
    "zero MLP update": "MLP off",
    "drop_residual attention residual": "No residual past attention",
    drop_residual: "No residual past the MLP",
    unscale: "No √d scaling",
    skip_block: "Block skipped",
    zero: `Zeroed ${step.label}`,
    "set chosen experts": `Position ${row} rerouted`,
    set: `${step.variable}[${row}, ${col}]`,
    patch: `Patched ${step.label}`,
  };
  const title = titles[`${op} ${step.role}`] ?? titles[`${op} ${step.kind}`] ?? titles[op];
  const place = [where(edit), op !== "set" && row !== null && `position ${row}`].filter(Boolean);
  if (op === "patch" && step.ends_block && Number.isInteger(edit.layer)) {
    const into = `Patched stream into block ${Number(edit.layer) + 1}`;
    return row === null ? into : `${into}, position ${row}`;
  }
  if (op === "skip_block" && place.length) return `Block ${edit.layer} skipped`;
  return place.length ? `${title} in ${place.join(", ")}` : title;
}

/** @param {Edit} edit @param {Step} step */
export function codeOf(edit, { variable, has_heads }) {
  const all = [...(has_heads ? [edit.head] : []), edit.row, edit.col].map((at) => `${at ?? ":"}`);
  const given = all.slice(0, all.findLastIndex((at) => at !== ":") + 1);
  const index = given.length ? `[${given.join(", ")}]` : "";
  /** @type {Record<string, string>} */
  const results = {
    zero: "= 0",
    set: `= ${number(Number(edit.value))}`,
    patch: "= the other prompt's",
    unscale: "/= scale",
    drop_residual: "= update",
    skip_block: "= x before the block",
  };
  const block = (edit.layer ?? null) === null ? "" : `  # block ${edit.layer}`;
  if (edit.op === "skip")
    return `# skipped${index && ` for ${variable}${index}`}${block.replace("  #", " in")}`;
  return `${variable}${index} ${results[edit.op]}${block || (edit.op === "unscale" ? "  # undone" : "")}`;
}

/** What the line is for, and so what is lost. @param {Edit} edit @param {Step} step */
export function meaningOf({ op }, { role, kind }) {
  /** @type {Record<string, string>} */
  const meanings = {
    "skip mask":
      "Every token can now read the tokens after it, which the model never could in training.",
    "skip norm": "The next matrix gets the raw stream, at a size that it was never trained on.",
    "skip activation": "With no bend between them, the MLP's two matrices act as one.",
    "skip rotate": "These arrows no longer tell where their token stands.",
    "zero position embedding": "Nothing in a row says where its token stands.",
    "zero blend": "A head that is off hands nothing over.",
    "zero MLP update": "The MLP adds nothing to the stream.",
    unscale: "The scores are √d times as large, so softmax gives nearly all to one key.",
    drop_residual: "The update replaces the stream, and all earlier work is lost.",
    skip_block: "The stream leaves this block just as it came in.",
    zero: "The lines after this one read zeros in its place.",
    set: "The lines after this one read your number in its place.",
    patch: "These values come from the same line of another prompt's pass.",
  };
  return meanings[`${op} ${role}`] ?? meanings[`${op} ${kind}`] ?? meanings[op];
}
