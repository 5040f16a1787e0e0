"""`gptwalk exercise`"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from gptwalk.model.base.errors import UserError
from gptwalk.model.exercises import catalog, sheets


def exercise(
    name: Annotated[str | None, typer.Argument(help="Leave it out to list them.")] = None,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: NAME.py.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Write a small GPT with one function left for you to fill in."""
    if name is None:
        if output:
            raise UserError(f"Name the exercise to write: {', '.join(catalog.EXERCISES)}.")
        for each in catalog.EXERCISES.values():
            typer.echo(f"{each.name:<11}{sheets.task(each)[0]}")
        typer.echo("\nStart one with: gptwalk exercise attention")
        return
    chosen, output = catalog.named(name), (output or Path(f"{name}.py")).expanduser()
    if output.suffix.lower() != ".py":
        raise UserError(f"The file's name must end in .py, and {output} does not.")
    if output.exists() and not overwrite:
        raise UserError(f"{output} exists. Name another file with --output, or add --overwrite.")

    from gptwalk.model.base.atomic import write_atomically

    text = sheets.sheet(chosen)
    try:
        write_atomically(output, text.encode())
    except OSError as error:
        raise UserError(f"Cannot write {output}: {error.strerror}.") from None
    line, file = sheets.functions_in(text)[chosen.function].lineno, shlex.quote(str(output))
    typer.echo(f"Wrote {output}. Fill in `{chosen.function}`, on line {line}.")
    typer.echo(f"  gptwalk run {file}    shows your values beside the right ones")
    typer.echo(f"  gptwalk check {file}  says whether it is right")
