/** Requests to our server. Addresses are relative, so the page works under a path prefix. */

import { credentials } from "../core/key.js";
import { tr } from "../core/language.js";
import { parseJson } from "./decode.js";
import { answer, bundle } from "./embedded.js";
import { askKernel, inNotebook } from "./notebook.js";

export class ServerError extends Error {
  /** @param {{ message: string, code: string, param?: string | null, characters?: string[], words?: string[], suggestion?: string }} error */
  constructor(error) {
    super(error.message);
    this.code = error.code;
    this.param = error.param;
    this.characters = error.characters ?? [];
    this.words = error.words ?? [];
    this.suggestion = error.suggestion ?? "";
  }
}

const unreachable = () =>
  new ServerError({
    message: tr`The gptwalk server does not answer. Check that it is still running.`,
    code: "unreachable",
  });

/** @param {unknown} error */
export const isAbort = (error) => error instanceof DOMException && error.name === "AbortError";

/** @param {unknown} error @returns {never} */
function rethrow(error) {
  throw isAbort(error) ? error : unreachable();
}

/** @typedef {(path: string, body: string | undefined, reply: Promise<Response>) => void} Watcher */
/** @type {Watcher | null} */
let watcher = null;

/** @param {Watcher} watch is told of every request as it is sent, with a copy of its reply */
export function watchReplies(watch) {
  watcher = watch;
}

/** @param {string} path @param {string} [body] @param {AbortSignal} [signal] */
function send(path, body, signal) {
  if (bundle) return answer(path, body);
  if (inNotebook) return askKernel(path, body, signal).catch(rethrow);
  const headers = { ...credentials(), ...(body && { "Content-Type": "application/json" }) };
  return fetch(path, { method: body ? "POST" : "GET", headers, body, signal }).catch(rethrow);
}

/** A POST, or a GET if there is no body.
 * @param {string} path @param {string} [body] @param {AbortSignal} [signal] */
export async function request(path, body, signal) {
  const sent = send(path, body, signal);
  watcher?.(
    path,
    body,
    sent.then((response) => response.clone()),
  );
  const response = await sent;
  if (response.ok) return response;
  const reply = await response.json().catch(() => null);
  // A proxy's word that our server is away, or the server's own that it is going.
  if (response.status === 503 || (response.status >= 502 && !reply?.error)) throw unreachable();
  throw new ServerError(
    reply?.error ?? { message: tr`The server failed (${response.status}).`, code: "failed" },
  );
}

/** @param {Response} response */
export const bytesOf = (response) => response.arrayBuffer().catch(rethrow);

/** Each line of a stream of JSON lines. A line with an error is thrown.
 * @param {string} path @param {object} ask @param {AbortSignal} [signal]
 * @returns {AsyncGenerator<any>} */
export async function* lines(path, ask, signal) {
  const response = await request(path, JSON.stringify(ask), signal);
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  while (reader) {
    const { done, value } = await reader.read().catch(rethrow);
    if (done) return;
    const whole = (pending + value).split("\n");
    pending = whole.pop() ?? "";
    for (const line of whole) {
      const event = parseJson(line);
      if (event.error) throw new ServerError(event.error);
      yield event;
    }
  }
}

/** `fetch` cannot tell how much of a large body has been sent.
 * @param {string} path @param {FormData} form @param {(share: number) => void} progress */
export function upload(path, form, progress) {
  if (inNotebook) {
    const message = tr`In a notebook, open a model's files with lab.load(path).`;
    return Promise.reject(new ServerError({ message, code: "refused" }));
  }
  const sending = Object.assign(new XMLHttpRequest(), { responseType: "json" });
  sending.upload.onprogress = ({ loaded, total }) => progress(loaded / total);
  sending.open("POST", path);
  for (const [name, value] of Object.entries(credentials())) sending.setRequestHeader(name, value);
  return new Promise((resolve, reject) => {
    sending.onloadend = () => {
      const { status, response } = sending;
      if (status === 200) resolve(response);
      else reject(response?.error ? new ServerError(response.error) : unreachable());
    };
    sending.send(form);
  });
}
