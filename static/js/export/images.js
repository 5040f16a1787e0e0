/** Saving the pictures on screen, under their caption, as PNG or SVG. */

import { byId, element } from "../core/dom.js";
import { tr } from "../core/language.js";
import { Pen } from "../draw/pen.js";
import { Stage } from "../draw/stage.js";
import { download } from "../frame/files.js";
import { SvgContext } from "./svg.js";

const SCALE = 3;
const [MARGIN, CAPTION] = [20, 76];

const shown = () => Stage.all.filter((stage) => stage.pen && stage.root.checkVisibility());

export function attachImageSaving() {
  for (const [ending, make] of Object.entries({ png, svg })) {
    const button = byId(`save-${ending}`);
    byId("share-menu").addEventListener("beforetoggle", () =>
      Object.assign(button, { disabled: !shown().length }),
    );
    button.onclick = async () => {
      byId("share-menu").hidePopover();
      download(await make(), `gptwalk.${ending}`);
    };
  }
}

/** @returns {Promise<Blob>} */
export function png() {
  const { size, draw } = layOut(shown());
  const canvas = element("canvas", { width: size[0] * SCALE, height: size[1] * SCALE });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(SCALE, SCALE);
  draw(context);
  return new Promise((resolve) => canvas.toBlob((blob) => blob && resolve(blob)));
}

export function svg() {
  const { size, draw } = layOut(shown());
  const context = new SvgContext(...size);
  draw(/** @type {any} */ (context));
  return new Blob([new XMLSerializer().serializeToString(context.svg)], { type: "image/svg+xml" });
}

/** Side by side, in the page's order. @param {Stage[]} stages */
function layOut(stages) {
  if (!stages.length) throw new Error(tr`This view has no picture to save as an image.`);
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
        tr`This pass is edited. ${edits}`,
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
