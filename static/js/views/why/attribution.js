/** Attribution: what each part adds directly to the logit, or to its lead over the rival. */

import { tr } from "../../core/language.js";
import { range, sum } from "../../core/numbers.js";
import { stepOf } from "../../core/steps.js";
import { number, say, signed, strong, token as word } from "../../core/words.js";
import { below } from "../../draw/boxes.js";
import { drawLegend, scaleOf, Table } from "../../draw/cells.js";
import { drawFormula } from "../../pictures/card.js";

/** @import { Pen } from "../../draw/pen.js" */
/** @typedef {{ step: string, layer: number | null, head: number | null, value: number }} Part */

/** @param {Part} part */
function nameOf({ step, layer, head }) {
  if (layer === null)
    return step === stepOf("position embedding") ? tr`position row` : tr`token row`;
  return head === null ? tr`MLP ${layer}` : tr`head ${layer}.${head}`;
}

/** @param {Question} question @returns {Promise<Answer>} */
export async function attribution({ pass, row, token, rival }) {
  /** @type {{ attribution: { whole: number, parts: Part[], biases: number, edits: number | null } }} */
  const reply = await pass.question("attribution", { row, token: token.id, rival: rival?.id });
  const { whole, parts, biases, edits } = reply.attribution;
  const total = strong(number(whole));
  const subject = rival
    ? say`The logit of ${word(token)} minus that of ${word(rival)} is ${total}.`
    : say`The logit of ${word(token)} is ${total}; a rival would cancel what all tokens share.`;
  const all = parts.map((part) => ({
    ...part,
    go: {
      step: part.step,
      ...(part.layer === null ? {} : { layer: part.layer }),
      ...(part.head === null ? {} : { head: part.head }),
    },
    words: say`${subject} The stream is a sum, so that splits into parts${part.head === null ? tr`, and` : tr`. In block ${part.layer},`} ${strong(nameOf(part))} adds ${strong(signed(part.value))}.${part.layer === pass.layers - 1 ? "" : tr` What it does by way of later blocks counts as theirs.`}`,
  }));
  const findings = [null, ...range(0, pass.layers)].map((layer) =>
    all.filter((part) => part.layer === layer),
  );
  const ranked = all.toSorted((a, b) => Math.abs(b.value) - Math.abs(a.value));
  const scale = scaleOf(all);
  const group = (/** @type {string} */ name, /** @type {(part: Part) => boolean} */ belongs) => ({
    text: signed(sum(parts.filter(belongs).map(({ value }) => value))),
    name,
  });
  const terms = [
    group(tr`embed`, ({ layer }) => layer === null),
    group(tr`heads`, ({ head }) => head !== null),
    group(tr`MLPs`, ({ layer, head }) => layer !== null && head === null),
    { text: signed(biases), name: tr`biases` },
    ...(edits === null ? [] : [{ text: signed(edits), name: tr`edits` }]),
    "=",
    { text: number(whole), name: rival ? tr`the lead` : tr`the logit`, result: true },
  ];

  return {
    headline: tr`Every head and MLP casts a vote`,
    findings,
    notable: all.reduce((a, b) => (b.value > a.value ? b : a)),
    draw(pen, selected) {
      const { main } = pen;
      const left = { x: main.x + 60, w: main.w - 60 };
      const blocks = new Table({ ...left, y: main.y + 54, h: main.h - 82 }, findings.slice(1));
      const rows = new Table({ ...left, y: main.y + 2, h: 26 }, findings.slice(0, 1), [
        blocks.w,
        26,
      ]);
      for (const table of [rows, blocks]) table.draw(pen, scale, selected);
      rows.nameRows(pen, [tr`embed`]);
      const after = rows.cell(0, findings[0].length).x + 6;
      pen.text(
        all
          .filter(({ layer }) => layer === null)
          .map(nameOf)
          .join(", "),
        after,
        main.y + 15,
        { max: main.x + main.w - after },
      );
      blocks.nameRows(
        pen,
        range(0, pass.layers).map((layer) => tr`block ${layer}`),
      );
      const heads = range(0, pass.heads).map((head) => `${blocks.w >= 50 ? tr`head ` : ""}${head}`);
      blocks.nameColumns(
        pen,
        [...heads, pen.narrow ? "M" : "MLP"].map((text) => ({ text })),
      );
      const y = blocks.cell(pass.layers, 0).y + 4;
      drawLegend(pen, scale, { x: left.x, y, w: 120, h: 6 });
      pen.words(
        say`red is for ${word(token)}${pen.narrow ? "" : tr`, blue is against`}`,
        left.x + 130,
        y + 5,
        {
          max: left.w - 130,
        },
      );

      const side = { ...pen.side, h: pen.side.h + 24 };
      const top = drawFormula(pen, { note: tr`The parts sum to the whole`, terms }, side);
      pen.title(say`The loudest`, side);
      const list = { ...below(side, side.y + 24), h: top - side.y - 32 };
      drawLoudest(pen, list, ranked.slice(0, Math.floor(list.h / 24)), scale.limit, selected);
    },
  };
}

/** @param {Pen} pen @param {Box} box @param {(Part & Finding)[]} parts @param {number} limit
 * @param {Finding} selected */
function drawLoudest(pen, box, parts, limit, selected) {
  const half = (box.w - 96) / 2;
  const zero = box.x + 96 + half;
  pen.fill({ ...box, x: zero, w: 1 }, "line");
  for (const [n, part] of parts.toSorted((a, b) => b.value - a.value).entries()) {
    const line = { ...box, y: box.y + n * 24, h: 24 };
    const [w, style] = [(half * part.value) / limit, { bold: part === selected, colour: "ink" }];
    if (part === selected) pen.fill(line, "wash", 5);
    pen.text(nameOf(part), box.x + 6, line.y + 12, style);
    pen.fill(
      { x: Math.min(zero, zero + w), y: line.y + 4, w: Math.abs(w), h: 16 },
      w > 0 ? "positive" : "negative",
      3,
    );
    pen.text(signed(part.value), zero + (w > 0 ? -6 : 6), line.y + 12, {
      ...style,
      mono: true,
      align: w > 0 ? "right" : "left",
    });
    pen.region(line, { go: part.go });
  }
}
