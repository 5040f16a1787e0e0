"""`gptwalk run`"""

from pathlib import Path
from typing import Annotated

import typer

from gptwalk.model.base.errors import UserError
from gptwalk.model.exercises.catalog import named
from gptwalk.model.exercises.sheets import exercise_of
from gptwalk.model.scripts.reports import Command
from gptwalk.server.cli.options import BrowserOption, PortOption

# Options that gptwalk does not know are the script's.
PASSING_ON = {"ignore_unknown_options": True, "allow_extra_args": True}
_HOST = "127.0.0.1"
ExerciseOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Mark the script as this exercise, whatever it says."),
]


def run(
    context: typer.Context,
    script: Annotated[Path, typer.Argument(help="A Python file that makes a language model.")],
    port: PortOption = None,
    browser: BrowserOption = True,
    exercise: ExerciseOption = None,
) -> None:
    """Run a script, and walk its model. Other arguments, and all after --, are the script's."""
    command = command_for(script, context.args)
    chosen = None if exercise is None else named(exercise)
    is_exercise = bool(chosen or exercise_of(script))

    from gptwalk.model.scripts.processes import Run, prepare_rehearsals
    from gptwalk.server.web.sockets import listen

    listeners = listen(_HOST, port)
    running = Run(command)  # first, so that it imports torch while the server does
    try:
        prepare_rehearsals()
        from gptwalk.server.cli import launch
        from gptwalk.server.hosting.exercise import HostedExercise
        from gptwalk.server.hosting.registry import Registry
        from gptwalk.server.hosting.script import HostedScript
        from gptwalk.server.web.options import ServerOptions

        hosted = (
            HostedExercise(command, running, launch.say, chosen)
            if is_exercise
            else HostedScript(command, running, launch.say)
        )
        options = ServerOptions(_HOST, listeners[0].getsockname()[1])
        registry = Registry([hosted.entry], "auto", own=hosted)
        launch.run(registry, options, listeners, browser, False, hosted.interrupt)
    finally:
        running.stop()


def command_for(script: Path, arguments: list[str]) -> Command:
    if not script.is_file():
        raise UserError(f"There is no file {script}.")
    if script.suffix == ".ipynb":
        raise UserError(f"{script.name} is a notebook. In one of its cells, use `lab.wrap(model)`.")
    return Command(script, arguments)
