/** Small helpers for the DOM. Text only ever enters it as text. */

/**
 * @template {Element} [T=HTMLElement]
 * @param {string} id
 * @returns {T}
 */
export function byId(id) {
  return /** @type {T} */ (/** @type {Element} */ (document.getElementById(id)));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {(Node | string)[]} children
 */
export function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  made.append(...children);
  return made;
}

/** @param {Word[]} words */
export function wordNodes(words) {
  return words.map((word) =>
    typeof word === "string"
      ? word
      : element("b", { className: `tone-${word.tone}${word.mono ? " mono" : ""}` }, word.text),
  );
}

/** The index in `data-index` of whatever an event happened in. @param {Event} event */
export function indexAt(event) {
  const found = event.target instanceof Element ? event.target.closest("[data-index]") : null;
  return found instanceof HTMLElement ? Number(found.dataset.index) : null;
}

/** @template {HTMLElement} T @param {T} node @param {number} index */
export function indexed(node, index) {
  node.dataset.index = String(index);
  return node;
}

/** Gives a select the choices 0 to `count` − 1.
 * @param {HTMLSelectElement} select @param {number} count @param {number} value */
export function offerNumbers(select, count, value) {
  if (select.length !== count) {
    select.replaceChildren(...Array.from({ length: count }, (_, n) => new Option(String(n))));
  }
  select.value = String(value);
}

/** Scroll `parent`, and nothing else, until `node` is well inside it.
 * @param {HTMLElement} parent a positioned element @param {HTMLElement} node */
export function reveal(parent, node) {
  const { scrollLeft, scrollTop, clientWidth, clientHeight } = parent;
  const { offsetLeft, offsetTop, offsetWidth, offsetHeight } = node;
  const margin = clientWidth / 8;
  if (
    offsetLeft < scrollLeft + margin ||
    offsetLeft + offsetWidth > scrollLeft + clientWidth - margin
  ) {
    parent.scrollLeft = offsetLeft + Math.min(offsetWidth, clientWidth) / 2 - clientWidth / 2;
  }
  if (offsetTop < scrollTop || offsetTop + offsetHeight > scrollTop + clientHeight) {
    parent.scrollTop = offsetTop + offsetHeight / 2 - clientHeight / 2;
  }
}

/** As `reveal`, once the rest of the step is written, so that the page is laid out only once.
 * @type {typeof reveal} */
export const revealSoon = (parent, node) => queueMicrotask(() => reveal(parent, node));

/** @param {HTMLInputElement} slider @param {number} value */
export function slideTo(slider, value) {
  slider.valueAsNumber = value;
  slider.style.setProperty("--done", `${(100 * value) / Number(slider.max)}%`);
}

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** The name of the hidden frame in which an export is recorded. */
export const RECORDER = "gptwalk-recorder";

export const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

const NOTICEABLE = 300; // ms
let dimming = 0;

/** A timer does the dimming: a delayed CSS transition would take a core from the model meanwhile.
 * @param {boolean} busy */
export function markBusy(busy) {
  const main = byId("main");
  if (busy && main.ariaBusy === "true" && dimming) return;
  main.ariaBusy = String(busy);
  main.classList.remove("waiting");
  clearTimeout(dimming);
  dimming = busy ? setTimeout(() => main.classList.add("waiting"), NOTICEABLE) : 0;
}

/** Resolves once the picture for the current state is drawn. @returns {Promise<void>} */
export function untilIdle() {
  const main = byId("main");
  return new Promise((resolve) => {
    const look = () => {
      if (main.ariaBusy === "true") return;
      observer.disconnect();
      resolve();
    };
    const observer = new MutationObserver(look);
    observer.observe(main, { attributeFilter: ["aria-busy"] });
    look();
  });
}
