/** Which files a drop stands for. */

const DEEPEST = 3; // folders, as in nanoGPT/data/shakespeare_char
const VOCABULARY = ["meta.pkl", "tokenizer.json", "tokenizer.model", "input.txt"];

/** nanoGPT keeps its token ids in train.bin and val.bin. @param {File} file */
const isDataset = ({ name }) => /^(train|val|test)\.bin$/i.test(name);

/** @param {File} file */
export const isCheckpoint = (file) =>
  /\.(pt|pth|ckpt|safetensors|bin)$/i.test(file.name) && !isDataset(file);

/** @param {File} file */
export const isText = ({ name, type }) => type.startsWith("text/") || /\.(txt|md)$/i.test(name);

/** @param {DataTransferItem[]} items */
export async function droppedFiles(items) {
  const found = items.map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? modelIn(entry) : (file ?? []);
  });
  return (await Promise.all(found)).flat().filter((file) => !isDataset(file));
}

/** A model's own folder stands for its files. A project's stands for its newest checkpoint, and
 * the vocabulary that lies beside that, or else the one that was prepared last.
 * @param {FileSystemEntry} root */
async function modelIn(root) {
  const folders = await foldersUnder(root, DEEPEST);
  /** @param {(file: File) => boolean} wanted */
  const newest = (wanted) =>
    folders
      .flat()
      .filter(wanted)
      .sort((a, b) => b.lastModified - a.lastModified)
      .at(0);
  const folderOf = (/** @type {File | undefined} */ file) =>
    file && folders.find((each) => each.includes(file));
  const own = folders[0].some(isCheckpoint) ? null : folderOf(newest(isCheckpoint));
  if (!own) return folders[0];
  if (own.some(({ name }) => VOCABULARY.includes(name))) return own;
  const data = folderOf(
    VOCABULARY.map((usual) => newest(({ name }) => name === usual)).find(Boolean),
  );
  return [...own, ...(data ?? []).filter(({ name }) => VOCABULARY.includes(name))];
}

/** The files of each folder, this one's first.
 * @param {FileSystemEntry} folder @param {number} depth @returns {Promise<File[][]>} */
async function foldersUnder(folder, depth) {
  const reader = /** @type {FileSystemDirectoryEntry} */ (folder).createReader();
  /** @type {FileSystemEntry[]} */
  const entries = [];
  // A reader gives its entries a batch at a time.
  for (let more = 1; more; ) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    entries.push(...batch);
    more = batch.length;
  }
  const visible = entries.filter(({ name }) => !name.startsWith("."));
  const files = /** @type {FileSystemFileEntry[]} */ (visible.filter(({ isFile }) => isFile));
  const own = await Promise.all(
    files.map((each) => new Promise((resolve, reject) => each.file(resolve, reject))),
  );
  const inner = visible.filter(({ isDirectory }) => isDirectory && depth > 1);
  return [own, ...(await Promise.all(inner.map((each) => foldersUnder(each, depth - 1)))).flat()];
}
