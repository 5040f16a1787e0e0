/** The notebook's half of widget.py: it holds the page's frame, and passes its requests on.
 * Each comes with a port of its own, from static/js/data/notebook.js. */

const LOOK_EVERY = 500; // ms, for the picture to come to rest
const MOST_LOOKS = 120;
const STILL_WIDTH = 1000;

function render({ model, el }) {
  /** What takes each reply's parts, by the request's name. */
  const open = new Map();
  const leaving = new AbortController();
  const frame = Object.assign(document.createElement("iframe"), {
    title: "gptwalk",
    allow: "fullscreen; clipboard-write",
    style: `width: 100%; height: ${model.get("height")}px; border: 0`,
  });
  const hiding = document.createElement("style");
  hiding.textContent = `#${model.get("keepsake")} { display: none; }`;

  /** Returns what cancels it. */
  function ask(request, take) {
    const name = Math.random().toString(36).slice(2); // every view of the widget hears every reply
    open.set(name, take);
    model.send({ ...request, ask: name });
    return () => open.delete(name) && model.send({ cancel: name });
  }

  function hear({ notes }, [view]) {
    let at = view.byteOffset ?? 0;
    for (const { ask: name, status, end, bytes } of notes) {
      const data = new Uint8Array((view.buffer ?? view).slice(at, at + bytes));
      at += bytes;
      open.get(name)?.({ status, end, data });
      if (end) open.delete(name);
    }
  }

  /** The kernel is gone, or this view is. The saved page comes back. */
  function leave() {
    if (leaving.signal.aborted) return;
    leaving.abort();
    model.off("msg:custom", hear);
    frame.remove();
    hiding.remove();
    if (!kernel?.isDisposed) for (const name of open.keys()) model.send({ cancel: name });
    open.clear();
  }

  addEventListener(
    "message",
    ({ source, data, ports: [port] }) => {
      if (!port || source !== frame.contentWindow) return;
      port.onmessage = ask(data, (part) => {
        port.postMessage(part, [part.data.buffer]);
        if (part.end) port.close();
      });
    },
    { signal: leaving.signal },
  );
  model.on("msg:custom", hear);
  // Only JupyterLab says when a kernel ends.
  const kernel = model.widget_manager?.kernel;
  kernel?.disposed?.connect(leave);
  kernel?.statusChanged?.connect((_, status) => /restarting|dead/.test(status) && leave());
  // Until a kernel answers, the saved page stands in.
  ask({ path: "" }, ({ status, data }) => {
    if (!status) return;
    frame.srcdoc = new TextDecoder().decode(data);
    frame.onload = () => takeStill(frame, (still) => model.send({ still }));
    el.append(frame);
    document.head.append(hiding);
  });
  return leave;
}

/** The opening picture, once it rests or just before the reader changes it. */
function takeStill(frame, keep) {
  const page = frame.contentDocument;
  let [before, looks] = [null, 0];
  const timer = setInterval(look, LOOK_EVERY);
  for (const kind of ["keydown", "pointerdown"])
    page?.addEventListener(kind, () => look(true), { capture: true, once: true });

  function look(isLast = false) {
    if (looks >= MOST_LOOKS) return clearInterval(timer);
    const still = page && pictureOf(page);
    const rests = still && (isLast || still === before);
    if (rests) keep(still);
    [before, looks] = [still, rests || isLast ? MOST_LOOKS : looks + 1];
  }
}

function pictureOf(page) {
  const shown = page.querySelectorAll("main[aria-busy=false] .view:not([hidden]) canvas");
  const [canvas] = [...shown].sort((a, b) => b.clientWidth - a.clientWidth);
  if (!canvas?.clientWidth || !canvas.height) return null;
  const width = Math.min(canvas.width, STILL_WIDTH);
  const height = Math.round((width * canvas.height) / canvas.width);
  const copy = Object.assign(document.createElement("canvas"), { width, height });
  const context = copy.getContext("2d");
  context.fillStyle = getComputedStyle(page.body).backgroundColor;
  context.fillRect(0, 0, width, height);
  context.drawImage(canvas, 0, 0, width, height);
  return copy.toDataURL("image/jpeg", 0.85);
}

export default { render };
