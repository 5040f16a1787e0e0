"""The `gptwalk` command. Each command imports torch only once it runs, so --help is instant."""

import io
import os
import sys

import typer

from gptwalk.model.base.errors import UserError, describe
from gptwalk.server.cli.check import check
from gptwalk.server.cli.evaluate import evaluate
from gptwalk.server.cli.export import export
from gptwalk.server.cli.generate import generate
from gptwalk.server.cli.importing import import_
from gptwalk.server.cli.serve import serve
from gptwalk.server.cli.train import train

app = typer.Typer(
    help="Watch a real GPT run, line by line. With no command, runs `serve`.",
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(serve)
app.command()(generate)
app.command()(train)
app.command("eval")(evaluate)
app.command("import")(import_)
app.command()(export)
app.command()(check)


@app.callback()
def _commands() -> None:
    pass


def main() -> None:
    # Torch then asks Linux for huge pages, in which a large new tensor is much quicker to fill.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # text that cannot be shown must not end the work
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = sys.argv[1:]
    if not arguments or (arguments[0].startswith("-") and arguments[0] != "--help"):
        arguments = ["serve", *arguments]
    try:
        app(arguments, prog_name="gptwalk")
    except UserError as error:
        sys.exit(f"gptwalk: {error}")
    except OSError as error:
        sys.exit(f"gptwalk: {describe(error)}")
