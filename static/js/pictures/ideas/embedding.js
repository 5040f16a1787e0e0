/** Ideas of the embeddings: a token among its neighbours, the positions, and their sum. */

import { tr } from "../../core/language.js";
import { added, around, magnitude, scaled } from "../../core/numbers.js";
import { planeFor } from "../../core/projection.js";
import { digits, label, say, strong, token } from "../../core/words.js";
import { boxAt, grown, middle } from "../../draw/boxes.js";
import { mixPoint, phase, stagger } from "../../draw/motion.js";
import { Plane } from "../../draw/plane.js";
import { drawChip } from "../chips.js";
import { ORIGIN, panes, TOKEN } from "./kit.js";

const POSITIONS = 16;

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function tokenRow({ pass, hookPoint, row }) {
  const own = pass.tokens[row];
  const found = await pass.neighbours(hookPoint.step, own.id);
  const near = found.map(({ id, text, cosine }) => ({
    piece: { id, text: text ?? "", word: own.word },
    cosine: cosine ?? 0,
    angle: Math.acos(Math.min(1, cosine ?? 0)),
  }));
  const nearest = near
    .slice(0, 2)
    .flatMap(({ piece }, n) => say`${n ? tr` and ` : ""}${token(piece, "accent")}`);
  return {
    headline: tr`A token lands among tokens like it`,
    words: say`${token(own, "q")} picks its own row of ${pass.columns(hookPoint.step)} learned numbers: its vector. ${near.length ? say`The vectors most like it belong to ${nearest}.` : []}`,
    draw(pen, room, t) {
      const [box] = panes(pen, { ...room, h: Math.min(room.h, 470) }, 1);
      pen.fill(box, "panel", 10);
      pen.outline(box, "line", 1, 10);
      const note = tr`Nearer is more alike, and 1 would be the same direction. Only the distances from the middle are measured.`;
      const inner = { ...box, h: box.h - (pen.narrow ? 58 : 24) };
      pen.paragraph(note, { ...grown(box, -10), y: inner.y + inner.h });
      const centre = middle(inner);
      const shown = near.slice(0, pen.narrow || box.h < 250 ? 6 : 8);
      const reach = Math.min(box.w / 2 - (pen.narrow ? 50 : 170), 330);
      const scale = reach / (Math.max(...shown.map(({ angle }) => angle)) || 1);
      const text = label(own);
      const home = boxAt(
        centre,
        Math.min(200, pen.measure(text, { size: 22, mono: true }) + 22),
        40,
      );
      const places = shown.map(({ angle }, n) => {
        const far = angle * scale;
        const level =
          [-0.25, 0.25, 0.4, -0.4, -0.95, 0.95, 0.95, -0.95][n] *
          Math.min(inner.h / 2 - 20, far * 0.85);
        return /** @type {Point} */ ([
          centre[0] + (n % 2 ? -1 : 1) * Math.sqrt(far ** 2 - level ** 2),
          centre[1] + level,
        ]);
      });
      for (const [n, place] of places.entries()) {
        pen.line(
          [centre, mixPoint(centre, place, stagger(phase(t, 0.45, 1), n, places.length))],
          "tint",
          2,
        );
        pen.dot(place, 6, "accent");
      }
      const landed = mixPoint([box.x + home.w / 2, box.y + 20], centre, phase(t, 0, 0.5));
      drawChip(pen, text, boxAt(landed, home.w, home.h), 22, { edge: "q", colour: "q" });
      for (const [n, { piece, cosine }] of shown.entries()) {
        const style = { ...TOKEN, size: pen.narrow ? 14 : 17, bold: !n, max: 165 };
        pen.label(
          `${label(piece)} ${digits(cosine)}`,
          places[n],
          n % 2 ? Math.PI : 0,
          inner,
          style,
          10,
        );
      }
    },
  };
}

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function positionRow({ pass, hookPoint, row }) {
  const span = around(row, POSITIONS, pass.tokens.length);
  let rows = await pass.rows(hookPoint, null, span);
  // GPT-2's first position lies so far off that it would squeeze the others into one spot.
  const gap = (/** @type {number} */ n) => magnitude(added(rows[n], rows[n + 1], -1));
  const farOff = span[0] === 0 && row > 0 && rows.length > 3 && gap(0) > 3 * gap(1);
  if (farOff) [span[0], rows] = [1, rows.slice(1)];
  const mean = scaled(
    rows.reduce((total, each) => added(total, each), scaled(rows[0], 0)),
    1 / rows.length,
  );
  const centred = rows.map((each) => added(each, mean, -1));
  const projection = planeFor(centred);
  const points = centred.map(projection.project);
  return {
    headline: tr`Each position has a vector of its own`,
    words: say`Attention has no sense of order, so every place in the text has a learned vector too. ${token(pass.tokens[row], "q")} stands at position ${strong(String(row), "k")}${farOff ? tr`; position 0 lies far off this picture` : ""}.`,
    draw(pen, room, t) {
      const plane = new Plane(
        pen,
        panes(pen, { ...room, h: Math.min(room.h, 470) }, 1)[0],
        points,
        projection,
      );
      const reached = phase(t, 0, 1) * (points.length - 1);
      for (const [n, point] of points.entries()) {
        if (n)
          plane.arrow(points[n - 1], point, "line", 2, Math.max(0, Math.min(1, reached - n + 1)));
        if (n <= reached) pen.dot(plane.at(point), n + span[0] === row ? 9 : 5.5, "k");
      }
      const own = row - span[0];
      if (own <= reached)
        plane.labelTip(tr`position ${row}`, points[own], { bold: true, colour: "k" }, 12);
      for (const [n, point] of points.entries()) {
        if (n !== own && n <= reached)
          plane.labelTip(String(n + span[0]), point, { colour: "ink" });
      }
    },
  };
}

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function sum({ pass, hookPoint, row }) {
  const own = pass.tokens[row];
  const twin = pass.tokens.findLastIndex(({ id }, n) => id === own.id && n !== row);
  // In a long text, position 0 is an outlier that would dwarf the rest of the picture.
  const first = pass.tokens.length > 4 && row > 1 ? 1 : 0;
  const other = twin >= 0 ? twin : row ? first : pass.tokens.length - 1;
  const positions = [...new Set([row, other])];
  const [what, where] = hookPoint.inputs;
  const [word, ...places] = await Promise.all([
    pass.row(what, null, row),
    ...positions.map((n) => pass.row(where, null, n)),
  ]);
  const sums = places.map((place) => added(word, place));
  const projection = planeFor(
    [...sums, scaled(word, 1e-2)],
    sums.reduce((a, b) => added(a, b)),
    [word, ...places],
  );
  const start = projection.project(word);
  const ends = sums.map(projection.project);
  const elsewhere =
    positions.length < 2
      ? []
      : say` At position ${other} it ${twin >= 0 ? tr`lands` : tr`would land`} somewhere else.`;
  return {
    headline: tr`The same token, in two places, is two points`,
    words: say`The vector of position ${strong(String(row), "k")} is added to that of ${token(own, "q")}, which starts its stream: the vector that every block adds to.${elsewhere}`,
    draw(pen, room, t) {
      const plane = new Plane(
        pen,
        panes(pen, { ...room, h: Math.min(room.h, 470) }, 1)[0],
        [start, ...ends],
        projection,
      );
      plane.arrow(ORIGIN, start, "q", 5, phase(t, 0, 0.4));
      pen.dot(plane.origin, 4, "ink");
      const done = phase(t, 0.35, 0.9);
      for (const [n, end] of ends.entries()) {
        pen.faded(n ? 0.55 : 1, () => plane.arrow(start, end, "k", 4, done));
        pen.faded(phase(t, 0.85, 1), () => {
          pen.dot(plane.at(end), 7, "accent");
          plane.labelTip(
            tr`${label(own)} at ${positions[n]}`,
            end,
            { mono: true, bold: true, colour: "accent" },
            12,
          );
        });
      }
      plane.labelSide(label(own), ORIGIN, start, { mono: true, bold: true, colour: "q" });
      for (const [n, end] of ends.entries())
        pen.faded(done, () =>
          plane.labelSide(
            tr`+ position ${positions[n]}`,
            start,
            end,
            { colour: "k" },
            end[1] > 0 ? 1 : -1,
          ),
        );
    },
  };
}
