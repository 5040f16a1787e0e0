"""Prompts to start from. A model is offered those that its tokenizer can read."""

from contextlib import suppress
from dataclasses import dataclass, replace

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.base.errors import UserError
from gptwalk.model.text.borrowed import IdTokenizer
from gptwalk.model.text.chat import Message
from gptwalk.model.tracing.tracer import MAX_TOKENS


@dataclass(frozen=True)
class Example:
    title: str
    prompt: str
    contrast: str | None = None  # as many tokens, but with another answer: for patching


_FOR_SUBWORDS = (
    Example(
        "Who gets the drink?",
        "When Mary and John went to the store, John gave a drink to",
        "When Mary and John went to the store, Mary gave a drink to",
    ),
    Example(
        "A fact",
        "The Eiffel Tower stands in the city of",
        "The Colosseum stands in the city of",
    ),
    Example("A pattern to copy", "red fox, blue owl, green elk, red fox, blue owl, green"),
    Example("Counting", "one, two, three, four, five,"),
    Example("Code", "for i in range(10):\n    print("),
    Example("Tokens that split a character", "I love it🙂 and you love it"),
)
_FOR_PLAYS = (
    Example(
        "A greeting",
        "Good morrow, my lord, and welcome to the court of the king",
        "Good morrow, my son, and welcome to the house of the king",
    ),
    Example("A famous line", "To be, or not to"),
    Example("A speaker's name", "KING RICHARD", "KING HENRY"),
    Example("A dialogue", "ROMEO:\nWho calls?\n\nJULIET:\nIt is I, my"),
)
_FOR_CHARACTERS = (
    Example("Finish the word", "Good morrow, m", "And tell the m"),
    Example("A famous line", "To be, or not to b"),
    Example("A speaker's name", "KING RICHAR", "DUKE OF YOR"),
    Example("A dialogue", "ROMEO:\nWho calls?\n\nJULIET:\nIt is I, my lo"),
)
_FOR_WORDS = (
    Example("A sentence that it never saw", "the old cow often says", "the old cat often says"),
    Example("Another animal", "the little duck says", "the little dog says"),
    Example("Two animals", "dog says woof. the cat says"),
    Example("Many ways to go on", "the old"),
    Example("A speaker's line", "Good morrow, my"),
)
_BY_UNIT = {"characters": _FOR_CHARACTERS, "words": _FOR_WORDS, "tokens": _FOR_SUBWORDS}
_VERSE = "The night is long, and still the watchman calls;\nthe morning comes, and down the shadow falls.\n"  # noqa: E501

# For each kind of head, a prompt that shows it at work: in subwords, and in characters.
_SHOWING = {
    "previous": ("The quick brown fox jumps over the lazy dog", "Good morrow, my lord"),
    "duplicate": ("owl pear lamp tin rug owl pear lamp tin rug", "fox jump; fox jump"),
    "induction": (
        "Dr Quillby met Ms Orrenta. Later, Dr Quillby told Ms Or",
        "ZYRKO:\nAy.\n\nZYRKO",
    ),
    "sink": ("It was a bright cold morning, and nothing moved", "The night is long"),
}


def example_showing(kind: str, model: LanguageModel) -> str | None:
    prompt = _SHOWING[kind][model.tokenizer.unit == "characters"]
    return prompt if _length(model, prompt) else None


def examples_for(model: LanguageModel) -> list[Example]:
    unit, description = model.tokenizer.unit, str(model.card.get("description"))
    knows_plays = unit == "tokens" and "shakespeare" in description.lower()
    question = "Where is the king?" if knows_plays else "What is the capital of Italy?"
    offered = [*_conversation(model, question), *(_FOR_PLAYS if knows_plays else _BY_UNIT[unit])]
    readable = [_lined_up(model, each) for each in offered if _length(model, each.prompt)]
    if isinstance(own := model.card.get("example"), str) and _length(model, own):
        readable.append(Example("From its training text", own))
    if isinstance(model.tokenizer, IdTokenizer):
        first = " ".join(map(str, range(min(model.tokenizer.size, model.context, 6))))
        readable.append(Example("The first ids", first))
    if model.context <= MAX_TOKENS and (length := _length(model, _VERSE)):
        overlong = _VERSE * (model.context // length + 1) + _VERSE[:21]
        readable.append(Example("More than the context holds", overlong))
    return [*readable, Example("Nothing but the start token", "")]


def _conversation(model: LanguageModel, question: str) -> list[Example]:
    with suppress(UserError):  # a template that fails leaves the other examples
        if template := model.chat_template:
            return [Example("A conversation", template.prompt([Message("user", question)]).text)]
    return []


def _lined_up(model: LanguageModel, example: Example) -> Example:
    """Another tokenizer may cut the two prompts into different numbers of tokens."""
    if example.contrast and _length(model, example.contrast) != _length(model, example.prompt):
        return replace(example, contrast=None)
    return example


def _length(model: LanguageModel, prompt: str) -> int:
    try:
        return len(model.encode(prompt))
    except UserError:
        return 0
