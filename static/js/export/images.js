/** Saving the pictures on screen, under their caption, as PNG or SVG. */

import { byId, element } from "../core/dom.js";
import { Pen } from "../draw/pen.js";
import { Stage } from "../draw/stage.js";
import { download } from "../frame/files.js";
import { SvgContext } from "./svg.js";

const SCALE = 3;
const [MARGIN, CAPTION] = [20, 76];

export function attachImageSaving() {
  const shown = () => Stage.all.filter((stage) => stage.pen && stage.root.checkVisibility());
  byId("share-menu").addEventListener("beforetoggle", () => {
    for (const id of ["save-png", "save-svg"])
      Object.assign(byId(id), { disabled: !shown().length });
  });
  byId("save-png").onclick = () => {
    const { size, draw } = layOut(shown());
    const canvas = element("canvas", { width: size[0] * SCALE, height: size[1] * SCALE });
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.scale(SCALE, SCALE);
    draw(context);
    canvas.toBlob((blob) => blob && save(blob, "png"));
  };
  byId("save-svg").onclick = () => {
    const { size, draw } = layOut(shown());
    const context = new SvgContext(...size);
    draw(/** @type {any} */ (context));
    save(
      new Blob([new XMLSerializer().serializeToString(context.svg)], { type: "image/svg+xml" }),
      "svg",
    );
  };
}

/** @param {Blob} blob @param {string} ending */
function save(blob, ending) {
  byId("share-menu").hidePopover();
  download(blob, `gptwalk.${ending}`);
}

/** Side by side, in the page's order. @param {Stage[]} stages */
function layOut(stages) {
  const ordered = stages.toSorted(
    (a, b) => a.root.getBoundingClientRect().x - b.root.getBoundingClientRect().x,
  );
  const chips = byId("edits").checkVisibility() ? byId("edit-list").children : [];
  const edits = [...chips].map((chip) => chip.firstChild?.textContent).join("; ");
  const sizes = ordered.map((stage) => stage.size);
  const wide = sizes.reduce((total, [w]) => total + w + MARGIN, MARGIN);
  /** @type {[number, number]} */
  const size = [
    Math.ceil(wide),
    Math.ceil(
      Math.max(...sizes.map(([, h]) => h)) + CAPTION + 2 * MARGIN + (edits ? 2 * MARGIN : 0),
    ),
  ];
  const draw = (/** @type {CanvasRenderingContext2D} */ context) => {
    new Pen(context, ...size).fill({ x: 0, y: 0, w: size[0], h: size[1] }, "page");
    const note = { size: 15, bold: true, colour: "k", max: size[0] - 2 * MARGIN };
    if (edits)
      new Pen(context, ...size).text(
        `This pass is edited. ${edits}`,
        MARGIN,
        size[1] - 1.5 * MARGIN,
        note,
      );
    let x = MARGIN;
    for (const [n, stage] of ordered.entries()) {
      const pen = new Pen(context, ...sizes[n]);
      const figure = stage.root.parentElement;
      const words = (/** @type {string} */ selector) =>
        figure?.querySelector(selector)?.textContent.trim() ?? "";
      pen.text(stage.root.dataset.heading ?? words("h2, h3"), x, MARGIN + 10, {
        size: 21,
        bold: true,
        colour: "ink",
        max: sizes[n][0],
      });
      pen.paragraph(words(".sentence > span") || words(".sentence"), {
        x,
        y: MARGIN + 28,
        w: sizes[n][0],
        h: 0,
      });
      pen.turned([x, MARGIN + CAPTION], 0, () => stage.drawWith(pen));
      x += sizes[n][0] + MARGIN;
    }
  };
  return { size, draw };
}
