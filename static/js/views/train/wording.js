/** A run in words: its title in a list, and its line of status. */

import { count, counted, number } from "../../core/words.js";

/** @import { History } from "./history.js" */

/** @param {RunEntry} run */
export function titleOf({ name, text, characters, steps, dropout, weights }) {
  const settings = [
    characters && counted(characters, "character"),
    weights || counted(steps, "step"),
    dropout && "dropout",
  ];
  return `${text}: ${settings.filter(Boolean).join(", ")} (${name})`;
}

/** @param {History | null} history */
export function status(history) {
  const { asked, began, ended, steps = [] } = history ?? {};
  const last = steps.at(-1);
  if (ended?.how === "failed") return ended.message;
  if (!asked) return "";
  if (!began || !last) return "Starting…";
  const dropout = asked.recipe.dropout ? ", with dropout" : "";
  const what = `${count(began.parameters)} parameters on ${count(began.characters)} characters of ${asked.text}${dropout}.`;
  // While it runs this stays the same, so that a screen reader is not flooded.
  if (!ended) return `Training ${what}`;
  const took = `${count(last.step)} steps in ${number(last.seconds, 2)} s`;
  const best = ended.saved_step ?? last.step;
  const kept =
    best === last.step
      ? ""
      : `, with the weights of step ${count(best)}, the best of its regular checks`;
  return `${what} ${ended.how === "stopped" ? "Stopped after" : "Took"} ${took}; saved as ${history?.name}${kept}.`;
}
