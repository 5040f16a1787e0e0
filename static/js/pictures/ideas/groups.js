/** The idea of heads that share their keys and values. */

import { tr } from "../../core/language.js";
import { around, largest, range } from "../../core/numbers.js";
import { count, counted, label, roughly, say, strong, token } from "../../core/words.js";
import { boxAt } from "../../draw/boxes.js";
import { alongRibbon, phase } from "../../draw/motion.js";
import { drawStrip, stripOf } from "../../draw/vectors.js";
import { BODY, heading, panes, rowsOf } from "./kit.js";

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function sharedKeys({ pass, hookPoint, head, row }) {
  const [size, all] = [pass.columns(hookPoint.step), await pass.row(hookPoint, null, row)];
  const keys = range(0, pass.heads).map((n) => all.subarray(n * size, (n + 1) * size));
  const heads = range(...around(head, 12, pass.heads));
  const weights = pass.at("attention weights", hookPoint.layer);
  const looks = await Promise.all(heads.map((each) => pass.row(weights, each, row)));
  // A head's group is found from its numbers: it is the first head with the very same key.
  const leaders = keys.map((own) =>
    keys.findIndex((other) => other.every((value, n) => value === own[n])),
  );
  const groups = [...new Set(leaders)];
  const name =
    pass.groups > 1 ? tr`grouped-query attention (GQA)` : tr`multi-query attention (MQA)`;
  return {
    headline: tr`Heads share their keys and values`,
    words: say`In ${name}, ${token(pass.tokens[row], "q")} makes ${strong(tr`${pass.heads} queries`, "q")} and only ${strong(counted(pass.groups, "key"), "k")}. A KV cache then needs ${count(2 * pass.groups * size)} numbers for it in this block, and not ${count(2 * pass.heads * size)}.`,
    draw(pen, room, t) {
      const [box] = panes(pen, room, 1);
      const [wide, narrow] = [box.w * 0.4, box.w * 0.42];
      const list = heading(
        pen,
        [pen.narrow ? tr`Each head` : tr`Each head asks its own question`],
        {
          ...box,
          w: wide,
        },
      );
      const side = heading(
        pen,
        [pen.narrow ? tr`Its key` : tr`The keys of ${label(pass.tokens[row])}`],
        { ...box, x: box.x + box.w - narrow, w: narrow },
      );
      const shown = heads.slice(
        ...around(heads.indexOf(head) + 0.5, Math.floor(list.h / 20), heads.length),
      );
      const lines = rowsOf(list, shown.length, 60);
      for (const leader of new Set(shown.map((each) => leaders[each]))) {
        const own = shown.flatMap((each, n) =>
          leaders[each] === leader ? [{ each, ...lines[n] }] : [],
        );
        const mid = (own[0].mid + own[own.length - 1].mid) / 2;
        const card = {
          ...side,
          y: mid - Math.min(36, (own.length * own[0].h) / 2 - 3),
          h: Math.min(72, own.length * own[0].h - 6),
        };
        for (const line of own) {
          const [isOwn, look] = [line.each === head, looks[heads.indexOf(line.each)]];
          const [best] = largest(look, 1);
          /** @type {[Point, Point]} */
          const way = [
            [card.x, mid],
            [list.x + list.w, line.mid],
          ];
          pen.faded(isOwn ? 0.9 : 0.35, () => pen.ribbon(...way, "k", isOwn ? 5 : 3));
          pen.dot(alongRibbon(...way, phase(t, 0, 0.7)), 6, "k");
          const used = pen.text(tr`head ${line.each}`, line.x, line.mid, {
            ...BODY,
            bold: isOwn,
            colour: "q",
          });
          const finds = say`finds ${token(pass.tokens[best])} ${roughly(look[best])}`;
          if (!pen.narrow)
            pen.faded(phase(t, 0.6, 1), () =>
              pen.words(finds, line.x + used + 10, line.mid, { size: 15, max: line.w - used - 22 }),
            );
          pen.link(line, tr`Head ${line.each}`, { head: line.each });
        }
        pen.fill(card, "panel", 8);
        pen.outline(card, "k", leaders[head] === leader ? 2.5 : 1, 8);
        const text = tr`key ${groups.indexOf(leader)}`;
        pen.text(text, card.x + 10, mid, { size: 15, bold: true, colour: "k" });
        const strip = boxAt([card.x + 30 + card.w / 2, mid], card.w - 80, Math.min(30, card.h - 8));
        drawStrip(pen, stripOf(keys[leader]), strip, text);
      }
    },
  };
}
