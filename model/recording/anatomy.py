"""What a recorded model is made of, found from the flow of its data and never from names."""

import math
from collections.abc import Iterator

import torch
from torch import nn

from gptwalk.model.parts.config import RecordedConfig
from gptwalk.model.recording.attending import Attention, Core, layers_of
from gptwalk.model.recording.blocks import Block, entrance, first_of
from gptwalk.model.recording.graph import Graph, read, sources_of, upstream
from gptwalk.model.recording.parts import is_weighing, matrix_behind, norm_between, table_behind
from gptwalk.model.recording.roles import Found, Roles
from gptwalk.model.recording.runner import CodeError
from gptwalk.model.recording.tape import Value

_USUAL_CONTEXT = 1024  # if nothing in the model limits it
_CHEAP_TO_TRY = 64  # tokens


class Anatomy:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._dissect(layers_of(graph))
        if len({each.tensor.shape for each in self.boundaries}) > 1:  # no stream runs through them
            self._dissect([])

    def _dissect(self, layers: list[list[Core]]) -> None:
        graph, self.roles = self.graph, Roles()
        self.blocks: list[Block] = []
        self.boundaries: list[Found] = []  # the stream as it enters each block, and leaves the last
        reply = graph.tape.reply
        behind = upstream([reply], lambda each: each.live and not is_weighing(each))
        scored = next(filter(is_weighing, behind), None)
        self._unembed = scored and matrix_behind(graph, scored)
        last = first_of(sources_of(scored)[0]) if scored else reply
        layers = layers if len(last.axes) == 1 else []
        attentions = [Attention(graph, self.roles, n, cores) for n, cores in enumerate(layers)]
        starts = [-1, *(cores[-1].mixed.number for cores in layers)]
        entrances = [entrance(graph, *each) for each in zip(attentions, starts, strict=False)]
        self._name_embeddings(entrances[0] if entrances else last)
        for layer, limit in enumerate([*entrances[1:], last] if entrances else []):
            stream = self._boundary(layer, entrances[layer])
            self.blocks.append(Block(graph, self.roles, layer, attentions[layer], stream))
            self.blocks[-1].name(limit)
        if self.blocks:
            self._boundary(len(self.blocks), self._end(last))
        self.logits = self._name_logits(last)

    def named(self, name: str) -> list[Found]:
        return [each for each in self.roles.found if each.name == name]

    def config(self, context: int | None) -> RecordedConfig:
        """`context` is the longest text that it is known to have been meant for."""
        sizes = {each.name: each.tensor.shape for each in reversed(self.roles.found)}
        heads, _, head_size = sizes.get("attn.q", (None,) * 3)
        norms = [f.module() for f in self.roles.found if f.module and ".norm" in (f.name or "")]
        tables = [f.module() for f in (*self.named("embed.token"), self.logits) if f.module]
        places = {each.get_parameter("weight").data_ptr() for each in tables}
        return RecordedConfig(
            vocab_size=min(self.logits.tensor.shape[1], self.graph.runner.tokens),
            context=min(self._limits(), default=context or _USUAL_CONTEXT),
            layers=len(self.blocks),
            heads=heads or 0,
            kv_heads=self.blocks[0].attention.shared_heads if self.blocks else 0,
            width=self.boundaries[0].tensor.shape[1] if self.blocks else None,
            head_size=head_size,
            mlp_width=sizes.get("mlp.hidden", [None])[-1],
            activation=next((block.curve for block in self.blocks if block.curve), None),
            norm_eps=getattr(norms[0], "eps", None) if norms else None,
            tied=len(tables) == 2 and len(places) == 1,
        )

    def _boundary(self, layer: int, value: Value) -> Found:
        found = self.roles.holding(layer - 1 if layer else None, "channel", [value])
        self.boundaries.append(found)
        return found

    def _end(self, last: Value) -> Value:
        """What the last block hands to the final norm, if there is one."""
        end = self.blocks[-1].end
        after = end.number - 1 if end else self.blocks[-1].attention.blend.parts[-1].number
        earlier = [
            each for each in self.graph.values(after, last.number - 1) if len(each.axes) == 1
        ]
        return next((each for each in earlier if norm_between(self.graph, each, last)), end or last)

    def _name_embeddings(self, end: Value) -> None:
        graph = self.graph
        early = [e for e in graph.values(until=end.number) if e.tensor.is_floating_point()]
        early = [each for each in early if len(each.axes) == 1]
        if not early or first_of(graph.tape.reply) is early[0]:
            return
        self._name_rows("embed.token", early[0], graph.ids[0])
        for value in early:
            terms = value.op.inputs if value.op and value.op.name == "add" else []
            places = [each for each in terms if each.op and not each.live and len(each.axes) == 1]
            if len(places) == 1:
                tokens = self.roles.holding(None, "channel", sources_of(value))
                where = self._name_rows("embed.position", places[0], torch.arange(graph.length))
                total = self.roles.add(Found("embed.sum", None, "channel", [value]))
                total.inputs = tokens, where
                is_plain = tokens.verified and where.verified
                total.verified = is_plain and graph.close(
                    tokens.tensor + where.tensor, total.tensor
                )
                return

    def _name_rows(self, name: str, value: Value, rows: torch.Tensor) -> Found:
        found = self.roles.add(Found(name, None, "channel", [value]))
        self._verify(found, table_behind(self.graph, value, rows))
        return found

    def _name_logits(self, last: Value) -> Found:
        graph, reply = self.graph, self.graph.tape.reply
        inputs = []
        if self.blocks and last is not (end := self.boundaries[-1]).made[0]:
            inputs = [self.roles.add(Found("final.norm", None, "channel", [last], inputs=[end]))]
            self._verify(inputs[0], norm_between(graph, end.made[0], last))
        elif self._unembed:
            inputs = [self.roles.holding(None, "channel", [last])]
        found = self.roles.add(Found("logits", None, "vocabulary", [reply], inputs=inputs))
        if matrix := matrix_behind(graph, reply):
            is_whole = read(matrix.output, "rows").equal(found.tensor)
            self._verify(found, matrix.module() if is_whole and inputs else None)
        elif not self._unembed:
            found.kind = "lookup"
            self._verify(found, table_behind(graph, reply, graph.ids[0]))
        return found

    def _verify(self, found: Found, module: nn.Module | None) -> None:
        if module:
            found.verified, found.module = True, lambda: module

    def _limits(self) -> Iterator[int]:
        """The length of each table or mask from which a pass takes a piece for its tokens."""
        runner = self.graph.runner
        if runner.calling.has_mask:
            yield runner.calling.rows.shape[1]
        for limit in {*self._pieces()}:
            try:
                if limit < _CHEAP_TO_TRY:  # a cache that grows when it must is no limit
                    runner.logits(runner.sample(limit + 1))
                    continue
            except CodeError:
                pass
            yield limit

    def _pieces(self) -> Iterator[int]:
        for op in self.graph.ops:
            piece, whole = op.outputs[0], [each for each in op.inputs if not each.axes]
            if piece.live or not piece.axes or not whole:
                continue
            shape = whole[0].tensor.shape
            if op.name == "embedding":  # its positions may not start at 0
                yield shape[0] - int(op.inputs[0].tensor.min())
            elif op.name in ("getitem", "narrow") and whole[0] is op.inputs[0]:
                ends = [axis - piece.tensor.ndim for axis in piece.axes]
                sizes = [shape[end] for end in ends if -end <= len(shape)]
                if (size := min(sizes, default=math.inf)) >= self.graph.length and sizes:
                    yield int(size)
