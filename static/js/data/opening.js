/** From a state to the pass that its view shows. */

import { Pass } from "./pass.js";

/** @param {import("./api.js").Api} api @param {State} state
 * @param {{ model: string, prompt: string }} text @param {View} view */
export async function openPass(api, state, text, { promptOnly, ignoresEdits }) {
  const edits = ignoresEdits?.(state) ? [] : state.edits;
  const ask = { ...text, generated: promptOnly ? [] : state.generated, edits };
  // An edit of a written token waits while that token is left out, or stepped back over.
  if (
    ask.generated.length < state.generated.length + state.ahead.length &&
    ask.edits.some((edit) => "row" in edit)
  ) {
    const plain = await Pass.open(api, { ...ask, edits: [] }, state);
    ask.edits = ask.edits.filter((edit) => plain.holds(edit));
  }
  return Pass.open(api, ask, state, promptOnly ? undefined : state.ahead[0]);
}
