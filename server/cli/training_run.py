"""From the options of `gptwalk train` to a run, refusing what is wrong before any work."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gptwalk.model.base.errors import DownloadError, UserError
from gptwalk.model.library import catalog, destination
from gptwalk.model.loading import load_entry
from gptwalk.model.training import resuming
from gptwalk.model.training.corpus import encode
from gptwalk.model.training.loop import Trainer
from gptwalk.model.training.presets import DEFAULT_PRESET, FINE_TUNE_PRESET, preset
from gptwalk.model.training.recipe import Recipe, Shape, flag
from gptwalk.model.training.resuming import Plan
from gptwalk.model.training.saving import snapshot_folder
from gptwalk.server.cli.texts import offer_python_docs, open_text
from gptwalk.server.cli.training_display import watch

_NEEDS_MUON = {"muon_rate", "momentum"}
_NEEDS_BLOCKS = {*Shape.model_fields, *_NEEDS_MUON, "dropout"} - {"architecture", "vocabulary"}


@dataclass(frozen=True)
class Request:
    files: tuple[str, ...]
    encoding: str
    python_docs: bool
    name: str
    output: Path | None
    preset: str | None
    knobs: Mapping[str, object]
    init: str | None
    snapshots: dict[str, int]
    resume: bool
    overwrite: bool
    device: str


def carry_out(request: Request) -> None:
    output = request.output.expanduser().resolve() if request.output else None
    folder = output or destination.folder_for(request.name)
    plan, trainer = (_resume if request.resume else _begin)(request, folder)
    watch(trainer, plan, folder, spec=str(output or request.name))


def _begin(request: Request, folder: Path) -> tuple[Plan, Trainer]:
    usual = FINE_TUNE_PRESET if request.init else DEFAULT_PRESET
    recipe = preset(request.preset or usual).changed(**request.knobs)
    _refuse_idle_knobs(request, recipe)
    destination.check_free(folder, request.overwrite)
    _check_snapshots(request, recipe, folder)
    python_docs = request.python_docs
    try:
        text = open_text(request.files, request.encoding, python_docs)
    except DownloadError as failure:
        offer_python_docs(failure)
        python_docs = True
        text = open_text((), request.encoding, python_docs)
    entry = catalog.resolve(request.init) if request.init else None
    base = load_entry(entry, "cpu") if entry else None
    _check_lengths(request, recipe, base.context if base else recipe.context)
    plan = Plan(
        recipe=recipe,
        files=request.files,
        encoding=request.encoding,
        python_docs=python_docs,
        base=entry.name if entry else None,
        snapshots=request.snapshots,
    )
    corpus = encode(text, base.tokenizer if base else None, recipe.vocabulary == "words")
    return plan, Trainer(corpus, recipe, request.device, base)


def _refuse_idle_knobs(request: Request, recipe: Recipe) -> None:
    """A knob that was turned and then ignored would mislead whoever is experimenting."""
    for knob in request.knobs:
        if request.init and knob in Shape.model_fields:
            reason = f"shapes a new network, and {request.init} has its shape already"
        elif recipe.architecture == "bigram" and knob in _NEEDS_BLOCKS:
            reason = "does nothing to a bigram, which is only a table"
        elif recipe.optimiser != "muon" and knob in _NEEDS_MUON:
            reason = "does nothing without --optimiser muon"
        else:
            continue
        raise UserError(f"{flag(knob)} {reason}. Leave it out.", param=knob)


def _check_lengths(request: Request, recipe: Recipe, context: int) -> None:
    """`context` is the network's. A preset's lengths shrink to fit it, but the user's never do."""
    for knob, most in (("context", context), ("window", min(context, recipe.context))):
        if knob in request.knobs and getattr(recipe, knob) > most:
            raise UserError(
                f"{flag(knob)} {request.knobs[knob]} is longer than the context, which is {most}.",
                param=knob,
            )


def _check_snapshots(request: Request, recipe: Recipe, folder: Path) -> None:
    for label, step in request.snapshots.items():
        destination.check_name(label)
        if recipe.seconds is None and step > recipe.steps:
            raise UserError(
                f"The snapshot {label} is at step {step:,}, but the run ends at step "
                f"{recipe.steps:,}. Choose an earlier step, or raise --steps."
            )
        place = snapshot_folder(folder, label)
        destination.check_free(
            place if request.output else destination.folder_for(place.name), request.overwrite
        )


def _resume(request: Request, folder: Path) -> tuple[Plan, Trainer]:
    paused = resuming.read(folder)
    plan = paused.plan
    asked = (preset(request.preset) if request.preset else plan.recipe).changed(**request.knobs)
    began_with = plan.recipe.model_dump() | {"snapshot": plan.snapshots}
    now = asked.model_dump() | {"snapshot": request.snapshots or plan.snapshots}
    for knob, value in began_with.items():
        if now[knob] != value:
            raise UserError(
                f"This run began with {flag(knob)} {value}, and cannot continue with "
                f"{now[knob]}. Give only the name and --resume, or start anew with --overwrite.",
                param="resume",
            )
    if request.files or request.python_docs:  # the files may have moved
        source = {key: getattr(request, key) for key in ("files", "encoding", "python_docs")}
        plan = plan.model_copy(update=source)
    text = open_text(plan.files, plan.encoding, plan.python_docs)
    return plan, paused.trainer(text, request.device)
