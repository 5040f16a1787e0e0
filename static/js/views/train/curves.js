/** The loss on the training batches and on unseen text, against two simple ways to guess. */

import { tr } from "../../core/language.js";
import { count, number, say, strong } from "../../core/words.js";
import { Plot } from "../../draw/plot.js";

/** @import { Pen } from "../../draw/pen.js" */
/** @import { History } from "./history.js" */

const OVERFITTED = 0.1; // this far above its lowest, the validation loss has turned for real

/** @param {History} history @param {number} [upTo] */
const checked = ({ steps }, upTo = Infinity) =>
  steps.flatMap(({ step, validation_loss: loss }) =>
    loss === null || step > upTo ? [] : [{ step, loss }],
  );

/** @param {History | null} history @param {Snapshot | undefined} snapshot @returns {Word[]} */
export function describeLoss(history, snapshot) {
  if (!history?.began || !snapshot) {
    return say`A new GPT starts from random weights, and learns to guess each next character of the text. The loss is its surprise at the true one: lower is better.`;
  }
  const { uniform_loss, bigram_loss, vocab_size } = history.began;
  const checks = checked(history, snapshot.step);
  const { loss } = checks[checks.length - 1];
  const best = checks.reduce((a, b) => (b.loss < a.loss ? b : a));
  const now = strong(number(loss), "accent");
  if (!snapshot.step) {
    return say`Untrained, its loss is ${now}. A blind guess among ${vocab_size} characters scores ln ${vocab_size} = ${strong(number(uniform_loss))}.`;
  }
  if (loss > best.loss + OVERFITTED) {
    return say`It is ${strong(tr`overfitting`)}: learning the training text by heart. On unseen text the loss was lowest at step ${best.step}, ${strong(number(best.loss))}, and has climbed to ${now}.`;
  }
  const verdict =
    loss < bigram_loss
      ? say`That beats the bigram's ${strong(number(bigram_loss))}, so it must be reading more than the last character.`
      : say`A bigram, which looks only at the last character, still does better: ${strong(number(bigram_loss))}.`;
  return say`After ${snapshot.step} steps, its loss on text that it has never trained on is ${now}. ${verdict}`;
}

/** @param {Pen} pen @param {History | null} history @param {Snapshot | undefined} snapshot
 * @param {History | null} versus another run, whose validation loss is overlaid */
export function drawCurves(pen, history, snapshot, versus) {
  const { whole } = pen;
  if (!history?.began || !history.asked) {
    pen.outline(whole, "line", 1, 12);
    const words =
      history?.asked && !history.ended ? tr`Starting…` : tr`Choose a text and press Train`;
    const centre = /** @type {Point} */ ([whole.x + whole.w / 2, whole.y + whole.h / 2]);
    return void pen.text(words, ...centre, { size: 18, align: "center" });
  }
  const { uniform_loss, bigram_loss, vocab_size } = history.began;
  const checks = checked(history);
  const batches = history.steps.flatMap(({ step, train_loss: loss }) =>
    loss === null ? [] : [{ step, loss }],
  );
  const theirs = versus ? checked(versus) : [];
  const steps = Math.max(history.asked.recipe.steps, theirs.at(-1)?.step ?? 0);
  const losses = [...checks, ...batches, ...theirs].map(({ loss }) => loss);
  const low = Math.min(1, Math.floor(Math.min(...losses)));
  const high = Math.max(uniform_loss, ...losses) + 0.25;
  const plot = new Plot(whole, [0, steps], [low, high]);
  const { box } = plot;
  plot.drawAxes(pen, tr`steps of training`);
  for (const [name, loss] of /** @type {[string, number][]} */ ([
    [tr`uniform guess: ln ${vocab_size} =`, uniform_loss],
    [tr`bigram:`, bigram_loss],
  ])) {
    const [, y] = plot.at(0, loss);
    for (let x = 0; x < box.w - 6; x += 11) pen.fill({ x: box.x + x, y, w: 6, h: 1.5 }, "soft");
    pen.text(`${name} ${number(loss)}`, box.x + box.w, y - 10, { size: 14, align: "right" });
  }
  const place = (/** @type {{ step: number, loss: number }} */ { step, loss }) =>
    plot.at(step, loss);
  pen.faded(0.6, () => pen.line(batches.map(place), "k", 1.25));
  pen.line(theirs.map(place), "v", 3);
  pen.line(checks.map(place), "accent", 3);
  for (const [n, [name, colour]] of [
    [tr`validation: unseen text`, "accent"],
    [tr`train: each batch`, "k"],
    ...(versus ? [[tr`validation of ${versus.name}`, "v"]] : []),
  ].entries()) {
    const y = box.y + box.h - (versus ? 54 : 34) + n * 20;
    pen.fill({ x: box.x + 10, y: y - 1.5, w: 18, h: 3 }, colour);
    pen.text(name, box.x + 35, y, { size: 14, bold: true, colour });
  }
  for (const { step } of history.snapshots) {
    const loss = history.steps[step].validation_loss ?? NaN;
    const [x, y] = plot.at(step, loss);
    pen.dot([x, y], step === snapshot?.step ? 7 : 4, "accent");
    if (step !== snapshot?.step) continue;
    pen.dot([x, y], 3, "page");
    const style = { size: 16, bold: true, mono: true, colour: "accent" };
    const late = x > box.x + box.w - 60;
    pen.text(number(loss), x + (late ? 4 : 10), y - 17, {
      ...style,
      align: late ? "right" : "left",
    });
  }
  pen.region(box, (x) => {
    const at = plot.valueAt(x);
    const away = (/** @type {Snapshot} */ { step }) => Math.abs(step - at);
    const [nearest] = history.snapshots.toSorted((a, b) => away(a) - away(b));
    if (!nearest) return null;
    const { step, train_loss, validation_loss } = history.steps[nearest.step];
    const train = train_loss === null ? "" : tr`, train ${number(train_loss, 4)}`;
    const tip = tr`step ${count(step)}: validation ${number(validation_loss ?? NaN, 4)}${train}`;
    return { tip, go: { snapshot: step } };
  });
}
