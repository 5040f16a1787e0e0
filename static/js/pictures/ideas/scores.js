/** The idea of a score: a key scores by how far it reaches along the query. */

import { reaches } from "../../core/edits.js";
import { tr } from "../../core/language.js";
import { dot, magnitude, scaled } from "../../core/numbers.js";
import { planeFor } from "../../core/projection.js";
import { stepOf } from "../../core/steps.js";
import { count, digits, label, roughly, say, strong, token } from "../../core/words.js";
import { bundle } from "../../data/embedded.js";
import { below, boxAt, contains } from "../../draw/boxes.js";
import { mixPoint, phase } from "../../draw/motion.js";
import { Plane } from "../../draw/plane.js";
import { BODY, castOf, fitting, nameRoom, ORIGIN, panes, rowsOf, TOKEN } from "./kit.js";

/** @import { Pen } from "../../draw/pen.js" */
/** @typedef {{ at: number, key: Float32Array, score: number, share: number }} Scored */

const BY_HAND = 62; // the height of the worked sum

/** Where each point falls on the line through `tip`. @param {Point} tip @param {Point[]} points */
function feetOn(tip, points) {
  const way = scaled(tip, 1 / (magnitude(tip) || 1));
  return points.map((point) => /** @type {Point} */ (scaled(way, dot(point, way))));
}

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function scores(subject) {
  const { pass, hookPoint, head, row, cell } = subject;
  const [queries, keys] = hookPoint.inputs;
  const isDragged = (/** @type {Edit} */ edit) =>
    edit.op === "set" &&
    edit.row === row &&
    edit.head === head &&
    edit.layer === queries.layer &&
    reaches(edit, queries);
  const others = pass.ask.edits.filter((edit) => !isDragged(edit));
  const [query, all, weights] = await Promise.all(
    [queries, hookPoint, pass.at("attention weights", hookPoint.layer)].map((each) =>
      pass.row(each, head, row),
    ),
  );
  const cast = castOf(weights, row);
  /** @type {Scored[]} */
  const scored = await Promise.all(
    cast.map(async (at) => ({
      at,
      key: await pass.row(keys, head, at),
      score: all[at],
      share: weights[at],
    })),
  );
  const undragged =
    others.length < pass.ask.edits.length
      ? await (await pass.under(others)).row(queries, head, row)
      : query;
  const projection = planeFor(
    scored.map(({ key }) => key),
    query,
  );
  const [best] = scored;
  const drags = projection.exact && !bundle;
  /** @param {Point} point @returns {Partial<State>} */
  const dragTo = (point) => {
    const place = { op: "set", step: queries.step.name, layer: queries.layer ?? 0, head, row };
    return {
      edits: [
        ...others,
        ...point.map((value, col) => ({ ...place, col, value: Number(value.toFixed(2)) })),
      ],
    };
  };

  return {
    headline: tr`A query scores every key`,
    words: say`The ${strong(tr`query`, "q")} is what ${token(pass.tokens[row], "q")} looks for; a ${strong(tr`key`, "k")} is what a token offers. The key of ${token(pass.tokens[best.at], "k")} reaches furthest along the query: ${strong(digits(best.score), "accent")}.`,
    hasDigits: projection.exact,
    draw(pen, room, t) {
      const [left, right] = panes(pen, room, 1, 1);
      const tip = projection.project(query);
      const points = scored.map(({ key }) => projection.project(key));
      // The frame holds still while the query is dragged.
      const rest = projection.project(undragged);
      const plane = new Plane(pen, left, [rest, ...points, ...feetOn(rest, points)], projection);
      const feet = feetOn(tip, points);
      const fallen = phase(t, 0.25, 0.7);
      const onCard = (/** @type {Point} */ point) => contains(left, ...plane.at(point));
      for (const foot of feet.filter(onCard)) pen.line([plane.origin, plane.at(foot)], "wash", 9);
      for (const [n, point] of points.entries()) {
        pen.faded(n ? 0.5 : 1, () =>
          plane.arrow(ORIGIN, point, "k", n ? 2.5 : 4, phase(t, 0, 0.3)),
        );
        if (onCard(feet[n]))
          pen.dashed(() =>
            pen.line([plane.at(point), plane.at(mixPoint(point, feet[n], fallen))], "accent", 1.2),
          );
      }
      plane.arrow(ORIGIN, tip, "q", 5.5);
      for (const [n, point] of points.entries())
        pen.faded(fallen && +onCard(feet[n]), () =>
          pen.dot(plane.at(mixPoint(point, feet[n], fallen)), 4.5, "accent"),
        );
      pen.dot(plane.origin, 4, "ink");
      if (drags) {
        pen.ring(plane.at(tip), 15, "q", 1.5);
        pen.handle = { box: boxAt(plane.at(tip), 44), to: (place) => dragTo(plane.valueAt(place)) };
        pen.link(boxAt(plane.at(tip), 30), tr`Give the query sliders`, dragTo(tip));
      }
      plane.labelTip(label(pass.tokens[best.at]), points[0], {
        mono: true,
        bold: true,
        colour: "k",
      });
      plane.labelTip(tr`query`, tip, { bold: true, colour: "q" }, drags ? 18 : 8);
      if (drags)
        pen.text(tr`drag the ring`, left.x + left.w - 8, left.y + 14, {
          colour: "q",
          align: "right",
        });
      for (const [n, point] of points.entries())
        if (n) plane.labelTip(label(pass.tokens[scored[n].at]), point, { mono: true, colour: "k" });

      const scale = cell.operands.scale?.values[0];
      const worked =
        projection.exact &&
        scale !== undefined &&
        !cell.edited &&
        Math.abs(dot(query, best.key) * scale - best.score) < 1e-3;
      drawTable(
        pen,
        { ...right, h: right.h - (worked ? BY_HAND + 6 : 0) },
        subject,
        query,
        scored,
        phase(t, 0.55, 1),
      );
      if (worked)
        drawByHand(pen, below(right, right.y + right.h - BY_HAND), subject, query, best, scale);
    },
  };
}

/** @param {Pen} pen @param {Box} box @param {Subject} subject @param {Float32Array} query
 * @param {Scored[]} scored @param {number} done */
function drawTable(pen, box, { pass, row }, query, scored, done) {
  const spelled = query.length === 2;
  const list = { ...below(box, box.y + 28), h: box.h - 28 - (scored.length <= row ? 22 : 0) };
  const shown = fitting(scored, list, 21);
  const names =
    Math.max(
      62,
      nameRoom(
        pen,
        shown.map(({ at }) => label(pass.tokens[at])),
        110,
      ),
    ) + 6;
  const column = (/** @type {number} */ n) => box.x + names + (n + 1) * (box.w > 400 ? 60 : 54);
  const scoreAt = column(spelled ? 2 : 0) + 14;
  const right = /** @type {const} */ ({ ...TOKEN, align: "right" });
  pen.text(spelled ? tr`query` : tr`key`, box.x + 6, box.y + 11, {
    ...BODY,
    bold: true,
    colour: spelled ? "q" : "k",
  });
  for (const n of spelled ? [0, 1] : [])
    pen.text(digits(query[n]), column(n), box.y + 11, { ...right, bold: true, colour: "q" });
  pen.text(tr`score`, scoreAt, box.y + 11, {
    ...BODY,
    bold: true,
    colour: "accent",
    align: "right",
  });
  const bars = box.x + box.w - scoreAt - 64;
  pen.text(bars > 70 ? tr`share of attention` : tr`share`, box.x + box.w - 6, box.y + 11, {
    align: "right",
  });
  pen.fill({ ...box, y: box.y + 25, h: 1 }, "line");
  const lines = rowsOf(list, shown.length, 48);
  for (const [n, line] of lines.entries()) {
    const { at, key, score, share } = shown[n];
    const bold = at === scored[0].at;
    if (bold) pen.fill(line, "wash", 6);
    pen.text(label(pass.tokens[at]), box.x + 6, line.mid, {
      ...TOKEN,
      bold,
      colour: "k",
      max: names - 6,
    });
    for (const k of spelled ? [0, 1] : [])
      pen.text(digits(key[k]), column(k), line.mid, { ...right, bold, colour: "k" });
    pen.faded(done, () => {
      pen.text(digits(score), scoreAt, line.mid, { ...right, bold, colour: "accent" });
      pen.fill(
        { x: scoreAt + 12, y: line.mid - 7, w: Math.max(1, bars * share * done), h: 14 },
        bold ? "accent" : "tint",
        3,
      );
      pen.text(roughly(share), box.x + box.w - 6, line.mid, {
        ...BODY,
        size: 15,
        bold,
        align: "right",
      });
    });
  }
  const last = lines[lines.length - 1];
  if (shown.length <= row && scored.length <= row)
    pen.text(tr`and ${count(row + 1 - shown.length)} more`, box.x + 6, last.y + last.h + 12);
}

/** @param {Pen} pen @param {Box} box @param {Subject} subject @param {Float32Array} query
 * @param {Scored} best @param {number} scale */
function drawByHand(pen, box, { pass }, query, { key, score }, scale) {
  pen.fill(box, "panel", 10);
  pen.outline(box, "line", 1, 10);
  const [{ token: piece, chances }] = pass.trace.draw.candidates;
  const next = tr`next: ${label(piece)} ${roughly(chances[stepOf("logits")])}`;
  pen.text(tr`Check it by hand`, box.x + 10, box.y + 16);
  if (!pass.broken)
    pen.text(next, box.x + box.w - 10, box.y + 16, {
      size: 15,
      bold: true,
      colour: "accent",
      align: "right",
    });
  const term = (/** @type {number} */ n) =>
    say`${strong(digits(query[n]), "q")} × ${strong(digits(key[n]), "k")}`;
  const words = say`(${term(0)} + ${term(1)}) × ${digits(scale)} = ${strong(digits(score), "accent")}`;
  pen.words(words, box.x + 10, box.y + 42, {
    ...BODY,
    size: box.w < 370 ? 15 : 17,
    max: box.w - 14,
  });
}
