"""Finding the way that a script turns text into ids, among its variables."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from torch import nn

from gptwalk.model.base.places import is_users
from gptwalk.model.recording.calling import Calling
from gptwalk.model.text.borrowed import Codec

Scope = Mapping[str, Any]
_MOST_SETTINGS = 16  # in a dict that may hold a vocabulary, as nanoGPT's meta.pkl does


def find_codec(scopes: Sequence[Scope], model: nn.Module, seen: Calling | None) -> Codec | None:
    """The first that can read the model's own ids and write them again. Scopes go outwards."""
    tables = [each.num_embeddings for each in model.modules() if isinstance(each, nn.Embedding)]
    size = max(tables, default=2**31)
    ids = seen.rows[0, :32].tolist() if seen else [0, 1]
    for codec in _candidates([*scopes, *_inside(scopes)], size):
        with suppress(Exception):  # their code may raise anything
            if (again := codec.ids(codec.text(ids))) and max(again) < size:
                return codec
    return None


def _inside(scopes: Sequence[Scope], depth: int = 2) -> Iterator[Scope]:
    """The attributes of the user's own objects and modules, and of a data loader."""
    values = {id(each): each for scope in scopes for each in scope.values()}.values()
    found = [dict(vars(each)) for each in values if _may_hold_one(each)]
    found += [each for each in values if type(each) is dict and len(each) <= _MOST_SETTINGS]
    yield from found
    yield from _inside(found, depth - 1) if depth > 1 else ()


def _may_hold_one(value: object) -> bool:
    module = inspect.getmodule(value if inspect.ismodule(value) else type(value))
    is_own = is_users(getattr(module, "__file__", None) or "<frozen")
    return hasattr(value, "__dict__") and (is_own or type(value).__name__ == "DataLoader")


def _candidates(scopes: Sequence[Scope], size: int) -> Iterator[Codec]:
    values = [each for scope in scopes for each in scope.values()]
    objects = [each for each in values if _is_tokenizer(each, size)]
    # One that knows its tokens' bytes can show a character that is cut in two.
    yield from (
        Codec(e.encode, e.decode) for e in objects if hasattr(e, "decode_single_token_bytes")
    )
    for scope in scopes:
        if callable(encode := scope.get("encode")) and callable(decode := scope.get("decode")):
            yield Codec(encode, decode)
    yield from (Codec(each.encode, each.decode) for each in objects)
    yield from (_of_table(each) for each in values if _is_table(each, size))


def _is_table(value: Any, size: int) -> bool:
    if type(value) is not dict or not 1 < len(value) <= size:
        return False
    is_typed = all(type(text) is str and type(number) is int for text, number in value.items())
    return is_typed and {*value.values()} == {*range(len(value))}


def _is_tokenizer(value: Any, size: int) -> bool:
    if isinstance(value, type | nn.Module) or inspect.ismodule(value):
        return False
    has_both = all(callable(getattr(type(value), name, None)) for name in ("encode", "decode"))
    return has_both and getattr(value, "n_vocab", 0) <= size


def _of_table(ids: dict[str, int]) -> Codec:
    """Such as `stoi`, for characters or for words."""
    texts = {number: text for text, number in ids.items()}
    by_word = sum(len(text) > 1 for text in ids) > len(ids) / 2
    return Codec(
        lambda text: [ids[each] for each in (text.split() if by_word else text)],
        lambda numbers: (" " * by_word).join(texts[each] for each in numbers),
    )
