/** Every format that a moment or a talk can be saved in. Share and `gptwalk export` both use it. */

import { toFragment } from "../core/url.js";

/**
 * @typedef {object} Job
 * @property {State} state
 * @property {"step" | "pass" | "talk"} span
 * @property {"wide" | "square"} shape
 * @property {boolean} small whether at half the size
 * @property {HTMLProgressElement} bar
 * @property {AbortSignal} signal
 */

/** @param {string} format */
const filmed = (format) => async (/** @type {Job} */ job) =>
  (await import("./film.js")).film(format, job);

/** @type {Record<string, (job: Job) => Promise<Blob>>} */
export const JOBS = {
  mp4: filmed("mp4"),
  gif: filmed("gif"),
  pdf: filmed("pdf"),
  pptx: filmed("pptx"),
  png: async () => (await import("./images.js")).png(),
  svg: async () => (await import("./images.js")).svg(),
  embed: async ({ state, bar }) => (await import("./embed.js")).embedded(state, bar),
  site: async ({ state }) => (await import("./site.js")).site(state.talk ?? ""),
  async html({ state, span, bar }) {
    const { whole } = await import("./exporter.js");
    if (span === "talk")
      return whole(`#${new URLSearchParams({ talk: state.talk ?? "" })}`, true, bar);
    const alone = { talk: null, scene: 0, beat: 0, present: false };
    return whole(toFragment({ ...state, ...alone }), false, bar);
  },
};
