"""State dicts of gpt.py and bigram.py from the lecture "Let's build GPT"."""

import math
import re
from dataclasses import replace
from pathlib import Path

from pydantic import JsonValue

from gptwalk.model.config import BigramConfig, GPTConfig
from gptwalk.model.formats import files, names, vocabulary
from gptwalk.model.formats.hints import Hints, Scale
from gptwalk.model.formats.weights import Weights, join_qkv, matrix_shape
from gptwalk.model.language_model import LanguageModel
from gptwalk.model.networks import Network, assemble
from gptwalk.model.training.corpus import Ids, encode
from gptwalk.model.training.loss import text_loss
from gptwalk.model.training.texts import Text

TABLE = "token_embedding_table.weight"
_BIGRAM_CONTEXT = 256  # any would do, since it reads one token
_SCORED = 8192  # characters of the text
_QUERY = re.compile(r"blocks\.(\d+)\.sa\.heads\.(\d+)\.query\.weight")
_SCALES: dict[Scale, str] = {
    "head": "the head size, as in gpt.py",
    "width": "the width, as in the Colab notebook",
}


def read(theirs: Weights, path: Path, hints: Hints) -> LanguageModel:
    size, _ = matrix_shape(theirs, TABLE)
    networks = _bigram(theirs, size) if len(theirs) == 1 else _gpts(theirs, path)
    source = hints.vocab or vocabulary.beside(path)
    words = vocabulary.read_vocabulary(source, size, hints.encoding)
    if hints.scale in networks:
        networks = {hints.scale: networks[hints.scale]}
    models = {scale: LanguageModel(each, words.tokenizer) for scale, each in networks.items()}
    corpus = encode(Text(words.file, [words.text or ""]), words.tokenizer)
    # The trained part decides: on the rest, an overfitted model can gain from the wrong scale.
    measurable = len(corpus.validation) > 1
    losses = {scale: _loss(each, corpus.train) for scale, each in models.items() if measurable}
    scale = min(losses, key=losses.__getitem__) if losses else next(iter(models))
    notes: list[JsonValue] = [f"The vocabulary is the {size:,} characters of {words.file}."]
    if scale in _SCALES:
        notes.append(_about_scale(scale, losses, chosen=hints.scale == scale))
    if losses and losses[scale] > math.log(size):
        notes.append(
            f"Its loss on {words.file} is {losses[scale]:.2f}, worse than a blind guess. Either it "
            "has barely been trained, or that is not the text that it was trained on."
        )
    card: dict[str, JsonValue] = {
        "description": f"Trained by the lecture's {'gpt' if scale in _SCALES else 'bigram'}.py",
        "notes": notes,
        "validation_loss": _loss(models[scale], corpus.validation) if measurable else None,
        "validation_sampled": True,
    }
    return replace(models[scale], card=card)


def _bigram(theirs: Weights, size: int) -> dict[Scale, Network]:
    config = BigramConfig(vocab_size=size, context=_BIGRAM_CONTEXT)
    return {"auto": assemble(config, {"next_table.weight": theirs[TABLE]})}


def _gpts(theirs: Weights, path: Path) -> dict[Scale, Network]:
    """The network under each scale, since the file does not say which it was trained with."""
    weights = names.renamed(theirs, names.LECTURE)
    size, width = matrix_shape(theirs, TABLE)
    head_size, _ = matrix_shape(theirs, "blocks.0.sa.heads.0.query.weight")
    queries = [match for key in theirs if (match := _QUERY.fullmatch(key))]
    layers, heads = (len({match[group] for match in queries}) for group in (1, 2))
    with files.checking(path):
        config = GPTConfig(
            vocab_size=size,
            context=matrix_shape(theirs, "position_embedding_table.weight")[0],
            layers=layers,
            heads=heads,
            width=width,
            head_size=head_size,
            mlp_width=matrix_shape(theirs, "blocks.0.ffwd.net.0.weight")[0],
            activation="relu",
            qkv_bias=False,
            unembed_bias=True,
            tied=False,
        )
    parts = [
        (f"sa.heads.{head}.{role}", head_size)
        for role in ("query", "key", "value")
        for head in range(heads)
    ]
    for layer in range(layers):
        join_qkv(weights, layer, parts, width)
    colab = config.model_copy(update={"score_scale": width**-0.5})
    return {"head": assemble(config, weights), "width": assemble(colab, weights)}


def _loss(model: LanguageModel, ids: Ids) -> float:
    return round(text_loss(model, ids, _SCORED), 4)


def _about_scale(scale: Scale, losses: dict[Scale, float], chosen: bool) -> str:
    said = f"Attention's scores are divided by the square root of {_SCALES[scale]}."
    if chosen:
        return said
    [other] = _SCALES.keys() - {scale}
    reason = (
        f"Its training loss is then {losses[scale]:.4f}, against {losses[other]:.4f} otherwise."
        if losses
        else "Without the training text this could not be checked."
    )
    return f"{said} {reason} `gptwalk import --scale {other}` takes {_SCALES[other]}."
