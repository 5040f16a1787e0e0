/** On a shared server: the QR code that lets the audience in, and what they are not offered. */

import { byId } from "../core/dom.js";
import { noteAudienceKey } from "../core/key.js";
import { bundle } from "../data/embedded.js";
import { attachSharing } from "./sharing.js";

/** @import { Api } from "../data/api.js" */

const QUIET = 4; // modules of white around the code

export class Invitation {
  /** For links that are shared, which must never carry the presenter's. @type {string | null} */
  audienceKey = null;
  /** @type {HTMLDialogElement} */
  #dialog = byId("invitation");

  /** @param {Api} api @param {() => State} now */
  constructor(api, now) {
    byId("invite").onclick = () => this.show();
    this.#dialog.onclick = ({ target }) =>
      target !== byId("invitation-link") && this.#dialog.close();
    this.#dialog.addEventListener(
      "keydown",
      ({ key }) => /^(Page|q$)/i.test(key) && this.#dialog.close(),
    );
    if (!bundle)
      api.send("api/access").then(
        (access) => {
          this.#prepare(access);
          if (access.role === "presenter") attachSharing(api, now);
        },
        () => {},
      );
  }

  show() {
    byId("share-menu").hidePopover();
    if (!byId("invite").hidden) this.#dialog.showModal();
  }

  /** @param {{ role: string, note: string | null, audience_key: string | null, invitation: string | null, qr: number[][] | null }} access */
  #prepare({ role, note, audience_key, invitation, qr }) {
    this.audienceKey = audience_key;
    document.documentElement.classList.toggle("audience", role === "audience");
    Object.assign(byId("role-note"), { textContent: note, hidden: !note });
    if (!qr) return;
    noteAudienceKey(audience_key ?? "");
    byId("invite").hidden = false;
    byId("invitation-link").textContent = invitation;
    /** @type {HTMLCanvasElement} */
    const canvas = byId("qr");
    canvas.width = canvas.height = qr.length + 2 * QUIET;
    const context = canvas.getContext("2d");
    for (const [y, row] of qr.entries()) {
      for (const [x, dark] of row.entries())
        if (dark) context?.fillRect(x + QUIET, y + QUIET, 1, 1);
    }
  }
}
