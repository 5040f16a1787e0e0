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
