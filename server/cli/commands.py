"""The commands. Each imports torch only once it runs, so --help is instant."""

import typer

from gptwalk.server.cli.check import check
from gptwalk.server.cli.evaluate import evaluate
from gptwalk.server.cli.exercise import exercise
from gptwalk.server.cli.export import export
from gptwalk.server.cli.generate import generate
from gptwalk.server.cli.importing import import_
from gptwalk.server.cli.run import PASSING_ON, run
from gptwalk.server.cli.serve import serve
from gptwalk.server.cli.train import train

app = typer.Typer(
    help="Watch a real GPT run, line by line. With no command, runs `serve`.",
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(serve)
app.command(context_settings=PASSING_ON)(run)
app.command()(generate)
app.command()(train)
app.command("eval")(evaluate)
app.command("import")(import_)
app.command()(export)
app.command(context_settings=PASSING_ON)(check)
app.command()(exercise)


@app.callback()
def _commands() -> None:
    pass
