"""Finding the turns in a text that a chat template wrote, and the tokens of each."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from gptwalk.model.base.errors import UserError
from gptwalk.model.text.chat import Message
from gptwalk.model.text.templates import ChatTemplate
from gptwalk.model.text.tokenizer import Tokenizer

_SENTINEL = "\0"


@dataclass(frozen=True)
class Turn:
    role: str
    content: str
    start: int  # it holds the tokens from `start` to before `stop`. The rest are the template's
    stop: int


def turns_in(text: str, template: ChatTemplate, tokenizer: Tokenizer) -> list[Turn]:
    """Those of a conversation that ends with a question. Any other text has none."""
    edges = _edges(text, tokenizer)
    if edges is None:
        return []
    for roles in (["user", "assistant", "user"], ["system", "user", "assistant", "user"]):
        try:
            parts = list(_split(text, _separators(template, roles)))
            if not parts or template.prompt([each for _, each in parts]).text != text:
                continue
        except UserError:  # the template refuses these roles
            continue
        turns, at = [], 0
        for before, message in parts:
            begins = at + len(before.encode())
            at = begins + len(message.content.encode())
            # A token that lies partly in a turn belongs to it.
            start = bisect_right(edges, begins) - 1
            stop = bisect_left(edges, at) if message.content else start
            turns.append(Turn(message.role, message.content, start, stop))
        return turns
    return []


def _separators(template: ChatTemplate, roles: list[str]) -> list[str]:
    """What the template writes before, between and after turns of these roles."""
    found = template.prompt([Message(role, _SENTINEL) for role in roles]).text.split(_SENTINEL)
    return found if len(found) == len(roles) + 1 and all(found[1:-1]) else []


def _split(text: str, separators: list[str]) -> Iterator[tuple[str, Message]]:
    """Each message, with the separator before it."""
    if not separators:
        return
    before, *after_system, to_reply, to_question, closing = separators
    if not (before + closing).strip() or not text.startswith(before):
        return
    if not text[len(before) :].endswith(closing):
        return
    rest = text[len(before) : len(text) - len(closing)]
    for separator in after_system:
        system, _, rest = rest.partition(separator)
        yield before, Message("system", system)
        before = separator
    while True:
        question, _, later = rest.partition(to_reply)
        reply, found, later = later.partition(to_question)
        if not found:
            yield before, Message("user", rest)
            return
        yield before, Message("user", question)
        yield to_reply, Message("assistant", reply)
        before, rest = to_question, later


def _edges(text: str, tokenizer: Tokenizer) -> list[int] | None:
    """The byte at which each token starts, then the end. None if the tokens spell another text."""
    ids, edges = tokenizer.encode(text), [0]
    data = text.encode()
    for token in ids:
        at, spelled = edges[-1], tokenizer.token_bytes(token)
        if not data.startswith(spelled, at):
            # Some tokenizers put a space before a word, and some drop those round a marker.
            spelled = spelled.lstrip(b" ")
            while spelled and not data.startswith(spelled, at) and data[at : at + 1].isspace():
                at += 1
            if not data.startswith(spelled, at):
                return None
        edges.append(at + len(spelled))
    return [*edges[:-1], len(data)]
