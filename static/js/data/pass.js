/** One traced pass, and every question that can be asked about it. */

import { around, length, range } from "../core/numbers.js";
import { needOf, stepOf } from "../core/steps.js";
import { same } from "../core/url.js";
import { decodeJson, decodeTensors } from "./decode.js";
import { Tile } from "./tile.js";

/** @import { Api } from "./api.js" */
/** @typedef {{ model: string, prompt: string, generated: number[], edits: Edit[] }} Ask */

/** @param {Sampling} from @returns {Sampling} */
export function samplingOf({ temperature, top_k, top_p, seed }) {
  return { temperature, top_k, top_p, seed };
}

export class Pass {
  /** Whether its tensors and cells are the gradients of the loss. */
  isBackward = false;
  /** @type {Pass | undefined} */
  #gradients;

  /** @param {Api} api @param {Ask} ask @param {Sampling} settings
   * @param {number} [picked] the token that the text goes on with, whatever is drawn */
  static open(api, ask, settings, picked) {
    const sampling = { ...samplingOf(settings), ...(picked !== undefined && { picked }) };
    const decode = (/** @type {ArrayBuffer} */ bytes) =>
      new Pass(api, ask, sampling, decodeJson(bytes));
    return api.get("api/trace", { ...ask, ...sampling }, decode);
  }

  /** @param {Api} api @param {Ask} ask @param {Sampling & { picked?: number }} sampling @param {Trace} trace */
  constructor(api, ask, sampling, trace) {
    this.api = api;
    this.ask = ask;
    this.sampling = sampling;
    this.trace = trace;
    /** Differs for other tokens or edits, and once the model's code or weights have changed. */
    this.identity = [ask, api.editionOf(ask.model)];
    /** The tokens in the window. Rows and key columns count these. */
    this.tokens = trace.tokens.slice(trace.cropped);
    this.layers = trace.config.layers ?? 0;
    this.heads = trace.config.heads ?? 0;
    /** Of heads that share their keys and values. */
    this.groups = trace.config.kv_heads ?? this.heads;
    const steps = Object.fromEntries(trace.steps.map((step) => [step.name, step]));
    /** @type {HookPoint[]} */
    this.hookPoints = [];
    for (const [index, { step, layer, inputs }] of trace.timeline.entries()) {
      const read = inputs.map((input) => this.hookPoints[input]);
      const place = trace.elsewhere[`${step} ${layer}`];
      const own = place ? { ...steps[step], ...place } : steps[step];
      this.hookPoints.push({ index, step: own, layer, inputs: read });
    }
    const last = this.hookPoints.findLast(({ layer }) => layer !== null);
    if (last) last.step.ends_block = true;
  }

  /** The same prompt after other tokens were written.
   * @param {number[]} generated @param {number} [picked] */
  after(generated, picked, sampling = this.sampling) {
    return Pass.open(this.api, { ...this.ask, generated }, sampling, picked);
  }

  /** The same steps, with gradients in place of their values. */
  get gradients() {
    this.#gradients ??= Object.assign(new Pass(this.api, this.ask, this.sampling, this.trace), {
      isBackward: true,
      hookPoints: this.hookPoints,
    });
    return this.#gradients;
  }

  /** The same tokens under other edits. @param {Edit[]} edits */
  under(edits) {
    return Pass.open(this.api, { ...this.ask, edits }, this.sampling, this.sampling.picked);
  }

  /** Whether edits have left the sampler no chances to draw from. */
  get broken() {
    return Number.isNaN(this.trace.draw.chosen.chances[stepOf("logits")]);
  }

  /** The token that follows has two chances, which are named alike everywhere. */
  get chances() {
    const { chances } = this.trace.draw.chosen;
    return { model: chances[stepOf("logits")], sampler: chances[stepOf("probabilities")] };
  }

  /** A question that is answered in JSON. @param {string} path @param {object} [more] */
  question(path, more) {
    return this.api.get(`api/${path}`, { ...this.ask, ...more }, decodeJson);
  }

  /** The nearest hook point that this model has. @param {string} step @param {number | null} layer */
  hookPoint(step, layer) {
    const named = this.hookPoints.filter((hookPoint) => hookPoint.step.name === step);
    const inLayer = named.find((each) => (each.layer ?? Infinity) >= (layer ?? 0));
    return inLayer ?? named.at(-1) ?? this.#nearLine(step, layer) ?? this.hookPoints[0];
  }

  /** A step with no role is named after its line, which moves as its file is edited.
   * @param {string} step @param {number | null} layer */
  #nearLine(step, layer) {
    const [, line, operation] = step.match(/^line(\d+)(\.\w+)/) ?? [];
    const distance = (/** @type {HookPoint} */ { step }) =>
      Math.abs(step.line - Number(line)) + (step.name.includes(operation) ? 0 : 3);
    return this.hookPoints
      .filter((each) => line && each.step.extent && (each.layer ?? layer) === layer)
      .sort((a, b) => distance(a) - distance(b))[0];
  }

  /** As `at`, for a role that a model may do without. @param {Role} role @param {number} layer */
  ifAny(role, layer) {
    const found = this.at(role, layer);
    return found.step.role === role && found.layer === layer ? found : null;
  }

  /** The last step of a block's attention, or of its MLP. @param {number} layer @param {boolean} ofMlp */
  endOf(layer, ofMlp) {
    const last = this.hookPoints.findLast((each) => each.layer === layer) ?? this.hookPoints[0];
    if (ofMlp) return this.ifAny("MLP residual", layer) ?? last;
    const update = this.ifAny("attention update", layer) ?? this.at("blend", layer);
    return this.ifAny("attention residual", layer) ?? update;
  }

  /** The step that plays a role, such as this block's attention weights.
   * @param {Role} role @param {number | null} [layer] */
  at(role, layer = null) {
    return this.hookPoint(stepOf(role), layer);
  }

  /** The steps that cut one value into q, k and v, in that order. @param {HookPoint} qkv */
  partsOf(qkv) {
    const rank = (/** @type {HookPoint} */ { step }) => "qkv".indexOf(step.variable);
    return this.hookPoints
      .filter(({ inputs }) => inputs[0] === qkv)
      .sort((a, b) => rank(a) - rank(b));
  }

  /** Whether the tokens that an edit names are all in the window. @param {Edit} edit */
  holds({ step, row, col }) {
    const key = this.hookPoint(step, 0).step.axis === "key" ? col : 0;
    return Math.max(row ?? 0, key ?? 0) < this.tokens.length;
  }

  /** The selection, held within what this pass has. @param {State} state */
  selection(state) {
    const last = this.tokens.length - 1;
    const head = Math.min(state.head, Math.max(0, this.heads - 1));
    const layer = Math.min(state.layer, Math.max(0, this.layers - 1));
    // The last token predicts nothing, so it gets no gradient.
    const usual = state.backward && state.view === "walk" ? Math.max(0, last - 1) : last;
    return { layer, head, row: Math.min(state.row ?? usual, last) };
  }

  /** @param {Step} step */
  columns(step) {
    if (step.columns) return step.columns;
    const { width, head_size, mlp_width, vocab_size } = this.trace.config;
    if (step.axis === "qkv") return (this.heads + 2 * this.groups) * (head_size ?? 0);
    const sizes = { channel: width, head: head_size, neuron: mlp_width, vocabulary: vocab_size };
    return (
      { ...sizes, id: 1, expert: 1, other: 1, flat: 1, key: this.tokens.length }[step.axis] ?? 0
    );
  }

  /** The zoomed window, held within the step's matrix.
   * @param {Step} step @param {State} state @returns {{ rows: Span, cols: Span }} */
  window(step, state) {
    /** @param {Span | null} span @param {number} total @returns {Span} */
    const within = (span, total) =>
      span ? around((span[0] + span[1]) / 2, length(span), total) : [0, total];
    const cols = within(state.cols, this.columns(step));
    if (state.hide_first && step.role === "attention weights" && cols[1] > 1) cols[0] ||= 1;
    return { rows: within(state.rows, this.tokens.length), cols };
  }

  /** Whether the sampler's settings bear on a hookPoint. @param {HookPoint} hookPoint */
  isSampled(hookPoint) {
    return hookPoint.index > this.at("logits").index;
  }

  /** @param {HookPoint} hookPoint @param {number | null} head */
  #about(hookPoint, head) {
    const sampling = this.isSampled(hookPoint) ? this.sampling : {};
    const { name: step, has_heads } = hookPoint.step;
    return {
      ...this.ask,
      ...sampling,
      step,
      layer: hookPoint.layer,
      head: has_heads ? head : null,
      ...(this.isBackward && { gradient: true }),
    };
  }

  /** @param {HookPoint} hookPoint @param {number | null} head null: all heads side by side
   * @param {Span} rows @param {Span} cols @param {[number, number]} fit */
  tile(hookPoint, head, rows, cols, fit) {
    const ask = { ...this.#about(hookPoint, head), rows, cols, fit };
    return this.api.get("api/tensor", ask, (bytes) => {
      const { values, integers } = decodeTensors(bytes);
      return new Tile(values, rows, cols, integers.stride, integers.where);
    });
  }

  /** The whole matrix shrunk to `fit`, then the zoomed window if that shows more.
   * @param {HookPoint} hookPoint @param {number | null} head @param {{ rows: Span, cols?: Span }} view
   * @param {[number, number]} fit */
  tiles(hookPoint, head, view, fit) {
    const joined = head === null && hookPoint.step.has_heads ? this.heads : 1;
    /** @type {Span[]} */
    const [rows, cols] = [
      [0, this.tokens.length],
      [0, this.columns(hookPoint.step) * joined],
    ];
    const wanted = [[rows, cols]];
    const zoomed = [view.rows, view.cols ?? cols];
    if (!same(zoomed, wanted[0]) && (rows[1] > fit[0] || cols[1] > fit[1])) wanted.push(zoomed);
    return Promise.all(wanted.map(([r, c]) => this.tile(hookPoint, head, r, c, fit)));
  }

  /** @param {HookPoint} hookPoint @param {number | null} head @param {number} row */
  async row(hookPoint, head, row) {
    return (await this.rows(hookPoint, head, [row, row + 1]))[0];
  }

  /** Some whole rows. @param {HookPoint} hookPoint @param {number | null} head @param {Span} rows */
  async rows(hookPoint, head, rows) {
    const ask = { ...this.#about(hookPoint, head), rows };
    const { values, size } = await this.api.get("api/tensor", ask, decodeTensors);
    return range(0, size[0]).map((n) => values.subarray(n * size[1], (n + 1) * size[1]));
  }

  /** @param {HookPoint} hookPoint @param {number} head @param {number} row @param {number | null} col
   * @returns {Promise<Cell>} */
  cell(hookPoint, head, row, col) {
    return this.api.get("api/cell", { ...this.#about(hookPoint, head), row, col }, decodeJson);
  }

  /** An even sample of a step's weights, or of their rows `ids`.
   * @param {HookPoint} hookPoint @param {number[]} [ids] */
  weights(hookPoint, ids) {
    const { model, step, layer } = this.#about(hookPoint, null);
    const { fit } = needOf(hookPoint.step, "weights");
    return this.api.get("api/weights", { model, step, layer, fit, ids }, (bytes) => {
      const { values, integers } = decodeTensors(bytes);
      return new Tile(values, [0, integers.shape[0]], [0, integers.shape[1]], integers.stride);
    });
  }

  /** @param {HookPoint} hookPoint @param {number} head @returns {Promise<Operation>} */
  async operation(hookPoint, head) {
    const ask = { ...this.#about(hookPoint, head), ...needOf(hookPoint.step, "operation") };
    return (await this.api.get("api/operation", ask, decodeJson)).operation;
  }

  /** @param {Step} step @param {number} id @returns {Promise<Neighbour[]>} */
  async neighbours(step, id) {
    const ask = { model: this.ask.model, step: step.name, id, ...needOf(step, "neighbours") };
    return (await this.api.get("api/neighbours", ask, decodeJson)).neighbours;
  }

  /** @param {number} row @param {Span} rows @returns {Promise<Predictions>} */
  predictions(row, rows) {
    return this.question("predictions", { row, rows });
  }

  /** @param {number} row @returns {Promise<BlockOverview[]>} */
  async map(row) {
    return (await this.question("map", { row })).blocks;
  }

  /** @param {number} row @returns {Promise<Backflow>} */
  async backflow(row) {
    return (await this.question("backflow", { row })).backflow;
  }

  /** @param {HookPoint} update of attention or an MLP @param {number} row @returns {Promise<Meaning>} */
  async meaning({ step, layer }, row) {
    return (await this.question("meaning", { step: step.name, layer, row })).meaning;
  }

  /** @param {number} row @returns {Promise<Tally>} */
  async tally(row) {
    return (await this.question("tally", { row })).tally;
  }

  /** A small picture of each head. @param {number} layer @param {boolean} skipFirst */
  thumbnails(layer, skipFirst) {
    const ask = { ...this.ask, layer, ...needOf("heads", "thumbnails"), skip_first: skipFirst };
    return this.api.get("api/heads", ask, (bytes) => {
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
    return (await this.api.get("api/kinds", { model: this.ask.model }, decodeJson)).kinds;
  }

  /** One position's attention, averaged over every head. @param {number} row */
  async attended(row) {
    return (await this.api.get("api/attended", { ...this.ask, row }, decodeTensors)).values;
  }
}
