/** The idea of a mixture of experts: a router sends each token to a few of many MLPs. */

import { tr } from "../../core/language.js";
import { around, largest, range } from "../../core/numbers.js";
import { digits, label, roughly, say, strong, token } from "../../core/words.js";
import { boxAt } from "../../draw/boxes.js";
import { alongRibbon, phase } from "../../draw/motion.js";
import { drawChip } from "../chips.js";
import { drawBars, heading, nameRoom, panes, rowsOf } from "./kit.js";

const TOKENS = 10;

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function routing({ pass, hookPoint, row, state }) {
  const layer = hookPoint.layer ?? 0;
  const span = around(row, TOKENS, pass.tokens.length);
  const [choice, sharing] = [
    pass.at("chosen experts", layer),
    pass.ifAny("experts' shares", layer),
  ];
  const [scores, chosen, shares] = await Promise.all([
    pass.row(pass.at("router scores", layer), null, row),
    pass.rows(choice, null, span),
    sharing && pass.rows(sharing, null, span),
  ]);
  const [total, own] = [scores.length, chosen[row - span[0]]];
  /** Some code has a share for each choice, and some for each expert.
   * @param {number} n of the tokens shown @param {number} slot */
  const shareOf = (n, slot) => shares?.[n][shares[n].length > own.length ? chosen[n][slot] : slot];
  const named = [...own].slice(0, 3).flatMap((expert, slot) => {
    const share = shareOf(row - span[0], slot);
    const joint = slot ? (slot === own.length - 1 ? tr` and ` : ", ") : "";
    return say`${joint}${strong(tr`expert ${expert}`, "mlp")}${share === undefined ? "" : ` (${roughly(share)})`}`;
  });
  /** @param {number} expert @returns {Partial<State>} */
  const sendTo = (expert) => {
    const edit = { op: "set", step: choice.step.name, layer, row, col: 0, value: expert };
    const others = state.edits.filter(
      (each) => each.step !== edit.step || each.layer !== layer || each.row !== row,
    );
    return { edits: [...others, edit] };
  };
  const hint = state.present ? "" : tr` Click another expert to send it there.`;
  return {
    headline: hookPoint.step.headline,
    words: say`A mixture of experts (MoE) has ${total} MLPs here, and runs ${own.length} for each token. The router sends ${token(pass.tokens[row], "q")} to ${named}${own.length > 3 ? tr` and more` : ""}.${hint}`,
    draw(pen, room, t) {
      const [left, right] = panes(pen, room, 3, 2);
      const box = heading(pen, [tr`A ribbon is as wide as its share`], left);
      const tokens = range(...around(row - span[0] + 0.5, Math.floor(box.h / 24), chosen.length));
      const ranked = [...new Set([...own, ...largest(scores, total)])];
      const experts = ranked.slice(0, Math.floor(box.h / 24)).sort((a, b) => a - b);
      const [lanes, cards] = [rowsOf(box, tokens.length, 200), rowsOf(box, experts.length, 200)];
      const names = nameRoom(
        pen,
        tokens.map((n) => label(pass.tokens[n + span[0]])),
      );
      const [from, to] = [box.x + names + 4, box.x + box.w - 96];
      for (const [at, n] of tokens.entries()) {
        const [isOwn, text] = [n + span[0] === row, label(pass.tokens[n + span[0]])];
        for (const [slot, expert] of chosen[n].entries()) {
          if (!experts.includes(expert)) continue;
          /** @type {[Point, Point]} */
          const way = [
            [from, lanes[at].mid],
            [to, cards[experts.indexOf(expert)].mid],
          ];
          const width = Math.max(1, 14 * Math.min(1, shareOf(n, slot) ?? 0.3));
          pen.faded(isOwn ? 0.95 : 0.22, () => pen.ribbon(...way, "glow", width));
          if (t < 1)
            pen.dot(alongRibbon(...way, phase(t, 0.2, 1)), width / 2 + 2, isOwn ? "q" : "glow");
        }
        const chip = boxAt(
          [box.x + names / 2 + 2, lanes[at].mid],
          names + 2,
          Math.min(32, lanes[at].h - 3),
        );
        drawChip(pen, text, chip, 15, isOwn ? { edge: "q", colour: "q" } : {});
        pen.link(chip, tr`Select ${text}`, { row: n + span[0], col: null });
      }
      for (const [at, expert] of experts.entries()) {
        const card = boxAt([to + 47, cards[at].mid], 94, Math.min(40, cards[at].h - 3));
        const works = own.includes(expert);
        drawChip(
          pen,
          tr`expert ${expert}`,
          card,
          14,
          works ? { edge: "mlp", colour: "mlp" } : { colour: "soft" },
        );
        if (!works) pen.link(card, tr`Send the token to expert ${expert}`, sendTo(expert));
      }
      const [low, high] = [Math.min(...scores), Math.max(...scores)];
      const items = experts.map((expert) => ({
        name: tr`expert ${expert}`,
        share: (scores[expert] - low) / (high - low),
        text: digits(scores[expert]),
        lit: own.includes(expert),
      }));
      const more = total > experts.length ? tr`, best of ${total}` : "";
      drawBars(
        pen,
        heading(pen, [tr`The router's scores for ${label(pass.tokens[row])}${more}`], right),
        items,
        phase(t, 0, 0.3),
        "glow",
      );
    },
  };
}
