"""Trains `shakespeare-moe` and then its chat twin: python checkpoints/mixture.py TEXT FOLDER"""

import random
import sys
from itertools import pairwise
from pathlib import Path

import torch
from tokenizers import ByteLevelBPETokenizer
from torch.nn.functional import cross_entropy

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.experts import Experts, MixtureOfExperts
from gptwalk.model.formats import native
from gptwalk.model.parts.config import ExpertsConfig
from gptwalk.model.text.subwords import SubwordTokenizer
from gptwalk.model.text.templates import ChatTemplate

CONFIG = ExpertsConfig(
    vocab_size=2048, context=256, window=8, layers=4, heads=6, kv_heads=2, width=96, head_size=16,
    mlp_width=256, experts=6, active_experts=2, expert_width=96,
)  # fmt: skip
MARKERS = ["<|end|>", "<|system|>", "<|user|>", "<|assistant|>"]
TEMPLATE = ChatTemplate(
    "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}",
    {"eos_token": MARKERS[0]},
)
STEPS, TUNING_STEPS, ROWS, LENGTH = 1800, 250, 32, 64
LONGEST_SPEECH = 100  # characters, in a conversation


def tokenizer_for(text: str) -> SubwordTokenizer:
    learner = ByteLevelBPETokenizer()
    learner.train_from_iterator([text], CONFIG.vocab_size, 2, False, MARKERS)
    return SubwordTokenizer(learner.to_str(), learner.encode("\n").ids[0], [0])


def as_conversations(text: str) -> str:
    """Each short speech answers the short one before it. The speakers' names are left out."""
    speeches = [each.partition(":\n")[2] for each in text.split("\n\n")]
    short = [
        pair for pair in pairwise(speeches) if all(0 < len(each) <= LONGEST_SPEECH for each in pair)
    ]
    random.Random(0).shuffle(short)
    return "".join(f"<|user|>{a}<|end|><|assistant|>{b}<|end|>" for a, b in short)


def loss_on(network: MixtureOfExperts, rows: torch.Tensor) -> torch.Tensor:
    return cross_entropy(network(rows[:, :-1]).flatten(0, 1), rows[:, 1:].flatten())


def imbalance(scores: torch.Tensor) -> torch.Tensor:
    """Least when every expert gets as many tokens. Without it, a few experts would get them all."""
    chosen = scores.topk(CONFIG.active_experts).indices.flatten()
    load = chosen.bincount(minlength=CONFIG.experts) / len(chosen)
    return CONFIG.experts * load @ scores.softmax(-1).mean((0, 1))


def train(network: MixtureOfExperts, ids: list[int], steps: int, rate: float) -> None:
    windows, scores = torch.tensor(ids).unfold(0, LENGTH + 1, 1), []
    routers = [each.router for each in network.modules() if isinstance(each, Experts)]
    hooks = [each.register_forward_hook(lambda *call: scores.append(call[2])) for each in routers]
    optimiser = torch.optim.AdamW(network.parameters(), rate, (0.9, 0.95), weight_decay=0.2)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.05)
    for step in range(steps):
        scores.clear()
        loss = loss_on(network, windows[torch.randint(len(windows), (ROWS,))])
        (loss + 0.01 * sum(map(imbalance, scores))).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        if step % 100 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    for each in hooks:
        each.remove()


def main(text: str, folder: Path) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)  # so that the weights do not depend on the number of cores
    taught, held_out = text[: len(text) * 9 // 10], text[len(text) * 9 // 10 :]
    tokenizer, network = tokenizer_for(taught), MixtureOfExperts(CONFIG)
    for weight in network.parameters():
        if weight.ndim == 2:
            torch.nn.init.normal_(weight, std=0.02)

    train(network, tokenizer.encode(taught), STEPS, 3e-3)
    rows = torch.tensor(tokenizer.encode(held_out)).unfold(0, CONFIG.context + 1, CONFIG.context)
    with torch.no_grad():
        print(f"validation loss {loss_on(network, rows):.4f}")
    card = {"description": "Shakespeare with today's parts: BPE, shared keys, a window, experts"}
    model = LanguageModel(network, tokenizer, card)
    native.write(model, folder / "shakespeare-moe", torch.float16)

    train(network, tokenizer.encode(as_conversations(taught)), TUNING_STEPS, 1e-3)
    card = {"description": "shakespeare-moe, tuned to take turns in a conversation"}
    model = LanguageModel(network, tokenizer, card, TEMPLATE)
    native.write(model, folder / "shakespeare-moe-chat", torch.float16)


if __name__ == "__main__":
    main(Path(sys.argv[1]).read_text("utf-8"), Path(sys.argv[2]))
