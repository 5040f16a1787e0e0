/** Any operation of a model whose code is not ours, if no other picture is true of it. */

import { tr } from "../../core/language.js";
import { roughly, say, strong } from "../../core/words.js";
import { drawCorners } from "./corners.js";
import { drawMove } from "./moves.js";

const LONGEST_CODE = 60;

/** @param {number[]} shape */
export const shapeText = (shape) => shape.join("×") || tr`one number`;

/** @param {string} text @returns {Word} */
const mono = (text) => ({ text, tone: "ink", mono: true });

/** @param {Operation} operation @returns {Word[]} */
export function wordsOf({ code, operands, more, result }) {
  const shapes = operands.map(({ shape }) => shapeText(shape));
  const listed =
    shapes.join(shapes.length > 2 || more ? ", " : tr` and `) + (more ? tr` and more` : "");
  const own = mono(code.length > LONGEST_CODE ? `${code.slice(0, LONGEST_CODE - 1)}…` : code);
  const made = strong(shapeText(result.shape), "accent");
  return listed ? say`${own} turns ${strong(listed)} into ${made}.` : say`${own} makes ${made}.`;
}

/** @param {Subject} subject @returns {Promise<Picture>} */
export async function operationNumbers({ pass, hookPoint, head }) {
  const operation = await pass.operation(hookPoint, head);
  return {
    words: wordsOf(operation),
    draw(pen, { t }) {
      const room = { ...pen.whole, h: pen.whole.h - 28 };
      drawCorners(pen, room, operation, pass.tokens, t, true);
    },
  };
}

/** @param {Subject} subject @returns {Promise<Idea>} */
export async function operationIdea({ pass, hookPoint, head }) {
  const operation = await pass.operation(hookPoint, head);
  const { move } = operation;
  const fate = move?.misplaced
    ? say` ${strong(roughly(move.misplaced), "k")} of the numbers land in another token's place.`
    : say` No number changes, and each stays with its token.`;
  return {
    headline: move?.misplaced
      ? tr`This puts values in other tokens' rows`
      : hookPoint.step.headline,
    words: [...wordsOf(operation), ...(move ? fate : [])],
    draw(pen, room, t) {
      if (move) drawMove(pen, room, operation, move, pass.tokens, t);
      else drawCorners(pen, room, operation, pass.tokens, t, false);
    },
  };
}
