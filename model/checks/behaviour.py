"""Experiments on a model's forward pass. Each changes one thing, and sees what else moves."""

import copy
from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.modules.batchnorm import _NormBase

from gptwalk.model.checks.findings import Evidence, Finding, Mistake
from gptwalk.model.recording.attending import Attention
from gptwalk.model.recording.foreign import Foreign
from gptwalk.model.recording.graph import is_move, read, sources_of, twin
from gptwalk.model.recording.runner import CodeError, Tape, awakened, seeded
from gptwalk.model.recording.tape import Op, Value

_WRONG_AXIS = "Softmax runs over the wrong axis"
_ROUNDING = 1e-5  # of the largest value: experts and batches may change the order of a sum


def check_behaviour(network: Foreign) -> list[Finding]:
    with torch.inference_mode(False), torch.no_grad(), awakened(network.module):
        return _Experiments(network).findings()


def differs(a: Tensor, b: Tensor) -> bool:
    a, b = (each.float().nan_to_num(0, 0, 0).clamp(-1e4, 1e4) for each in (a, b))
    return a.shape != b.shape or bool(a.numel() and (a - b).abs().max() > _ROUNDING * a.abs().max())


class _Experiments:
    def __init__(self, network: Foreign) -> None:
        self._network, self._anatomy, self._graph = network, network.anatomy, network.anatomy.graph
        self._runner = replace(network.runner, is_random=True)  # the same dice in every pass
        self._ids = self._graph.ids
        self._attentions = [block.attention for block in self._anatomy.blocks]

    def findings(self) -> list[Finding]:
        if self._graph.tape.logits.isnan().any():
            return [self._nan()]
        found = [*self._randomness(), *self._wrong_axis()]
        if not any(each.kind == "softmax" for each in found):  # which leaks, too
            found += self._in_either_mode()
        found += [*self._no_scale(), *self._no_positions()]
        return [*{(each.kind, each.place): each for each in found}.values()]

    def _finding(
        self, kind: Mistake, op: Op | None, title: str, sentence: str, evidence: Evidence | None
    ) -> Finding:
        return Finding(
            kind, self._network.sources.blame(op or self._graph.ops[-1]), title, sentence, evidence
        )

    def _values(self) -> Iterator[Value]:
        return (each for op in self._graph.ops for each in op.outputs if each in self._graph.needed)

    def _nan(self) -> Finding:
        first = next((each.op for each in self._values() if each.tensor.isnan().any()), None)
        if (
            first
            and first.name == "softmax"
            and first.inputs[0].tensor.softmax(-1).isfinite().all()
        ):
            sentence = "It gives NaN, and over the last axis it would not. Use dim=-1."
            return self._finding("softmax", first, _WRONG_AXIS, sentence, None)
        cause = "It comes of 0 ÷ 0 or ∞ − ∞, as in a softmax over a row that is hidden whole."
        sentence = f"The logits are NaN, and this line makes the first one. {cause}"
        return self._finding("nan", first, "The numbers turn to NaN", sentence, None)

    def _randomness(self) -> Iterator[Finding]:
        if not self._network.runner.is_random:
            return
        tapes = []
        for seed in (0, 1):
            with seeded(seed, self._runner.device):
                tapes.append(replace(self._runner, is_random=False).record(self._ids))
        moved = (e.op for e in self._values() if differs(*self._twins(tapes, e)))
        yield self._finding(
            "randomness",
            next(moved, None),
            "The model is random in eval mode",
            "The same text gave different logits twice, and they part on this line. "
            "Dropout must be told `training=self.training`, or be an `nn.Dropout`.",
            _by_position(
                "The same ids went in twice. How far each position's logits moved:", tapes
            ),
        )

    def _wrong_axis(self) -> Iterator[Finding]:
        for attention in self._attentions:
            sums = attention.weights.tensor[0].sum(1)
            for value in attention.cores[0].chain if attention.blend.verified else ():
                is_softmax = value.op and value.op.name == "softmax"
                if is_softmax and not (
                    _sums_to_1(read(value, "square").sum(2)) or _sums_to_1(sums)
                ):
                    yield self._finding(
                        "softmax",
                        value.op,
                        _WRONG_AXIS,
                        "Each token's attention must add up to 1 over the keys, and here the "
                        f"first token's adds up to {float(sums[0]):.2f}. Use dim=-1.",
                        Evidence("The sum of each position's attention, in head 0:", _listed(sums)),
                    )

    def _in_either_mode(self) -> list[Finding]:
        """A batch norm mixes tokens and texts only in training."""
        found = [*self._leak(""), *self._shared_rows("")]
        norms = [each for each in self._network.module.modules() if isinstance(each, _NormBase)]
        if found or not norms:
            return found
        statistics = [copy.deepcopy(each.state_dict()) for each in norms]
        try:
            for each in norms:
                each.train()
            return [*self._leak("In training, "), *self._shared_rows("In training, ")]
        finally:
            for each, state in zip(norms, statistics, strict=True):
                each.eval().load_state_dict(state)

    def _leak(self, when: str) -> Iterator[Finding]:
        length = self._ids.shape[1]
        for kept in (length - 1, *range(1, length - 1)):  # a mask may be off for some keys only
            other = self._ids.clone()
            other[:, kept] = (other[:, kept] + 1) % self._runner.tokens
            tapes = [self._runner.record(ids) for ids in (self._ids, other)]
            if differs(*(tape.logits[:, :kept] for tape in tapes)):
                op, advice = self._leaking_line(tapes, kept)
                yield self._finding(
                    "leak",
                    op,
                    "Tokens can see their future",
                    _sentence(
                        when,
                        "changing a later token changed an earlier prediction. A model that sees "
                        f"the answer learns to copy it, and then writes nonsense. {advice}",
                    ),
                    _by_position(
                        f"Only the token at position {kept} changed, so the positions before it "
                        "should show 0. How far each position's logits moved:",
                        tapes,
                    ),
                )
                return

    def _leaking_line(self, tapes: list[Tape], kept: int) -> tuple[Op | None, str]:
        def leaks(value: Value) -> bool:
            pair = self._twins(tapes, value)
            if len(value.axes) != 1 or not pair[0].ndim:  # scores hold the future until masked
                return False
            return differs(*(each.narrow(value.axes[0], 0, kept) for each in pair))

        first = next(filter(leaks, self._values()), None)
        mixing = (a for a in self._attentions if any(core.mixed is first for core in a.cores))
        if attention := next(mixing, None):
            return self._mask_of(attention)
        while first and (pooled := [each for each in sources_of(first) if not each.axes]):
            first = pooled[0]  # such as a mean over the tokens
        if first and first.op and is_move(first.op):
            return first.op, "This line puts values in other tokens' rows."
        return first.op if first else None, "The leak starts on this line."

    def _mask_of(self, attention: Attention) -> tuple[Op | None, str]:
        chain = attention.cores[0].chain
        for value in chain[1:]:
            if value.op and any(len(each.axes) == 2 and not each.live for each in value.op.inputs):
                if read(value, "square").equal(read(sources_of(value)[0], "square")):
                    break
                return value.op, "This mask must hide every later key with −∞, before the softmax."
        softmax = next((each for each in chain if each.op and each.op.name == "softmax"), chain[-1])
        return softmax.op, "No mask hides the later keys from this attention."

    def _shared_rows(self, when: str) -> Iterator[Finding]:
        if self._runner.calling.arrangement == "no batch":
            return
        length = self._ids.shape[1]
        seconds = [
            self._runner.sample(length, 1),
            (self._runner.sample(length, 1) + 1) % self._runner.tokens,
        ]
        try:
            # A leak may run either way, so the text that stays has each place in turn.
            for row, order in enumerate((slice(None), slice(None, None, -1))):
                tapes = [
                    self._runner.record(torch.cat([self._ids, each][order])) for each in seconds
                ]
                if differs(*(tape.logits[row] for tape in tapes)):
                    yield self._finding(
                        "batch",
                        next((e.op for e in self._values() if self._shares(tapes, e, row)), None),
                        "The rows of a batch affect each other",
                        _sentence(
                            when,
                            "changing one text of a batch changed another's logits, starting on "
                            "this line. It mixes the batch axis with the others.",
                        ),
                        _by_position(
                            "Only the other text of a batch changed, so all of these should be 0. "
                            "How far each position's logits moved:",
                            tapes,
                            row,
                        ),
                    )
                    return
        except CodeError:  # a model may take one text at a time
            return

    def _shares(self, tapes: list[Tape], value: Value, row: int) -> bool:
        pair, alone = self._twins(tapes, value), value.tensor.shape
        if pair[0].ndim != len(alone) or pair[0].shape != pair[1].shape or not value.axes:
            return False
        doubled = [axis for axis, size in enumerate(alone) if pair[0].shape[axis] == 2 * size]
        if len(doubled) != 1:
            return False
        # Where the batch shares an axis with the tokens or the heads, either may be the outer one.
        [axis] = doubled
        halves = [each.chunk(2, axis)[row] for each in pair]
        alternate = [each.unflatten(axis, (-1, 2)).select(axis + 1, row) for each in pair]
        return differs(*halves) and differs(*alternate)

    def _no_scale(self) -> Iterator[Finding]:
        for attention in self._attentions:
            size = attention.blend.tensor.shape[2]
            if attention.scale and attention.scale > 0.99 and size > 1:
                scores = attention.weights.inputs[0].tensor.tril()
                spread = float(scores.square().sum().div(scores.count_nonzero()).sqrt())
                right = spread / attention.scale / size**0.5
                yield self._finding(
                    "scale",
                    attention.cores[0].chain[0].op,
                    "The scores are not scaled down",
                    f"The softmax gets q·k × {attention.scale:.3g}. Divide q·k by √{size}, "
                    "the root of the head size, or the softmax gives nearly all to one key "
                    "and learns slowly.",
                    Evidence(
                        "The typical size of a score, on random ids:",
                        [("as it is", spread), (f"q·k ÷ √{size}", right)],
                    ),
                )
                return

    def _no_positions(self) -> Iterator[Finding]:
        """One token, repeated, should still be told apart by where it stands."""
        if not self._attentions or self._network.runner.is_random:
            return
        tape = self._runner.record(self._ids[:, :1].expand_as(self._ids).contiguous())
        for attention in self._attentions:
            for core in attention.cores:
                weights = twin(tape, core.chain[-1])
                last = None if weights is None else weights.movedim(core.chain[-1].axes, (0, 1))[-1]
                if last is None or differs(last, last[-1:].expand_as(last)):
                    return
        moves = (tape.logits[0] - tape.logits[0, :1]).abs().amax(1)
        if differs(tape.logits[0], tape.logits[0, :1].expand_as(tape.logits[0])):
            return
        tables = [op for op in self._graph.tape.recorder.ops.values() if op.name == "embedding"]
        yield self._finding(
            "positions",
            next((op for op in tables if not op.outputs[0].live), self._graph.ops[0]),
            "Positions change nothing",
            "A repeated token got the same logits and the same attention at every position, so "
            "nothing tells the model where a token stands. Add a row for each position to the "
            "token's own, or turn q and k by position.",
            Evidence(
                "One token was repeated. How far each position's logits are from the first's:",
                _listed(moves),
            ),
        )

    def _twins(self, tapes: list[Tape], value: Value) -> list[Tensor]:
        found = [each for tape in tapes if (each := twin(tape, value)) is not None]
        return found if len(found) == 2 else [torch.zeros(())] * 2


def _sums_to_1(sums: Tensor) -> bool:
    return bool(((sums - 1).abs() < 0.02).all())


def _sentence(opening: str, rest: str) -> str:
    return opening + rest if opening else rest[0].upper() + rest[1:]


def _listed(values: Tensor) -> list[tuple[str, float]]:
    return [(f"position {n}", each) for n, each in enumerate(values.tolist())]


def _by_position(experiment: str, tapes: list[Tape], row: int = 0) -> Evidence:
    moves = (tapes[0].logits[row] - tapes[1].logits[row]).abs().amax(1)
    return Evidence(experiment, _listed(moves))
