/** The KV cache: one written token, line by line, and what it costs. */

import { locale, tr } from "../../core/language.js";
import { percentile, range } from "../../core/numbers.js";
import {
  count,
  counted,
  digits,
  fixed,
  label,
  number,
  roughly,
  say,
  strong,
  token,
} from "../../core/words.js";
import { below, grown } from "../../draw/boxes.js";
import { mix, mixBox, phase } from "../../draw/motion.js";
import { BODY, heading, nameRoom, panes, rowsOf, TOKEN } from "../ideas/kit.js";
import { drawKey } from "./kit.js";

/** @import { Pen } from "../../draw/pen.js" */

const LINES = ["new", "keys", "values", "scores", "weights", "mixed", "logits"];
const compact = new Intl.NumberFormat(locale, {
  notation: "compact",
  compactDisplay: "long",
  maximumSignificantDigits: 3,
});

/** @param {number} bytes */
function sized(bytes) {
  if (bytes < 1e3) return tr`${bytes} bytes`;
  return bytes < 1e6 ? tr`${number(bytes / 1e3)} kB` : tr`${number(bytes / 1e6)} MB`;
}

/** @param {Growing} found @param {State} state @returns {Taught} */
export function growing(found, state) {
  const { tokens, plain, cached, most, weights, shared_bytes: shared } = found;
  const at = Math.max(0, LINES.indexOf(state.line ?? ""));
  const own = token(tokens[tokens.length - 1], "q");
  const times = plain.multiplications / cached.multiplications;
  const old = counted(plain.rows - 1, "earlier token");
  const best = weights.indexOf(Math.max(...weights));
  const copies = say`This code keeps a copy for every head; with shared keys (GQA) ${sized(shared)} would do.`;
  /** @type {[string, Word[]][]} */
  const captions = [
    [
      tr`Only the newest token goes in`,
      say`To write token ${found.number}, the model reads just ${own}. The KV cache holds the keys and values of the ${old}, which the mask keeps from changing.`,
    ],
    [
      tr`Its key joins the cache`,
      say`${own} makes its own query, key and value. The key is added under those of the ${old}.`,
    ],
    [
      tr`And so does its value`,
      say`The KV cache grows by one row in every head of every block, to ${strong(sized(cached.bytes), "v")}. ${shared < cached.bytes ? copies : tr`Old queries are never needed again.`}`,
    ],
    [
      tr`One query meets every key`,
      say`That is one row of ${plain.rows} scores, in place of a square of ${plain.rows} by ${plain.rows}. It needs no mask, since the cache holds no future.`,
    ],
    [
      tr`The scores become shares`,
      say`Softmax works as ever. ${own} gives ${strong(roughly(weights[best]), "accent")} of this head's attention to ${token(tokens[best])}.`,
    ],
    [
      tr`The cached values are blended`,
      say`Each value is scaled by its share, and they add up to one row, which goes on through the block alone.`,
    ],
    [
      tr`The same token, for less work`,
      say`The model writes ${token(found.written, "accent")}. With no cache it takes ${strong(tr`${fixed(times, 1)} times`, "k")} the multiplications, and no logit differs by more than ${found.gap}.`,
    ],
  ];
  return {
    headline: captions[at][0],
    words: captions[at][1],
    facts: { plain: plain.rows, cached: cached.rows, times },
    lit: LINES[at],
    lines: LINES,
    sliders: [{ label: tr`written token`, low: 2, high: most, step: 1, value: found.number }],
    stepped(by) {
      if (LINES[at + by]) return { line: LINES[at + by] };
      const next = found.number + by;
      return next < 2 || next > most ? null : { numbers: [next], line: LINES.at(by > 0 ? 0 : -1) };
    },
    draw(pen, t) {
      const [table, costs] = panes(pen, pen.whole, pen.thins ? 2.3 : 2.1, 1);
      /** How far a line has run. @param {string} name */
      const run = (name) =>
        LINES[at] === name ? phase(t, 0, 1) : Number(LINES.indexOf(name) < at);
      drawCache(pen, found, table, run, tr`block ${state.layer}, head ${state.head}`);
      drawCosts(pen, found, costs, run("new"));
    },
  };
}

/** @param {Pen} pen @param {Growing} found @param {Box} box @param {(line: string) => number} run
 * @param {string} place */
function drawCache(pen, found, box, run, place) {
  const { tokens, plain, q, mixed } = found;
  const fit = Math.min(tokens.length, Math.max(2, Math.floor((box.h - 108) / 22)));
  const first = tokens.length - fit;
  const names = Math.max(52, nameRoom(pen, tokens.slice(first).map(label), box.w / 5));
  const unit = (box.w - names) / 10;
  const [keysX, scoresX, sharesX, valuesX] = [0, 4.4, 4.8, 7].map((n) => box.x + names + n * unit);
  const lines = rowsOf({ ...box, y: box.y + 28, h: box.h - 86 }, fit + 1, 38);
  const [newest, foot] = [
    lines[fit - 1],
    { ...lines[fit], y: lines[fit].y + 10, mid: lines[fit].mid + 10 },
  ];
  const cell = (/** @type {number} */ x, /** @type {Box} */ { y, h }) => ({
    x,
    y: y + 2,
    w: 3 * unit - 4,
    h: h - 4,
  });
  // Values are often far smaller than keys, so each column has a scale of its own.
  const limits = [[...found.keys, q], found.values].map((rows) => percentile(rows, 0.95));
  const limitAt = (/** @type {number} */ x) => limits[Number(x > scoresX)];
  /** @param {number[]} values @param {Box} room @param {string} [edge] */
  const strip = (values, room, edge) => {
    const [w, limit] = [room.w / values.length, limitAt(room.x)];
    for (const [n, value] of values.entries()) {
      const part = { ...room, x: room.x + n * w, w: w - 1 };
      pen.fill(part, pen.palette.shade({ kind: "signed", limit }, value).css, 2);
      pen.region(part, { tip: number(value) });
    }
    if (edge) pen.outline(grown(room, 1), edge, 2.5, 4);
  };
  const title = { size: 15, bold: true };
  pen.faded(run("new"), () => pen.fill(newest, "wash", 6));
  for (const [name, x, colour] of /** @type {const} */ ([
    ["keys", keysX, "k"],
    ["values", valuesX, "v"],
  ])) {
    const rows = found[name].slice(first);
    const titles = { keys: [tr`keys`, tr`cached keys`], values: [tr`values`, tr`cached values`] };
    pen.text(titles[name][pen.narrow ? 0 : 1], x, box.y + 11, { ...title, colour });
    for (const [n, values] of rows.slice(0, -1).entries()) strip(values, cell(x, lines[n]));
    const h = mix(newest.y, newest.y + newest.h, run(name)) - lines[0].y;
    pen.outline({ x: x - 3, y: lines[0].y - 1, w: 3 * unit + 1, h: h + 2 }, colour, 2, 5);
    if (run(name)) strip(rows[fit - 1], mixBox(cell(x, foot), cell(x, newest), run(name)));
  }
  const heads = pen.narrow ? ["q·k", "share"] : ["score", "share"];
  pen.faded(run("scores"), () =>
    pen.text(heads[0], scoresX, box.y + 11, { ...title, align: "right" }),
  );
  pen.faded(run("weights"), () =>
    pen.text(heads[1], sharesX, box.y + 11, { ...title, colour: "accent" }),
  );
  const most = Math.max(...found.weights.slice(first)) || 1;
  for (const [n, line] of lines.slice(0, fit).entries()) {
    const [isNew, weight] = [line === newest, found.weights[first + n]];
    const style = { ...TOKEN, bold: isNew, colour: isNew ? "q" : "soft", max: names - 12 };
    const y = isNew ? mix(foot.mid, line.mid, run("new")) : line.mid;
    pen.text(label(tokens[first + n]), keysX - 10, y, { ...style, align: "right" });
    const size = pen.narrow ? 13 : 15;
    if (run("scores") * fit > n)
      pen.text(digits(found.scores[first + n]), scoresX + (pen.narrow ? 6 : 0), line.mid, {
        ...BODY,
        size,
        align: "right",
      });
    const w = pen.narrow ? 0 : Math.max(2, ((2.2 * unit - 52) * weight * run("weights")) / most);
    pen.faded(run("weights"), () => {
      pen.fill({ x: sharesX, y: line.mid - 7, w, h: 14 }, "accent", 3);
      pen.text(roughly(weight), sharesX + w + 5, line.mid, { ...BODY, size });
    });
    const blent = run("mixed");
    if (blent < 1)
      pen.faded(blent && weight / most, () =>
        strip(
          found.values[first + n],
          mixBox(cell(valuesX, line), cell(valuesX, foot), blent),
          "v",
        ),
      );
  }
  const scan = run("scores");
  pen.faded(run("keys") && phase(run("keys"), 0.6, 1), () => {
    strip(q, cell(keysX, foot), "q");
    pen.text(tr`query`, keysX - 10, foot.mid, { ...title, colour: "q", align: "right" });
  });
  if (scan && scan < 1)
    pen.outline(mixBox(cell(keysX, lines[0]), cell(keysX, newest), scan), "q", 3);
  pen.faded(phase(run("mixed"), 0.8, 1), () => {
    strip(mixed, cell(valuesX, foot), "v");
    pen.text("blend", valuesX - 10, foot.mid, { ...title, colour: "v", align: "right" });
  });
  const hidden = plain.rows - fit;
  const y = foot.y + foot.h + 12;
  for (const x of [keysX, valuesX]) {
    const [limit, w] = [limitAt(x), 3 * unit - 4];
    const shades = range(0, 9).map((n) => (limit * (n - 4)) / 4);
    strip(shades, { x, y: y - 6, w, h: 5 });
    pen.text(number(-limit, 2), x, y + 9);
    pen.text(number(limit, 2), x + w, y + 9, { align: "right" });
  }
  const note = tr`${q.length} channels of ${place}${hidden ? tr`; ${count(hidden)} more rows above` : ""}`;
  pen.text(note, box.x, y + 27, { max: box.w });
}

/** @param {Pen} pen @param {Growing} found @param {Box} box @param {number} t */
function drawCosts(pen, { plain, cached }, box, t) {
  drawKey(
    pen,
    [box.x, box.y + 11],
    [
      [tr`no cache`, "soft"],
      [tr`with the cache`, "accent"],
    ],
  );
  /** @type {[string, keyof Work, (value: number) => string][]} */
  const measures = [
    [tr`Rows through the blocks`, "rows", count],
    [tr`Multiplications`, "multiplications", (n) => (n < 1e6 ? count(n) : compact.format(n))],
    [tr`Memory kept`, "bytes", (bytes) => (bytes ? sized(bytes) : tr`none`)],
  ];
  for (const [n, line] of rowsOf(below(box, box.y + 26), 3, 104).entries()) {
    const [title, key, written] = measures[n];
    const { y } = heading(pen, [title], line);
    const h = Math.min(26, (line.h - 30) / 2);
    for (const [row, work] of [plain, cached].entries()) {
      const share = work[key] / Math.max(plain[key], cached[key]);
      const bar = {
        x: box.x,
        y: y - 4 + row * h,
        w: Math.max(2, (box.w - 96) * share * t),
        h: h - 4,
      };
      pen.fill(bar, row ? "accent" : "soft", 3);
      pen.text(written(work[key]), bar.x + bar.w + 6, bar.y + bar.h / 2 + 1, {
        ...BODY,
        bold: row > 0,
      });
    }
  }
}
