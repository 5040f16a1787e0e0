/** The lines under the sampler's table: the gaps between logits, and the chances from 0 to 1. */

import { tr } from "../core/language.js";
import { fixed, label, number, percent } from "../core/words.js";
import { mix, mixBox, phase } from "../draw/motion.js";

/** @import { Pen } from "../draw/pen.js" */

/** The leaders' distances behind the best, before and after the division.
 * @param {Pen} pen @param {Trace["draw"]} draw @param {Box} box
 * @param {string} before @param {string} now @param {number} t */
export function drawGaps(pen, { candidates }, box, before, now, t) {
  const behind = (/** @type {Candidate} */ { values }, /** @type {string} */ step) =>
    candidates[0].values[step] - values[step];
  const last = candidates[candidates.length - 1];
  const reach = Math.max(behind(last, before), behind(last, now)) || 1;
  const line = { x: box.x + 56, w: box.w - 68 };
  const x = (/** @type {number} */ gap) => line.x + (line.w * gap) / reach;
  const [top, bottom] = [box.y + 14, box.y + 54];
  for (const [name, y] of /** @type {[string, number][]} */ ([
    [tr`before`, top],
    [tr`after`, bottom],
  ])) {
    pen.text(name, box.x, y);
    pen.fill({ ...line, y, h: 1 }, "line");
  }
  const moved = phase(t, 0.1, 0.9);
  for (const [n, candidate] of candidates.entries()) {
    /** @type {Point} */
    const from = [x(behind(candidate, before)), top];
    /** @type {Point} */
    const to = [mix(from[0], x(behind(candidate, now)), moved), mix(top, bottom, moved)];
    pen.line([from, to], "tint");
    pen.dot(from, 3.5, "soft");
    pen.dot(to, 5, n ? "tint" : "accent");
    const tip = tr`${label(candidate.token)}: ${number(behind(candidate, now))} behind the best`;
    pen.region({ x: to[0] - 6, y: to[1] - 8, w: 12, h: 16 }, { tip });
  }
  pen.text(tr`the best`, line.x - 4, bottom + 18);
  pen.text(tr`${number(reach)} behind`, line.x + line.w, bottom + 18, { align: "right" });
}

/** Every token's stretch of the line from 0 to 1. Filters cut it, and the draw falls on it.
 * @param {Pen} pen @param {Subject} subject @param {Box} room @param {string} before @param {string} now
 * @param {number} t @param {Box[]} bars the table's bars, from which softmax lays the line */
export function drawChances(pen, { pass, hookPoint }, room, before, now, t, bars) {
  const { candidates, drawn: landed, number: drawn } = pass.trace.draw;
  const { kind } = hookPoint.step;
  const box = { ...room, y: room.y + 30, h: 36 };
  const [fallen, spread] = kind === "filter" ? [phase(t, 0.05, 0.5), phase(t, 0.45, 1)] : [1, 1];
  const pointer = drawn * phase(t, 0, 0.75);
  const stretches = candidates.map(({ token, chances }) => ({
    name: label(token),
    picked: token.id === landed.token.id,
    shares: [chances[before], chances[now]],
  }));
  const rest = [0, 1].map((n) => 1 - stretches.reduce((total, { shares }) => total + shares[n], 0));
  stretches.push({
    name: tr`all the rest`,
    picked: !stretches.some(({ picked }) => picked),
    shares: rest.map((share) => (share > 1e-6 ? share : 0)),
  });

  const starts = [0, 0];
  for (const [n, { name, picked, shares }] of stretches.entries()) {
    const [was, is] = shares.map((share, at) => ({
      ...box,
      x: box.x + starts[at] * box.w,
      w: share * box.w,
    }));
    const under = pointer >= starts[1] && pointer < starts[1] + shares[1];
    const lit = kind === "draw" && (t < 0.75 ? under : picked);
    starts[0] += shares[0];
    starts[1] += shares[1];
    const cut = shares[1] === 0;
    let place = cut ? { ...was, y: was.y + 18 * fallen } : mixBox(was, is, spread);
    if (kind === "softmax" && bars[n] && !cut)
      place = mixBox(bars[n], is, phase(t, 0.05 * n, 0.6 + 0.03 * n));
    const arrived = kind === "softmax" && !bars[n] ? phase(t, 0.7, 1) : 1;
    pen.faded(cut ? 1 - fallen : arrived, () => {
      const colour = lit ? "accent" : n < candidates.length ? "tint" : "masked";
      pen.fill({ ...place, w: Math.max(0.5, place.w - 1.5) }, colour, 4);
      const style = { size: 14, mono: true, bold: lit, colour: lit ? "panel" : "ink" };
      if (pen.measure(name, style) + 14 < place.w)
        pen.text(name, place.x + 7, place.y + place.h / 2, style);
    });
    if (!cut) pen.region(is, { tip: `${name}: ${percent(shares[1])}` });
  }
  pen.text("0", box.x, box.y + box.h + 11);
  pen.text("1", box.x + box.w, box.y + box.h + 11, { align: "right" });
  if (kind !== "draw") return;
  const x = box.x + pointer * box.w;
  pen.landmark = [x, box.y + box.h / 2];
  pen.text("▼", x, box.y - 7, { colour: "ink", align: "center" });
  const at = Math.max(box.x + 24, Math.min(box.x + box.w - 24, x));
  const style = { size: 15, mono: true, bold: true, colour: "ink" };
  pen.faded(phase(t, 0.65, 0.8), () =>
    pen.text(fixed(drawn, 3), at, box.y - 22, { ...style, align: "center" }),
  );
}
