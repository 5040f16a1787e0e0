"""`gptwalk import`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gptwalk.model.formats.hints import Hints, Placement, Scale
from gptwalk.model.library import catalog
from gptwalk.model.parts.config import Activation

_FILE_HELP = "A checkpoint, a model's folder, or a Hugging Face id."
_VOCAB_HELP = "Its meta.pkl, tokenizer.json or tokenizer.model, or the text that it was trained on."
_TEXT_HELP = "The text that it was trained on, if --vocab names another file."
_SCALE_HELP = "Whose square root divides attention's scores: head as in gpt.py, width as in Colab."
_NORM_HELP = "Whether a norm comes before its branch, or after the residual add."


def _unsaid(words: str) -> Any:
    return typer.Option(help=words, rich_help_panel="Measured unless you say")


def import_(
    file: Annotated[str, typer.Argument(metavar="FILE", help=_FILE_HELP)],
    name: Annotated[str, typer.Option(help="What to call the model.")],
    vocab: Annotated[Path | None, typer.Option(metavar="FILE", help=_VOCAB_HELP)] = None,
    text: Annotated[Path | None, typer.Option(metavar="FILE", help=_TEXT_HELP)] = None,
    encoding: Annotated[str, typer.Option(help="How that text is encoded.")] = Hints.encoding,
    scale: Annotated[Scale, _unsaid(_SCALE_HELP)] = "auto",
    norm: Annotated[Placement, _unsaid(_NORM_HELP)] = "auto",
    activation: Annotated[Activation | None, _unsaid("The MLP's activation.")] = None,
    heads: Annotated[int | None, _unsaid("Attention heads in a block.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a model of the same name.")
    ] = False,
) -> None:
    """Keep a model that another program trained, under a name of your own."""
    entry = catalog.resolve(file)

    from gptwalk.model.library.importing import import_model
    from gptwalk.model.library.opening import on_disk

    hints = Hints(vocab, encoding, scale, norm, activation, heads, text)
    model = import_model(on_disk(entry), name, hints, overwrite)
    typer.echo(
        f"Imported {name}: {model.parameter_count:,} parameters and a context of "
        f"{model.context:,}, in {catalog.user_models() / name}"
    )
    for note in model.notes:
        typer.echo(note)
    typer.echo(f"Walk through it with: gptwalk --model {name}")
