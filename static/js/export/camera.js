/** The page as one image. The browser lays its DOM out again inside an SVG, with the page's own
 * sheets and fonts, and the canvases are copied on top. */

import { byId, element, reveal } from "../core/dom.js";
import { refreshPalette } from "../draw/palette.js";
import { Stage } from "../draw/stage.js";

/** A block of words, placed in shares of the frame.
 * @typedef {{ text: string, box: number[] }} Caption */

const SVG = "http://www.w3.org/2000/svg";
const FROZEN = `* { scrollbar-width: none !important; transition: none !important }
  main.waiting > * { opacity: 1 !important }`;
const CAPTIONS =
  "main h2, #sentence, .sentence:not(:has(#sentence)), #slide li, .running, #scene-title, #scene-text";
const NOT_IN_XML = /[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;
const LARGEST = 2.5e6; // characters of a PNG. A larger one holds a photograph.

export class Camera {
  #canvas = element("canvas");
  /** The DOM alone, which changes far less often than the pictures. */
  #backdrop = element("canvas");
  #backdropOf = "";
  #styles = "";

  /** @param {number} scale pixels to a CSS pixel */
  async prepare(scale) {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(FROZEN);
    document.adoptedStyleSheets.push(sheet);
    Object.assign(window, { devicePixelRatio: scale });
    refreshPalette(); // which draws every picture again
    const [width, height] = [innerWidth, innerHeight].map((side) => Math.round(side * scale));
    for (const each of [this.#canvas, this.#backdrop]) Object.assign(each, { width, height });
    const sheets = await Promise.all([...document.styleSheets].map(withFonts));
    this.#styles = [...sheets, FROZEN].join("\n");
  }

  /** Base64 of a PNG or a JPEG. @param {boolean} lossy */
  async take(lossy) {
    // These learn of a new size only when the browser next paints, which a hidden tab never does.
    for (const stage of Stage.all) stage.fit();
    const chip = byId("chips").querySelector("[aria-selected=true]");
    if (chip instanceof HTMLElement) reveal(byId("chips"), chip);
    const shown = [...visibleIn(document.body)];
    const looks = JSON.stringify(shown.map(lookOf));
    if (looks !== this.#backdropOf) await this.#paintBackdrop();
    this.#backdropOf = looks;
    const context = contextOf(this.#canvas);
    context.drawImage(this.#backdrop, 0, 0);
    for (const node of shown) {
      if (!(node instanceof HTMLCanvasElement && node.width && node.height)) continue;
      const { x, y, width, height } = node.getBoundingClientRect();
      const [left, top, w, h] = [x, y, width, height].map((n) => Math.round(n * devicePixelRatio));
      const fits = Math.abs(w - node.width) + Math.abs(h - node.height) <= 2; // so it stays sharp
      context.drawImage(node, left, top, fits ? node.width : w, fits ? node.height : h);
    }
    // Unlike toBlob, this does not wait for the browser to be idle.
    const exact = lossy ? "" : this.#canvas.toDataURL();
    const url =
      lossy || exact.length > LARGEST ? this.#canvas.toDataURL("image/jpeg", 0.95) : exact;
    return url.slice(url.indexOf(",") + 1);
  }

  /** @returns {Caption[]} */
  captions() {
    return [...document.querySelectorAll(CAPTIONS)]
      .filter((node) => node.checkVisibility() && node.textContent.trim())
      .slice(0, 100)
      .map((node) => {
        const { x, y, width, height } = node.getBoundingClientRect();
        const box = [x, y, width, height].map((n, at) => n / (at % 2 ? innerHeight : innerWidth));
        return { text: node.textContent.trim().slice(0, 2000).toWellFormed(), box };
      });
  }

  async #paintBackdrop() {
    const svg = document.createElementNS(SVG, "svg"); // it is `:root` to the sheets
    for (const { name, value } of document.documentElement.attributes)
      if (name !== "style") svg.setAttribute(name, value);
    const isDark = getComputedStyle(document.documentElement).colorScheme === "dark";
    svg.dataset.theme = isDark ? "dark" : "light";
    const holder = svg.appendChild(document.createElementNS(SVG, "foreignObject"));
    for (const each of [svg, holder]) {
      each.setAttribute("width", String(innerWidth));
      each.setAttribute("height", String(innerHeight));
    }
    holder.append(copyOfBody());
    const style = new XMLSerializer().serializeToString(new Text(this.#styles));
    const markup = new XMLSerializer()
      .serializeToString(svg)
      .replace(/<\/svg>$/, () => `<style>${style}</style></svg>`)
      .replace(NOT_IN_XML, "\ufffd");
    const image = element("img", { src: `data:image/svg+xml,${encodeURIComponent(markup)}` });
    await image.decode();
    const context = contextOf(this.#backdrop);
    const { width, height } = this.#backdrop;
    context.fillStyle = getComputedStyle(document.body).backgroundColor;
    context.fillRect(0, 0, width, height);
    context.drawImage(image, 0, 0, width, height);
  }
}

/** @param {HTMLCanvasElement} canvas */
const contextOf = (canvas) =>
  /** @type {CanvasRenderingContext2D} */ (
    canvas.getContext("2d", { alpha: false, willReadFrequently: true })
  );

/** @param {Element} parent @returns {Generator<Node>} */
function* visibleIn(parent) {
  for (const node of parent.childNodes) {
    if (!(node instanceof Element)) yield node;
    else if (getComputedStyle(node).display !== "none" && !node.matches(".links, .unseen")) {
      yield node;
      yield* visibleIn(node);
    }
  }
}

/** @param {Node} node */
function lookOf(node) {
  if (!(node instanceof Element)) return node.textContent;
  const { value } = /** @type {HTMLInputElement} */ (node);
  const attributes = [...node.attributes].map(({ name, value }) => name + value);
  return [node.tagName, attributes, node.scrollLeft, node.scrollTop, value];
}

/** With what markup does not hold: the values of controls, and how far each part is scrolled. */
function copyOfBody() {
  const body = /** @type {HTMLElement} */ (document.body.cloneNode(true));
  const copies = /** @type {HTMLElement[]} */ ([...body.querySelectorAll("*")]);
  for (const [n, node] of document.body.querySelectorAll("*").entries()) {
    const copy = copies[n];
    if (node instanceof HTMLInputElement) {
      copy.setAttribute("value", node.value);
      copy.toggleAttribute("checked", node.checked);
    } else if (node instanceof HTMLOptionElement) copy.toggleAttribute("selected", node.selected);
    else if (node instanceof HTMLTextAreaElement) copy.textContent = node.value;
    if (!node.scrollLeft && !node.scrollTop) continue;
    for (const child of /** @type {Iterable<HTMLElement>} */ (copy.children)) {
      const [left, top] = [node.scrollLeft, node.scrollTop].map((by) => `${-by}px`);
      Object.assign(child.style, { position: "relative", left, top });
    }
  }
  for (const each of body.querySelectorAll("script, noscript, template, dialog, [popover]"))
    each.remove();
  return body;
}

/** An image may load nothing, so its fonts go inside it. @param {CSSStyleSheet} sheet */
async function withFonts({ href, ownerNode }) {
  // Not from `cssText`, which loses a shorthand that holds a variable.
  let text = href ? await (await fetch(href)).text() : (ownerNode?.textContent ?? "");
  text = pinned(text);
  for (const [, path] of text.matchAll(/url\("([^"]+\.ttf)"\)/g)) {
    const reader = new FileReader();
    reader.readAsDataURL(await (await fetch(new URL(path, href ?? location.href))).blob());
    await new Promise((resolve) => reader.addEventListener("load", resolve));
    text = text.replace(path, String(reader.result));
  }
  return text;
}

/** An image has no mouse, and in Firefox its viewport is the size at which it is drawn. So all that
 * a sheet asks about the device is answered here. @param {string} text */
function pinned(text) {
  return text
    .replace(/@media[^{]*/g, (query) =>
      matchMedia(query.slice(6)).matches ? "@media all " : "@media not all ",
    )
    .replace(
      /([\d.]+)d?v([wh])\b/g,
      (_, share, side) => `${(share * (side === "w" ? innerWidth : innerHeight)) / 100}px`,
    );
}
