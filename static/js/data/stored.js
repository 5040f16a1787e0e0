/** A pass inside an exported file: windows of its tensors, and its cells with their operands. */

import { range } from "../core/numbers.js";
import { decodeJson } from "./decode.js";

/**
 * @typedef {{ values: string[], size: number[], shape: number[], follows: Record<string, "row" | "col"> | null, cells: string, head: number | null }} StoredPoint
 * @typedef {{ step: string, layer: number | null, head: number | null }} Asked
 */

export class StoredPass {
  /** @type {Map<string, Promise<any>>} */
  #unpacked = new Map();

  /** @param {{ ask: Record<string, unknown>, points: Record<string, StoredPoint> }} stored
   * @param {(name: string) => Promise<ArrayBuffer>} part */
  constructor({ ask, points }, part) {
    this.ask = ask;
    this.points = points;
    this.part = part;
  }

  /** A figure holds only a few steps, and one head of each. @param {Asked} place */
  holds(place) {
    const point = this.#point(place);
    return point !== undefined && (point.head === null || point.head === place.head);
  }

  /** As /api/tensor answers, but never shrunk. @param {Asked & { rows: Span, cols?: Span }} ask */
  async tensor(ask) {
    const found = await this.#window(ask, ask.rows, ask.cols);
    if (!found) return null;
    const entry = { dtype: "F32", shape: found.shape, data_offsets: [0, found.values.byteLength] };
    const header = JSON.stringify({ values: entry });
    const padded = header.padEnd(Math.ceil(header.length / 8) * 8);
    return new Blob([BigUint64Array.of(BigInt(padded.length)), padded, found.values]);
  }

  /** As /api/cell answers. Each row's most notable cell is stored, and the others follow from it.
   * @param {Asked & { row: number, col: number | null }} ask */
  async cell(ask) {
    const point = this.#point(ask);
    const stored = (await this.#read(point.cells, decodeJson))[(ask.head ?? 0) - (point.head ?? 0)][
      ask.row
    ];
    const col = ask.col ?? stored.col;
    const moved = col !== stored.col;
    const value = point.values.length
      ? (await this.#window(ask, [ask.row, ask.row + 1], [col, col + 1]))?.values[0]
      : stored.value;
    if (value === undefined || (moved && stored.token)) return null;
    const lacksInput = Object.values(stored.operands).some(
      ({ origin, values, part }) => !(values || part || this.holds(origin)),
    );
    const absent = stored.absent || lacksInput || (moved && !point.follows);
    const operands = Object.entries(absent ? {} : stored.operands).map(async ([name, operand]) => {
      const follows = point.follows?.[name];
      const origin = operand.origin && { ...operand.origin, ...(follows && { [follows]: col }) };
      const values =
        operand.values ??
        (await (operand.part ? this.#read(operand.part, floats) : this.#made(origin)));
      return [name, { origin, values: Array.from(values) }];
    });
    const cell = {
      ...stored,
      col,
      value,
      absent,
      shape: point.shape,
      edited: stored.edited && !moved,
    };
    const whole = { ...cell, operands: Object.fromEntries(await Promise.all(operands)) };
    return JSON.stringify(whole, (_, v) =>
      typeof v === "number" && !Number.isFinite(v) ? `${v}` : v,
    );
  }

  /** @param {Provenance} origin */
  async #made(origin) {
    /** @param {number | null} at @returns {Span | undefined} */
    const one = (at) => (at === null ? undefined : [at, at + 1]);
    return (await this.#window(origin, one(origin.row), one(origin.col)))?.values ?? [];
  }

  /** With no head, the heads lie side by side. @param {Asked} place @param {Span} [rows] @param {Span} [cols] */
  async #window(place, rows, cols) {
    const point = this.#point(place);
    if (!this.holds(place) || !point.values.length) return null;
    const [all, [heads, height, width]] = [await this.#values(point), point.size];
    const down = range(...(rows ?? [0, height]));
    const across = range(...(cols ?? [0, place.head === null ? heads * width : width]));
    const values = new Float32Array(down.length * across.length).map((_, n) => {
      const [row, col] = [down[Math.floor(n / across.length)], across[n % across.length]];
      const head = (place.head ?? Math.floor(col / width)) - (point.head ?? 0);
      return all[(head * height + row) * width + (col % width)];
    });
    return { values, shape: [down.length, across.length] };
  }

  /** A tensor may be stored in several parts, each of some heads. @param {StoredPoint} point */
  async #values({ values }) {
    const parts = await Promise.all(values.map((name) => this.#read(name, floats)));
    return parts.length === 1 ? parts[0] : new Float32Array(await new Blob(parts).arrayBuffer());
  }

  /** @param {Asked} place */
  #point({ step, layer }) {
    return this.points[`${step} ${layer ?? "None"}`];
  }

  /** @param {string} name @param {(bytes: ArrayBuffer) => any} decode */
  #read(name, decode) {
    const value = this.#unpacked.get(name) ?? this.part(name).then(decode);
    this.#unpacked.set(name, value);
    return value;
  }
}

/** All the first bytes come first, then all the second. @param {ArrayBuffer} planes */
function floats(planes) {
  const [bytes, count] = [new Uint8Array(planes), planes.byteLength / 4];
  return new Float32Array(bytes.map((_, n) => bytes[(n % 4) * count + (n >> 2)]).buffer);
}
