"""`gptwalk eval`."""

import math
from typing import Annotated

import typer

from gptwalk.model.base.errors import UserError
from gptwalk.model.library.catalog import DEFAULT_MODEL
from gptwalk.model.training.texts import DEFAULT_ENCODING
from gptwalk.server.cli.options import Device, DeviceOption, ModelOption
from gptwalk.server.cli.texts import EncodingOption, FilesArgument, PythonDocsOption, open_text

_VALIDATION_HELP = "Score only the last 10%, which `train` never trains on."


def evaluate(
    files: FilesArgument = None,
    spec: ModelOption = DEFAULT_MODEL,
    validation: Annotated[bool, typer.Option("--validation", help=_VALIDATION_HELP)] = False,
    encoding: EncodingOption = DEFAULT_ENCODING,
    python_docs: PythonDocsOption = False,
    device: DeviceOption = Device.auto,
) -> None:
    """Print a model's mean loss on a text. The same input always gives the same number."""
    from gptwalk.model.engine.linears import accelerated
    from gptwalk.model.library.summaries import weights_of
    from gptwalk.model.loading import load
    from gptwalk.model.training.corpus import encode_strictly
    from gptwalk.model.training.loss import loss_window, text_loss

    text = open_text(files or [], encoding, python_docs)
    model = load(spec, device.value)
    corpus = encode_strictly(text, model.tokenizer)
    ids = corpus.validation if validation else corpus.ids
    part = f"the last 10% of {corpus.name}" if validation else corpus.name
    if len(ids) < 2:
        raise UserError(
            f"A loss needs at least 2 {corpus.unit}, and {part} has {len(ids)}. Give more text.",
            code="too_little_text",
        )
    if weights := weights_of(model.card):
        typer.echo(f"{spec} holds the weights of {weights}.", err=True)
    loss = text_loss(accelerated(model), ids)
    typer.echo(
        f"loss {loss:.4f} ({loss / math.log(2):.4f} bits) over {len(ids) - 1:,} {corpus.unit} "
        f"of {part}, in windows of {loss_window(model):,}"
    )
