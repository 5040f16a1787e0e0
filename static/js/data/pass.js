/** One traced pass, and every question that can be asked about it. */

import { around, clamp, length, range } from "../numbers.js";
import { same } from "../state/url.js";
import { decodeJson, decodeTensors } from "./decode.js";
import { Tile } from "./tile.js";

/** @import { Source } from "./source.js" */
/** @typedef {{ model: string, prompt: string, generated: number[], edits: Edit[] }} Ask */

/** @param {Sampling} from @returns {Sampling} */
export function samplingOf({ temperature, top_k, top_p, seed }) {
  return { temperature, top_k, top_p, seed };
}

export class Pass {
  /** @param {Source} source @param {Ask} ask @param {Sampling} settings */
  static open(source, ask, settings) {
    const sampling = samplingOf(settings);
    const decode = (/** @type {ArrayBuffer} */ bytes) =>
      new Pass(source, ask, sampling, decodeJson(bytes));
    return source.get("api/trace", { ...ask, ...sampling }, decode);
  }

  /** @param {Source} source @param {Ask} ask @param {Sampling} sampling @param {Trace} trace */
  constructor(source, ask, sampling, trace) {
    this.source = source;
    this.ask = ask;
    this.sampling = sampling;
    this.trace = trace;
    /** The tokens in the window. Rows and key columns count these. */
    this.tokens = trace.tokens.slice(trace.cropped);
    this.layers = trace.config.layers ?? 0;
    this.heads = trace.config.heads ?? 0;
    const steps = Object.fromEntries(trace.steps.map((step) => [step.name, step]));
    /** @type {Moment[]} */
    this.moments = [];
    for (const [index, { step, layer, inputs }] of trace.timeline.entries()) {
      const read = inputs.map((input) => this.moments[input]);
      this.moments.push({ index, step: steps[step], layer, inputs: read });
    }
  }

  /** The same prompt after other tokens were written. @param {number[]} generated */
  after(generated) {
    return Pass.open(this.source, { ...this.ask, generated }, this.sampling);
  }

  /** The same tokens under other edits. @param {Edit[]} edits */
  under(edits) {
    return Pass.open(this.source, { ...this.ask, edits }, this.sampling);
  }

  /** Whether edits have left the sampler no chances to draw from. */
  get broken() {
    return Number.isNaN(this.trace.draw.chosen.chances.logits);
  }

  /** A question that is answered in JSON. @param {string} path @param {object} [more] */
  question(path, more) {
    return this.source.get(`api/${path}`, { ...this.ask, ...more }, decodeJson);
  }

  /** The nearest moment that this model has. @param {string} step @param {number | null} layer */
  moment(step, layer) {
    const named = this.moments.filter((moment) => moment.step.name === step);
    return named[clamp(layer ?? 0, 0, named.length - 1)] ?? this.moments[0];
  }

  /** The selection, held within what this pass has. @param {State} state */
  selection(state) {
    const last = this.tokens.length - 1;
    const head = Math.min(state.head, Math.max(0, this.heads - 1));
    const layer = Math.min(state.layer, Math.max(0, this.layers - 1));
    return { layer, head, row: Math.min(state.row ?? last, last) };
  }

  /** @param {Step} step */
  columns(step) {
    const { width, head_size, mlp_width, vocab_size } = this.trace.config;
    const sizes = { channel: width, head: head_size, neuron: mlp_width, vocabulary: vocab_size };
    return { ...sizes, id: 1, key: this.tokens.length }[step.axis] ?? 0;
  }

  /** The zoomed window, held within the step's matrix.
   * @param {Step} step @param {State} state @returns {{ rows: Span, cols: Span }} */
  window(step, state) {
    /** @param {Span | null} span @param {number} total @returns {Span} */
    const within = (span, total) =>
      span ? around((span[0] + span[1]) / 2, length(span), total) : [0, total];
    const cols = within(state.cols, this.columns(step));
    if (state.hide_first && step.name === "attn.weights" && cols[1] > 1) cols[0] ||= 1;
    return { rows: within(state.rows, this.tokens.length), cols };
  }

  /** Whether the sampler's settings bear on a moment. @param {Moment} moment */
  isSampled(moment) {
    return moment.index > this.moment("logits", null).index;
  }

  /** @param {Moment} moment @param {number | null} head */
  #about(moment, head) {
    const sampling = this.isSampled(moment) ? this.sampling : {};
    const { name: step, has_heads } = moment.step;
    return { ...this.ask, ...sampling, step, layer: moment.layer, head: has_heads ? head : null };
  }

  /** @param {Moment} moment @param {number | null} head null: all heads side by side
   * @param {Span} rows @param {Span} cols @param {[number, number]} fit */
  tile(moment, head, rows, cols, fit) {
    const ask = { ...this.#about(moment, head), rows, cols, fit };
    return this.source.get("api/tensor", ask, (bytes) => {
      const { values, integers } = decodeTensors(bytes);
      return new Tile(values, rows, cols, integers.stride, integers.where);
    });
  }

  /** The whole matrix shrunk to `fit`, then the zoomed window if that shows more.
   * @param {Moment} moment @param {number | null} head @param {{ rows: Span, cols?: Span }} view
   * @param {[number, number]} fit */
  tiles(moment, head, view, fit) {
    const joined = head === null && moment.step.has_heads ? this.heads : 1;
    /** @type {Span[]} */
    const [rows, cols] = [
      [0, this.tokens.length],
      [0, this.columns(moment.step) * joined],
    ];
    const wanted = [[rows, cols]];
    const zoomed = [view.rows, view.cols ?? cols];
    if (!same(zoomed, wanted[0]) && (rows[1] > fit[0] || cols[1] > fit[1])) wanted.push(zoomed);
    return Promise.all(wanted.map(([r, c]) => this.tile(moment, head, r, c, fit)));
  }

  /** @param {Moment} moment @param {number | null} head @param {number} row */
  async row(moment, head, row) {
    const ask = { ...this.#about(moment, head), rows: [row, row + 1] };
    return (await this.source.get("api/tensor", ask, decodeTensors)).values;
  }

  /** @param {Moment} moment @param {number} head @param {number} row @param {number | null} col
   * @returns {Promise<Cell>} */
  cell(moment, head, row, col) {
    return this.source.get("api/cell", { ...this.#about(moment, head), row, col }, decodeJson);
  }

  /** An even sample of a step's weights, or of their rows `ids`.
   * @param {Moment} moment @param {number | null} head @param {[number, number]} fit
   * @param {number[]} [ids] */
  weights(moment, head, fit, ids) {
    const { model, step, layer, head: which } = this.#about(moment, head);
    return this.source.get(
      "api/weights",
      { model, step, layer, head: which, fit, ids },
      (bytes) => {
        const { values, integers } = decodeTensors(bytes);
        return new Tile(values, [0, integers.shape[0]], [0, integers.shape[1]], integers.stride);
      },
    );
  }

  /** @param {Step} step @param {number} id @returns {Promise<Neighbour[]>} */
  async neighbours(step, id) {
    const ask = { model: this.ask.model, step: step.name, id };
    return (await this.source.get("api/neighbours", ask, decodeJson)).neighbours;
  }

  /** @param {number} row @param {Span} rows @returns {Promise<Predictions>} */
  predictions(row, rows) {
    return this.question("predictions", { row, rows });
  }

  /** A small picture of each head. @param {number} layer @param {boolean} skipFirst */
  thumbnails(layer, skipFirst) {
    const ask = { ...this.ask, layer, size: 32, skip_first: skipFirst };
    return this.source.get("api/heads", ask, (bytes) => {
      const { values, size } = decodeTensors(bytes);
      const [heads, side] = size;
      return range(0, heads).map((head) => {
        const weights = values.subarray(head * side * side, (head + 1) * side * side);
        const masked = weights.map((value, n) =>
          n % side > n / side && value === 0 ? -Infinity : value,
        );
        return new Tile(masked, [0, side], [0, side]);
      });
    });
  }

  /** @returns {Promise<HeadKinds>} */
  async kinds() {
    return (await this.source.get("api/kinds", { model: this.ask.model }, decodeJson)).kinds;
  }

  /** One position's attention, averaged over every head. @param {number} row */
  async attended(row) {
    return (await this.source.get("api/attended", { ...this.ask, row }, decodeTensors)).values;
  }
}
