/** The Map's headline and sentence, for each stretch of the pass. */

import { isFigure } from "../../core/address.js";
import { tr } from "../../core/language.js";
import { stepOf } from "../../core/steps.js";
import { counted, roughly, say, strong, token } from "../../core/words.js";

/** @import { Mapped } from "./index.js" */

/** The one or two lanes that send the selected token most in the open block. @param {Mapped} mapped */
export function sourcesOf({ blocks, layer, row }) {
  const own = blocks[layer].ribbons.filter(({ to }) => to === row);
  return own
    .filter(({ share }, n) => n < 2 && share > own[0].share / 3)
    .map(({ source }) => source);
}

/** @param {RunningGuess} guess */
function change({ token: piece, before, probability }) {
  if (Number.isNaN(probability))
    return say`An edit has turned the stream to ${strong("NaN", "v")}.`;
  const [was, is] = [before, probability].map(roughly);
  const verb = probability > before ? tr`climbs` : tr`falls`;
  const how = was === is ? say`stays at` : say`${verb} from ${was} to`;
  return say`The chance of ${token(piece)} ${how} ${strong(is, "accent")}.`;
}

/** @param {Mapped} mapped @returns {{ headline: string, words: Word[] }} */
export function captionOf(mapped) {
  const { pass, blocks, layer, row, stretch, hookPoint, state } = mapped;
  const { candidates, chosen } = pass.trace.draw;
  const own = token(pass.tokens[row], "q");
  const last = token(pass.tokens[pass.tokens.length - 1], "q");
  const best = pass.broken
    ? say`nothing, since an edit has turned it to ${strong("NaN", "v")}`
    : say`${token(candidates[0].token, "accent")}, at ${strong(roughly(candidates[0].chances[stepOf("logits")]), "accent")}`;
  const where = pass.layers > 1 ? tr`In block ${layer}, ` : tr`Here `;
  switch (stretch) {
    case "whole": {
      const hint =
        state.talk || state.present || isFigure ? "" : tr` Press Play, or click anything.`;
      const through = pass.layers
        ? counted(pass.layers, "block")
        : pass.trace.config.architecture === "bigram"
          ? tr`one table`
          : tr`the model`;
      return {
        headline: tr`A GPT guesses the next token`,
        words: say`Each token, or piece of text, runs along its lane through ${through}. The last lane then guesses ${best}.${hint}`,
      };
    }
    case "text":
      return {
        headline: tr`Every token gets a lane`,
        words: say`All ${strong(counted(pass.tokens.length, "lane"))} run side by side. The one that ends the text, ${last}, will guess what comes next.`,
      };
    case "embed":
      return {
        headline: tr`Each token sets off as a vector`,
        words: say`${own} becomes ${pass.trace.config.width ?? 0} numbers, which know nothing yet of the other tokens. Each block will add to them.`,
      };
    case "attention": {
      const sources = new Map(sourcesOf(mapped).map((n) => [pass.tokens[n].id, pass.tokens[n]]));
      const [first, second] = [...sources.values()].map((piece) => token(piece, "k"));
      const takes = first
        ? say`takes most from ${first}${second ? say` and ${second}` : []}`
        : say`takes nothing from the other tokens`;
      return {
        headline: tr`Attention copies from earlier tokens`,
        words: say`${where}${own} ${takes}. ${change(blocks[layer].guesses[0])}`,
      };
    }
    case "MLP":
      return {
        headline: tr`The MLP works on each token alone`,
        words: say`${where}it adds ${strong(roughly(blocks[layer].marks[row]), "mlp")} of the length of ${own}'s vector. ${change(blocks[layer].guesses[1])}`,
      };
    case "logits":
      return {
        headline: tr`The last lane makes the guess`,
        words: say`The vector of ${last} scores all ${pass.trace.config.vocab_size} tokens that could follow. Its best guess is ${best}.`,
      };
    case "sample":
      return {
        headline: tr`One token is drawn, by its chance`,
        words:
          hookPoint.step.kind === "draw" && !pass.broken
            ? say`The best guess was ${best}, and the draw falls on ${token(chosen.token, "accent")}.`
            : say`The best guess is ${best}. Temperature, top-k and top-p reshape the chances before the draw.`,
      };
    default:
      return {
        headline: tr`The new token becomes a lane`,
        words: pass.broken
          ? say`The model can draw ${best}.`
          : say`${token(chosen.token, "accent")} joins the text, and the whole pass runs again for the token after it.`,
      };
  }
}
