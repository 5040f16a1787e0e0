/** A run in words: its title in a list, and its line of status. */

import { tr } from "../../core/language.js";
import { count, counted, number } from "../../core/words.js";

/** @import { History } from "./history.js" */

/** @param {RunEntry} run */
export function titleOf({ name, text, characters, steps, dropout, weights }) {
  const settings = [
    characters && counted(characters, "character"),
    weights || counted(steps, "step"),
    dropout && tr`dropout`,
  ];
  return `${text}: ${settings.filter(Boolean).join(", ")} (${name})`;
}

/** @param {History | null} history */
export function status(history) {
  const { asked, began, ended, steps = [] } = history ?? {};
  const last = steps.at(-1);
  if (ended?.how === "failed") return ended.message;
  if (!asked) return "";
  if (!began || !last) return tr`Starting…`;
  const dropout = asked.recipe.dropout ? tr`, with dropout` : "";
  const what = tr`${count(began.parameters)} parameters on ${count(began.characters)} characters of ${asked.text}${dropout}.`;
  // While it runs this stays the same, so that a screen reader is not flooded.
  if (!ended) return tr`Training ${what}`;
  const took = tr`${count(last.step)} steps in ${number(last.seconds, 2)} s`;
  const best = ended.saved_step ?? last.step;
  const kept =
    best === last.step
      ? ""
      : tr`, with the weights of step ${count(best)}, the best of its regular checks`;
  return tr`${what} ${ended.how === "stopped" ? tr`Stopped after` : tr`Took`} ${took}; saved as ${history?.name}${kept}.`;
}
