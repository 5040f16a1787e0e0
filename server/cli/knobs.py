"""One command-line option for each field of a recipe, so that the two cannot drift apart."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from gptwalk.model.training.recipe import Recipe, Shape


def with_knobs[Command: Callable[..., None]](command: Command) -> Command:
    """Spell out `command`'s `**knobs` for typer. A knob that was not given arrives as None."""
    signature = inspect.signature(command)
    named = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
    parameters = [*named, *map(_option, Recipe.model_fields)]
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return command


def _option(knob: str) -> inspect.Parameter:
    field = Recipe.model_fields[knob]
    panel = "Knobs of a new network" if knob in Shape.model_fields else "Knobs of the run"
    kind: Any = field.annotation
    option = typer.Option(help=field.description, rich_help_panel=panel, show_default=False)
    return inspect.Parameter(
        knob,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, option],
    )
