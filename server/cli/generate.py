"""`gptwalk generate`"""

import sys
from typing import Annotated

import typer

from gptwalk.model.library.catalog import DEFAULT_MODEL
from gptwalk.server.cli.options import PRECISION_HELP, Device, DeviceOption, ModelOption, Precision


def generate(
    prompt: Annotated[str, typer.Argument(help="The text to continue.")] = "",
    spec: ModelOption = DEFAULT_MODEL,
    max_tokens: Annotated[int, typer.Option(min=0, help="The most tokens to write.")] = 200,
    temperature: Annotated[float, typer.Option(help="From 0, which is greedy, to 2.")] = 1.0,
    top_k: Annotated[int, typer.Option(help="Keep this many tokens. 0 keeps all.")] = 0,
    top_p: Annotated[float, typer.Option(help="Keep this share of the probability.")] = 1.0,
    min_p: Annotated[float, typer.Option(help="Drop tokens below this share of the best.")] = 0.0,
    repetition_penalty: Annotated[float, typer.Option(help="Above 1, avoids repeats.")] = 1.0,
    seed: Annotated[int | None, typer.Option(help="Repeats a text. Default: a new one.")] = None,
    stop: Annotated[list[str] | None, typer.Option(help="End before this. Repeatable.")] = None,
    device: DeviceOption = Device.auto,
    precision: Annotated[Precision, typer.Option(help=PRECISION_HELP)] = Precision.exact,
) -> None:
    """Print a prompt and its continuation, as it is written."""
    from gptwalk.model.parts.settings import Settings, fresh_seed

    settings = Settings(temperature, top_k, top_p, fresh_seed() if seed is None else seed)

    from gptwalk.model.engine.engine import Engine
    from gptwalk.model.engine.linears import accelerated
    from gptwalk.model.engine.precision import fast_engine
    from gptwalk.model.engine.requests import Request
    from gptwalk.model.loading import load

    model = accelerated(load(spec, device.value))
    if (length := len(model.encode(prompt))) > model.context:
        cropped = f"The prompt has {length:,} tokens. {spec} reads only the last {model.context:,}."
        typer.echo(cropped, err=True)
    encoding = sys.stdout.encoding
    request = Request(
        prompt,
        max_tokens,
        settings,
        stop or (),
        echo=bool(prompt),
        min_p=min_p,
        repetition_penalty=repetition_penalty,
    )
    if precision == Precision.fast:
        engine = fast_engine(model, cache_bytes=0)
    else:
        engine = Engine(model, cache_bytes=0)
    for chunk in engine.stream(request):
        print(chunk.text.encode(encoding, "replace").decode(encoding), end="", flush=True)
    print()
