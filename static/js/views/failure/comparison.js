/** A student's values beside the right ones. */

import { byId, element } from "../../core/dom.js";
import { tr } from "../../core/language.js";

/** @param {Comparison | null | undefined} comparison */
export function showComparison(comparison) {
  byId("comparison").hidden = !comparison;
  if (!comparison) return;
  const { caption, yours, right } = comparison;
  byId("comparison-caption").replaceChildren(...withCode(caption));
  byId("comparison").style.setProperty("--columns", String(comparison.columns.length));
  byId("comparison-tables").replaceChildren(
    ...(yours ? [table(tr`Yours`, yours, comparison)] : []),
    table(yours ? tr`Right` : tr`What it should give`, right, comparison),
  );
}

/** A sentence's nodes, with the words between backticks as code. @param {string} text */
export const withCode = (text) =>
  text.split("`").map((part, n) => (n % 2 ? element("code", { className: "mono" }, part) : part));

/** @param {string} title @param {string[][]} values @param {Comparison} comparison */
function table(title, values, { axes, rows, columns, differs }) {
  /** @param {"row" | "col"} scope @param {string} text */
  const label = (scope, text) => element("th", { scope }, text);
  const body = values.map((line, row) =>
    element(
      "tr",
      {},
      ...(axes[0] ? [label("row", `${axes[0]} ${rows[row]}`)] : []),
      ...line.map((text, column) =>
        element(
          "td",
          { className: "mono" },
          differs[row][column] ? element("mark", {}, text) : text,
        ),
      ),
    ),
  );
  const numbers = columns.map((column) => label("col", String(column)));
  const head = axes[1] ? [element("tr", {}, label("col", `${axes[1]} →`), ...numbers)] : [];
  return element("table", {}, element("caption", {}, title), ...head, ...body);
}
