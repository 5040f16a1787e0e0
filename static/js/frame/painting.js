/** Attention painted on tokens in the DOM. */

/** The strongest weight gets the full colour.
 * @param {HTMLElement[]} nodes one for each key @param {Float32Array | null} weights
 * @param {boolean} [hideFirst] */
export function paintAttention(nodes, weights, hideFirst = false) {
  const first = hideFirst && nodes.length > 1 ? 1 : 0;
  const most = weights ? Math.max(...weights.subarray(first)) || 1 : 1;
  for (const [key, node] of nodes.entries()) {
    const weight = (key >= first && weights?.[key]) || 0;
    const paint = `${Math.round((100 * weight) / most)}%`;
    if ((node.style.getPropertyValue("--paint") || "0%") !== paint) {
      node.style.setProperty("--paint", paint);
    }
  }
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
