/** The Share menu: this moment as a link, and the selected number as code that prints it. */

import { hasKey } from "../data/key.js";
import { byId } from "../dom.js";
import { toFragment } from "../state/url.js";
import { showToCopy } from "./notice.js";

/** @param {() => State} now @param {() => Scene | null} sceneNow
 * @param {{ audienceKey: string | null }} invitation */
export function attachShare(now, sceneNow, invitation) {
  const link = () => {
    const key = invitation.audienceKey ? `&key=${invitation.audienceKey}` : "";
    return new URL(toFragment({ ...now(), present: false }) + key, location.href).href;
  };
  byId("copy-link").onclick = () => copy(link());
  byId("share-menu").addEventListener("beforetoggle", () => {
    const scene = sceneNow();
    for (const [id, write] of Object.entries({ "copy-python": asPython, "copy-curl": asCurl })) {
      const onclick = () => scene && copy(write(scene));
      Object.assign(byId(id), { disabled: !scene, onclick });
    }
  });
}

/** @param {string} text */
async function copy(text) {
  byId("share-menu").hidePopover();
  try {
    await navigator.clipboard.writeText(text);
    byId("share").textContent = "Copied";
    setTimeout(() => byId("share").replaceChildren("Share"), 1500);
  } catch {
    showToCopy(text); // plain HTTP on a local network has no clipboard
  }
}

/** What names the pass, and what names the value in it. Defaults are left out. @param {Scene} scene */
function partsOf({ pass, moment, head }) {
  const { generated, edits } = pass.ask;
  const { name: step, has_heads } = moment.step;
  return {
    pass: {
      ...(edits.length ? { edits } : {}),
      ...(generated.length ? { generated } : {}),
      ...(pass.isSampled(moment) ? pass.sampling : {}),
    },
    step,
    place: {
      ...(moment.layer === null ? {} : { layer: moment.layer }),
      ...(has_heads ? { head } : {}),
    },
  };
}

/** JSON's strings, numbers and lists are Python's too. @param {object} values @returns {string[]} */
function keywords(values) {
  /** @param {string} key @param {any} value */
  const literal = (key, value) => {
    if (key === "edits")
      return `[${value.map((/** @type {Edit} */ edit) => `lab.Edit(${keywords(edit).join(", ")})`).join(", ")}]`;
    return key === "value" ? `float("${value}")` : JSON.stringify(value);
  };
  return Object.entries(values).flatMap(([key, value]) =>
    value === null ? [] : `${key}=${literal(key, value)}`,
  );
}

/** @param {Scene} scene */
function asPython(scene) {
  const [{ model, prompt }, { row, col }] = [scene.pass.ask, scene.cell];
  const { pass, step, place } = partsOf(scene);
  const call = (/** @type {string} */ first, /** @type {object} */ rest) =>
    [JSON.stringify(first), ...keywords(rest)].join(", ");
  return `from gptwalk import lab

model = lab.load(${JSON.stringify(model)})
trace = model.trace(${call(prompt, pass)})
values = trace.tensor(${call(step, place)})
print(values[${row}, ${col}].item())
`;
}

/** @param {Scene} scene */
function asCurl(scene) {
  const [{ model, prompt }, { row, col }] = [scene.pass.ask, scene.cell];
  const { pass, step, place } = partsOf(scene);
  const quoted = (/** @type {string} */ text) => `'${text.replaceAll("'", "'\\''")}'`;
  const body = JSON.stringify({ model, prompt, ...pass, step, ...place, row, col });
  return `curl ${quoted(new URL("api/cell", location.href).href)} \\
  -H 'Content-Type: application/json'${hasKey() ? ' -H "Authorization: Bearer $GPTWALK_KEY"' : ""} \\
  -d ${quoted(body)}
`;
}
