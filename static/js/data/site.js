/** A static site keeps its data in files, which are loaded when a scene first needs them. */

/** `scenes` has the digests of each file's requests, and `passes` each file's model and prompt.
 * @typedef {{ scenes: Record<string, string[]>, passes: Record<string, { model: string, prompt: string }> }} Contents */

/** @type {Map<string, Promise<any>>} */
const files = new Map();

/** Short, and not unique: it only says which file to look in. @param {string} key */
export function digestOf(key) {
  let hash = 0;
  for (let n = 0; n < key.length; n++) hash = (Math.imul(hash, 31) + key.charCodeAt(n)) >>> 0;
  return hash.toString(36);
}

/** As a script, which a browser also loads from a folder on disk. @param {string} name */
export function fileOf(name) {
  const load = () =>
    new Promise((resolve, reject) => {
      const script = Object.assign(document.createElement("script"), { src: name });
      script.onload = () => resolve(/** @type {any} */ (script).data);
      script.onerror = () => {
        files.delete(name);
        reject(new Error(`${name} could not be loaded.`));
      };
      document.head.append(script);
    });
  const file = files.get(name) ?? load();
  files.set(name, file);
  return file;
}

/** The text of such a file. @param {object} data */
export const asFile = (data) => `document.currentScript.data = ${JSON.stringify(data)};\n`;

/** @param {Contents} site @param {string} key @returns {Promise<string | undefined>} */
export async function replyIn({ scenes }, key) {
  const digest = digestOf(key);
  for (const name of Object.keys(scenes).filter((each) => scenes[each].includes(digest))) {
    const found = (await fileOf(name))[key];
    if (found) return found;
  }
}

/** @param {Contents} site @param {{ model?: string, prompt?: string }} ask */
export function passFilesFor({ passes }, { model, prompt }) {
  return Object.keys(passes).filter(
    (name) =>
      passes[name].model === model && (prompt ?? passes[name].prompt) === passes[name].prompt,
  );
}
