/** The scenes' fields in the Talks dialog: showing them, and reading a change back. */

import { byId } from "../core/dom.js";
import { tr } from "../core/language.js";
import { clamp } from "../core/numbers.js";
import { DEFAULTS, PANELS } from "../core/url.js";

const MOST_CLICKS = 1000;
const IMAGE = { width: 1600, height: 900, quality: 0.85 }; // a talk is one small file

/** @type {WeakMap<Element, Scene>} */
const sceneOf = new WeakMap();

/** The scene whose row holds `target`. @param {EventTarget | null} target */
export function sceneAt(target) {
  const row = target instanceof Element ? target.closest("li") : null;
  return row ? sceneOf.get(row) : undefined;
}

/** A scene keeps its row. The others move around the row with the focus, so that typing goes on.
 * @param {HTMLElement} list @param {Scene[]} scenes */
export function showRows(list, scenes) {
  const old = new Map([...list.children].map((row) => [sceneOf.get(row), row]));
  const rows = scenes.map((scene) => filled(old.get(scene) ?? blankRow(), scene));
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  if (at < 0) return list.replaceChildren(...rows);
  for (const row of old.values()) if (row !== rows[at]) row.remove();
  rows[at].before(...rows.slice(0, at));
  rows[at].after(...rows.slice(at + 1));
  rows[at].scrollIntoView({ block: "nearest" });
}

function blankRow() {
  const template = /** @type {HTMLTemplateElement} */ (byId("scene-row"));
  return /** @type {Element} */ (template.content.children[0].cloneNode(true));
}

/** @param {Element} row @param {Scene} scene */
function filled(row, scene) {
  sceneOf.set(row, scene);
  const field = (/** @type {string} */ name) => row.querySelector(`[name=${name}]`) ?? {};
  const { view = DEFAULTS.view, detail = DEFAULTS.detail, hide = [] } = scene.moment;
  row.setAttribute("data-view", view);
  for (const key of /** @type {const} */ (["title", "text", "notes", "advance", "formula"])) {
    Object.assign(field(key), { value: scene[key] ?? "" });
  }
  Object.assign(field("advance"), { disabled: Boolean(scene.click?.length) });
  Object.assign(field("detail"), { value: detail });
  Object.assign(field("image"), { value: "" }); // so that the same file can be chosen again
  Object.assign(field("no-image"), { hidden: !scene.image });
  for (const panel of PANELS) Object.assign(field(panel), { checked: !hide.includes(panel) });
  return row;
}

/** @param {Scene} scene @param {HTMLInputElement} field */
export function readField(scene, field) {
  const { name, value } = field;
  if (name === "advance") {
    scene.advance = clamp(Math.round(Number(value)), 0, MOST_CLICKS);
    if (value && !field.validity.valid) field.valueAsNumber = scene.advance;
  } else if (PANELS.includes(name)) {
    const others = scene.moment.hide?.filter((panel) => panel !== name) ?? [];
    scene.moment.hide = field.checked ? others : [...others, name];
  } else Object.assign(name === "detail" ? scene.moment : scene, { [name]: value });
}

/** An image file as a data: address, no larger than a projector shows. @param {File} file */
export async function imageOf(file) {
  const reader = new FileReader();
  reader.readAsDataURL(file);
  await new Promise((resolve) => reader.addEventListener("loadend", resolve));
  const image = Object.assign(new Image(), { src: reader.result });
  await image.decode().catch(() => {
    throw new Error(
      tr`${file.name} is not an image that this browser can open. Use PNG, JPEG or SVG.`,
    );
  });
  if (file.type === "image/svg+xml") return image.src;
  const scale = Math.min(1, IMAGE.width / image.width, IMAGE.height / image.height);
  const [width, height] = [image.width, image.height].map((side) => Math.ceil(side * scale));
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d")?.drawImage(image, 0, 0, width, height);
  return canvas.toDataURL("image/webp", IMAGE.quality);
}
