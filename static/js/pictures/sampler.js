/** The sampler: a table that gains a column at each step, over the line that the draw falls on. */

import { tr } from "../core/language.js";
import { clamp } from "../core/numbers.js";
import { stepOf } from "../core/steps.js";
import {
  bothChances,
  count,
  counted,
  exact,
  fixed,
  label,
  number,
  percent,
  say,
  strong,
  token,
} from "../core/words.js";
import { below } from "../draw/boxes.js";
import { mix, phase } from "../draw/motion.js";
import { drawFormula } from "./card.js";
import { drawChances, drawGaps } from "./chances.js";
import { formulaOf } from "./formula.js";

/** @import { Pen } from "../draw/pen.js" */

const FORMULA = 70;

/** The sampler's steps so far, and the two between which this one changes the chances.
 * @param {Subject} subject */
export function stepsOfSampler({ pass, hookPoint }) {
  const columns = pass.hookPoints
    .slice(pass.at("logits").index, hookPoint.index + 1)
    .map((each) => each.step)
    .filter((step) => step.axis === "vocabulary");
  const now = columns[columns.length - 1].name;
  const before = hookPoint.step.kind === "draw" ? now : columns[columns.length - 2].name;
  return { columns, before, now };
}

/** @param {Subject} subject @returns {Promise<Picture>} */
export async function sampler(subject) {
  const { pass, hookPoint } = subject;
  const { draw } = pass.trace;
  const { columns, before, now } = stepsOfSampler(subject);
  return {
    words: samplerSentence(subject),
    draw(pen, frame) {
      const { whole } = pen;
      const height = Math.min(whole.h, 520) - (pen.narrow ? 170 : 0);
      const table = { ...whole, h: pen.narrow ? height - 110 : height - FORMULA - 100 };
      const bars = drawTable(pen, subject, frame, table, columns, before, now);
      const lower = { ...below(whole, table.y + table.h + 6), h: 86 };
      if (hookPoint.step.kind === "divide") drawGaps(pen, draw, lower, before, now, frame.t);
      else drawChances(pen, subject, lower, before, now, frame.t, bars);
      const card = { ...whole, w: pen.narrow ? whole.w : whole.w - 250 };
      const h = pen.narrow ? lower.y + lower.h + 124 : Math.min(whole.h, 520);
      drawFormula(pen, formulaOf(subject, frame.cell), { ...card, h });
    },
  };
}

/** @param {Subject} subject @returns {Word[]} */
export function samplerSentence(subject) {
  const [{ pass, hookPoint }, { before, now }] = [subject, stepsOfSampler(subject)];
  const { candidates, kept, chosen, drawn: landed, number: drawn } = pass.trace.draw;
  const { temperature, top_k, top_p } = pass.sampling;
  const [best] = candidates;
  const leader = token(best.token, "accent");
  const [was, is] = [before, now].map((step) => strong(percent(best.chances[step])));
  const change = say`the chance of ${leader} goes from ${was} to ${is}`;
  const left = strong(counted(kept[now] ?? 0, "token"));
  const greedy = temperature < 1e-5;
  switch (hookPoint.step.role) {
    case "temperature":
      if (greedy)
        return say`Nothing can be divided by 0, so temperature 0 runs as 1 with top-k set to 1: the best token, ${leader}, always wins.`;
      return say`Dividing by ${strong(String(temperature))} ${temperature === 1 ? tr`changes nothing` : temperature < 1 ? tr`pulls the logits apart` : tr`pushes the logits together`}, and ${change}. Below 1 is safer, above 1 is wilder.`;
    case "top-k":
      if (!top_k && !greedy)
        return say`Top-k is off, so all ${left} stay in the running. Drag the slider to cut the long tail.`;
      return say`With the best ${left} kept, the other ${kept[before] - kept[now]} go to −∞, and ${change}.`;
    case "top-p":
      if (top_p === 1)
        return say`Top-p is off, so all ${left} stay in the running. Drag the slider to cut by chance rather than by count.`;
      return say`It takes ${left}, holding ${strong(percent(best.chances[before] / best.chances[now]))} of the chance, to reach ${strong(percent(top_p))}, so ${kept[before] - kept[now] || tr`no`} more ${kept[before] - kept[now] === 1 ? tr`is` : tr`are`} cut. The surer the model is, the fewer it takes.`;
    case "probabilities":
      return say`Each logit is exponentiated and divided by the total, and −∞ becomes 0. Laid end to end the chances fill the line from 0 to 1, and ${leader} takes ${is} of it.`;
    default: {
      const listed = candidates.some((each) => each.token.id === landed.token.id);
      const lands = say`The draw ${strong(fixed(drawn, 3))} lands ${listed ? tr`on` : tr`among all the rest, where a second draw finds`}`;
      const own = say`${token(chosen.token, "accent")}: ${bothChances(pass.chances)}`;
      return landed.token.id === chosen.token.id
        ? say`${lands} ${own}. Click another token to see what would have followed.`
        : say`${lands} ${token(landed.token)}, but this text went on with ${own}.`;
    }
  }
}

/**
 * Returns where each candidate's bar lies.
 * @param {Pen} pen @param {Subject} subject @param {Frame} frame @param {Box} box
 * @param {Step[]} columns @param {string} before @param {string} now
 */
function drawTable(pen, { pass, hookPoint, state }, { t, cell }, box, columns, before, now) {
  const { candidates, chosen, kept } = pass.trace.draw;
  const { temperature, top_k, top_p } = pass.sampling;
  const isDraw = hookPoint.step.kind === "draw";
  const greedy = temperature < 1e-5;
  /** @type {Record<string, string>} */
  const headings = {
    logits: tr`logit`,
    temperature: `÷ ${greedy ? 1 : temperature}`,
    "top-k": greedy ? tr`top 1` : top_k ? tr`top ${top_k}` : tr`top-k off`,
    "top-p": top_p < 1 ? tr`top ${percent(top_p).replace(".0", "")}` : tr`top-p off`,
  };
  const figures = columns
    .filter((step) => (step.role ?? "") in headings)
    .slice(pen.narrow ? -2 : 0);
  const [names, wide] = pen.narrow ? [70, 70] : [104, 84];
  const right = (/** @type {number} */ n) => box.x + names + (n + 1) * wide;
  const barsAt = right(pen.narrow ? 1 : 3) + (pen.narrow ? 10 : 28);
  const fits = clamp(Math.floor((box.h - 48) / 26), 1, candidates.length);
  const shown = candidates.slice(0, fits);
  const focus = isDraw ? (t > 0.75 ? chosen.token.id : -1) : cell.col;
  if (isDraw && !shown.some((each) => each.token.id === chosen.token.id)) shown[fits - 1] = chosen;
  const pitch = Math.min(32, (box.h - 48) / fits);

  pen.text(tr`token`, box.x, box.y + 9);
  for (const [n, step] of figures.entries()) {
    const lit = step === hookPoint.step;
    const style = { bold: lit, colour: lit ? "accent" : "soft" };
    pen.text(headings[step.role ?? ""], right(n), box.y + 9, { ...style, align: "right" });
  }
  const final = now === stepOf("probabilities");
  pen.text(
    final
      ? pen.narrow
        ? tr`after sampler`
        : tr`chance after the sampler`
      : pen.narrow
        ? tr`chance`
        : tr`chance, if drawn now`,
    barsAt,
    box.y + 9,
    {
      bold: final,
      colour: final ? "accent" : "soft",
      max: box.x + box.w - barsAt,
    },
  );
  pen.fill({ ...box, y: box.y + 21, h: 1 }, "line");

  const most = Math.max(candidates[0].chances[before], candidates[0].chances[now]);
  const bars = shown.map(({ token: piece, values, chances }, n) => {
    const y = box.y + 25 + (n + 0.5) * pitch;
    const line = { ...box, y: y - pitch / 2, h: pitch };
    const bold = piece.id === focus;
    const style = {
      size: pen.narrow ? 13 : 15,
      mono: true,
      bold,
      colour: chances[now] ? "ink" : "soft",
    };
    pen.text(label(piece), box.x, y, { ...style, max: names + 8 });
    for (const [column, step] of figures.entries()) {
      const value = values[step.name];
      const text =
        step.kind === "filter" && value > -Infinity
          ? tr`kept`
          : Number.isFinite(value)
            ? fixed(value, 2)
            : number(value);
      const arrived = step === hookPoint.step ? phase(t, 0.04 * n, 0.04 * n + 0.45) : 1;
      const x = mix(right(column - 1), right(column), arrived);
      pen.faded(arrived, () => pen.text(text, x, y, { ...style, align: "right" }));
    }
    const changed = phase(t, 0.4, 1);
    const w = ((box.x + box.w - barsAt - 64) * mix(chances[before], chances[now], changed)) / most;
    const bar = { x: barsAt, y: y - pitch * 0.36, w: Math.max(1, w), h: pitch * 0.72 };
    pen.fill(bar, bold ? "accent" : "tint", 3);
    pen.text(percent(chances[changed < 0.5 ? before : now]), bar.x + bar.w + 7, y, style);
    if (isDraw) {
      const go = { step: stepOf("window"), generated: [...state.generated, piece.id], row: null };
      pen.link(line, tr`Carry on with ${label(piece)}`, go);
    } else {
      const tip = `${hookPoint.step.variable}[${piece.id}] = ${exact(values[now])}`;
      pen.region(line, { tip, cell: { row: 0, col: piece.id } });
    }
    return bar;
  });
  const more = pass.trace.config.vocab_size - shown.length;
  const alive = kept[now] ?? kept[stepOf("top-p")];
  const others =
    alive -
    shown.filter((each) => each.values[now in kept ? now : stepOf("top-p")] > -Infinity).length;
  const fate =
    others === more
      ? ""
      : others
        ? tr`, of which ${count(others)} still in the running`
        : tr`, all cut`;
  if (more) pen.text(tr`and ${count(more)} more${fate}`, box.x, box.y + 36 + fits * pitch);
  return bars;
}
