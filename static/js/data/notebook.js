/** In a notebook's frame, requests go to lab/widget.js, and from there to the kernel. */

import { tr } from "../core/language.js";
import { keyOf } from "./embedded.js";

export const inNotebook = document.querySelector("meta[name=notebook]") !== null;
// The server's own limit. Jupyter would hang up on the whole notebook at 10 MB.
const MOST_BYTES = 4 * 2 ** 20;

/** As `fetch` is. @param {string} path @param {string} [body] @param {AbortSignal} [signal]
 * @returns {Promise<Response>} */
export function askKernel(path, body, signal) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    // This one waits for a change, and a wrapped module is a copy that never changes.
    if (/^api\/script\?after=\d/.test(path)) return;
    if (body && new Blob([body]).size > MOST_BYTES) {
      const error = {
        message: tr`This is too large to send to the kernel.`,
        code: "body_too_large",
      };
      return resolve(Response.json({ error }, { status: 413 }));
    }
    const { port1: port, port2 } = new MessageChannel();
    /** @type {ReadableStreamDefaultController} */
    let parts;
    const hangUp = () => {
      port.postMessage("cancel");
      port.onmessage = null;
      port.close();
    };
    const stream = new ReadableStream({
      start(controller) {
        parts = controller;
      },
      cancel: hangUp,
    });
    const abort = () => {
      hangUp();
      parts.error(signal?.reason);
      reject(signal?.reason);
    };
    signal?.addEventListener("abort", abort);
    port.onmessage = ({ data: { status, data, end } }) => {
      if (status) resolve(new Response(status === 204 ? null : stream, { status }));
      if (data.length) parts.enqueue(data);
      if (!end) return;
      signal?.removeEventListener("abort", abort);
      parts.close();
      reject(new TypeError(tr`The kernel gave no reply.`));
    };
    parent.postMessage({ path, body, key: path + keyOf(JSON.parse(body ?? "{}")) }, "*", [port2]);
  });
}
