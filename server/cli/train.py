"""`gptwalk train`: its options. The work is in `training_run`, which imports torch."""

from pathlib import Path
from typing import Annotated

import typer

from gptwalk.model.base.errors import UserError
from gptwalk.model.training.presets import DEFAULT_PRESET, FINE_TUNE_PRESET, PRESETS
from gptwalk.model.training.texts import DEFAULT_ENCODING
from gptwalk.server.cli.knobs import with_knobs
from gptwalk.server.cli.options import Device, DeviceOption
from gptwalk.server.cli.texts import EncodingOption, FilesArgument, PythonDocsOption

_PRESET_HELP = (
    f"The knobs' values: {', '.join(PRESETS)}. "
    f"Without it, {DEFAULT_PRESET}, or {FINE_TUNE_PRESET} with --init."
)
_SNAPSHOT_HELP = "Also keep the model at a step, as NAME-LABEL. Repeatable."


@with_knobs
def train(
    files: FilesArgument = None,
    *,
    name: Annotated[str | None, typer.Option(help="What to call the model.")] = None,
    output: Annotated[Path | None, typer.Option(help="Save in this folder instead.")] = None,
    preset: Annotated[str | None, typer.Option(help=_PRESET_HELP)] = None,
    init: Annotated[str | None, typer.Option(metavar="SPEC", help="A model to fine-tune.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue a stopped run.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a model.")] = False,
    snapshot: Annotated[
        list[str] | None, typer.Option(metavar="LABEL=STEP", help=_SNAPSHOT_HELP)
    ] = None,
    encoding: EncodingOption = DEFAULT_ENCODING,
    python_docs: PythonDocsOption = False,
    device: DeviceOption = Device.auto,
    **knobs: object,
) -> None:
    """Train a model on your text. Ctrl-C saves, and --resume continues."""
    given = {knob: value for knob, value in knobs.items() if value is not None}
    if name is None and output is None:
        raise UserError("Give the model a name, as in --name my-model.", param="name")
    if resume and overwrite:
        raise UserError("--resume continues a run and --overwrite discards it. Choose one.")
    if {"steps", "seconds"} <= given.keys():
        raise UserError("--steps and --seconds both set the length of the run. Choose one.")
    if "steps" in given:
        given["seconds"] = None  # or a preset's time budget would silently win
    snapshots = dict(map(_label_and_step, snapshot or []))

    from gptwalk.server.cli.training_run import Request, carry_out

    carry_out(
        Request(
            files=tuple(str(file.absolute()) for file in files or []),
            encoding=encoding,
            python_docs=python_docs,
            name=name or "",
            output=output,
            preset=preset,
            knobs=given,
            init=init,
            snapshots=snapshots,
            resume=resume,
            overwrite=overwrite,
            device=device.value,
        )
    )


def _label_and_step(option: str) -> tuple[str, int]:
    label, _, step = option.partition("=")
    if not step.isdecimal():
        raise UserError(f"--snapshot needs a label and a step, as in early=100, not {option!r}.")
    return label, int(step)
