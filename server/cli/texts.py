"""The text that `train` and `eval` read."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from gptwalk.model.base.errors import DownloadError, UserError
from gptwalk.model.training.texts import Text, from_files

FilesArgument = Annotated[
    list[Path] | None,
    typer.Argument(metavar="FILE", help="Text files. With none, Tiny Shakespeare."),
]
EncodingOption = Annotated[str, typer.Option(help="How the files are encoded.")]
PythonDocsOption = Annotated[
    bool, typer.Option("--python-docs", help="Use Python's own help text, which needs no network.")
]


def open_text(files: Sequence[str | Path], encoding: str, python_docs: bool) -> Text:
    from gptwalk.model.training import sources

    if files and python_docs:
        raise UserError("Name text files or give --python-docs, not both.", param="text")
    if files:
        return from_files([Path(file) for file in files], encoding)
    return sources.python_docs() if python_docs else sources.tiny_shakespeare()


def offer_python_docs(failure: DownloadError) -> None:
    """Return if the user agrees. Where nobody can answer, the error makes the offer."""
    if not sys.stdin.isatty():
        raise DownloadError(
            f"{failure} Or name a text file, or add --python-docs to use Python's own help text.",
            code=failure.code,
        )
    typer.echo(str(failure), err=True)
    typer.confirm("Train on Python's own help text instead?", default=True, abort=True)
