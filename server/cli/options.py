"""Options that several commands share."""

from enum import StrEnum
from typing import Annotated

import typer


class Device(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"
    mps = "mps"


class Precision(StrEnum):
    exact = "exact"
    fast = "fast"


SPEC_HELP = "A model's name, a Hugging Face id or a path."
ModelOption = Annotated[str, typer.Option("--model", metavar="SPEC", help=SPEC_HELP)]
DeviceOption = Annotated[Device, typer.Option(help="Where the model runs.")]
PortOption = Annotated[
    int | None, typer.Option(min=0, max=65535, help="Default: the first free one from 8000.")
]
BrowserOption = Annotated[bool, typer.Option(help="Open the page in a browser.")]
PRECISION_HELP = "exact is float32. fast is int8 on the CPU and float16 on a GPU."
