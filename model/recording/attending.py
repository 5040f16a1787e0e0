"""Finding attention: a product of tokens with tokens, which then weighs a third value."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from gptwalk.model.recording.graph import (
    PRODUCTS,
    Graph,
    carried,
    moves_into,
    read,
    reads,
    sources_of,
    upstream,
)
from gptwalk.model.recording.layouts import arranged
from gptwalk.model.recording.parts import (
    Matrix,
    is_weighing,
    linear,
    matrix_behind,
    turning_between,
)
from gptwalk.model.recording.roles import Found, Roles, holding, joined
from gptwalk.model.recording.tape import Value

HIDDEN_BELOW = -1e3  # many models hide a score with a large number, and not with −∞
_AS_IF_INFINITE = -1e7  # the pictures draw such a score as masked


@dataclass(frozen=True, eq=False)
class Core:
    """One head's attention, or that of all the heads that share a product."""

    q: Value
    k: Value
    v: Value
    chain: list[Value]  # from the product of q and k, to the weights
    mixed: Value

    @property
    def heads(self) -> int:
        return len(read(self.chain[-1], "square"))


def layers_of(graph: Graph) -> list[list[Core]]:
    """A core joins the layer of the one before, unless it reads that one's result."""
    layers: list[list[Core]] = []
    for core in _cores(graph):
        first = layers[-1][0].mixed if layers else core.mixed
        reads_it = any(reads(each, first) for each in (core.q, core.k, core.v))
        if layers and not reads_it and len(core.chain) == len(layers[-1][0].chain):
            layers[-1].append(core)
        else:
            layers.append([core])
    counts = {sum(core.heads for core in layer) for layer in layers}
    return layers if len(counts) == 1 else []


def _cores(graph: Graph) -> Iterator[Core]:
    for mixed in graph.values():
        factors = sorted(_factors(mixed), key=lambda each: len(each.axes))
        if len(mixed.axes) != 1 or [len(each.axes) for each in factors] != [1, 2]:
            continue
        chain = [factors[1]]
        while (earlier := sources_of(chain[0])) and not _factors(chain[0]):
            chain.insert(0, max(earlier, key=lambda each: each.tensor.numel()))
        pair = _factors(chain[0])
        if len(chain[0].axes) == 2 and [len(each.axes) for each in pair] == [1, 1]:
            square = [each for each in chain if len(each.axes) == 2]
            counts = {len(read(each, "square")) for each in square}
            if counts == {len(read(pair[0], "heads"))}:  # all its heads keep together
                yield Core(pair[0], pair[1], factors[0], square, mixed)


def _factors(value: Value) -> list[Value]:
    """The two live operands, if it is their product."""
    live = [each for each in value.op.inputs if each.live] if value.op else []
    return live if value.op and value.op.name in PRODUCTS and len(live) == 2 else []


@dataclass(frozen=True, eq=False)
class _Projected:
    """q, k or v of one core, and the rows of a matrix that make it."""

    value: Value
    matrix: Matrix | None = None
    rows: Tensor | None = None  # (H, D)


class Attention:
    """One layer's roles, from its input to its blend."""

    def __init__(self, graph: Graph, roles: Roles, layer: int, cores: Sequence[Core]) -> None:
        self._graph, self._roles, self._layer, self.cores = graph, roles, layer, cores
        self._heads = cores[0].heads
        self._operands = {name: [getattr(core, name) for core in cores] for name in "qkv"}
        self._projected = {
            name: [self._project(each) for each in values]
            for name, values in self._operands.items()
        }
        matrices = [each.matrix for row in self._projected.values() for each in row]
        self.matrices = [each for each in matrices if each]
        self.input = self.matrices[0].input if self.matrices else cores[0].q
        # Nothing but a turn lies between the projections and the scores.
        self._is_plain = all(p.rows is not None for name in "qk" for p in self._projected[name])
        self.scale: float | None = None  # from the projections' product to the softmax

    @property
    def shared_heads(self) -> int:
        """How many different keys the heads have."""
        keys = self._projected["k"]
        return sum(self._heads if k.rows is None else len(k.rows.unique(dim=0)) for k in keys)

    def name(self, source: Found) -> Found:
        """Returns the blend. `source` is what the projections read."""
        whole = self._joined_projection(source)
        plain = {name: self._name_projection(name, source, whole) for name in "qkv"}
        turned = [self._name_turned(name, plain[name]) for name in "qk"]
        weights = self._name_weights(turned)
        values = self._holding("head", self._operands["v"])
        blend = self._add("attn.mix", "head", [core.mixed for core in self.cores])
        blend.inputs = weights, values
        fitting = len(values.tensor) == len(weights.tensor)
        blend.verified = fitting and self._graph.close(weights.tensor @ values.tensor, blend.tensor)
        self.weights, self.blend = weights, blend
        return blend

    def _add(self, name: str, axis: str, parts: Sequence[Value]) -> Found:
        return self._roles.add(Found(name, self._layer, axis, parts, self._heads))

    def _holding(self, axis: str, parts: Sequence[Value]) -> Found:
        return self._roles.holding(self._layer, axis, parts, self._heads)

    def _like(self, operand: Value) -> list[Value]:
        """The values of its shape that lie between it and its projection, the latest first."""
        shape = read(operand, "heads", self._heads).shape
        return [
            each
            for each in upstream([operand], lambda each: each.live and not is_weighing(each))
            if each.live
            and each.op
            and len(each.axes) == 1
            and read(each, "heads", self._heads).shape == shape
        ]

    def _project(self, operand: Value) -> _Projected:
        for value in self._like(operand):
            if matrix := matrix_behind(self._graph, value):
                made = matrix.output.tensor
                labels = torch.arange(made.shape[-1], device=made.device).expand_as(made).clone()
                for moved in reversed(moves_into(value)[:-1]):
                    assert moved.op is not None
                    labels = carried(labels, moved.op)[moved.part]
                rows = arranged(labels, value.axes, "heads", self._heads)[:, 0]
                return _Projected(value, matrix, rows)
        behind = upstream([operand], lambda each: each.live and not is_weighing(each))
        weighed = next(filter(is_weighing, behind), operand)
        like = self._like(operand)  # it is scaled or levelled before it is cut into heads
        cut = next((each for each in like if like[-1] in moves_into(each)), operand)
        return _Projected(cut, matrix_behind(self._graph, weighed))

    def _joined_projection(self, source: Found) -> Found | None:
        """One matrix for q, k and v. It is verified if they lie in it as they do in ours."""
        if len(self.matrices) != 3 or len({each.output for each in self.matrices}) > 1:
            return None
        found = self._add("attn.qkv", "qkv", [self.matrices[0].output])
        found.inputs, found.module = [source], self.matrices[0].module
        rows = [each.rows for [each] in self._projected.values() if each.rows is not None]
        order = [each.unique_consecutive(dim=0).flatten().tolist() for each in rows]
        in_order = [row for part in order for row in part] == [*range(found.tensor.shape[1])]
        found.verified = in_order and len({each.shape for each in rows}) == 1
        return found

    def _name_projection(self, name: str, source: Found, whole: Found | None) -> Found:
        projected = self._projected[name]
        found = self._add(f"attn.{name}", "head", [each.value for each in projected])
        found.inputs, found.kind = [source], "linear"
        if all(each.rows is not None for each in projected):
            found.module = _gathered(projected)
            side_by_side = found.tensor.transpose(0, 1).flatten(1)
            module = found.module()
            fitting = module.get_parameter("weight").shape[1] == source.tensor.shape[1]
            found.verified = fitting and self._graph.close(module(source.tensor), side_by_side)
        if whole and whole.verified:
            found.inputs, found.kind, found.module = [whole], None, None
        return found

    def _name_turned(self, name: str, plain: Found) -> Found:
        """A turn keeps every length, and leaves the first position as it was."""
        close, candidates = self._graph.close, [self._like(each) for each in self._operands[name]]
        parts = [*zip(*candidates, strict=False)]
        tensors = [joined(each, "heads", self._heads) for each in parts]
        for late, after in enumerate(tensors[:4]):
            for early, before in enumerate(tensors[late:], late):
                keeps = close(before.norm(dim=2), after.norm(dim=2))
                if keeps and close(before[:, 0], after[:, 0]) and not close(before, after):
                    source = self._holding("head", parts[early])
                    found = self._add(f"attn.{name}_turned", "head", parts[late])
                    turn = turning_between(self._graph, before, after)
                    found.inputs, found.verified = [source], turn is not None
                    found.module = holding(turn)
                    self._is_plain &= source is plain
                    return found
        return plain

    def _name_weights(self, named: list[Found]) -> Found:
        close, parts = self._graph.close, [*zip(*(c.chain for c in self.cores), strict=True)]
        chain = [joined(each, "square", self._heads) for each in parts]
        future = torch.ones_like(chain[0], dtype=torch.bool).triu(1)
        pair, last, scale = named, 0, None
        for attempt in (named, None):
            pair = attempt or [self._holding("head", self._operands[name]) for name in "qk"]
            if pair[0].tensor.shape == pair[1].tensor.shape:
                products = pair[0].tensor @ pair[1].tensor.mT
                scales = {
                    n: s for n, each in enumerate(chain) if (s := self._ratio(products, each))
                }
                if scales:
                    last, scale = max(scales.items())
                    break
        scores = self._add("attn.scores", "key", parts[last])
        scores.inputs, scores.verified, scores.scale = pair, scale is not None, scale or 1.0
        hidden = {n: each < HIDDEN_BELOW for n, each in enumerate(chain) if n > last}
        if hiding := [n for n in hidden if hidden[n].any()]:
            keeping = [n for n in hiding if close(chain[n][~hidden[n]], chain[last][~hidden[n]])]
            at = keeping[-1] if keeping else hiding[0]
            masked = self._add("attn.masked", "key", parts[at])
            masked.inputs, masked.verified = (
                [scores],
                bool(keeping and (chain[at][future] < _AS_IF_INFINITE).all()),
            )
        sources = [n for n, each in enumerate(chain) if close(each.softmax(-1), chain[-1])]
        inputs = [self._holding("key", parts[n]) for n in sources[:1]]
        weights = self._add("attn.weights", "key", parts[-1])
        weights.inputs, weights.verified = inputs, bool(inputs)
        if inputs and pair is named and scale and self._is_plain:
            seen = inputs[0].tensor > HIDDEN_BELOW
            self.scale = self._ratio(products[seen], inputs[0].tensor[seen])
        return weights

    def _ratio(self, products: Tensor, scores: Tensor) -> float | None:
        if products.shape != scores.shape:
            return None
        ratio = float((products.double() * scores).sum() / products.double().square().sum())
        return float(f"{ratio:.6g}") if self._graph.close(products * ratio, scores) else None


def _gathered(projected: Sequence[_Projected]) -> Callable[[], nn.Module]:
    """The rows of every head, in order. They are copied, so that waits until they are needed."""
    pairs = [(p.matrix, p.rows.flatten()) for p in projected if p.matrix and p.rows is not None]

    def module() -> nn.Module:
        biases = [matrix.bias[rows] for matrix, rows in pairs if matrix.bias is not None]
        weight = torch.cat([matrix.weight[rows] for matrix, rows in pairs])
        return linear(weight, torch.cat(biases) if len(biases) == len(pairs) else None)

    return module
