/** The Share menu: this moment as a link, and the selected number as code that prints it. */

import { byId } from "../core/dom.js";
import { hasKey } from "../core/key.js";
import { tr } from "../core/language.js";
import { toFragment } from "../core/url.js";
import { showToCopy } from "./notice.js";

/** @param {() => State} now @param {() => Subject | null} subjectNow
 * @param {{ audienceKey: string | null }} invitation */
export function attachShare(now, subjectNow, invitation) {
  const link = () => {
    const key = invitation.audienceKey ? `&key=${invitation.audienceKey}` : "";
    return new URL(toFragment({ ...now(), present: false }) + key, location.href).href;
  };
  byId("copy-link").onclick = () => copy(link());
  byId("share-menu").addEventListener("beforetoggle", () => {
    const subject = subjectNow();
    for (const [id, write] of Object.entries({ "copy-python": asPython, "copy-curl": asCurl })) {
      const onclick = () => subject && copy(write(subject));
      Object.assign(byId(id), { disabled: !subject, onclick });
    }
  });
}

/** @param {string} text */
async function copy(text) {
  byId("share-menu").hidePopover();
  try {
    await navigator.clipboard.writeText(text);
    byId("share").textContent = tr`Copied`;
    setTimeout(() => byId("share").replaceChildren(tr`Share`), 1500);
  } catch {
    showToCopy(text); // plain HTTP on a local network has no clipboard
  }
}

/** What names the pass, and what names the value in it. Defaults are left out. @param {Subject} subject */
function partsOf({ pass, hookPoint, head }) {
  const { generated, edits } = pass.ask;
  const { name: step, has_heads } = hookPoint.step;
  return {
    pass: {
      ...(edits.length ? { edits } : {}),
      ...(generated.length ? { generated } : {}),
      ...(pass.isSampled(hookPoint) ? pass.sampling : {}),
    },
    step,
    place: {
      ...(hookPoint.layer === null ? {} : { layer: hookPoint.layer }),
      ...(has_heads ? { head } : {}),
      ...(pass.isBackward ? { gradient: true } : {}),
    },
  };
}

/** JSON's strings, numbers and lists are Python's too. @param {object} values @returns {string[]} */
function keywords(values) {
  /** @param {string} key @param {any} value */
  const literal = (key, value) => {
    if (key === "edits")
      return `[${value.map((/** @type {Edit} */ edit) => `lab.Edit(${keywords(edit).join(", ")})`).join(", ")}]`;
    if (value === true) return "True";
    return key === "value" ? `float("${value}")` : JSON.stringify(value);
  };
  return Object.entries(values).flatMap(([key, value]) =>
    value === null ? [] : `${key}=${literal(key, value)}`,
  );
}

/** @param {Subject} subject */
function asPython(subject) {
  const [{ model, prompt }, { row, col }] = [subject.pass.ask, subject.cell];
  const { pass, step, place } = partsOf(subject);
  const call = (/** @type {string} */ first, /** @type {object} */ rest) =>
    [JSON.stringify(first), ...keywords(rest)].join(", ");
  return `from gptwalk import lab

model = lab.load(${JSON.stringify(model)})
trace = model.trace(${call(prompt, pass)})
values = trace.tensor(${call(step, place)})
print(values[${row}, ${col}].item())
`;
}

/** @param {Subject} subject */
function asCurl(subject) {
  const [{ model, prompt }, { row, col }] = [subject.pass.ask, subject.cell];
  const { pass, step, place } = partsOf(subject);
  const quoted = (/** @type {string} */ text) => `'${text.replaceAll("'", "'\\''")}'`;
  const body = JSON.stringify({ model, prompt, ...pass, step, ...place, row, col });
  return `curl ${quoted(new URL("api/cell", location.href).href)} \\
  -H 'Content-Type: application/json'${hasKey() ? ' -H "Authorization: Bearer $GPTWALK_KEY"' : ""} \\
  -d ${quoted(body)}
`;
}
