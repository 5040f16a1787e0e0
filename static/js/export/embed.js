/** One picture as a small file for a web page, with the replies that it was drawn from. */

import { tr } from "../core/language.js";
import { toFragment } from "../core/url.js";
import { request } from "../data/http.js";
import { passesOf, recorded, withData } from "./gathering.js";

const OF_TENSORS = /^api\/(cell|tensor)(?={)/;

/** @param {State} state @param {HTMLProgressElement} [bar] */
export async function embedded(state, bar) {
  if (!["walk", "heads", "why", "figure"].includes(state.view))
    throw new Error(
      tr`A figure is made from Walk, Heads, Why or a lesson. Open one of those first.`,
    );
  const alone = { talk: null, scene: 0, beat: 0, aside: false, present: false, hide: [] };
  const { replies, states, stops } = await recorded(toFragment({ ...state, ...alone }), bar, true);
  // With the tensors of its own step, a figure can explain any cell under the pointer.
  const asks = Object.keys(replies)
    .filter((key) => OF_TENSORS.test(key))
    .map((key) => JSON.parse(key.replace(OF_TENSORS, "")))
    .filter(({ gradient }) => !gradient);
  const points = [
    ...new Map(asks.map(({ step, layer = null }) => [`${step} ${layer}`, [step, layer]])).values(),
  ];
  const [pass] = passesOf(states, false);
  const [page, data] = await Promise.all([
    request("api/export/shell", JSON.stringify({ start: toFragment(states[0]), view: state.view })),
    request("api/export/data", JSON.stringify({ ...pass, points: points.slice(0, 4) })),
  ]);
  return withData(await page.text(), { embedded: await data.json(), recorded: { replies, stops } });
}
