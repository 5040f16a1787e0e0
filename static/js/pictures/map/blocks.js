/** A block on the Map: ribbons for what attention moved, and a mark for what each MLP added. */

import { tr } from "../../core/language.js";
import { label, number, roughly } from "../../core/words.js";
import { boxAt, grown } from "../../draw/boxes.js";
import { alongRibbon, mix, mixPoint, phase } from "../../draw/motion.js";
import { into, isAhead, mlpOf, ran } from "./progress.js";

/** @import { Pen } from "../../draw/pen.js" */
/** @import { Mapped } from "./index.js" */
/** @import { Layout } from "./layout.js" */

const THINNEST = 0.6; // a ribbon below this width is left out
const IN_CLOSED = 14; // ribbons into other tokens
const TO_COME = 0.28; // the strength of what has not run yet

/** The radius of a mark, whose area is its share. @param {number} share @param {number} full */
export const markSize = (share, full) => full * Math.sqrt(Math.min(share, 1.5));

/** The marks of the lanes. Where those crowd, the largest of every few stands for them.
 * @param {Layout} layout @param {number[]} marks @param {number} x @param {number} full */
function marksOf({ ys, named, thin }, marks, x, full) {
  /** @type {[number, number, number][]} */
  const dots = named.map((n) => [x, ys[n], markSize(marks[n], full)]);
  if (named.length === ys.length) return dots;
  const each = Math.ceil(5 / thin);
  for (let n = 0; n < ys.length; n += each) {
    const size = markSize(Math.max(...marks.slice(n, n + each)), Math.min(full, thin * each * 0.5));
    if (!named.includes(n)) dots.push([x, ys[n], size]);
  }
  return dots;
}

/** @param {Pen} pen @param {Layout} layout @param {Mapped} mapped @param {number} block */
export function drawClosed(pen, layout, mapped, block) {
  const { pass, row, blocks } = mapped;
  const [{ ribbons, marks }, { ys, columns }] = [blocks[block], layout];
  const [box, { from, to, mlp }] = [columns[block], layout.places(block)];
  const wide = ribbons.filter(({ share }) => share * layout.closedScale >= THINNEST);
  const others = wide.filter((each) => each.to !== row).slice(0, IN_CLOSED);
  pen.faded(isAhead(mapped, block) ? TO_COME : 1, () => {
    for (const each of [...others, ...wide.filter((each) => each.to === row)]) {
      const width = each.share * layout.closedScale;
      pen.faded(each.to === row ? 0.8 : 0.3, () =>
        pen.ribbon([from, ys[each.source]], [to, ys[each.to]], "accent", width),
      );
    }
    const full = Math.min(9, layout.pitch * 0.42, Math.max(box.w * 0.24, Math.min(box.w / 2, 5)));
    pen.faded(0.75, () => pen.dots(marksOf(layout, marks, mlp, full), "glow"));
    pen.dot([mlp, ys[row]], markSize(marks[row], full), "mlp");
  });
  if (layout.opened[block] > 0.5) return;
  const name = boxAt([box.x + box.w / 2, box.y - 14], pen.measure(`${block}`) + 8, 14);
  if (pen.isFree(name, pen.whole))
    pen.text(`${block}`, box.x + box.w / 2, box.y - 14, { align: "center" });
  const go = { step: pass.at("blend", block).step.name, layer: block };
  pen.link(layout.framed(block), tr`Open block ${block}`, go);
}

/** A step of attention, without that word. @param {Step} step */
const doing = (step) =>
  step.role === "attention weights" ? tr`shares` : step.label.replace("attention's ", "");

/** @param {Pen} pen @param {Layout} layout @param {Mapped} mapped @param {number} block
 * @param {number} t */
export function drawOpen(pen, layout, mapped, block, t) {
  const { pass, stretch, hookPoint } = mapped;
  const running = hookPoint.layer === block;
  const [attention, mlp] = [layout.zone("attention", block), layout.zone("MLP", block)];
  if (running) pen.faded(0.5, () => pen.fill(grown(layout.zone(stretch, block), -3), "wash", 8));
  const isOpen = layout.opened[block] > 0.5;
  if (isOpen) {
    const { y } = layout.framed(block);
    pen.link(
      { ...attention, y, h: 28 },
      tr`Go into block ${block}'s attention`,
      into(pass.at("scores", block)),
    );
    pen.link({ ...mlp, y, h: 28 }, tr`Go into block ${block}'s MLP`, into(mlpOf(pass, block)));
    const here = running ? hookPoint : null;
    pen.region(attention, {
      go: into((stretch === "attention" && here) || pass.at("blend", block)),
    });
    pen.region(mlp, { go: into((stretch === "MLP" && here) || mlpOf(pass, block)) });
    const style = { size: 15, bold: true, colour: "accent", max: attention.w - 14 };
    const names = [
      tr`block ${block} · attention`,
      tr`${block} · attention`,
      "attention",
      `${block}`,
    ];
    if (running && stretch === "attention" && attention.w > 300)
      names.unshift(`${names[0]}: ${doing(hookPoint.step)}`);
    const name = names.find((each) => pen.measure(each, style) <= style.max) ?? "";
    pen.text(name, attention.x + 10, y + 16, style);
    pen.text(tr`MLP`, mlp.x + mlp.w / 2, y + 16, {
      size: mlp.w > 34 ? 15 : 13,
      bold: true,
      colour: "mlp",
      align: "center",
    });
  }
  drawRibbons(pen, layout, mapped, block, t);
  drawArches(pen, layout, mapped, block, t);
  if (running) drawMakings(pen, layout, mapped, block, t);
}

/** @param {Pen} pen @param {Layout} layout @param {Mapped} mapped @param {number} block
 * @param {number} t */
function drawRibbons(pen, layout, mapped, block, t) {
  const { pass, row, blocks, hookPoint } = mapped;
  const [{ ys }, { from, to }] = [layout, layout.places(block)];
  const scale = mix(layout.closedScale, layout.openScale(blocks[block]), layout.opened[block]);
  const ribbons = blocks[block].ribbons.filter(({ share }) => share * scale >= THINNEST);
  const own = ribbons.filter((each) => each.to === row);
  const ends = (/** @type {Ribbon} */ each) =>
    /** @type {[Point, Point]} */ ([
      [from, ys[each.source]],
      [to, ys[each.to]],
    ]);
  const blend = pass.at("blend", block);
  const swollen = phase(ran(mapped, pass.at("attention weights", block), t), 0, 1);
  for (const each of ribbons.toSorted(
    (a, b) => +(a.to === row) - +(b.to === row) || a.share - b.share,
  )) {
    const [width, isOwn] = [each.share * scale, each.to === row];
    pen.faded(isOwn ? 0.16 : mix(0.07, 0.17, swollen), () =>
      pen.ribbon(...ends(each), "accent", width),
    );
    if (isOwn && swollen) {
      pen.faded(0.72, () => pen.ribbon(...ends(each), "accent", width * swollen));
      pen.dot(ends(each)[0], (width * swollen) / 2, "accent");
    }
    if (hookPoint === blend && t < 1 && width > 2) {
      const parcel = alongRibbon(...ends(each), phase(t, 0, 1));
      pen.faded(isOwn ? 1 : 0.5, () => pen.dot(parcel, width / 2 + 2, "v"));
    }
    const [source, target] = [each.source, each.to].map((n) => label(pass.tokens[n]));
    const tip = tr`${source} to ${target}: a vector of length ${number(each.length)}, ${roughly(each.share)} of the one that it joins. Head ${each.head} did most.`;
    const go = into(blend, { row: each.to, head: each.head });
    for (const at of [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8]) {
      pen.region(boxAt(alongRibbon(...ends(each), at), Math.max(width, 14)), { tip, go });
    }
  }
  const added = ran(mapped, pass.endOf(block, false), t);
  pen.faded(mix(TO_COME, 1, Math.max(swollen, added)), () =>
    drawPlus(pen, [to, ys[row]], 10 + 6 * Math.sin(Math.PI * added), "q"),
  );
  if (swollen < 1 || layout.opened[block] < 1) return;
  const named = own.filter(
    ({ share, head }, n) => share * scale > 5 && (!n || (n === 1 && head !== own[0].head)),
  );
  for (const each of named) {
    const [text, style] = [tr`head ${each.head}`, { bold: true, colour: "accent" }];
    const pill = [0.45, 0.3, 0.6, 0.15]
      .map((at) => boxAt(alongRibbon(...ends(each), at), pen.measure(text, style) + 14, 21))
      .find((box) => pen.isFree(grown(box, 5), layout.zone("attention", block)));
    if (!pill) continue;
    pen.fill(pill, "panel", 10);
    pen.outline(pill, "accent", 1, 10);
    pen.text(text, pill.x + 7, pill.y + 11, style);
    pen.link(pill, tr`Go into ${text}`, into(pass.at("scores", block), { head: each.head }));
  }
}

/** Each token's MLP branches off its lane, and joins it again.
 * @param {Pen} pen @param {Layout} layout @param {Mapped} mapped @param {number} block
 * @param {number} t */
function drawArches(pen, layout, mapped, block, t) {
  const { pass, row, blocks, stretch, hookPoint } = mapped;
  const [{ marks }, { ys, pitch }, { mlp, reach }] = [blocks[block], layout, layout.places(block)];
  const update = mlpOf(pass, block);
  const [fired, sent, added] = [update.inputs[0] ?? update, update, pass.endOf(block, true)].map(
    (line) => phase(ran(mapped, line, t), 0, 1),
  );
  const [rise, full] = [Math.min(20, pitch * 0.42), archMark(layout)];
  const begun = fired || (stretch === "MLP" && hookPoint.layer === block);
  pen.faded(begun ? 1 : 0.45, () => {
    pen.stroke("glow", 1.5, (path) => {
      for (const n of layout.named) {
        path.moveTo(mlp - reach, ys[n]);
        path.bezierCurveTo(
          mlp - reach / 2,
          ys[n] - rise * 1.33,
          mlp + reach / 2,
          ys[n] - rise * 1.33,
          mlp + reach,
          ys[n],
        );
      }
    });
  });
  const dots = marksOf(layout, marks, mlp, full).map(
    ([x, y, size], n) =>
      /** @type {[number, number, number]} */ ([x, n < layout.named.length ? y - rise : y, size]),
  );
  pen.faded(TO_COME, () => pen.dots(dots, "glow"));
  pen.dots(
    dots.map(([x, y, size]) => [x, y, size * fired]),
    "glow",
  );
  for (const n of layout.named) {
    /** @type {[Point, Point]} */
    const [top, join] = [
      [mlp, ys[n] - rise],
      [mlp + reach, ys[n]],
    ];
    if (sent > 0 && sent < 1) pen.dot(mixPoint(top, join, sent), markSize(marks[n], full), "mlp");
    if (pitch > 26 || n === row)
      pen.faded(begun ? 1 : 0.45, () =>
        drawPlus(pen, join, (n === row ? 7 : 5.5) + 4 * Math.sin(Math.PI * added), "mlp"),
      );
    const tip = tr`${label(pass.tokens[n])}: the MLP's update is ${roughly(marks[n])} as long as the vector that it joins.`;
    pen.region(boxAt([mlp, ys[n] - rise / 2], 2 * reach, pitch), {
      tip,
      go: into(update, { row: n }),
    });
  }
}

/** The radius of an open block's mark, for a share of 100%. @param {Layout} layout */
export const archMark = ({ pitch }) => Math.min(14, pitch * 0.5);

/** What the lit line makes, on the way to an update: levelled rows, q, k and v, and scores.
 * @param {Pen} pen @param {Layout} layout @param {Mapped} mapped @param {number} block
 * @param {number} t */
function drawMakings(pen, layout, { hookPoint: { step }, stretch, row, pass }, block, t) {
  const [{ ys, named, pitch }, { from, to, mlp, reach }] = [layout, layout.places(block)];
  const done = phase(t, 0, 1);
  if (step.kind === "norm") {
    const x = stretch === "MLP" ? mlp - reach : from;
    for (const n of named) pen.fill(boxAt([x, ys[n]], 4, pitch * 0.6 * done), "ink", 2);
  } else if (step.axis === "qkv" || step.kind === "split" || step.kind === "rotate") {
    const homes = { q: to - 22, k: from + 22, v: from + 44 };
    for (const [name, home] of Object.entries(homes)) {
      if (!step.variable.includes(name)) continue;
      const x = mix(from, home, done);
      pen.dots(
        named.map((n) => [x, ys[n], Math.min(7, pitch * 0.3)]),
        name,
      );
    }
  } else if (step.kind === "scores" || step.kind === "mask") {
    const masks = !pass.ask.edits.some((edit) => edit.op === "skip" && edit.step === step.name);
    for (const n of named) {
      const hidden = step.kind === "mask" && masks && n > row ? done : 0;
      const reached = step.kind === "scores" ? done : 1;
      pen.faded(1 - hidden, () => {
        pen.line([[to, ys[row]], mixPoint([to, ys[row]], [from, ys[n]], reached)], "q", 1.2);
        pen.dot([from, ys[n]], 4.5, "k");
      });
    }
  } else if (stretch === "MLP" && step.kind === "linear" && step.axis === "neuron") {
    const rise = Math.min(20, pitch * 0.42);
    pen.dots(
      named.map((n) => [...mixPoint([mlp - reach, ys[n]], [mlp, ys[n] - rise], done), 3.5]),
      "ink",
    );
  } else if (step.role === "attention update") {
    pen.dots(
      named.map((n) => [mix(to - 22, to, done), ys[n], 5]),
      "v",
    );
  }
}

/** @param {Pen} pen @param {Point} centre @param {number} radius @param {string} colour */
function drawPlus(pen, centre, radius, colour) {
  pen.dot(centre, radius, "panel");
  pen.ring(centre, radius, colour, radius / 4.5);
  pen.fill(boxAt(centre, radius * 1.1, radius / 4), colour);
  pen.fill(boxAt(centre, radius / 4, radius * 1.1), colour);
}
