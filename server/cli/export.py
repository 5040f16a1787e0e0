"""`gptwalk export`"""

import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Annotated
from urllib.parse import parse_qsl, urlencode

import typer

from gptwalk.model.base.errors import UserError
from gptwalk.model.library import catalog
from gptwalk.server.cli.options import SPEC_HELP, Device, DeviceOption

_FILMS = ("mp4", "gif", "pdf", "pptx")
_OF_A_LINK = ("html", *_FILMS, "png", "svg")
_OF_A_TALK = ("html", *_FILMS)
_SAMPLING = {"temperature": 0.8, "top_k": 5, "top_p": 0.95, "seed": 2}


def export(
    output: Annotated[
        Path,
        typer.Option(
            metavar="FILE",
            help="Ends in .html, .mp4, .gif, .png, .svg, .pdf or .pptx. "
            "With no suffix, a folder for a talk's static site.",
        ),
    ],
    prompt: Annotated[str | None, typer.Argument(help="The text whose pass is walked.")] = None,
    link: Annotated[
        str | None, typer.Option(help="A link from Share, or the part of it after #.")
    ] = None,
    talk: Annotated[str | None, typer.Option(help="A talk's name or file.")] = None,
    embed: Annotated[
        bool, typer.Option("--embed", help="The picture alone, as a figure for a web page.")
    ] = False,
    whole: Annotated[
        bool, typer.Option("--pass/--step", help="What a link's video or slides go through.")
    ] = False,
    square: Annotated[bool, typer.Option("--square", help="1080 × 1080, not 1080p.")] = False,
    small: Annotated[bool, typer.Option("--small", help="Half as wide and high.")] = False,
    spec: Annotated[
        str | None,
        typer.Option("--model", metavar="SPEC", help=f"{SPEC_HELP} A link may name another."),
    ] = None,
    temperature: float | None = None,
    top_k: int | None = None,
    top_p: float | None = None,
    seed: Annotated[int | None, typer.Option(min=-(2**53) + 1, max=2**53 - 1)] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
    device: DeviceOption = Device.auto,
) -> None:
    """Save a prompt's pass, a link or a talk: as a page, a figure, a video, an image or slides."""
    if [prompt, link, talk].count(None) != 2:
        raise UserError("Name one thing to export: a prompt, --link LINK or --talk NAME.")
    settings = zip(_SAMPLING, (temperature, top_k, top_p, seed), strict=True)
    sampling = {name: value for name, value in settings if value is not None}
    if sampling and prompt is None:
        raise UserError("A link or a talk holds its own temperature, top-k, top-p and seed.")
    output = output.expanduser()
    job = _job_for(output, prompt is not None, talk is not None, embed)
    if (whole or square or small) and job not in _FILMS:
        raise UserError("--pass, --square and --small are for .mp4, .gif, .pdf and .pptx.")
    _check_free(output, job == "site", overwrite)
    entry = catalog.resolve(spec or catalog.DEFAULT_MODEL)
    state: dict[str, object] = {"model": entry.name, "prompt": prompt, **_SAMPLING, **sampling}
    if prompt is not None and job == "html":
        data = _walk(entry, state, device)
    else:
        # A slide needs no model, so a talk's page opens on one.
        fragment = urlencode({"view": "slide"} if prompt is None else state)
        fragment = fragment if link is None else _fragment(link)
        with tempfile.TemporaryDirectory() as scratch:
            options: dict[str, object] = {
                "talk": None if talk is None else _served_talk(talk, Path(scratch)),
                "span": "talk" if talk is not None else "pass" if whole else "step",
                "shape": "square" if square else "wide",
                "small": small,
            }
            data = _drawn(entry, device, fragment, job, options)
    try:
        size = _write_site(output, data) if job == "site" else _write(output, data)
    except OSError as error:
        raise UserError(f"Cannot write {output}: {error.strerror}.") from None
    advice = " Open it in a browser." if job == "html" else ""
    typer.echo(f"Wrote {output} ({size / 1e6:.{1 if size > 1e6 else 2}f} MB).{advice}")


def _job_for(output: Path, is_prompt: bool, is_talk: bool, embed: bool) -> str:
    suffix = output.suffix.lower().removeprefix(".")
    suffix = "html" if suffix == "htm" else suffix
    if embed:
        if is_talk or suffix != "html":
            raise UserError("--embed writes one picture, from --link, to a file ending in .html.")
        return "embed"
    if is_talk and (not suffix or output.is_dir()):
        return "site"
    known = _OF_A_TALK if is_talk else _OF_A_LINK
    if suffix in known:
        return suffix
    if is_prompt:
        return "html"  # whatever the file is called
    endings = ", ".join(f".{each}" for each in known)
    folder = ", or have no suffix for a static site" if is_talk else ""
    raise UserError(f"The output must end in one of {endings}{folder}. {output.name} does not.")


def _check_free(output: Path, is_folder: bool, overwrite: bool) -> None:
    """Before the work, which may take minutes."""
    if output.exists() and output.is_dir() != is_folder:
        raise UserError(f"Cannot write {output}: it is {'not ' if is_folder else ''}a folder.")
    if is_folder:
        if output.exists() and any(output.iterdir()) and not overwrite:
            raise UserError(f"{output} is not empty. Name another folder, or add --overwrite.")
    elif output.exists() and not overwrite:
        raise UserError(f"{output} exists. Name another file, or add --overwrite.")
    elif not output.parent.is_dir():
        raise UserError(f"Cannot write {output}: there is no folder {output.parent}.")


def _fragment(link: str) -> str:
    """The link's host is never opened, and its key is of no use here."""
    before, mark, fragment = link.strip().partition("#")
    if not mark and "://" in before.partition("=")[0]:
        raise UserError("This link has nothing after a #. Copy one from Share, and quote it.")
    pairs = parse_qsl(fragment if mark else before, keep_blank_values=True)
    if not mark and "=" not in before:
        raise UserError(f"{link!r:.80} is not a link. Copy one from Share, and quote it.")
    return urlencode([(key, value) for key, value in pairs if key != "key"])


def _served_talk(talk: str, scratch: Path) -> str:
    """A file is served by this process alone. It does not join the user's talks."""
    from gptwalk.server.talks import library

    path = Path(talk).expanduser()
    opened = library.read(path if path.is_file() else library.find(talk))
    if not opened.talk.scene:
        raise UserError(f"{talk} has no scenes.")
    if not path.is_file():
        return talk
    name = opened.name
    while name in library.files():
        name += "-file"
    library.SHIPPED[name] = scratch / f"{name}.toml"  # a talk goes by its file's name
    library.SHIPPED[name].write_text(opened.text, "utf-8")
    return name


def _drawn(
    entry: catalog.Entry, device: Device, fragment: str, job: str, options: dict[str, object]
) -> bytes:
    from gptwalk.server.cli import drawing

    browser = drawing.find_browser()

    from gptwalk.server.hosting.registry import Registry

    registry = Registry([entry], device.value)
    registry.load(entry.name).result.result()  # which downloads it, as the page never would
    return drawing.draw(browser, registry, fragment, job, options)


def _walk(entry: catalog.Entry, state: dict[str, object], device: Device) -> bytes:
    """This one needs no browser."""
    import torch
    from pydantic import ValidationError

    from gptwalk.server.export.bundle import Bundle
    from gptwalk.server.export.document import document
    from gptwalk.server.export.passes import add_pass
    from gptwalk.server.hosting.registry import Registry
    from gptwalk.server.schemas.export import Wanted
    from gptwalk.server.schemas.tracing import TraceAsk

    try:
        wanted = Wanted(trace=TraceAsk.model_validate(state))
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(f"The {first['loc'][0]} cannot be used: {first['msg']}.") from None
    served, bundle = Registry([entry], device.value).load(entry.name).result.result(), Bundle()
    with torch.inference_mode():
        add_pass(bundle, wanted, served)
    return document(bundle, f"#{urlencode(state)}").encode()


def _write(path: Path, data: bytes) -> int:
    from gptwalk.model.base.atomic import write_atomically

    write_atomically(path, data)
    return len(data)


def _write_site(folder: Path, data: bytes) -> int:
    """All of it is written before any is moved into place. Other files in the folder stay."""
    files: dict[str, str] = json.loads(data)
    folder.mkdir(parents=True, exist_ok=True)
    unfinished = folder / f".partial-{os.getpid()}"
    try:
        for name, text in files.items():
            (unfinished / name).parent.mkdir(parents=True, exist_ok=True)
            _write(unfinished / name, text.encode())
        for name in sorted(files, key=lambda name: name == "index.html"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (unfinished / name).replace(folder / name)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)
    return sum(len(text.encode()) for text in files.values())
