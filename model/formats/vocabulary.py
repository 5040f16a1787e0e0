"""The characters of a checkpoint that lacks them: from meta.pkl, or from its training text."""

from dataclasses import dataclass
from pathlib import Path

from gptwalk.model.errors import CheckpointError
from gptwalk.model.formats.pickles import read_plain_data
from gptwalk.model.text.characters import CharacterTokenizer

META = "meta.pkl"
_BOM = "\ufeff"


@dataclass(frozen=True)
class Vocabulary:
    tokenizer: CharacterTokenizer
    file: str  # its name
    text: str | None = None  # if it was made from the training text


def beside(checkpoint: Path) -> Path | None:
    """The lecture's scripts read input.txt from the folder where they run."""
    places = (checkpoint.with_name(name) for name in (META, "input.txt"))
    return next(filter(Path.is_file, places), None)


def read_vocabulary(path: Path | None, size: int, encoding: str) -> Vocabulary:
    """For a network with `size` tokens."""
    if path is None:
        raise CheckpointError(
            f"This checkpoint has {size:,} tokens, and does not say what they are. Give it with "
            f"its {META} or the text that it was trained on: drop both files on the page, or run "
            "`gptwalk import FILE --name NAME --vocab OTHER_FILE`.",
            param="vocab",
        )
    if path.suffix.lower() == ".pkl":
        text, characters = None, _listed_in(path)
    else:
        # The scripts count a byte-order mark as a character. An editor may have added one since.
        text = _read_text(path, encoding)
        text = text if len(set(text)) == size else text.removeprefix(_BOM)
        characters = "".join(sorted(set(text)))
    if len(characters) != size:
        raise CheckpointError(
            f"{path.name} has {len(characters):,} distinct characters, but the checkpoint has "
            f"{size:,}. Give the very text that it was trained on, whole and unedited, or that "
            f"run's {META}.",
            param="vocab",
        )
    return Vocabulary(CharacterTokenizer(characters), path.name, text)


def _read_text(path: Path, encoding: str) -> str:
    """As the scripts read it. Our own training cleans its text, which would change the ids."""
    try:
        return path.read_text(encoding=encoding)
    except OSError as error:
        problem = f"Cannot read {path}: {error.strerror}. Name a {META} or a text file."
    except UnicodeError:
        problem = (
            f"{path.name} is not {encoding} text. Save it as UTF-8, or name its encoding with "
            "`gptwalk import --encoding`."
        )
    except LookupError:
        problem = f"There is no text encoding called {encoding!r}. Try utf-8, utf-16 or cp1252."
    raise CheckpointError(problem, param="vocab")


def _listed_in(path: Path) -> str:
    meta = read_plain_data(path)
    table = meta.get("itos") if isinstance(meta, dict) else None
    if isinstance(table, dict):
        table = [table.get(token) for token in range(len(table))]
    if not (isinstance(table, list) and all(map(_is_character, table))):
        raise CheckpointError(
            f"{path.name} has no `itos` with one character for each id. gptwalk reads nanoGPT's "
            "character vocabularies and GPT-2's, and no other tokenizer.",
            param="vocab",
        )
    if len(set(table)) < len(table):
        raise CheckpointError(
            f"{path.name} gives one character two ids. Use the training text.", param="vocab"
        )
    return "".join(table)


def _is_character(value: object) -> bool:
    return isinstance(value, str) and len(value) == 1 and not "\ud800" <= value <= "\udfff"
