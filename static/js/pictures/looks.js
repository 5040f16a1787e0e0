/** Where one token looks: its row of attention as arcs and bars beside the text. */

import { tr } from "../core/language.js";
import { largest, range } from "../core/numbers.js";
import { count, exact, label, percent, say, strong, token } from "../core/words.js";
import { below } from "../draw/boxes.js";
import { mix } from "../draw/motion.js";
import { drawRanking } from "../draw/vectors.js";

/** @import { Tile } from "../data/tile.js" */
/** @import { Pen } from "../draw/pen.js" */

const LEAST_PITCH = 15;
const EVEN = 0.5; // of an equal share: if every key is this near to one, none is preferred
const FAINT = 0.001; // of a long text, keys that get less are not listed

export class Looks {
  /** @param {Piece[]} tokens @param {number} row @param {Float32Array} weights @param {boolean} hideFirst */
  constructor(tokens, row, weights, hideFirst) {
    this.tokens = tokens;
    this.row = row;
    this.weights = weights;
    this.first = hideFirst && row > 0 ? 1 : 0;
    /** The keys in sight, strongest first. */
    this.ranked = largest(weights, weights.length).filter(
      (key) => key >= this.first && (key <= row || weights[key] > 0),
    );
  }

  /** @param {number} col the key to speak of @returns {Word[]} */
  sentence(col) {
    const { tokens, row, weights } = this;
    const who = token(tokens[row], "q");
    if (row === 0 && weights[0] === 1) {
      return say`${who} comes first and can see only itself, so it gets ${strong("100%")}.`;
    }
    const whom = col === row ? strong(tr`itself`, "k") : token(tokens[col], "k");
    const parked =
      col > 0 && weights[0] > 0.3
        ? say` It parks ${strong(percent(weights[0]))} on the first token: a row must sum to 100%, so heads put there what they do not need.`
        : [];
    const isEven = (/** @type {number} */ weight) => Math.abs(weight * (row + 1) - 1) < EVEN;
    const even =
      row > 3 && weights.subarray(0, row + 1).every(isEven)
        ? say` That is nearly an even split, so this head only averages here. Try another block.`
        : [];
    return say`In this head, ${who} gives ${strong(percent(weights[col]), "accent")} of its attention to ${whom}.${parked}${even}`;
  }

  /** @param {Pen} pen @param {Box} box @param {number} col the selected key
   * @param {Tile} [matrix] if given and all tokens fit, the other queries' arcs show faintly */
  draw(pen, box, col, grow = 1, arcRoom = 40, matrix) {
    const { tokens, row, weights, ranked } = this;
    const list = below({ ...box, x: box.x + arcRoom, w: box.w - arcRoom }, box.y + 40);
    const fits = Math.max(2, Math.floor(list.h / LEAST_PITCH));
    const all = tokens.length <= fits;
    const keys = all
      ? range(this.first, tokens.length)
      : [...new Set([row, ...ranked.filter((key, n) => n < 4 || weights[key] >= FAINT)])]
          .slice(0, fits)
          .sort((a, b) => a - b);
    pen.title(say`Where ${token(tokens[row], "q")} looks`, box);
    const note =
      keys.length < ranked.length ? tr`the strongest of ${count(ranked.length)} keys` : null;
    const whole = this.first ? tr`first token hidden` : tr`one row of the matrix; it sums to 100%`;
    pen.text(note ?? whole, box.x, box.y + 28, { max: box.w });
    const most = weights[ranked[0]] || 1;
    const items = keys.map((key) => ({
      name: all ? label(tokens[key]) : `${label(tokens[key]).slice(0, 6)} ${key}`,
      share: weights[key] / most,
      text: key > row && weights[key] === 0 ? "" : percent(weights[key]),
      chosen: key === col,
      target: { tip: `weights[${row}, ${key}] = ${exact(weights[key])}`, cell: { row, col: key } },
    }));
    const pitch = drawRanking(pen, items, list, grow, 28);
    const y = (/** @type {number} */ key) => list.y + (keys.indexOf(key) + 0.5) * pitch;
    /** @param {number} query @param {number} key @param {number} weight @param {string} colour */
    const arc = (query, key, weight, colour) => {
      const [from, to] = [y(query), y(key)];
      const bulge = mix(10, arcRoom * 1.25, Math.abs(from - to) / (keys.length * pitch));
      const [x, apart] = [list.x - 3, query === key ? 7 : 0];
      pen.stroke(colour, 0.6 + 5 * weight, (path) => {
        path.moveTo(x, from);
        path.bezierCurveTo(x - bulge, from + apart, x - bulge, to - apart, x, to);
      });
    };
    for (const query of all && matrix?.exact ? keys : []) {
      for (const key of keys) {
        const weight = matrix?.at(query, key).value ?? 0;
        if (query !== row && weight > 0.05)
          pen.faded(weight * 0.6, () => arc(query, key, weight / 3, "soft"));
      }
    }
    for (const key of keys.filter((each) => weights[each] > 0.01 * most)) {
      const weight = weights[key] / most;
      pen.faded(grow * (0.25 + 0.7 * weight), () => arc(row, key, weight * grow * 0.8, "accent"));
    }
    pen.dot([list.x - 3, y(row)], 4, "q");
  }
}
