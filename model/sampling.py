"""The plain loop that writes text. The page walks it, and the engine must match it."""

from torch import Tensor

from gptwalk.model.assembly.language_model import LanguageModel, Prompt
from gptwalk.model.parts.drawing import draw
from gptwalk.model.parts.filters import keep_top_k, keep_top_p
from gptwalk.model.parts.settings import Settings


def generate(model: LanguageModel, prompt: Prompt, count: int, settings: Settings) -> str:
    """The prompt followed by `count` more tokens."""
    ids = model.encode(prompt)
    for _ in range(count):
        window = ids[-model.context :]
        logits = model.next_logits(window)
        token = sample(logits, settings, len(ids))
        ids = [*ids, token]
    return model.decode(ids)


def sample(logits: Tensor, settings: Settings, turn: int) -> int:
    """Choose the token that follows `turn` earlier ones."""
    logits = logits / settings.temperature
    logits = keep_top_k(logits, settings.top_k)
    logits = keep_top_p(logits, settings.top_p)
    probs = logits.softmax(dim=-1)
    token = draw(probs, settings.dice(turn))
    return token
