/** Captions, in which a term leads to the glossary. */

import { element, wordNodes } from "./dom.js";
import "./language.js"; // it translates the glossary

/** A sentence whose terms open the glossary. @param {Word[]} words */
export function captionNodes(words) {
  const unused = new Set(glossary);
  return wordNodes(words).flatMap((node) =>
    typeof node === "string" ? linked(node, unused) : node,
  );
}

/** Each entry, with the pattern of the words that lead to it. */
const glossary = [...document.querySelectorAll("#glossary [data-words]")].map((entry) => ({
  term: entry.id,
  // Unicode's letters make a pattern slow to compile, so it is tried only after this one.
  rough: new RegExp(entry.getAttribute("data-words") ?? "", "iu"),
  pattern: new RegExp(`(?<!\\p{L})(?:${entry.getAttribute("data-words")})(?![\\p{L}\\d-])`, "iu"),
}));

/** A term is linked where it first shows. @param {string} text @param {Set<(typeof glossary)[number]>} unused
 * @returns {(Node | string)[]} */
function linked(text, unused) {
  const matches = [...unused].flatMap((entry) => {
    const found = entry.rough.test(text) && entry.pattern.exec(text);
    return found ? [{ entry, at: found.index, word: found[0] }] : [];
  });
  const [first] = matches.sort((a, b) => a.at - b.at || b.word.length - a.word.length);
  if (!first) return [text];
  const { entry, at, word } = first;
  unused.delete(entry);
  const link = element("span", { className: "term", role: "button", tabIndex: 0 }, word);
  link.dataset.term = entry.term;
  return [text.slice(0, at), link, ...linked(text.slice(at + word.length), unused)];
}
