/** In the presenter's Share menu: opening the model, run or talk on screen to the audience. */

import { byId, element } from "../core/dom.js";
import { tr } from "../core/language.js";
import { clearNotice, showNotice } from "./notice.js";

/** @import { Api } from "../data/api.js" */
/** @typedef {{ models: Record<string, boolean>, talks: Record<string, boolean> }} Sharing */

const KINDS = /** @type {const} */ ([
  ["model", "models", tr`They can run it, and see its training`],
  ["talk", "talks", tr`They can open its scenes, without your notes`],
]);

/** @param {Api} api @param {() => State} now */
export function attachSharing(api, now) {
  /** What is on screen can be shared, and anything shared can be taken back.
   * @param {Sharing} sharing */
  function list(sharing) {
    const { model, run, talk } = now();
    const onScreen = { model: [model?.replace(/@\d+$/, ""), run], talk: [talk] };
    const buttons = KINDS.flatMap(([kind, group, effect]) =>
      Object.entries(sharing[group])
        .filter(([name, shared]) => shared || onScreen[kind].includes(name))
        .map(([name, shared]) =>
          element(
            "button",
            { onclick: () => ask({ [kind]: name, shared: !shared }) },
            element(
              "b",
              {},
              shared ? tr`Stop sharing ${name}` : tr`Share ${name} with the audience`,
            ),
            element("small", {}, shared ? tr`The audience sees it now` : effect),
          ),
        ),
    );
    byId("sharing").replaceChildren(...buttons);
  }

  /** @param {object} [change] */
  const ask = (change) =>
    api.send("api/share", change).then(list, (error) => {
      if (change) showNotice([error.message], { [tr`OK`]: clearNotice }, false);
    });

  byId("share-menu").addEventListener("beforetoggle", ({ newState }) => {
    if (newState === "open") ask();
  });
}
