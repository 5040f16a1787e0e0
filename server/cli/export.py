"""`gptwalk export`"""

from pathlib import Path
from typing import Annotated
from urllib.parse import urlencode

import typer

from gptwalk.model.base.errors import UserError
from gptwalk.model.library import catalog
from gptwalk.server.cli.options import Device, DeviceOption, ModelOption


def export(
    prompt: Annotated[str, typer.Argument(help="The text whose pass is walked.")],
    output: Annotated[Path, typer.Option(metavar="FILE", help="The HTML file to write.")],
    spec: ModelOption = catalog.DEFAULT_MODEL,
    temperature: float = 0.8,
    top_k: int = 5,
    top_p: float = 0.95,
    seed: Annotated[int, typer.Option(min=-(2**53) + 1, max=2**53 - 1)] = 2,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
    device: DeviceOption = Device.auto,
) -> None:
    """Write one HTML file that walks a prompt's pass with no server and no network."""
    entry, output = catalog.resolve(spec), output.expanduser()
    if output.exists() and not overwrite:
        raise UserError(f"{output} exists. Name another file, or add --overwrite.")

    import torch
    from pydantic import ValidationError

    from gptwalk.model.base.atomic import write_atomically
    from gptwalk.server.export.bundle import Bundle
    from gptwalk.server.export.document import document
    from gptwalk.server.export.passes import add_pass
    from gptwalk.server.hosting.registry import Registry
    from gptwalk.server.schemas.export import Wanted
    from gptwalk.server.schemas.tracing import TraceAsk

    sampling = {"temperature": temperature, "top_k": top_k, "top_p": top_p, "seed": seed}
    state = {"model": entry.name, "prompt": prompt, **sampling}
    try:
        wanted = Wanted(trace=TraceAsk.model_validate(state))
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(f"The {first['loc'][0]} cannot be used: {first['msg']}.") from None
    served, bundle = Registry([entry], device.value).load(entry.name).result.result(), Bundle()
    with torch.inference_mode():
        add_pass(bundle, wanted, served)
    data = document(bundle, f"#{urlencode(state)}").encode()
    try:
        write_atomically(output, data)
    except OSError as error:
        raise UserError(f"Cannot write {output}: {error.strerror}.") from None
    typer.echo(f"Wrote {output} ({len(data) / 1e6:.1f} MB). Open it in a browser.")
