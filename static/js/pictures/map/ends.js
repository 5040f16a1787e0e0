/** What lies around the Map's blocks: the tokens and their lanes, the legend, and the next token. */

import { tr } from "../../core/language.js";
import { clamp, sum } from "../../core/numbers.js";
import { stepOf } from "../../core/steps.js";
import { count, label, roughly } from "../../core/words.js";
import { boxAt } from "../../draw/boxes.js";
import { mix, mixPoint, phase } from "../../draw/motion.js";
import { drawChip } from "../chips.js";
import { archMark, markSize } from "./blocks.js";
import { into } from "./progress.js";
import { sourcesOf } from "./words.js";

/** @import { Pen } from "../../draw/pen.js" */
/** @import { Mapped } from "./index.js" */
/** @import { Layout } from "./layout.js" */

/** @param {Pen} pen @param {Layout} layout @param {Mapped} mapped @param {number} t */
export function drawLanes(pen, layout, mapped, t) {
  const { pass, row, stretch, hookPoint, layer } = mapped;
  const { ys, left, right, named, thin } = layout;
  const lane = (/** @type {number} */ n, /** @type {number} */ h, stop = right - 10) => ({
    x: left,
    y: ys[n] - h / 2,
    w: stop - left,
    h,
  });
  const every = Math.ceil(2.5 / thin);
  pen.faded(0.16, () => {
    for (let n = 0; n < ys.length && named.length < ys.length; n += every)
      pen.fill(lane(n, 0.7), "soft");
  });
  pen.faded(0.45, () => {
    for (const n of named) pen.fill(lane(n, 1.4, n === ys.length - 1 ? right : undefined), "soft");
  });
  const end = row === ys.length - 1 ? right : right - 10;
  const { x, w } = layout.zone(stretch, layer);
  const reached =
    { text: left, embed: left + 14, attention: x + w, MLP: x + w }[
      /** @type {string} */ (stretch)
    ] ?? end;
  pen.faded(0.4, () => pen.fill(lane(row, 3, end), "q"));
  pen.fill(lane(row, 3, reached), "q");
  if (stretch !== "embed" && stretch !== "logits") return;
  const [start, stop] =
    stretch === "embed" ? [left, left + 14] : [pass.layers ? right - 20 : left, right - 6];
  const colour = hookPoint.step.role === "position embedding" ? "k" : "q";
  pen.dots(
    named.map((n) => [mix(start, stop, phase(t, 0, 1)), ys[n], 4.5]),
    colour,
  );
}

/** @param {Pen} pen @param {Layout} layout @param {string} text @param {number} y */
function chipBox(pen, { left, type, pitch }, text, y) {
  const w = clamp(pen.measure(text, { size: type, mono: true }) + 14, 22, left - 14);
  const h = Math.min(pitch - 2, type + 14);
  return { x: left - w, y: y - h / 2, w, h };
}

/** @param {Pen} pen @param {Layout} layout @param {Mapped} mapped @param {number} t */
export function drawTokens(pen, layout, mapped, t) {
  const { pass, row, stretch } = mapped;
  const { ys, named, left, top, bottom } = layout;
  const sources = stretch === "attention" ? sourcesOf(mapped) : [];
  if (named.length < ys.length) {
    pen.region({ x: 0, y: top, w: left + 20, h: bottom - top }, (_, y) => {
      const n = Math.max(
        0,
        ys.findLastIndex((each) => each <= y + layout.thin / 2),
      );
      return { tip: tr`${label(pass.tokens[n])}, at position ${count(n)}`, go: { row: n } };
    });
  }
  const crowded = named.length < ys.length && !pen.narrow;
  pen.text(crowded ? tr`${count(ys.length)} tokens` : tr`text`, left, top - 14, { align: "right" });
  for (const n of named) {
    const text = label(pass.tokens[n]);
    const box = chipBox(pen, layout, text, ys[n]);
    const colour = n === row ? "q" : sources.includes(n) ? "k" : undefined;
    const arriving =
      stretch === "whole" ? phase(t, (0.5 * n) / ys.length, 0.5 + (0.5 * n) / ys.length) : 1;
    const at = { ...box, y: mix(top, box.y, arriving) };
    pen.faded(arriving, () => drawChip(pen, text, at, layout.type, { edge: colour, colour }));
    const go = n === row ? into(pass.at(pass.layers ? "token embedding" : "logits")) : { row: n };
    pen.link(box, `${n === row ? tr`Go into` : tr`Select`} ${text}`, go);
  }
}

/** Each size is drawn as the open block draws it.
 * @param {Pen} pen @param {Layout} layout @param {Mapped} mapped */
export function drawLegend(pen, layout, { pass, blocks, layer }) {
  const box = { x: layout.right + 6, y: layout.top - 24, w: pen.whole.w - layout.right - 6, h: 0 };
  if (box.w < 130 || !blocks.length) return;
  const scale = layout.openScale(blocks[layer]);
  const share = [1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01].find((each) => each * scale <= 9) ?? 0.01;
  const x = box.x + 13;
  /** @type {[string, (y: number) => void][]} */
  const entries = [
    [
      tr`a token's vector, ${count(pass.trace.config.width ?? 0)} numbers`,
      (y) => pen.faded(0.5, () => pen.fill(boxAt([x, y], 26, 2), "soft")),
    ],
    [
      tr`attention copied ${roughly(share)} of its length`,
      (y) => pen.ribbon([x - 13, y - 8], [x + 13, y + 8], "accent", share * scale),
    ],
    [
      tr`the MLP added 20% of its length`,
      (y) => pen.dot([x, y], markSize(0.2, archMark(layout)), "glow"),
    ],
  ];
  let { y } = box;
  for (const [text, sample] of entries) {
    if (y + 40 > layout.ys[layout.ys.length - 1] - 24) return;
    sample(y + 17);
    y = pen.paragraph(text, { ...box, x: box.x + 33, y, w: box.w - 33 }) + 12;
  }
}

/** The token that follows, and its way round to a lane of its own.
 * @param {Pen} pen @param {Layout} layout @param {Mapped} mapped @param {number} t */
export function drawEnd(pen, layout, { pass, stretch, hookPoint, state }, t) {
  const { whole } = pen;
  const { ys, right, left, bottom, pitch } = layout;
  const { candidates, chosen } = pass.trace.draw;
  const drawn = stretch === "append" || (hookPoint.step.kind === "draw" && t > 0.75);
  const known = ["whole", "sample", "append"].includes(stretch) || hookPoint.step.role === "logits";
  const { token, chances } = drawn ? chosen : candidates[0];
  const text = pass.broken && known ? "NaN" : known ? label(token) : "?";
  const size = pen.narrow ? 13 : 17;
  const w = clamp(pen.measure(text, { size, mono: true }) + 18, 32, whole.w - right);
  const home = { x: right, y: ys[ys.length - 1] - 16, w, h: 32 };
  const lane = bottom - (stretch === "append" ? pitch / 2 : -6);
  const floor = Math.min(whole.y + whole.h, 622) - 3;
  const [x, landing] = [right + 16, chipBox(pen, layout, text, lane)];
  /** @type {Point[]} */
  const way = [
    [x, home.y + 16],
    [x, floor],
    [whole.x + 3, floor],
    [whole.x + 3, lane],
    [landing.x + landing.w / 2, lane],
  ];
  pen.dashed(() => pen.line([[x, home.y + 32], ...way.slice(1, -1)], "tint", 1.5));
  pen.arrow(way[3], [whole.x + 20, lane], "tint", 1.5);
  if (!pen.narrow) {
    const note = known && !pass.broken ? roughly(chances[stepOf("logits")]) : "";
    pen.text(tr`next token`, x + 10, home.y + 46);
    pen.text(note, x + 10, home.y + 67, { size: 17, bold: true, colour: "accent" });
  }
  const look = drawn
    ? { edge: "accent", fill: "accent", colour: "panel" }
    : { edge: "accent", colour: "accent" };
  if (stretch !== "append" || pass.broken) {
    drawChip(pen, text, home, size, look);
    return pen.link(
      home,
      tr`Go into the guess`,
      into(pass.isSampled(hookPoint) ? hookPoint : pass.at("logits"), { row: null }),
    );
  }
  const flown = phase(t, 0, 0.9);
  pen.fill({ x: left, y: lane - 1, w: (right - left - 10) * phase(t, 0.8, 1), h: 2 }, "accent");
  const [across, down] = along(way, flown);
  const chip = boxAt(
    [Math.max(across, landing.w / 2), Math.min(down, floor - 14)],
    mix(w, landing.w, flown),
    mix(32, landing.h, flown),
  );
  drawChip(pen, text, chip, Math.round(mix(size, layout.type, flown)), look);
  const generated = [...state.generated, token.id];
  pen.link(chip, tr`Go round again`, {
    step: stepOf("window"),
    generated,
    ahead: state.ahead.slice(1),
    row: null,
  });
}

/** The point at `share` of a path's length. @param {Point[]} points @param {number} share */
function along(points, share) {
  const legs = points.slice(1).map(([x, y], n) => Math.hypot(x - points[n][0], y - points[n][1]));
  let left = share * sum(legs);
  for (const [n, leg] of legs.entries()) {
    if (left < leg) return mixPoint(points[n], points[n + 1], left / leg);
    left -= leg;
  }
  return points[points.length - 1];
}
