/** The Map of the backward pass: the loss comes in at the right, and thickens each lane. */

import { tr } from "../../core/language.js";
import { largest } from "../../core/numbers.js";
import { digits, label, number, roughly, say, strong, token } from "../../core/words.js";
import { boxAt } from "../../draw/boxes.js";
import { alongRibbon, mix, phase } from "../../draw/motion.js";
import { drawEdits } from "../map/edits.js";
import { drawTokens } from "../map/ends.js";
import { drawColumns } from "../map/index.js";
import { Layout, notableLanes } from "../map/layout.js";
import { into, stretchOf } from "../map/progress.js";
import { withGradient } from "./route.js";
import { slope } from "./words.js";

/** @import { Pen } from "../../draw/pen.js" */
/** @import { Mapped } from "../map/index.js" */
/** @typedef {Mapped & { back: Backflow, scored: Predictions }} Followed */

/** @param {Followed} followed */
function captionOf({ pass, back, scored, stretch, layer, row }) {
  const own = token(pass.tokens[row], "q");
  const size = (/** @type {number} */ end) => slope(back.lanes[end][row] * back.largest[end]);
  if (stretch === "attention") {
    const first = back.ribbons[layer].find(({ to }) => to === row);
    const hands = first
      ? say`hands blame back to ${token(pass.tokens[first.source], "k")}, through head ${first.head}`
      : say`hands nothing back`;
    return {
      headline: tr`Attention hands the blame to earlier tokens`,
      words: say`In block ${layer}, ${own} ${hands}. So a token also learns from the guesses made after it.`,
    };
  }
  if (stretch === "MLP")
    return {
      headline: tr`In an MLP, the blame stays in its lane`,
      words: say`The gradient of ${own} reaches block ${layer} about ${size(layer + 1)} long. One copy goes through the MLP, and one goes round it.`,
    };
  if (stretch === "embed")
    return {
      headline: tr`The blame arrives at the embeddings`,
      words: say`Every weight on the way now has a gradient, and training moves each a little against it. That of ${own} ends about ${size(0)} long.`,
    };
  const [worst] = largest(
    scored.positions.map(({ loss }) => loss ?? 0),
    1,
  );
  return {
    headline: tr`The loss flows back along every lane`,
    words: say`Each lane guessed the token after it. Their mean surprise is the loss, ${strong(number(scored.loss ?? NaN), "gradient")}, and ${token(pass.tokens[worst + 1], "accent")} surprised the model most. Its gradient says how each value could lessen that.`,
  };
}

/** How far left the gradient has come. @param {Layout} layout @param {Followed} followed @param {number} t */
function frontOf(layout, { pass, stretch, layer, hookPoint }, t) {
  if (stretch === "whole") return mix(layout.right, layout.left, phase(t, 0, 1));
  const peers = pass.hookPoints.filter(
    (each) =>
      each.step.has_gradient && each.layer === hookPoint.layer && stretchOf(pass, each) === stretch,
  );
  const done = (peers.length - 1 - peers.indexOf(hookPoint) + phase(t, 0, 1)) / peers.length;
  const { x, w } = layout.zone(stretch, layer);
  if (stretch === "logits")
    return mix(layout.right, pass.layers ? layout.right - 20 : layout.left, done);
  return mix(x + w, stretch === "embed" ? layout.left : x, done);
}

/** @param {Pen} pen @param {Layout} layout @param {Followed} followed @param {number} front */
function drawLanes(pen, layout, { back, row }, front) {
  const { ys, left, right, columns, pitch, named } = layout;
  const xs = [...columns.map(({ x }) => x), right - 20];
  const full = Math.min(14, pitch * 0.5);
  for (const n of named) {
    pen.faded(0.45, () => pen.fill({ x: left, y: ys[n] - 0.7, w: right - left, h: 1.4 }, "soft"));
    const widths = back.lanes.map((lane) => lane[n] * full);
    const ends = [left, ...xs, right];
    const at = (/** @type {number} */ k) => widths[Math.max(0, Math.min(widths.length - 1, k - 1))];
    pen.faded(n === row ? 0.9 : 0.34, () => {
      for (const [k, stop] of ends.slice(1).entries()) {
        const [x, h] = [Math.max(front, ends[k]), at(k + 1)];
        pen.fill({ x, y: ys[n] - h / 2, w: stop - x, h }, "gradient");
      }
    });
  }
}

/** @param {Pen} pen @param {Layout} layout @param {Followed} followed @param {number} block
 * @param {number} front */
function drawBlock(pen, layout, { pass, back, row }, block, front) {
  const [{ ys, opened, columns, pitch, named }, { from, to, mlp, reach }] = [
    layout,
    layout.places(block),
  ];
  const [open, box] = [opened[block], columns[block]];
  const scale = mix(Math.min(box.w * 0.2, pitch * 0.3), Math.min(20, pitch * 0.7), open);
  const done = Math.max(0, Math.min(1, (to - front) / (to - from)));
  const blend = pass.at("blend", block);
  for (const each of back.ribbons[block].filter(({ share }) => share * scale > 0.8).reverse()) {
    const [width, isOwn] = [each.share * scale, each.to === row];
    /** @type {[Point, Point]} */
    const way = [
      [to, ys[each.to]],
      [from, ys[each.source]],
    ];
    pen.faded((isOwn ? 0.75 : 0.2) * mix(0.3, 1, done), () => pen.ribbon(...way, "accent", width));
    if (open < 0.5) continue;
    if (done > 0 && done < 1)
      pen.faded(isOwn ? 1 : 0.4, () =>
        pen.dot(alongRibbon(...way, done), width / 2 + 2, "gradient"),
      );
    const [source, target] = [each.to, each.source].map((n) => label(pass.tokens[n]));
    const tip = tr`${source} hands ${target} a gradient ${number(each.length)} long. Head ${each.head} carries most.`;
    for (const at of [0.2, 0.35, 0.5, 0.65, 0.8])
      pen.region(boxAt(alongRibbon(...way, at), Math.max(width, 14)), {
        tip,
        go: into(blend, { row: each.to, head: each.head }),
      });
  }
  const centred = /** @type {const} */ ({ align: "center" });
  if (open < 0.5) {
    if (pen.isFree(boxAt([box.x + box.w / 2, box.y - 14], 24, 14), pen.whole))
      pen.text(`${block}`, box.x + box.w / 2, box.y - 14, centred);
    return pen.link(layout.framed(block), tr`Open block ${block}`, {
      step: blend.step.name,
      layer: block,
    });
  }
  const rise = Math.min(20, pitch * 0.42) * 1.33;
  pen.faded(open, () => {
    pen.stroke("glow", 1.5, (path) => {
      for (const n of named) {
        path.moveTo(mlp - reach, ys[n]);
        path.bezierCurveTo(
          mlp - reach / 2,
          ys[n] - rise,
          mlp + reach / 2,
          ys[n] - rise,
          mlp + reach,
          ys[n],
        );
      }
    });
    const zones = [layout.zone("attention", block), layout.zone("MLP", block)];
    const style = { size: 15, bold: true };
    const name = zones[0].w > 170 ? tr`block ${block} · attention` : `${block}`;
    pen.text(name, box.x + 10, box.y - 14, { ...style, colour: "accent" });
    pen.text(tr`MLP`, zones[1].x + zones[1].w / 2, box.y - 14, {
      ...style,
      size: 13,
      colour: "mlp",
      ...centred,
    });
    for (const [n, end] of [blend, pass.endOf(block, true)].entries())
      pen.link(
        { ...zones[n], y: box.y - 30, h: 28 },
        tr`Go into block ${block}'s ${n ? tr`MLP` : tr`attention`}`,
        into(end),
      );
  });
}

/** Each guess's surprise, and the key. @param {Pen} pen @param {Layout} layout @param {Followed} followed */
function drawEnds(pen, layout, { pass, back, scored, layer }) {
  const { ys, named, right, left, top, bottom, type } = layout;
  const end = pen.whole.x + pen.whole.w;
  pen.text(pen.narrow ? tr`loss` : tr`surprise at`, right + 8, top - 14, {
    bold: true,
    colour: "gradient",
  });
  for (const n of named) {
    const { loss } = scored.positions[n];
    if (loss === null) continue;
    const [next, style] = [label(pass.tokens[n + 1]), { size: Math.min(type, 14), colour: "ink" }];
    if (!pen.narrow)
      pen.text(next, right + 8, ys[n], { ...style, mono: true, max: end - right - 52 });
    pen.text(digits(loss), end, ys[n], { ...style, colour: "gradient", align: "right" });
    const tip = tr`${next} had a chance of ${roughly(Math.exp(-loss))}, and −ln of that is ${number(loss)}.`;
    pen.region(boxAt([(right + end) / 2, ys[n]], end - right, layout.pitch), {
      tip,
      go: into(pass.at("logits"), { row: n }),
    });
  }
  if (!pass.layers) return;
  const widest = back.ribbons[layer][0];
  const key = [
    tr`Each block has its own scale. In block ${layer}, the widest lane's gradient is ${number(back.largest[layer + 1], 2)} long`,
    widest ? tr`, and the widest ribbon's ${number(widest.length, 2)}.` : ".",
    back.parked.includes(true)
      ? tr` Where heads rest on the first token, its ribbons are left out.`
      : "",
  ];
  const x = pen.narrow || pen.thins ? 2 : left;
  pen.paragraph(key.join(""), { x, y: bottom + 8, w: end - x, h: 0 });
}

/** @param {Focus} focus @returns {Promise<Picture<WalkFrame>>} */
export async function gradientMap(focus) {
  const { pass, state, row } = focus;
  const [back, scored] = await Promise.all([
    pass.backflow(row),
    pass.predictions(0, [0, pass.tokens.length]),
  ]);
  const isWhole = focus.hookPoint.index <= pass.at("window").index;
  const hookPoint = withGradient(pass, focus.hookPoint);
  const stretch = isWhole ? "whole" : stretchOf(pass, hookPoint);
  const blocks = back.ribbons.map((ribbons) => ({ ribbons, widest: 1, marks: [], guesses: [] }));
  const layer = hookPoint.layer ?? pass.selection(state).layer;
  /** @type {Followed} */
  const followed = { ...focus, hookPoint, blocks, layer, stretch, back, scored };
  const notable = notableLanes(followed);
  return {
    ...captionOf(followed),
    draw(pen, { t, opened }) {
      const layout = new Layout(pen, followed, notable, opened, 0);
      const front = frontOf(layout, followed, t);
      drawColumns(pen, layout);
      drawLanes(pen, layout, followed, front);
      for (const block of blocks.keys()) drawBlock(pen, layout, followed, block, front);
      if (!isWhole)
        pen.fill({ x: front - 1, y: layout.top, w: 2, h: layout.bottom - layout.top }, "gradient");
      drawEdits(pen, layout, followed);
      drawTokens(pen, layout, followed, 1);
      drawEnds(pen, layout, followed);
      pen.anchor = layout.zone(stretch, layer);
    },
  };
}
