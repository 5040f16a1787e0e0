/** The page's words in another language. The catalogue's keys are the English as it stands in the
 * source, with {0}, {1} and so on for the parts that are filled in. */

/** A translation may have a form for each of the language's plurals.
 * @type {{ language: string, messages: Record<string, string | Record<string, string>> } | null} */
export const catalogue = JSON.parse(document.getElementById("catalogue")?.textContent ?? "null");
export const locale = catalogue?.language ?? "en-US";
const messages = new Map(Object.entries(catalogue?.messages ?? {}));
const plurals = new Intl.PluralRules(locale);
const PART = /\{(\d+)\}/;
const ATTRIBUTES = ["title", "aria-label", "placeholder", "data-words"];

/** @param {unknown} part a number, or a word that holds one */
function amountIn(part) {
  const text = String(/** @type {any} */ (part)?.text ?? part);
  return /^\d[\d\s,.]*$/.test(text) ? Number(text.replace(/\D/g, "")) : null;
}

/** A message's texts and parts, in the order of the page's language.
 * @template T @param {readonly string[]} texts @param {T[]} parts @returns {(string | T)[]} */
export function arranged(texts, parts) {
  const found =
    catalogue && messages.get(texts.reduce((key, text, n) => `${key}{${n - 1}}${text}`));
  if (!found) return texts.flatMap((text, n) => (n < parts.length ? [text, parts[n]] : [text]));
  const amount = parts.map(amountIn).find((each) => each !== null) ?? 0;
  const form = typeof found === "string" ? found : (found[plurals.select(amount)] ?? found.other);
  return form.split(PART).map((text, n) => (n % 2 ? parts[Number(text)] : text));
}

/** Marks text for translation: tr`Open block ${n}`.
 * @param {readonly string[]} texts @param {unknown[]} parts */
export const tr = (texts, ...parts) => arranged(texts, parts).map(String).join("");

/** Text that comes whole, from the server or the HTML. Its parts are found by matching.
 * @param {string} text */
export function translated(text) {
  if (!catalogue || messages.has(text)) return tr([text]);
  const [best] = patterns.filter(({ pattern }) => pattern.test(text));
  return best ? tr(best.texts, ...(best.pattern.exec(text) ?? []).slice(1)) : text;
}

/** The longest first, so that a short one cannot take a sentence that merely ends like it. */
const patterns = [...messages.keys()]
  .filter((key) => PART.test(key))
  .sort((a, b) => b.length - a.length)
  .map((key) => key.split(PART).filter((_, n) => n % 2 === 0))
  .map((texts) => {
    const escaped = texts.map((text) =>
      text.replace(/[^\p{L}\d ]/gu, (sign) => `\\u{${sign.codePointAt(0)?.toString(16)}}`),
    );
    return { texts, pattern: new RegExp(`^${escaped.join("(.*?)")}$`, "su") };
  });

/** @param {Node} node */
function translateTree(node) {
  if (node instanceof Text) {
    const text = node.data.trim();
    if (messages.has(text)) node.data = node.data.replace(text, () => tr([text]));
  } else if (node instanceof Element && node.matches("script, style, kbd, [translate=no]")) return;
  for (const name of node instanceof Element ? ATTRIBUTES : []) {
    const attribute = /** @type {Element} */ (node).getAttributeNode(name);
    if (attribute) attribute.value = tr([attribute.value]);
  }
  (node instanceof HTMLTemplateElement ? node.content : node).childNodes.forEach(translateTree);
}

if (catalogue) {
  document.documentElement.lang = locale;
  translateTree(document.body);
}
