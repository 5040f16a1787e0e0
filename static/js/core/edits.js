/** An edit in words, and as the line of code that it amounts to. */

import { tr } from "./language.js";
import { number } from "./words.js";

/** Whether an edit bears on a step at a layer, and on a head if one is given.
 * @param {Edit} edit @param {{ step: Step, layer: number | null }} at @param {number} [head] */
export function reaches(edit, { step, layer }, head) {
  const sameHead = head === undefined || (edit.head ?? head) === head;
  return edit.step === step.name && (edit.layer ?? layer) === layer && sameHead;
}

/** @param {Edit} edit */
function where({ layer, head }) {
  const named = [
    Number.isInteger(layer) && tr`block ${layer}`,
    Number.isInteger(head) && tr`head ${head}`,
  ];
  return named.filter(Boolean).join(", ");
}

/** @param {Edit} edit @param {Step} step */
export function titleOf(edit, step) {
  const { op, row = null, col } = edit;
  /** @type {Record<string, string>} */
  const titles = {
    "skip mask": tr`No causal mask`,
    "skip norm": tr`No norm`,
    "skip activation": tr`No activation`,
    "skip rotate": tr`No turning`,
    "zero position embedding": tr`No positions`,
    "zero blend": Number.isInteger(edit.head) ? tr`Head off` : tr`Every head off`,
    "zero MLP update": tr`MLP off`,
    "drop_residual attention residual": tr`No residual past attention`,
    drop_residual: tr`No residual past the MLP`,
    unscale: tr`No √d scaling`,
    skip_block: tr`Block skipped`,
    zero: tr`Zeroed ${step.label}`,
    "set chosen experts": tr`Position ${row} rerouted`,
    set: `${step.variable}[${row}, ${col}]`,
    patch: tr`Patched ${step.label}`,
  };
  const title = titles[`${op} ${step.role}`] ?? titles[`${op} ${step.kind}`] ?? titles[op];
  const place = [where(edit), op !== "set" && row !== null && tr`position ${row}`].filter(Boolean);
  if (op === "patch" && step.ends_block && Number.isInteger(edit.layer)) {
    const into = tr`Patched stream into block ${Number(edit.layer) + 1}`;
    return row === null ? into : tr`${into}, position ${row}`;
  }
  if (op === "skip_block" && place.length) return tr`Block ${edit.layer} skipped`;
  return place.length ? tr`${title} in ${place.join(", ")}` : title;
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
    "skip mask": tr`Every token can now read the tokens after it, which the model never could in training.`,
    "skip norm": tr`The next matrix gets the raw stream, at a size that it was never trained on.`,
    "skip activation": tr`With no bend between them, the MLP's two matrices act as one.`,
    "skip rotate": tr`These arrows no longer tell where their token stands.`,
    "zero position embedding": tr`Nothing in a row says where its token stands.`,
    "zero blend": tr`A head that is off hands nothing over.`,
    "zero MLP update": tr`The MLP adds nothing to the stream.`,
    unscale: tr`The scores are √d times as large, so softmax gives nearly all to one key.`,
    drop_residual: tr`The update replaces the stream, and all earlier work is lost.`,
    skip_block: tr`The stream leaves this block just as it came in.`,
    zero: tr`The lines after this one read zeros in its place.`,
    set: tr`The lines after this one read your number in its place.`,
    patch: tr`These values come from the same line of another prompt's pass.`,
  };
  return meanings[`${op} ${role}`] ?? meanings[`${op} ${kind}`] ?? meanings[op];
}
