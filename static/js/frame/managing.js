/** The picker's buttons that rename or delete one of the user's own models. */

import { byId, element } from "../core/dom.js";
import { tr } from "../core/language.js";
import { askForText, clearNotice, showNotice } from "./notice.js";

/** @import { Api } from "../data/api.js" */

/** @param {string} model @param {Api} api @param {(name: string | null) => void} done */
export function managing(model, api, done) {
  const rename = () =>
    askForText(
      {
        question: tr`A new name for ${model}. Talks and links that name it will not follow.`,
        label: tr`Name`,
        verb: tr`Rename`,
        value: model,
      },
      async (name) => {
        await api.send("api/models/rename", { model, name });
        return void done(name);
      },
    );
  const remove = () =>
    api.send("api/models/delete", { model }).then(
      () => done(null),
      (error) => showNotice([error.message], { [tr`OK`]: clearNotice }, false),
    );
  const confirm = () =>
    showNotice(
      [tr`Delete ${model}? This cannot be undone.`],
      { [tr`Keep`]: clearNotice, [tr`Delete`]: remove },
      false,
    );
  return Object.entries({ Rename: rename, Delete: confirm }).map(([verb, action]) => {
    const onclick = () => {
      byId("model-menu").hidePopover();
      action();
    };
    return element(
      "button",
      { onclick, className: "manage" },
      element("b", {}, `${verb} ${model}…`),
    );
  });
}
