"""Fetching a model from Hugging Face once, and finding it on disk ever after."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import huggingface_hub as hf
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
from tqdm import tqdm

from gptwalk.model.catalog import GPT2
from gptwalk.model.errors import DownloadError, UserError
from gptwalk.model.formats import hf_layout
from gptwalk.model.formats.hf_config import CONFIG, read_config
from gptwalk.model.formats.hf_layout import TOKENIZER
from gptwalk.model.text.templates import TEMPLATE_FILES

Progress = Callable[[int, int], None]  # bytes done, bytes in all
_PATIENCE = 10  # seconds


def cached(repository: str) -> Path | None:
    """The model's folder, if all of it is on disk. Never touches the network."""
    if not isinstance(config := hf.try_to_load_from_cache(repository, CONFIG), str):
        return None
    folder = Path(config).parent
    # The cache also remembers which files a repository does not have.
    has_words = hf.try_to_load_from_cache(repository, TOKENIZER) is not None
    weights = hf_layout.weights_in(folder)
    try:
        whole = weights and all(shard.exists() for shard in hf_layout.shards(weights))
    except UserError:
        return None
    return folder if whole and (has_words or (folder / hf_layout.MERGES).exists()) else None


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
        read_config(config)  # refuse an unsupported model before fetching its weights
        older = (hf_layout.VOCABULARY, hf_layout.MERGES, hf_layout.ADDED)
        for name in (*(() if optional(TOKENIZER) else older), *TEMPLATE_FILES):
            optional(name)
        optional(hf_layout.GENERATION)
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
    if isinstance(path := hf.try_to_load_from_cache(GPT2.location, TOKENIZER), str):
        return Path(path)
    with _explained("GPT-2's tokenizer", "This model needs it, once."):
        _size(GPT2.location, TOKENIZER)
        return _download(GPT2.location, TOKENIZER, lambda *_: None)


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
    return hf.get_hf_file_metadata(hf.hf_hub_url(repository, name), timeout=_PATIENCE).size or 0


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
    except (HfHubHTTPError, LocalEntryNotFoundError) as error:
        cause = error if isinstance(error, HfHubHTTPError) else error.__cause__
        if not (isinstance(cause, HfHubHTTPError) and cause.response.status_code == 404):
            raise


@contextmanager
def _explained(what: str, advice: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # the network, the hub and the disk share no base class
        raise DownloadError(
            f"Could not download {what} from Hugging Face: {_cause(error)}. "
            f"Check the name, the connection and the free disk space, then try again. {advice}",
            code="download_failed",
            param="model",
        ) from error


def _cause(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")


def reporting_bar(progress: Progress) -> "type[tqdm[NoReturn]]":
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
