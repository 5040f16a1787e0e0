"""`gptwalk import`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gptwalk.model import catalog
from gptwalk.model.formats.hints import Hints

_FILE_HELP = "A checkpoint, a model's folder, or a Hugging Face id."
_VOCAB_HELP = "For a character model: nanoGPT's meta.pkl, or the text that it was trained on."
_SCALE_HELP = "For the lecture's GPT: head as in gpt.py, width as in the Colab. auto measures both."


class Scale(StrEnum):
    auto = "auto"
    head = "head"
    width = "width"


def import_(
    file: Annotated[str, typer.Argument(metavar="FILE", help=_FILE_HELP)],
    name: Annotated[str, typer.Option(help="What to call the model.")],
    vocab: Annotated[Path | None, typer.Option(metavar="FILE", help=_VOCAB_HELP)] = None,
    encoding: Annotated[str, typer.Option(help="How that text is encoded.")] = Hints.encoding,
    scale: Annotated[Scale, typer.Option(help=_SCALE_HELP)] = Scale.auto,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a model of the same name.")
    ] = False,
) -> None:
    """Keep a nanoGPT, lecture or Hugging Face model under a name of your own."""
    entry = catalog.resolve(file)

    from gptwalk.model.importing import import_model
    from gptwalk.model.loading import on_disk

    model = import_model(on_disk(entry), name, Hints(vocab, encoding, scale.value), overwrite)
    typer.echo(
        f"Imported {name}: {model.parameter_count:,} parameters and a context of "
        f"{model.context:,}, in {catalog.user_models() / name}"
    )
    for note in model.notes:
        typer.echo(note)
    typer.echo(f"Walk through it with: gptwalk --model {name}")
