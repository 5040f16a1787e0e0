/** The one way in for data: remembers recent answers, and cancels those no longer wanted. */

import { bytesOf, lines, request } from "./http.js";

const BUDGET = 8 * 2 ** 20; // bytes

/** @typedef {{ value: Promise<any>, bytes: number, wanted: number, pending: AbortController | null }} Entry */

export class Api {
  /** In order of last use. @type {Map<string, Entry>} */
  #entries = new Map();
  #bytes = 0;
  #epoch = 0;
  /** @type {Map<string, number>} */
  #editions = new Map();

  /** Call when the state changes. Requests that the new state does not repeat are cancelled. */
  moveOn() {
    const epoch = ++this.#epoch;
    setTimeout(() => {
      for (const [key, entry] of this.#entries) {
        if (entry.pending && entry.wanted < epoch) this.#drop(key, entry);
      }
    });
  }

  /**
   * @template T
   * @param {string} path @param {object} ask @param {(bytes: ArrayBuffer) => T} decode
   * @returns {Promise<T>}
   */
  get(path, ask, decode) {
    const body = JSON.stringify(ask);
    const key = path + body;
    const entry = this.#entries.get(key) ?? this.#fetch(key, path, body, decode);
    entry.wanted = this.#epoch;
    this.#entries.delete(key);
    this.#entries.set(key, entry);
    return entry.value;
  }

  /** @returns {Promise<{ default: string, models: ModelEntry[] }>} */
  models() {
    return this.send("api/models");
  }

  /** A request whose answer is not remembered. With no `ask`, a GET.
   * @param {string} path @param {object} [ask] */
  async send(path, ask) {
    const response = await request(path, ask && JSON.stringify(ask));
    return response.status === 204 ? null : response.json();
  }

  stream = lines;

  /** How often a model has been forgotten. @param {string} model */
  editionOf(model) {
    return this.#editions.get(model) ?? 0;
  }

  /** Drop the answers about a model whose name may come to mean another. @param {string} model */
  forget(model) {
    this.#editions.set(model, this.editionOf(model) + 1);
    for (const [key, entry] of this.#entries) {
      if (key.includes(`"model":${JSON.stringify(model)}`)) this.#drop(key, entry);
    }
  }

  /** @param {string} key @param {string} path @param {string} body
   * @param {(bytes: ArrayBuffer) => unknown} decode */
  #fetch(key, path, body, decode) {
    const pending = new AbortController();
    const value = request(path, body, pending.signal)
      .then(bytesOf)
      .then((bytes) => {
        pending.signal.throwIfAborted();
        Object.assign(entry, { pending: null, bytes: bytes.byteLength + key.length });
        this.#bytes += entry.bytes;
        for (const [oldKey, old] of this.#entries) {
          if (this.#bytes <= BUDGET) break;
          if (!old.pending) this.#drop(oldKey, old);
        }
        return decode(bytes);
      });
    /** @type {Entry} */
    const entry = { value, bytes: 0, wanted: this.#epoch, pending };
    value.catch(() => this.#drop(key, entry));
    return entry;
  }

  /** @param {string} key @param {Entry} entry */
  #drop(key, entry) {
    if (this.#entries.get(key) !== entry) return;
    entry.pending?.abort();
    this.#entries.delete(key);
    this.#bytes -= entry.bytes;
  }
}
