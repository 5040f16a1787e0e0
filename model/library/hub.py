"""Fetching a model from Hugging Face once, and finding it on disk ever after."""

import errno
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any, NoReturn

import huggingface_hub as hf
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError, OfflineModeIsEnabled
from huggingface_hub.file_download import repo_folder_name
from tqdm import tqdm

from gptwalk.model.base.errors import DownloadError, UserError
from gptwalk.model.formats import hf_layout, their_code
from gptwalk.model.formats.hf_config import CONFIG, read_config
from gptwalk.model.formats.hf_layout import TOKENIZER
from gptwalk.model.library import catalog

Progress = Callable[[int, int], None]  # bytes done, bytes in all
_PATIENCE = 10  # seconds
_DISK_ERRORS = (errno.ENOSPC, errno.EROFS, errno.EACCES)

# A mirror's users may set this to decades, and opening a connection overflows on such a wait.
hf.constants.HF_HUB_ETAG_TIMEOUT = min(hf.constants.HF_HUB_ETAG_TIMEOUT, 24 * 3600)


def cached(repository: str) -> Path | None:
    """The newest revision that is whole on disk. Never touches the network.

    Any program that asks the hub for one file moves the cache's `main` to the latest revision, so
    the older ones count too.
    """
    whole = [folder for folder in _revisions(repository) if _is_whole(folder)]
    return whole[0] if whole else None


def _revisions(repository: str) -> list[Path]:
    name = repo_folder_name(repo_id=repository, repo_type="model")
    found = Path(hf.constants.HF_HUB_CACHE, name).glob("snapshots/*/")
    return sorted(found, key=lambda folder: -folder.stat().st_mtime)


def _is_whole(folder: Path) -> bool:
    has_words = hf_layout.has_tokenizer(folder) or _absence_of(folder / TOKENIZER).exists()
    if not (has_words and (folder / CONFIG).exists() and (weights := hf_layout.weights_in(folder))):
        return False
    try:
        return all(shard.exists() for shard in hf_layout.shards(weights))
    except UserError:
        return False


def _absence_of(file: Path) -> Path:
    """The empty file by which the cache remembers that a revision has no such file."""
    return file.parents[2] / ".no_exist" / file.parent.name / file.name


def fetch(repository: str, progress: Progress | None = None) -> Path:
    """Without `progress`, the library draws its own bar in the terminal."""
    if folder := cached(repository):
        return folder
    quiet = progress and (lambda *_: None)

    def optional(name: str) -> Path | None:
        with _unless_missing():
            return _download(repository, name, quiet)
        return None

    with _explained(repository, "The bundled shakespeare model needs no download."):
        _size(repository, CONFIG)
        config = _download(repository, CONFIG, quiet)
        # An unsupported model is refused before its weights are fetched.
        if their_code.is_needed(config.parent):
            their_code.their_config(config.parent)
        else:
            read_config(config)
        if not optional(TOKENIZER):
            for name in (hf_layout.VOCABULARY, hf_layout.MERGES, hf_layout.SENTENCEPIECE):
                optional(name)
            absence = _absence_of(config.with_name(TOKENIZER))  # a mirror's 404 leaves none
            absence.parent.mkdir(parents=True, exist_ok=True)
            absence.touch()
        for name in (*hf_layout.TOKENIZER_EXTRAS, hf_layout.GENERATION):
            optional(name)
        # The weights come last, so a folder that has them has everything.
        weights = _weights_name(repository)
        if weights.endswith(".json"):
            _download(repository, weights, quiet)
        shards = [shard.name for shard in hf_layout.shards(config.with_name(weights))]
        sizes = [_size(repository, name) for name in shards]
        for index, name in enumerate(shards):
            _download(repository, name, progress and _part(progress, sizes, index))
    return config.parent


def gpt2_tokenizer_file() -> Path:
    """For checkpoints that use GPT-2's vocabulary, and do not hold it."""
    repository = catalog.GPT2.location
    for folder in _revisions(repository):
        if (folder / TOKENIZER).exists():
            return folder / TOKENIZER
    with _explained("GPT-2's tokenizer", "This model needs it, once."):
        _size(repository, TOKENIZER)
        return _download(repository, TOKENIZER, lambda *_: None)


def base_model(name: str) -> Path:
    """The model that an adapter names. The name comes from a file, so it never opens a path."""
    known = {entry.name: entry.location for entry in catalog.ON_THE_HUB}
    if name not in known and not catalog.is_hub_id(name):
        raise UserError("That is not the name of a model on Hugging Face.")
    return fetch(known.get(name, name))


def _weights_name(repository: str) -> str:
    for name in hf_layout.WEIGHTS:
        with _unless_missing():
            _size(repository, name)
            return name
    raise UserError(
        f"{repository} has none of {', '.join(hf_layout.WEIGHTS)}. "
        "Choose a repository with PyTorch weights.",
        code="unsupported_model",
    )


def _size(repository: str, name: str) -> int:
    """Fails at once with no network, which a download admits only after half a minute."""
    ask = partial(hf.get_hf_file_metadata, hf.hf_hub_url(repository, name), timeout=_PATIENCE)
    try:
        return ask().size or 0
    except HfHubHTTPError as error:
        if _status(error) != HTTPStatus.TOO_MANY_REQUESTS:
            raise
    return ask(retry_on_errors=True).size or 0  # waits for as long as the hub asks


def _download(repository: str, name: str, progress: Progress | None) -> Path:
    bar = progress and reporting_bar(progress)
    return Path(hf.hf_hub_download(repository, name, tqdm_class=bar))


def _part(progress: Progress, sizes: list[int], index: int) -> Progress:
    return lambda done, _: progress(sum(sizes[:index]) + done, sum(sizes))


@contextmanager
def _unless_missing() -> Iterator[None]:
    """A mirror's 404 lacks the hub's own header, and the library takes it for a lost connection."""
    try:
        yield
    except Exception as error:
        if _status(error) != HTTPStatus.NOT_FOUND:
            raise


@contextmanager
def _explained(what: str, advice: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # the network, the hub and the disk share no base class
        raise DownloadError(
            f"Could not download {what} from Hugging Face: {_cause(error)} {advice}",
            code="download_failed",
            param="model",
        ) from error


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """The library wraps most failures in one that blames the connection."""
    while error:
        yield error
        error = error.__cause__


def _status(error: Exception) -> int | None:
    replies = (each for each in _causes(error) if isinstance(each, HfHubHTTPError))
    return next((each.response.status_code for each in replies), None)


def _cause(error: Exception) -> str:
    """What went wrong, and what to do."""
    for each in _causes(error):
        if isinstance(each, GatedRepoError):
            return "it is gated. Accept its terms on its page there, then run `hf auth login`."
        if isinstance(each, OfflineModeIsEnabled):
            return "HF_HUB_OFFLINE is set. Unset it, and try again."
        if isinstance(each, OSError) and each.errno in _DISK_ERRORS:
            return f"{each.strerror}. Free some space, or set HF_HOME to another folder."
    match status := _status(error):
        case HTTPStatus.UNAUTHORIZED | HTTPStatus.NOT_FOUND:
            return (
                "there is no such model. Check the name, or run `hf auth login` if it is private."
            )
        case HTTPStatus.TOO_MANY_REQUESTS:
            return "its rate limit is reached. Wait a few minutes, or run `hf auth login`."
        case int():
            return f"it answered with status {status}. Try again later."
    said = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
    return f"it cannot be reached ({said}). This machine may be offline: check the connection."


def reporting_bar(progress: Progress) -> type[tqdm[NoReturn]]:
    """A silent bar for one file. Xet downloads open two, for bytes received and bytes written."""
    furthest = 0

    class Reporting(tqdm):  # type: ignore[type-arg]
        def __init__(self, **options: Any) -> None:
            self.size = int(options.get("total") or 0)  # the library inflates `total` as it goes
            initial = options.get("initial", 0)
            super().__init__(total=self.size, initial=initial, file=io.StringIO(), mininterval=0)

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            nonlocal furthest
            furthest = max(furthest, min(int(self.n), self.size))
            progress(furthest, self.size)

    return Reporting
