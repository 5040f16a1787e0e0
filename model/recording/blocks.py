"""The rest of a block, around its attention: the residual sums, the norms and the MLP."""

from collections.abc import Iterator
from dataclasses import dataclass

from gptwalk.model.parts.config import Activation
from gptwalk.model.recording.attending import Attention
from gptwalk.model.recording.graph import (
    Graph,
    alike,
    between,
    moves_into,
    read,
    reads,
    sources_of,
    upstream,
)
from gptwalk.model.recording.parts import (
    Matrix,
    curve_between,
    halves_of,
    is_weighing,
    matrix_behind,
    norm_between,
)
from gptwalk.model.recording.roles import Found, Roles, holding
from gptwalk.model.recording.routing import Routing, routing_in
from gptwalk.model.recording.tape import Value


@dataclass(frozen=True, eq=False)
class _Sum:
    value: Value
    stream: Value
    update: Value


def first_of(value: Value) -> Value:
    """The value that it only hands on."""
    return alike(value, "rows")[-1] if len(value.axes) == 1 else value


def addends(value: Value) -> list[Value]:
    """The two live terms, if it is their sum."""
    terms = sources_of(value) if value.op and value.op.name == "add" else []
    is_sum = len(terms) == 2 and all(len(each.axes) == 1 for each in (value, *terms))
    return [first_of(each) for each in terms] if is_sum else []


def entrance(graph: Graph, attention: Attention, after: int) -> Value:
    """The stream as it enters a block: the latest value that attention reads and a sum reuses."""
    mixed = attention.cores[-1].mixed
    reused = {term for value in graph.values(mixed.number) for term in addends(value)}
    read_by_it = upstream([attention.input], lambda each: each.number > after)
    found = (each for each in read_by_it if each in reused and each.number > after)
    return next(found, first_of(attention.input))


class Block:
    def __init__(
        self, graph: Graph, roles: Roles, layer: int, attention: Attention, stream: Found
    ) -> None:
        self._graph, self._roles, self._layer = graph, roles, layer
        self.attention, self._entered = attention, stream
        self.projection: Matrix | None = None  # that joins the heads
        self.curve: Activation | None = None
        self.stream: list[Found] = []  # each sum and norm that the stream passes through
        self.end: Value | None = None  # the last of those

    def name(self, limit: Value) -> None:
        """`limit` is the next block's entrance, or what the logits are made from."""
        entered, attention = self._entered, self.attention
        levels_after = first_of(attention.input) is entered.made[0]
        source = entered if levels_after else self._norm("attn.norm", entered, attention.input)
        blend = attention.name(source)
        self._attended = [*blend.parts]  # the furthest that attention's own work goes
        later = [*self._graph.values(entered.made[0].number, limit.number)]
        after_heads = [each for each in later if each.number >= blend.parts[-1].number]
        self.projection = self._find_projection(blend, after_heads)
        sums = [*self._sums(after_heads, entered.made[0])]
        attended = next((each for each in sums if reads(each.update, blend.parts[0])), None)
        terms = addends(attended.update) if attended else []
        if attended and sum(reads(term, blend.parts[0]) for term in terms) == 1:
            return self._name_side_by_side(attended, blend, later)
        if not attended:
            if self.projection:
                self._name_update(self.projection.output, blend)
            self._name_mlp(None, None, later)
            return None
        update = self._name_update(attended.update, blend)
        middle = self._add_sum("attn.residual", attended.value, entered, update)
        second = next(self._sums(after_heads, attended.value), None)
        if levels_after and second and second.stream is not attended.value:
            middle = self._level_stream("attn.norm", middle, second.stream)
        if second and (mlp := self._name_mlp(second.update, middle, later)):
            last = self._add_sum("mlp.residual", second.value, middle, mlp)
            if second.stream is not attended.value and levels_after:
                rest = [each for each in after_heads if each.number > second.value.number]
                normed = (e for e in reversed(rest) if self._is_norm(second.value, e))
                self._level_stream("mlp.norm", last, next(normed, limit))
        return None

    def _name_side_by_side(self, total: _Sum, blend: Found, later: list[Value]) -> None:
        """Attention and the MLP read the same stream, and their updates join it together."""
        other, own = sorted(addends(total.update), key=lambda t: reads(t, blend.parts[0]))
        updates = self._name_update(own, blend), self._name_mlp(other, self._entered, later)
        found = self._add("mlp.residual", "channel", total.value)
        found.inputs = [self._entered, *filter(None, updates)]
        self.stream.append(found)
        self.end = total.value

    def _sums(self, values: list[Value], stream: Value) -> Iterator[_Sum]:
        """Those in which one term is `stream`, or is made from it with no matrix."""

        def is_stream(term: Value) -> bool:
            ops = between(stream, term)
            return reads(term, stream) and not any(is_weighing(op.outputs[0]) for op in ops)

        for value in values:
            terms = sorted(addends(value), key=is_stream, reverse=True)
            if [*map(is_stream, terms)] == [True, False]:
                yield _Sum(value, *terms)

    def _is_norm(self, before: Value, after: Value) -> bool:
        return len(after.axes) == 1 and norm_between(self._graph, before, after) is not None

    def _find_projection(self, blend: Found, values: list[Value]) -> Matrix | None:
        heads = blend.tensor.transpose(0, 1).flatten(1)
        found = None
        for matrix in filter(None, (matrix_behind(self._graph, each) for each in values[:64])):
            if read(matrix.input, "rows").equal(heads):
                found = matrix  # the later of two has the bias
        width = self._entered.tensor.shape[1]
        return found if found and len(found.weight) == width else None

    def _add(self, name: str, axis: str, value: Value) -> Found:
        return self._roles.add(Found(name, self._layer, axis, [value]))

    def _add_update(self, name: str, value: Value) -> Found:
        """It is read as its sum reads it."""
        sums = (each for each in self._graph.values(value.number) if value in addends(each))
        terms = (term for each in sums for term in sources_of(each) if first_of(term) is value)
        if (term := next(terms, None)) is None:
            return self._add(name, "channel", value)
        return self._roles.add(Found(name, self._layer, "channel", [term], has_one_reader=True))

    def _add_sum(self, name: str, value: Value, stream: Found, update: Found) -> Found:
        found = self._add(name, "channel", value)
        found.inputs = stream, update
        fitting = stream.tensor.shape == update.tensor.shape
        found.verified = fitting and self._graph.close(stream.tensor + update.tensor, found.tensor)
        self.stream.append(found)
        self.end = value
        return found

    def _norm(self, name: str, source: Found, value: Value) -> Found:
        found = self._add(name, "channel", value)
        norm = norm_between(self._graph, source.made[0], value)
        found.inputs, found.verified = [source], norm is not None
        found.module = holding(norm)
        return found

    def _level_stream(self, name: str, source: Found, value: Value) -> Found:
        self.stream.append(found := self._norm(name, source, value))
        self.end = value
        return found

    def _name_update(self, value: Value, blend: Found) -> Found:
        found, self._attended = self._add_update("attn.out", value), [value]
        found.inputs = [blend]
        if self.projection:
            found.module = self.projection.module
            found.verified = moves_into(value)[-1] is self.projection.output
        return found

    def _name_mlp(
        self, update: Value | None, stream: Found | None, later: list[Value]
    ) -> Found | None:
        """With anything unusual inside, only the update gets a name."""
        start = self._entered.made[0].number
        taken = set(upstream(self._attended, lambda each: each.number > start))
        later = [each for each in later if each not in taken]
        if routing := routing_in(self._graph, later):
            self._name_routing(routing, self._mlp_input(stream, routing.router))
            return self._add_update("mlp.out", update) if update else None
        found = [matrix_behind(self._graph, each) for each in later]
        # A product and the sum that adds its bias are one matrix, of which the later stands.
        by_weight = {(m.input, m.weight.data_ptr()): m for m in found if m}
        matrices = [each for each in by_weight.values() if each.output not in taken]
        weighings = sum(map(is_weighing, later))
        if not 2 <= len(matrices) == weighings <= 3:
            return self._add_update("mlp.out", update) if update else None
        *ups, down = matrices
        hidden = self._name_neurons(self._mlp_input(stream, ups[0]), ups, down.input)
        out = self._add_update("mlp.out", update or down.output)
        out.inputs, out.module = [hidden], down.module
        out.verified = moves_into(out.made[0])[-1] is down.output
        return out

    def _mlp_input(self, stream: Found | None, first: Matrix) -> Found:
        source = self._roles.holding(self._layer, "channel", [first.input])
        if stream and source.name is None and source is not stream:
            self._roles.found.remove(source)
            return self._norm("mlp.norm", stream, first.input)
        return source

    def _name_routing(self, routing: Routing, source: Found) -> None:
        scores = self._add("mlp.router", "expert", routing.router.output)
        scores.inputs, scores.module = [source], routing.router.module
        scores.verified = routing.router.input is source.made[0]
        for name, value in {"mlp.chosen": routing.chosen, "mlp.shares": routing.shares}.items():
            if value:
                found = self._add(name, "expert", value)
                found.inputs, found.verified = [scores], True

    def _name_neurons(self, source: Found, ups: list[Matrix], neurons: Value) -> Found:
        def widened(name: str, matrix: Matrix) -> Found:
            found = self._add(name, "neuron", matrix.output)
            found.inputs, found.module = [source], matrix.module
            found.verified = matrix.input is source.made[0]
            return found

        def bent(name: str, before: Found, value: Value) -> Found:
            found = self._add(name, "neuron", value)
            curve = curve_between(self._graph, before.made[0], value)
            found.inputs, found.verified, self.curve = [before], curve is not None, curve
            return found

        factors = [first_of(each) for each in sources_of(neurons)]
        if len(ups) == 1:
            ups = halves_of(ups[0], neurons) or ups
        if len(ups) == 1:
            return bent("mlp.hidden", widened("mlp.up", ups[0]), neurons)
        gate, up = sorted(ups, key=lambda each: each.output in factors)
        opened = [each for each in factors if each is not up.output and len(each.axes) == 1]
        if len(opened) != 1 or up.output not in factors:
            return self._add("mlp.hidden", "neuron", neurons)
        inputs = bent("mlp.open", widened("mlp.gate", gate), opened[0]), widened("mlp.up", up)
        found = self._add("mlp.hidden", "neuron", neurons)
        found.inputs, found.kind = inputs, "multiply"
        found.verified = self._graph.close(inputs[0].tensor * inputs[1].tensor, found.tensor)
        return found
