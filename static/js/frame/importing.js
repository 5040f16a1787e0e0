/** Checkpoints that are dropped on the page, or chosen in the picker, become models. */

import { byId, element } from "../core/dom.js";
import { counted } from "../core/words.js";
import { upload } from "../data/http.js";
import { clearNotice, showNotice } from "./notice.js";

/** @import { Models } from "./models.js" */

/** @param {Models} models */
export function attachImporting(models) {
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
    const items = [...(event.dataTransfer?.items ?? [])];
    const found = items.map((item) => filesOf(item.webkitGetAsEntry(), item.getAsFile()));
    send((await Promise.all(found)).flat(), models);
  });
}

/** A folder stands for the files directly in it.
 * @param {FileSystemEntry | null} entry @param {File | null} file @returns {Promise<File[]>} */
async function filesOf(entry, file) {
  if (!entry?.isDirectory) return file ? [file] : [];
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  /** @type {FileSystemEntry[]} */
  const entries = await new Promise((resolve) => reader.readEntries(resolve));
  const files = /** @type {FileSystemFileEntry[]} */ (entries.filter(({ isFile }) => isFile));
  return Promise.all(files.map((each) => new Promise((resolve) => each.file(resolve))));
}

/** @param {File[]} files @param {Models} models */
async function send(files, models) {
  if (!files.length) return;
  const form = new FormData();
  for (const file of files) form.append("files", file);
  const bar = element("progress", { ariaLabel: "Importing" });
  showNotice([`Importing ${counted(files.length, "file")}…`, bar], {}, false);
  try {
    /** @type {{ model: ModelEntry, notes: string[] }} */
    const { model, notes } = await upload("api/models/import", form, (value) =>
      value < 1 ? Object.assign(bar, { value }) : bar.removeAttribute("value"),
    );
    const open = () => models.choose(model.name);
    if (notes.length)
      showNotice([`Imported as ${model.name}.`, ...notes], { "Walk it": open }, false);
    else open();
  } catch (error) {
    showNotice([/** @type {Error} */ (error).message], { OK: clearNotice }, false);
  }
}
