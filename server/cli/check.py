"""`gptwalk check`"""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from gptwalk.model.base.errors import UserError
from gptwalk.model.exercises.catalog import Exercise, named
from gptwalk.model.exercises.sheets import exercise_of
from gptwalk.model.library import catalog
from gptwalk.model.scripts.reports import Command, Ended
from gptwalk.server.cli.options import Device
from gptwalk.server.cli.run import ExerciseOption, command_for


def check(
    context: typer.Context,
    target: Annotated[str, typer.Argument(help="A SCRIPT.py, or a talk's file or name.")],
    device: Annotated[Device | None, typer.Option(help="Where a talk's models run.")] = None,
    exercise: ExerciseOption = None,
) -> None:
    """Find a script's mistakes, mark an exercise, or rehearse a talk with the network off."""
    if exercise is not None or target.lower().endswith((".py", ".ipynb")):
        passed_on = [f"--device={device}"] if device else []
        command = command_for(Path(target), [*context.args, *passed_on])
        if chosen := exercise_of(command.script) if exercise is None else named(exercise):
            _check_exercise(command, chosen)
        else:
            _check_script(command)
    elif context.args:
        raise UserError(f"A talk's check takes no {context.args[0]}.")
    else:
        _check_talk(target, device or Device.auto)


def _check_exercise(command: Command, exercise: Exercise) -> None:
    from gptwalk.model.exercises.exams import Exam

    if command.arguments:  # as from `check *.py`, whose other files would seem to pass
        raise UserError(f"An exercise is marked alone, so leave out {command.arguments[0]}.")
    verdict = Exam(command, exercise).verdict()
    typer.echo(verdict.finding)
    if verdict.state != "right":
        raise typer.Exit(1)


def _check_script(command: Command) -> None:
    from gptwalk.model.scripts.processes import Rehearsal

    *_, ended = Rehearsal(command, sends_model=False).reports()
    assert isinstance(ended, Ended)
    findings = [*filter(None, [ended.failure]), *ended.findings]
    for finding in findings:
        typer.echo(finding)
    if findings:
        raise typer.Exit(1)
    unchecked = "" if ended.saw_training else " It was not seen to train, so only its model ran."
    typer.echo(f"No mistakes found in {command.script}.{unchecked}")


def _check_talk(talk: str, device: Device) -> None:
    from functools import lru_cache, partial

    from gptwalk.model.library import hub
    from gptwalk.model.loading import load_entry
    from gptwalk.model.tracing.tracer import Tracer
    from gptwalk.model.training import sources
    from gptwalk.server.talks import library, rehearsal
    from gptwalk.server.talks.formulas import typeset

    path = Path(talk).expanduser()
    scenes = library.read(path if path.is_file() else library.find(talk)).talk.scene
    moments = [moment for scene in scenes for moment in rehearsal.moments(scene)]
    offered = [scene.offer.model for scene in scenes if scene.offer]
    for name in dict.fromkeys([*map(rehearsal.model_of, moments), *offered]):
        with suppress(UserError):  # the scene that names it will say so
            if name and (entry := _entry(name)).source == "hub" and not hub.cached(entry.location):
                _report(f"Downloading {name}", partial(hub.fetch, entry.location))
    if any(map(rehearsal.needs_shakespeare, moments)) and not sources.has_shakespeare():
        _report("Downloading Tiny Shakespeare", sources.tiny_shakespeare)
    sys.addaudithook(_refuse_network)

    @lru_cache(maxsize=2)
    def tracer(name: str) -> Tracer:
        return Tracer(load_entry(_entry(name), device.value))

    def run(number: int) -> None:
        if formula := scenes[number].formula:
            typeset(formula)
        for moment in rehearsal.moments(scenes[number]):
            if name := rehearsal.model_of(moment):
                rehearsal.rehearse(moment, tracer(name))
            else:
                rehearsal.rehearse_run(moment)

    passed = [
        _report(f"{n + 1:>3}. {each.title}", partial(run, n)) for n, each in enumerate(scenes)
    ]
    if not all(passed):
        raise UserError(f"{passed.count(False)} of {len(scenes)} scenes would fail.")
    typer.echo(f"All {len(scenes)} scenes run with the network off.")


def _entry(name: str) -> catalog.Entry:
    if (entry := catalog.resolve(name)).source == "path":
        raise UserError(f"{name} is a path, and a talk needs a name. Use gptwalk import.")
    return entry


def _report(what: str, work: Callable[[], object]) -> bool:
    typer.echo(f"{what!r}"[1:-1] + " ... ", nl=False)  # escaped: a title may hold control codes
    began = time.perf_counter()
    try:
        work()
    except UserError as error:
        typer.secho(f"FAILED. {error}", fg="red")
        return False
    typer.echo(f"{time.perf_counter() - began:.1f} s")
    return True


def _refuse_network(event: str, _: object) -> None:
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("the network is off for this check")
