/** The stylesheet's colours, for canvases, and the colour scales made from them. */

import { element } from "../core/dom.js";
import { clamp, isMasking, range } from "../core/numbers.js";

const NAMES = /** @type {const} */ ([
  "page",
  "panel",
  "line",
  "ink",
  "soft",
  "accent",
  "wash",
  "tint",
  "q",
  "k",
  "v",
  "mlp",
  "gradient",
  "doubt",
  "glow",
  "night",
  "negative",
  "zero",
  "positive",
  "low",
  "high",
  "masked",
]);
/** @typedef {(typeof NAMES)[number]} Colour */
/** "signed" runs from −limit to +limit, and "share" from 0 to limit.
 * @typedef {{ kind: "signed" | "share", limit: number, linear?: boolean }} Scale */

const STEPS = 255;
export const MASKED = STEPS;
export const UNDEFINED = STEPS + 1;

export class Palette {
  constructor() {
    const probe = document.body.appendChild(element("i"));
    const resolved = NAMES.map((name) => {
      probe.style.color = `var(--${name})`;
      return [name, getComputedStyle(probe).color];
    });
    probe.remove();
    /** @type {Record<Colour, string>} */
    this.css = Object.fromEntries(resolved);
    const signed = this.#ramp((at) =>
      at < 0.5 ? ["zero", "negative", 1 - 2 * at] : ["zero", "positive", 2 * at - 1],
    );
    this.ramps = { signed, share: this.#ramp((at) => ["low", "high", at]) };
  }

  /** Each shade as CSS and as a pixel, with the text colour that reads best on it.
   * @param {(at: number) => [Colour, Colour, number]} blend */
  #ramp(blend) {
    const rgb = (/** @type {Colour} */ name) => (this.css[name].match(/[\d.]+/g) ?? []).map(Number);
    const shades = range(0, STEPS).map((step) => {
      const [from, to, share] = blend(step / (STEPS - 1));
      const end = rgb(to);
      return rgb(from).map((start, n) => Math.round(start + (end[n] - start) * share));
    });
    return [...shades, rgb("masked"), rgb("v")].map(([r, g, b]) => ({
      css: `rgb(${r} ${g} ${b})`,
      pixel: ((255 << 24) | (b << 16) | (g << 8) | r) >>> 0,
      text:
        0.21 * r ** 2.2 + 0.72 * g ** 2.2 + 0.07 * b ** 2.2 > 0.18 * 255 ** 2.2 ? "#000" : "#fff",
    }));
  }

  /** @param {Scale} scale @param {number} value */
  shade(scale, value) {
    return this.ramps[scale.kind][shadeIndex(scale, value)];
  }
}

/** @param {Scale} scale @param {number} value */
export function shadeIndex({ kind, limit, linear }, value) {
  if (isMasking(value)) return MASKED;
  if (Number.isNaN(value)) return UNDEFINED;
  const size = clamp(value / limit, -1, 1);
  // The square root keeps a share of a few percent visible.
  const at = kind === "signed" ? (size + 1) / 2 : Math.max(0, size) ** (linear ? 1 : 0.5);
  return Math.round(at * (STEPS - 1));
}

/** @type {Palette | null} */
let current = null;

export function palette() {
  current ??= new Palette();
  return current;
}

/** Call after the theme changes. Canvases listen for the event. */
export function refreshPalette() {
  current = null;
  dispatchEvent(new Event("palette"));
}
