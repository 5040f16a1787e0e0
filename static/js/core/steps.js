/** What the server declares in the page: each role's step, and what each picture asks for. */

/** @type {{ steps: Record<Role, string>, needs: Record<string, Record<string, any>> }} */
const declared = JSON.parse(document.getElementById("declared")?.textContent ?? "null");

/** Only the server's step tables spell names. The page asks for a step by its role.
 * @param {Role} role */
export const stepOf = (role) => declared.steps[role];

/** How a picture asks for something beyond the pass's tensors, from pictures/needs.json.
 * Exports hold what is declared there, so asking for anything else is a mistake.
 * @param {Step | string} picture @param {string} need */
export function needOf(picture, need) {
  const keys = typeof picture === "string" ? [picture] : pictureKeys(picture);
  const found = keys.map((key) => declared.needs[key]).find(Boolean)?.[need];
  if (!found) throw new Error(`needs.json does not declare ${need} for ${keys[0]}.`);
  return found;
}

/** A step's picture goes by its kind and axis or, failing that, by its kind. @param {Step} step */
export const pictureKeys = ({ kind, axis }) => [`${kind} ${axis}`, kind];
