"""What the model predicts: after each block, at each position, and in the sampler's hands."""

from dataclasses import dataclass

import torch
from torch import Tensor

from gptwalk.model.parts.drawing import LEADERS, leaders
from gptwalk.model.text.pieces import Piece, piece
from gptwalk.model.tracing.forward_pass import ForwardPass
from gptwalk.model.tracing.tables import LOGITS
from gptwalk.model.tracing.tracer import Trace

_ROWS_AT_ONCE = 128
_STRETCHES, _TALLIED = 60, 5


@dataclass(frozen=True)
class Guess:
    token: Piece
    logit: float
    probability: float


def best_guesses(forward: ForwardPass, logits: Tensor, count: int) -> list[Guess]:
    best, probs = logits.topk(min(count, len(logits))).indices, logits.softmax(0)
    tokenizer = forward.model.tokenizer
    return [Guess(piece(tokenizer, i), float(logits[i]), float(probs[i])) for i in best.tolist()]


def logits_after_blocks(forward: ForwardPass, row: int) -> Tensor:
    """(layers, V): those at `row`, if the model stopped after each block."""

    def compute() -> dict[str, Tensor]:
        streams = [forward.value(end)[row] for end in forward.program.boundaries[1:]]
        return {"logits": forward.read_out(torch.stack(streams))}

    return forward.remember(("after blocks", row), compute)["logits"]


def chances_by_update(forward: ForwardPass, row: int) -> Tensor:
    """(2 × layers + 1, V): those at `row` before any block, and after each update of the stream."""
    program = forward.program

    def compute() -> dict[str, Tensor]:
        halfway = (forward.halfway(layer)[row] for layer in range(program.layers))
        streams = [forward.value(program.boundaries[0])[row], *halfway]
        others, ends = forward.read_out(torch.stack(streams)), logits_after_blocks(forward, row)
        in_order = torch.cat([others[:1], torch.stack([others[1:], ends], 1).flatten(0, 1)])
        return {"chances": in_order.softmax(1)}

    return forward.remember(("chances by update", row), compute)["chances"]


def lens(forward: ForwardPass) -> list[Guess]:
    """For each block, the next token that the model would predict if it stopped there."""
    if not forward.program.layers:
        return []
    rows = logits_after_blocks(forward, len(forward.window) - 1)
    return [best_guesses(forward, row, 1)[0] for row in rows]


@dataclass(frozen=True)
class Position:
    best: Piece
    best_probability: float
    loss: float | None  # −ln of the probability given to the real next token; None at the end


def by_position(forward: ForwardPass, rows: slice) -> tuple[list[Position], float | None]:
    """The predictions at `rows`, and the mean loss over the whole window."""
    scored = forward.remember("positions", lambda: _score(forward))
    losses = scored["loss"][:-1]
    columns = (scored["best"].tolist(), scored["probability"].tolist(), [*losses.tolist(), None])
    positions = [
        Position(piece(forward.model.tokenizer, best), probability, loss)
        for best, probability, loss in list(zip(*columns, strict=True))[rows]
    ]
    return positions, float(losses.mean()) if len(losses) else None


def _score(forward: ForwardPass) -> dict[str, Tensor]:
    following = torch.tensor(forward.window).roll(-1)
    parts = []
    for start in range(0, len(following), _ROWS_AT_ONCE):
        forward.pause()
        rows = slice(start, start + _ROWS_AT_ONCE)
        logprobs = forward.logits(rows).log_softmax(1)
        best = torch.from_numpy(logprobs.numpy().argmax(1))  # several times as fast as torch's
        top = logprobs.gather(1, best[:, None])[:, 0]
        parts.append((best, top.exp(), -logprobs.gather(1, following[rows, None])[:, 0]))
    columns = map(torch.cat, zip(*parts, strict=True))
    return dict(zip(("best", "probability", "loss"), columns, strict=True))


@dataclass(frozen=True)
class Candidate:
    token: Piece
    values: dict[str, float]  # by step, from the logit to the probability
    chances: dict[str, float]  # by step, its probability if the draw came next


@dataclass(frozen=True)
class Draw:
    candidates: list[Candidate]  # the leaders, in their order along the line from 0 to 1
    kept: dict[str, int]  # by step, how many tokens are still in the running
    number: float
    drawn: Candidate  # where that number fell
    chosen: Candidate  # the same, unless another was picked


def describe_draw(trace: Trace) -> Draw:
    rows = {LOGITS.step: trace.forward.value(LOGITS)[0]}
    rows |= {step: value for step, value in trace.around.items() if isinstance(value, Tensor)}
    logits, probs = rows[LOGITS.step], rows[trace.program.at("probabilities").step]
    chances = {step: row if row is probs else row.softmax(0) for step, row in rows.items()}

    def candidate(token: int) -> Candidate:
        return Candidate(
            piece(trace.forward.model.tokenizer, token),
            {step: float(row[token]) for step, row in rows.items()},
            {step: float(row[token]) for step, row in chances.items()},
        )

    live = [token for token in leaders(probs).tolist() if probs[token] > 0]
    shown = list(dict.fromkeys(live + leaders(logits).tolist()))[:LEADERS]
    return Draw(
        candidates=[candidate(token) for token in shown],
        kept={step: int(row.isfinite().sum()) for step, row in rows.items() if row is not probs},
        number=trace.settings.dice(len(trace.ids)).random(),
        drawn=candidate(trace.drawn),
        chosen=candidate(trace.around[trace.program.at("drawn token").step]),
    )


@dataclass(frozen=True)
class Tally:
    low: float
    high: float
    counts: list[int]  # of tokens, in equal stretches from the lowest logit to the highest
    best: list[Guess]


def tally(forward: ForwardPass, row: int) -> Tally:
    """How the whole vocabulary scores at `row`."""
    logits = forward.logits(slice(row, row + 1))[0]
    finite = logits.nan_to_num(0, 0, 0)
    return Tally(
        float(finite.min()),
        float(finite.max()),
        finite.histc(_STRETCHES).int().tolist(),
        best_guesses(forward, logits, _TALLIED),
    )
