/** Zooming and panning a window of a matrix. A window that shows everything is null. */

import { around, clamp, length } from "../core/numbers.js";

/** @import { Zoomable } from "./pen.js" */
/** @typedef {{ rows: Span | null, cols: Span | null }} Zoom */

const FEWEST = [8, 4]; // rows and columns

/** @param {Span} span @param {number} total */
const unlessWhole = (span, total) => (length(span) >= total ? null : span);

/** Scale the window by `factor`, holding still the point `at`, given as shares of the box.
 * @param {Zoom} zoom @param {Zoomable} matrix @param {number} factor @param {Point} at
 * @returns {Zoom} */
export function zoomed(zoom, { total, fixedCols }, factor, [x, y]) {
  const square = total[0] === total[1];
  const [rows, cols] = [zoom.rows, zoom.cols].map((span, axis) => {
    const [start, stop] = span ?? [0, total[axis]];
    const share = axis ? x : y;
    const scaled = (factor > 1 ? Math.ceil : Math.floor)((stop - start) * factor);
    const size = clamp(scaled, Math.min(total[axis], FEWEST[square ? 0 : axis]), total[axis]);
    const centre = start + share * (stop - start) + (0.5 - share) * size;
    return unlessWhole(around(centre, size, total[axis]), total[axis]);
  });
  return { rows, cols: fixedCols ? zoom.cols : cols };
}

/** Drag the window by shares of the box.
 * @param {Zoom} zoom @param {Zoomable} matrix @param {Point} by @returns {Zoom} */
export function panned(zoom, { total, fixedCols }, [x, y]) {
  const [rows, cols] = [zoom.rows, zoom.cols].map((span, axis) => {
    if (!span) return null;
    const centre = (span[0] + span[1]) / 2 - (axis ? x : y) * length(span);
    return around(centre, length(span), total[axis]);
  });
  return { rows, cols: fixedCols ? zoom.cols : cols };
}

/** Move a window, if need be, so that it holds `index`.
 * @param {Span | null} span @param {number | null} index @returns {Span | null} */
export function following(span, index) {
  if (!span || index === null) return span;
  const start = clamp(span[0], index + 1 - length(span), index);
  return [start, start + length(span)];
}
