"""Ways to run the one `forward`: in a batch, with dropout, and with a cache."""

from collections.abc import Callable

import torch
from torch import Tensor

from gptwalk.model.assembly.networks import predicting
from gptwalk.model.attention import BlockLike, attention, fused_attention
from gptwalk.model.lessons.figure import Bench, Figure, at_most, gap, panel
from gptwalk.model.parts.dropout import dropout
from gptwalk.model.text.pieces import piece

_TOKENS = 8
_CANDIDATES = 4
Forward = Callable[[Tensor], Tensor]
Past = dict[int, tuple[Tensor, Tensor]]


def together(gpt: Forward, a: Tensor, b: Tensor) -> Tensor:
    ids = torch.stack([a, b])
    logits = gpt(ids)
    return logits


def twice(x: Tensor, share: float, training: bool) -> Tensor:
    first = dropout(x, share, training)
    second = dropout(x, share, training)
    return torch.stack([first, second])


def cached(past: Past, block: BlockLike, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    if block.index in past:
        old_k, old_v = past[block.index]
        k = torch.cat([old_k, k], dim=2)
        v = torch.cat([old_v, v], dim=2)
    past[block.index] = k, v
    mixed = fused_attention(block, q, k, v)
    return mixed


def _leaders(bench: Bench, logits: Tensor) -> tuple[Tensor, list[str]]:
    best = logits.topk(min(_CANDIDATES, len(logits))).indices
    return best, [piece(bench.forward.model.tokenizer, token).text for token in best.tolist()]


def batch(bench: Bench) -> Figure:
    model, names = bench.forward.model, bench.names(len(bench.forward.window), least=3)
    length = min(_TOKENS, len(names) - 1)
    last = len(names) - length
    start = int(bench.slider("b starts at", last, 0, last, 1))
    [ids], _ = model.inputs(bench.forward.window)
    a, b = ids[:length], ids[start : start + length]
    both = together(model.listed, a, b)[:, -1].cpu()
    alone = model.listed(a[None])[0, -1].cpu()
    best, candidates = _leaders(bench, alone)
    program = bench.forward.program
    width = program.columns(program.at("token embedding").step, length)
    rows = ["a alone", "a in the batch", "b in the batch"]
    return Figure(
        "The rows of a batch never meet",
        f"B = 2 rows of T = {length} tokens, each carried as C = {width} channels: a is "
        f"“{''.join(names[:length])}” and b is “{''.join(names[start : start + length])}”. "
        f"Beside b, a's logits move by {at_most(gap(alone, both[0]))} at most.",
        [(together, "logits")],
        [
            panel(
                "logits for the next token", torch.stack([alone, *both])[:, best], rows, candidates
            )
        ],
        {"gap": gap(alone, both[0])},
    )


def dropping(bench: Bench) -> Figure:
    share = bench.slider("share dropped", 0.3, 0, 0.9, 0.05)
    x = bench.forward.value(bench.forward.program.boundaries[-1])[-1, :10]
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)  # so that a talk shows what it did in rehearsal
        trained = twice(x, share, training=True)
    judged = twice(x, share, training=False)
    differing = int((trained[0] != trained[1]).sum())
    return Figure(
        "Dropout is on in train mode, and off in eval mode",
        f"x is {len(x)} channels of the last token's stream. In training each is zeroed at random, "
        f"and the rest grow {1 / (1 - share):.2f} times to keep the mean.",
        [(twice, "first")],
        [
            panel("train mode", trained, ["first", "second"]),
            panel("eval mode", judged, ["first", "second"]),
        ],
        {"differing": differing, "gap": gap(*judged)},
    )


def caching(bench: Bench) -> Figure:
    model, most = bench.forward.model, len(bench.names(_TOKENS))
    names = bench.names(int(bench.slider("tokens", most, 2, most, 1)))
    ids, positions = model.inputs(bench.forward.window[: len(names)])
    network = predicting(model.listed, slice(-1, None))
    past: Past = {}
    queries = {
        "plain": torch.zeros(len(names), len(names)),
        "cached": torch.zeros(len(names), len(names)),
    }

    def run(way: str, turn: int, first: int) -> Tensor:
        def attend(block: BlockLike, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
            queries[way][turn, turn + 1 - q.shape[2] : turn + 1] = 1  # the rows really computed
            return attention(block, q, k, v) if way == "plain" else cached(past, block, q, k, v)

        part = slice(first, turn + 1)
        return network.forward(ids[:, part], positions[:, part], attend)

    largest = max(gap(run("plain", t, 0), run("cached", t, t)) for t in range(len(names)))
    plain, quick = (int(each.sum()) for each in queries.values())
    passes = [f"pass {turn + 1}" for turn in range(len(names))]
    return Figure(
        "A cache computes each token once",
        f"The plain loop sends {plain} rows through the blocks. Keeping the old keys and values "
        f"leaves {quick}, and no logit moves by more than {at_most(largest)}.",
        [(cached, "mixed")],
        [
            panel(f"{way}: rows computed", each, passes, names, "marks")
            for way, each in queries.items()
        ],
        {"gap": largest, "plain": plain, "cached": quick},
    )
