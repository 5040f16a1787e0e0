"""What one sentence costs in several languages."""

from dataclasses import dataclass

from gptwalk.model.lessons.lesson import Desk, Lesson, unsuited
from gptwalk.model.text.pieces import Piece, pieces
from gptwalk.model.text.tokenizer import Tokenizer

# The translations are model-written.
SENTENCES = {
    "English": "The children play in the garden after school.",
    "Spanish": "Los niños juegan en el jardín después de la escuela.",
    "German": "Die Kinder spielen nach der Schule im Garten.",
    "Swahili": "Watoto hucheza bustanini baada ya shule.",
    "Chinese": "孩子们放学后在花园里玩。",
    "Arabic": "يلعب الأطفال في الحديقة بعد المدرسة.",
    "Russian": "Дети играют в саду после школы.",
    "Hindi": "बच्चे स्कूल के बाद बगीचे में खेलते हैं।",
}


def cost(tokenizer: Tokenizer, text: str, english: str) -> tuple[list[int], float]:
    usual = len(tokenizer.encode(english))
    ids = tokenizer.encode(text)
    times = len(ids) / usual
    return ids, times


@dataclass(frozen=True)
class Cost:
    language: str | None  # None for the user's own
    text: str
    pieces: list[Piece]
    times: float


@dataclass(frozen=True)
class Languages:
    costs: list[Cost]


def languages(desk: Desk) -> Lesson:
    tokenizer = desk.model.tokenizer
    if tokenizer.unit != "tokens" or not all(map(desk.can_read, SENTENCES.values())):
        raise unsuited(
            "This lesson needs a model that can read any language. This one knows only the "
            f"{tokenizer.unit} of its training text."
        )
    texts: list[tuple[str | None, str]] = [*SENTENCES.items()]
    if own := desk.field(0):
        desk.read(own)
        texts.append((None, own))
    costs = []
    for language, text in texts:
        ids, times = cost(tokenizer, text, SENTENCES["English"])
        costs.append(Cost(language, text, pieces(tokenizer, ids), times))
    return Lesson([cost], Languages(costs))
