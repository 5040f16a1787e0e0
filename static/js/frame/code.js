/** Source code as lines in the DOM, with one of them lit. */

import { element, revealSoon } from "../core/dom.js";
import { toneOf } from "../core/words.js";

/** @typedef {{ listing: string, line: number, node: HTMLElement, spans: Spans }} Line */
/** @typedef {Listing["lines"][number]["spans"]} Spans */

const COLUMNS = 52; // that fit across the panel

/** A line less its comment. @param {Element} line */
export const codeIn = (line) => line.textContent.replace(/ *#.*/, "");

const indentOf = (/** @type {Element} */ line) => line.textContent.match(/^ */)?.[0] ?? "";

export class Code {
  /** @type {Line[]} */
  lines = [];
  #shown = "";

  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
  }

  /** Returns whether the lines are new. @param {Listing[]} listings */
  show(listings) {
    // Ours never change, and a user's does when it is saved.
    const key = JSON.stringify(
      listings.map((each) => (each.foreign ? each : each.file + each.name)),
    );
    if (key === this.#shown) return false;
    this.#shown = key;
    this.lines = [];
    const blocks = listings.map(({ name, lines, foreign }) => {
      const nodes = lines.map(({ number, spans }, n) => {
        const node = element("div", { className: "line" }, ...spans.map(spanNode));
        this.lines.push({ listing: name, line: number, node, spans });
        if (foreign) {
          node.dataset.number = String(number);
          node.style.setProperty("--depth", String(indentOf(node).length));
          node.classList.toggle("apart", n > 0 && lines[n - 1].number < number - 1);
        }
        return node;
      });
      return element("div", { className: foreign ? "foreign" : "" }, ...nodes);
    });
    this.root.replaceChildren(...blocks);
    return true;
  }

  /** Set a line of our own under each line whose result is replaced.
   * @param {{ listing: string, line: number, text: string, active: boolean }[]} notes */
  annotate(notes) {
    for (const old of this.root.querySelectorAll(".edit")) old.remove();
    for (const { listing, line, node } of this.lines) {
      const own = notes.filter((note) => note.listing === listing && note.line === line);
      const indent = indentOf(node);
      node.classList.toggle("edited", own.length > 0);
      node.after(
        ...own.map(({ text, active }) =>
          element("div", { className: active ? "edit active" : "edit" }, indent + text),
        ),
      );
    }
    const rows = this.root.querySelectorAll(".line, .edit").length + this.root.children.length - 1;
    this.root.style.setProperty("--rows", String(rows));
  }

  /** @param {Place[]} faults */
  mark(faults) {
    for (const { listing, line, node } of this.lines) {
      node.classList.toggle(
        "faulty",
        faults.some((at) => at.listing === listing && at.line === line),
      );
    }
  }

  /** @param {Place & { variable: string }} step @param {string} shape */
  light(step, shape) {
    for (const { listing, line, node, spans } of this.lines) {
      const [first, last, end] = listing === step.listing && step.extent ? step.extent : [0, 0, 0];
      const isSpanned = line >= step.line && line <= last;
      if (isSpanned || node.querySelector("mark")) {
        const from = line === step.line ? first : indentOf(node).length;
        node.replaceChildren(
          ...outlined(spans, from, !isSpanned ? 0 : line === last ? end : Infinity),
        );
      }
      const lit = listing === step.listing && line === step.line;
      node.ariaCurrent = lit ? "step" : null;
      node.classList.toggle(
        "caller",
        step.callers.some(([l, n]) => l === listing && n === line),
      );
      node.querySelector(".target")?.classList.remove("target");
      if (!lit) continue;
      node.dataset.shape = shape;
      node.classList.toggle("long", codeIn(node).length + shape.length >= COLUMNS);
      const names = [...node.querySelectorAll(".name")].filter(isAssigned);
      if (names.length > 1)
        names.find((n) => n.textContent === step.variable)?.classList.add("target");
      this.#excerpt(node);
      revealSoon(this.root, node);
    }
  }

  /** Mark the three lines that the Map and the stage show. @param {HTMLElement} lit */
  #excerpt(lit) {
    const near = [lit.previousElementSibling, lit, lit.nextElementSibling].flatMap((n) => n ?? []);
    for (const old of this.root.querySelectorAll(".near")) old.classList.remove("near");
    for (const line of near) line.classList.add("near");
    const shared = Math.min(...near.map((line) => indentOf(line).length));
    this.root.style.setProperty("--indent", String(shared));
  }
}

/** Whether a name stands to the left of its line's `=`. @param {Element} name */
export function isAssigned(name) {
  let after = name.nextSibling;
  while (after && /^[\w, ]+$/.test(after.textContent ?? "")) after = after.nextSibling;
  return after?.textContent === "=" && name.nextSibling !== after;
}

/** A line's nodes, with the columns from `start` to `stop` in a mark.
 * @param {Spans} spans @param {number} start @param {number} stop */
function outlined(spans, start, stop) {
  if (stop <= start) return spans.map(spanNode);
  const [before, inside, after] = [
    [0, start],
    [start, stop],
    [stop, Infinity],
  ].map(([from, to]) => {
    let at = 0;
    return spans.flatMap(([style, text]) => {
      const part = text.slice(Math.max(0, from - at), Math.max(0, to - at));
      at += text.length;
      return part ? [spanNode([style, part])] : [];
    });
  });
  return [...before, element("mark", {}, ...inside), ...after];
}

/** @param {[style: string, text: string]} span */
function spanNode([style, text]) {
  if (!style) return text;
  return element(
    "span",
    { className: style === "name" ? `name tone-${toneOf(text)}` : style },
    text,
  );
}
