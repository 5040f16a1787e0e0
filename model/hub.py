"""Fetching a model from Hugging Face once, and finding it on disk ever after."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import huggingface_hub as hf
from tqdm import tqdm

from gptwalk.model.errors import DownloadError, UserError
from gptwalk.model.formats.huggingface import read_config

Progress = Callable[[int, int], None]  # bytes done, bytes in all
_WEIGHTS = "model.safetensors"
_FILES = ("config.json", "tokenizer.json", _WEIGHTS)


def cached(repository: str) -> Path | None:
    """The model's folder, if all of it is on disk. Never touches the network."""
    paths = [hf.try_to_load_from_cache(repository, name) for name in _FILES]
    found = [path for path in paths if isinstance(path, str)]
    return Path(found[0]).parent if len(found) == len(_FILES) else None


def fetch(repository: str, progress: Progress | None = None) -> Path:
    """Without `progress`, the library draws its own bar in the terminal."""
    if folder := cached(repository):
        return folder
    try:
        # A download retries for half a minute before it admits that there is no network.
        hf.get_hf_file_metadata(hf.hf_hub_url(repository, _WEIGHTS), timeout=10)
        for name in _FILES:
            bar = progress and reporting_bar(progress if name == _WEIGHTS else lambda *_: None)
            path = Path(hf.hf_hub_download(repository, name, tqdm_class=bar))
            if name == "config.json":
                read_config(path)  # refuse an unsupported model before fetching its weights
    except UserError:
        raise
    except Exception as error:  # the network, the hub and the disk share no base class
        raise DownloadError(
            f"Could not download {repository} from Hugging Face: {_cause(error)}. "
            "Check the name, the connection and the free disk space, then try again. "
            "The bundled shakespeare model needs no download.",
            code="download_failed",
            param="model",
        ) from error
    return path.parent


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
