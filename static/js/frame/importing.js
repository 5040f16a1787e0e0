/** Checkpoints that are dropped on the page, or chosen in the picker, become models. */

import { byId, element } from "../core/dom.js";
import { tr } from "../core/language.js";
import { counted } from "../core/words.js";
import { upload } from "../data/http.js";
import { droppedFiles, isCheckpoint, isText } from "./dropping.js";
import { clearNotice, showNotice } from "./notice.js";

/** @import { Models } from "./models.js" */

const NAMED = 8; // files, in a message

/** Sent with an import that failed, and so sent again with the next drop. @type {File[]} */
let waiting = [];
let sending = false;

/** @param {Models} models
 * @param {(files: File[]) => boolean} takeText returns whether the view wanted these texts */
export function attachImporting(models, takeText) {
  /** @type {HTMLInputElement} */
  const picker = byId("model-files");
  picker.onchange = () => {
    send([...(picker.files ?? [])], models);
    picker.value = "";
  };
  /** @param {DragEvent} event */
  const isOurs = ({ dataTransfer }) =>
    dataTransfer?.types.includes("Files") && !document.querySelector("dialog[open]");
  addEventListener("dragover", (event) => isOurs(event) && event.preventDefault());
  addEventListener("drop", async (event) => {
    if (!isOurs(event)) return;
    event.preventDefault();
    const files = await droppedFiles([...(event.dataTransfer?.items ?? [])]);
    const texts = files.length > 0 && files.every(isText) && !waiting.some(isCheckpoint);
    if (!(texts && takeText(files))) send(files, models);
  });
}

/** @param {File[]} files @param {Models} models */
async function send(files, models) {
  if (!files.length || sending) return;
  const superseded = (/** @type {File} */ old) =>
    files.some((file) => file.name === old.name || (isCheckpoint(file) && isCheckpoint(old)));
  const all = [...waiting.filter((old) => !superseded(old)), ...files];
  const form = new FormData();
  for (const file of all) form.append("files", file);
  const bar = element("progress", { ariaLabel: tr`Importing` });
  showNotice([tr`Importing ${counted(all.length, "file")}…`, bar], {}, false);
  sending = true;
  try {
    /** @type {{ model: ModelEntry, notes: string[] }} */
    const { model, notes } = await upload("api/models/import", form, (value) =>
      value < 1 ? Object.assign(bar, { value }) : bar.removeAttribute("value"),
    );
    waiting = [];
    const open = () => models.walk(model.name);
    if (notes.length)
      showNotice([tr`Imported as ${model.name}.`, ...notes], { [tr`Walk it`]: open }, false);
    else open();
  } catch (error) {
    waiting = all;
    const held = tr`So far: ${all
      .slice(0, NAMED)
      .map(({ name }) => name)
      .join(", ")}. What you drop next is added to that.`;
    const forget = () => {
      waiting = [];
      clearNotice();
    };
    showNotice(
      [/** @type {Error} */ (error).message, held],
      { [tr`OK`]: clearNotice, [tr`Start afresh`]: forget },
      false,
    );
  } finally {
    sending = false;
  }
}
