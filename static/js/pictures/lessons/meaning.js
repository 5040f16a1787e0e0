/** The token table as a space: a word's neighbours, and arithmetic on words. */

import { tr } from "../../core/language.js";
import { digits, label, roughly, say, strong, token } from "../../core/words.js";
import { boxAt, grown } from "../../draw/boxes.js";
import { during, mix, mixPoint, phase, stagger } from "../../draw/motion.js";
import { Plane } from "../../draw/plane.js";
import { drawChip } from "../chips.js";
import { drawBars, heading, panes, TOKEN } from "../ideas/kit.js";
import { drawCard, drawKey, spelled } from "./kit.js";

/** @param {Placed} word */
const textOf = ({ pieces }) => pieces.map(label).join(pieces.length > 1 ? "|" : "");
/** @param {Placed} word */
const typed = ({ pieces }) =>
  pieces
    .map(({ text }) => text)
    .join("")
    .trim();

/** @param {Placed[]} words */
function averaged(words) {
  const long = words.find(({ pieces }) => pieces.length > 1);
  return long
    ? say` ${spelled(textOf(long))} is ${long.pieces.length} tokens, so it stands for their mean.`
    : [];
}

/** @param {Neighbourhood} found @returns {Taught} */
export function neighbours({ centre, near, kept, width }) {
  const go = (/** @type {Piece} */ { id }) => ({ token: id, words: [] });
  const [first] = near;
  const nearest = first
    ? say`The nearest to ${spelled(textOf(centre), "q")} is ${token(first.piece, "accent")}, with a cosine of ${strong(digits(first.cosine))}; 1 would be the same direction.`
    : [];
  const mean = averaged([centre]);
  return {
    headline: tr`Tokens that are used alike lie close`,
    words: say`${mean.length ? "" : say`A token's embedding is ${width} learned numbers. `}${nearest}${mean.length ? mean : tr` Click a neighbour.`}`,
    facts: { cosine: first?.cosine ?? 0 },
    lit: "cosines",
    usual: [typed(centre)],
    draw(pen, t) {
      const [card, list] = panes(pen, pen.whole, 2.4, 1);
      drawCard(pen, card);
      const note = tr`Places are projected (PCA), and keep ${roughly(kept)} of the spread`;
      pen.text(note, card.x + 10, card.y + card.h - 13, { max: card.w - 20 });
      const room = { ...grown(card, -4), h: card.h - 30 };
      const shown = near.slice(0, room.w * room.h > 150000 ? 20 : 14);
      const points = [centre, ...shown].map(({ point }) => point);
      const [xs, ys] = [0, 1].map((axis) => {
        const all = points.map((point) => point[axis]);
        const [low, high] = [Math.min(...all), Math.max(...all)];
        return all.map((each) => (high > low ? (each - low) / (high - low) : 0.5));
      });
      const [home, ...places] = points.map(
        (_, n) =>
          /** @type {Point} */ ([
            mix(room.x + 60, room.x + room.w - 60, xs[n]),
            mix(room.y + 22, room.y + room.h - 18, ys[n]),
          ]),
      );
      const now = places.map((place, n) =>
        mixPoint(home, place, stagger(during(t, 0, 0.8), n, places.length)),
      );
      for (const [n, place] of now.entries()) {
        pen.faded(n < 3 ? 1 : 0.25, () => pen.line([home, place], "tint", n < 3 ? 2 : 1));
        pen.arrow(place, [place[0] + 1, place[1]], "accent", 1); // labels stay off an arrow
        pen.dot(place, n < 3 ? 5.5 : 4, "accent");
      }
      const text = textOf(centre);
      const wide = Math.min(116, pen.measure(text, { size: 18, mono: true }) + 14);
      drawChip(pen, text, boxAt(home, wide, 28), 18, { edge: "q", colour: "q" });
      for (const [n, { piece, cosine }] of shown.entries()) {
        const [x, y] = now[n];
        const style = { ...TOKEN, size: 15, bold: n < 3, max: 130 };
        const away = Math.atan2(y - home[1], x - home[0]);
        if (t > 0.8)
          pen.faded(phase(t, 0.8, 0.9), () =>
            pen.label(label(piece), now[n], away, room, style, 7),
          );
        pen.region(boxAt(now[n], 64, 40), {
          tip: `${label(piece)} ${digits(cosine)}`,
          go: go(piece),
        });
      }
      for (const [n, { piece }] of shown.entries())
        pen.region(boxAt(now[n], 14), { go: go(piece), tip: label(piece) });
      const bars = near.slice(0, 10).map(({ piece, cosine }, n) => ({
        name: label(piece),
        share: cosine,
        text: digits(cosine),
        lit: n < 3,
        go: go(piece),
      }));
      if (first) drawBars(pen, heading(pen, [tr`Exact cosines`], list), bars, phase(t, 0.3, 1));
    },
  };
}

/** @param {WordSum} found @returns {Taught} */
export function arithmetic({ words, point, near }) {
  const [a, b, c] = words;
  const wentIn = (/** @type {Near} */ { piece }) =>
    words.some(({ pieces }) => pieces.some(({ id }) => id === piece.id));
  const fresh = near.find((each) => !wentIn(each));
  /** @param {Near} each @param {Tone} tone */
  const scored = (each, tone) => say`${token(each.piece, tone)} (${digits(each.cosine)})`;
  const rest = fresh ? say` Leave those out, and it is ${scored(fresh, "accent")}.` : [];
  const [first, second, third] = words.map((word) => spelled(textOf(word), "q"));
  return {
    headline: tr`A step between words can be taken again`,
    words: say`${first} − ${second} + ${third} is nearest to ${wentIn(near[0]) ? say`${scored(near[0], "q")}, which went in.${rest}` : say`${scored(near[0], "accent")}.`}${averaged(words)}`,
    facts: { cosine: near[0].cosine },
    lit: "vector",
    usual: words.map(typed),
    draw(pen, t) {
      const [card, list] = panes(pen, pen.whole, 1.7, 1);
      const all = [a.point, b.point, c.point, point, ...(fresh ? [fresh.point] : [])];
      const plane = new Plane(pen, { ...card, h: card.h - 22 }, all, { kept: 1 });
      const note = tr`The words and their sum are exact. The ring is projected`;
      pen.text(pen.narrow ? tr`Only the ring is projected` : note, card.x, card.y + card.h - 9, {
        max: card.w,
      });
      const slid = phase(t, 0.3, 0.75);
      pen.dashed(() => {
        pen.line([plane.at(b.point), plane.at(mixPoint(b.point, c.point, slid))], "line", 2);
        pen.line([plane.at(a.point), plane.at(mixPoint(a.point, point, slid))], "line", 2);
      });
      plane.arrow(b.point, a.point, "q", 4, phase(t, 0, 0.3));
      if (slid)
        plane.arrow(mixPoint(b.point, c.point, slid), mixPoint(a.point, point, slid), "k", 4);
      for (const word of words) {
        pen.dot(plane.at(word.point), 5, "q");
        plane.labelTip(textOf(word), word.point, { mono: true, bold: true, colour: "q" });
      }
      pen.faded(phase(t, 0.75, 1), () => {
        pen.dot(plane.at(point), 6, "k");
        plane.labelTip(tr`the sum`, point, { bold: true, colour: "k" });
        if (!fresh) return;
        pen.ring(plane.at(fresh.point), 6, "accent", 2.5);
        plane.labelTip(
          label(fresh.piece),
          fresh.point,
          { mono: true, bold: true, colour: "accent" },
          12,
        );
      });
      const key = heading(pen, [tr`Nearest to the sum, by cosine`], list);
      drawKey(
        pen,
        [key.x, key.y + 4],
        [
          [tr`went in`, "q"],
          [tr`did not`, "accent"],
        ],
      );
      const bars = near.map((each) => ({
        name: label(each.piece),
        share: each.cosine,
        text: digits(each.cosine),
        lit: each === fresh || each === near[0],
      }));
      const room = { ...key, y: key.y + 16, h: key.h - 16 };
      for (const [n, bar] of drawBars(pen, room, bars, phase(t, 0.6, 1)).entries())
        if (wentIn(near[n])) pen.fill(bar, "q", 4);
    },
  };
}
