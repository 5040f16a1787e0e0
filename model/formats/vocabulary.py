"""What a checkpoint's ids may stand for, going by the file itself and the files around it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from gptwalk.model.base.errors import CheckpointError
from gptwalk.model.base.filenames import readable
from gptwalk.model.formats import files, tokenizer_files, unpickling
from gptwalk.model.formats.contents import Contents
from gptwalk.model.formats.hints import Hints, Hub
from gptwalk.model.formats.tokenizer_files import GPT2_TOKENS
from gptwalk.model.formats.weights import NANOGPT_ROWS, fits_with_padding
from gptwalk.model.text.characters import CharacterTokenizer
from gptwalk.model.text.tokenizer import Tokenizer

META = "meta.pkl"
HOW_TO_GIVE = (
    "drop both files on the page, or run `gptwalk import FILE --name NAME --vocab OTHER_FILE`"
)
_TABLES = (".pkl", ".json", ".model")  # any other file is a text
_BESIDE = (META, "tokenizer.json", "tokenizer.model")
_TEXT = "input.txt"
USUAL_NAMES = (*_BESIDE, _TEXT)
_ID_TO_CHARACTER, _CHARACTER_TO_ID = ("itos", "int_to_string", "chars"), ("stoi", "string_to_int")
_LEVELS_UP = 3  # from the checkpoint's folder to its program's: out/, or out/run/, or the same
_BOM = "\ufeff"


@dataclass(frozen=True)
class Vocabulary:
    tokenizer: Tokenizer
    origin: str  # the file's name
    certain: bool = False  # the checkpoint holds it or names it
    from_text: bool = False  # it is the sorted characters of the training text

    @property
    def description(self) -> str:
        unit = self.tokenizer.unit
        return f"the {self.tokenizer.size:,} {unit} of {self.origin}"


class Surroundings:
    """Of a checkpoint whose token table has `rows`."""

    def __init__(self, contents: Contents, rows: int, hints: Hints, hub: Hub) -> None:
        self._contents, self._rows, self._hints, self._hub = contents, rows, hints, hub
        is_table = hints.vocab is not None and hints.vocab.suffix.lower() in _TABLES
        self._table = hints.vocab if is_table else None
        given = hints.text or (None if is_table else hints.vocab)
        self.text_was_given = given is not None
        self._text_file = given or self._beside(_TEXT)
        self.text_name = readable(self._text_file.name) if self._text_file else ""

    @cached_property
    def text(self) -> str:
        """The training text, or "". It is read as the scripts read it, without cleaning."""
        if not (path := self._text_file):
            return ""
        encoding = self._hints.encoding
        try:
            text = path.read_text(encoding=encoding)
            # The scripts count a byte-order mark as a character. An editor may add one later.
            return text if len(set(text)) == self._rows else text.removeprefix(_BOM)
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

    def vocabularies(self) -> Iterator[Vocabulary]:
        """Those of a size that fits the table, the likeliest first. Raises if there is none."""
        wrong_size, fitted = [], False
        for each in self._candidates():
            if self._has_room_for(each.tokenizer):
                fitted = True
                yield each
            else:
                wrong_size.append(each)
        if not fitted:
            raise self._unknown(wrong_size)

    def _has_room_for(self, tokenizer: Tokenizer) -> bool:
        if self._rows == NANOGPT_ROWS:  # nanoGPT's size for any vocabulary without a meta.pkl
            return 0 < tokenizer.size <= self._rows
        if isinstance(tokenizer, CharacterTokenizer):
            return tokenizer.size == self._rows
        return fits_with_padding(tokenizer.size, self._rows)

    def _candidates(self) -> Iterator[Vocabulary]:
        if self._table:
            yield _read_table(self._table)
            return
        name = readable(self._contents.path.name)
        if characters := _characters(self._contents.facts):
            yield Vocabulary(CharacterTokenizer(characters), name, certain=True)
            return
        if not (self.text_was_given and self.text and len(set(self.text)) == self._rows):
            for path in self._named_by_the_run():
                yield _read_table(path, certain=True)
            for path in filter(None, map(self._beside, _BESIDE)):
                yield _read_table(path)
        if self._text_file:
            tokenizer = CharacterTokenizer("".join(sorted(set(self.text))))
            yield Vocabulary(tokenizer, self.text_name, from_text=True)
        if fits_with_padding(GPT2_TOKENS, self._rows):
            yield Vocabulary(tokenizer_files.gpt2_tokenizer(self._hub, self._rows), "GPT-2")

    def _beside(self, name: str) -> Path | None:
        near = (each for each in self._contents.path.parent.iterdir() if each.name.lower() == name)
        return next(filter(Path.is_file, near), None)

    def _named_by_the_run(self) -> list[Path]:
        """Where nanoGPT and llama2.c keep theirs. The dataset's name may not lead elsewhere."""
        dataset, source = self._contents.fact("dataset"), self._contents.fact("vocab_source")
        above = (
            self._contents.path.resolve().parents[:_LEVELS_UP] if self._hints.look_around else ()
        )
        sentencepiece = f"data/tok{self._rows}.model" if source == "custom" else "tokenizer.model"
        return [
            path
            for folder in above
            for name in _BESIDE
            for path in sorted(folder.glob(f"data/*/{name}"))
            if path.parent.name == dataset
        ] + [
            folder / sentencepiece
            for folder in above
            if source and (folder / sentencepiece).exists()
        ]

    def _unknown(self, wrong_size: list[Vocabulary]) -> CheckpointError:
        if not wrong_size:
            problem = (
                f"This checkpoint has {self._rows:,} tokens, and does not say what they are. Give "
                f"it with its {META}, its tokenizer or its training text: {HOW_TO_GIVE}."
            )
        else:
            first = wrong_size[0]
            unit = (
                "distinct characters"
                if isinstance(first.tokenizer, CharacterTokenizer)
                else "tokens"
            )
            problem = (
                f"{first.origin} has {first.tokenizer.size:,} {unit}, but the checkpoint has "
                f"{self._rows:,}. Give the very text that it was trained on, whole and unedited, "
                f"or that run's {META} or tokenizer."
            )
        return CheckpointError(problem, param="vocab")


def _read_table(path: Path, certain: bool = False) -> Vocabulary:
    name, suffix = readable(path.name), path.suffix.lower()
    if suffix == ".model":
        return Vocabulary(tokenizer_files.read_sentencepiece(path), name, certain)
    with files.reading(path):
        data = path.read_bytes()
    try:
        saved = json.loads(data) if suffix == ".json" else unpickling.load_bytes(data)
    except Exception as error:  # a damaged pickle can raise anything
        raise CheckpointError(
            f"Cannot read {name}: {error!s:.120}. Use the {META} that nanoGPT's prepare.py wrote, "
            "a tokenizer.json, or the training text.",
            param="vocab",
        ) from None
    if isinstance(saved, dict) and isinstance(saved.get("model"), dict):
        return Vocabulary(tokenizer_files.read_tokenizer_json(path), name, certain)
    named = saved if isinstance(saved, dict) else {}
    if not (characters := _characters(named) or _characters({"itos": saved, "stoi": saved})):
        raise CheckpointError(
            f"{name} has no `itos` with one character for each id and one id for each character. "
            "gptwalk reads such tables, a tokenizer.json, and SentencePiece's .model.",
            param="vocab",
        )
    return Vocabulary(CharacterTokenizer(characters), name, certain)


def _characters(saved: Any) -> str | None:
    """In the order of their ids, if `saved` names a table of them."""
    tables = [saved.get(name) for name in _ID_TO_CHARACTER]
    for ids in (saved.get(name) for name in _CHARACTER_TO_ID):
        if isinstance(ids, dict):
            tables.append({str(token): each for each, token in ids.items() if type(token) is int})
    for table in tables:
        if isinstance(table, dict):  # JSON writes its ids as text
            table = [table.get(token, table.get(str(token))) for token in range(len(table))]
        listed = isinstance(table, list | str) and all(map(_is_character, table))
        if listed and 0 < len(table) == len(set(table)):
            return "".join(table)
    return None


def _is_character(value: object) -> bool:
    return isinstance(value, str) and len(value) == 1 and not "\ud800" <= value <= "\udfff"
