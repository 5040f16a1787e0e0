"""Finding the parts of a GPT among weights whose names are their author's own.

Shapes decide. Names only tell which tensors belong together, and break ties between equal shapes.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import torch
from torch import Tensor

from gptwalk.model.base.errors import UserError
from gptwalk.model.formats.weights import Weights, is_causal_mask

_NUMBERED = re.compile(r".*?\d+\.")
_SHIFT = re.compile(r"(bias|shift|beta|offset|\.b)(_\d)?$")
_POSITIONS = re.compile(r"pos|wpe|\bpe\b", re.IGNORECASE)
_OUTPUT = re.compile(r"head|out|logit|proj|linear|fc|unembed|decoder", re.IGNORECASE)


class UnmatchedError(UserError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"This model {cause}, so none of gptwalk's listings computes it. They are the GPT of "
            "the lecture and of GPT-2, the bigram, and Llama from Hugging Face or llama2.c.",
            code="unsupported_model",
        )


@dataclass(frozen=True, eq=False)
class Part:
    """A matrix with a row for each output, or a norm's gain."""

    name: str
    weight: Tensor
    bias: Tensor | None = None


@dataclass(frozen=True)
class BlockParts:
    norms: list[Part]
    attention: list[Part]  # q, k and v in some order, each for all heads, and then the output
    mlp: tuple[Part, Part]
    heads: int | None  # known if each head has matrices of its own
    fused: bool  # q, k and v were one matrix


@dataclass(frozen=True)
class Anatomy:
    tokens: Part
    positions: Part
    blocks: list[BlockParts]
    final_norm: Part
    unembed: Part | None


def dissect(weights: Weights) -> Anatomy:
    groups: dict[str, list[Part]] = defaultdict(list)
    parts = _parts(weights)
    shared = len(_shared_path([part.name for part in parts]))
    for part in parts:
        numbered = _NUMBERED.match(part.name, shared)
        groups[numbered[0] if numbered else part.name].append(part)
    blocks = [groups[name] for name in sorted(groups, key=_naturally) if len(groups[name]) > 2]
    norms, tables = _by_kind(part for group in groups.values() if len(group) < 3 for part in group)
    if not blocks:
        raise UnmatchedError(f"has no numbered blocks, only weights such as {_named(parts)}")
    if lacking := _lacking(norms, tables, blocks[0]):
        raise UnmatchedError(f"has {' and '.join(lacking)}")
    if len(norms) > 1 or len(tables) > 3:
        extra = _named(norms if len(norms) > 1 else tables)
        raise UnmatchedError(f"has more than a GPT's tables and norm outside its blocks: {extra}")
    tokens, positions, unembed = _tables(tables)
    width = tokens.weight.shape[1]
    return Anatomy(tokens, positions, [_block(each, width) for each in blocks], norms[0], unembed)


def _parts(weights: Weights) -> list[Part]:
    """Each module's weight with its bias."""
    modules: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for name, tensor in weights.items():
        if not (is_causal_mask(tensor) or name.endswith(".masked_bias")):
            tensor = tensor.squeeze() if tensor.ndim > 2 else tensor  # positions as (1, T, C)
            if tensor.ndim not in (1, 2) or not tensor.numel():
                raise UnmatchedError(f"has {name!r:.80}, of shape {list(tensor.shape)}")
            modules[name.rpartition(".")[0] or name][name] = tensor
    parts = []
    for module, tensors in modules.items():
        names = sorted(tensors, key=lambda name: (-tensors[name].ndim, bool(_SHIFT.search(name))))
        weight, *rest = (tensors[name] for name in names)
        if rest and (rest[1:] or rest[0].shape != weight.shape[:1]):
            listed = ", ".join(f"{name:.80} {list(tensors[name].shape)}" for name in names[:4])
            raise UnmatchedError(f"has a module that is no weight with its bias: {listed}")
        parts.append(Part(module, weight, *rest))
    return parts


def _lacking(norms: list[Part], tables: list[Part], block: list[Part]) -> list[str]:
    lacking = []
    if len(tables) < 2 or (len(tables) == 2 and len({each.weight.shape for each in tables}) == 1):
        lacking.append("no table of positions (its code computes them, by waves or by rotation)")
    if not _by_kind(block)[0]:
        lacking.append("no learned norms in its blocks (nanochat's have none)")
    elif not norms:
        lacking.append("no norm after its last block")
    return lacking


def _tables(tables: list[Part]) -> tuple[Part, Part, Part | None]:
    """Tokens, positions, and the output if it is there. It has the token table's shape."""

    def fit(order: Sequence[Part]) -> tuple[bool, ...]:
        tokens, positions, *output = order
        return (
            all(each.weight.shape == tokens.weight.shape for each in output),
            tokens.bias is None and positions.bias is None,
            bool(_POSITIONS.search(positions.name)),
            any(_OUTPUT.search(each.name.rpartition(".")[2]) for each in output),
        )

    tokens, positions, *output = order = max(permutations(tables), key=fit)
    if not all(fit(order)[:2]):
        raise UnmatchedError(
            f"has tables that are not tokens, positions and logits: {_named(order)}"
        )
    return tokens, positions, output[0] if output else None


def _block(parts: list[Part], width: int) -> BlockParts:
    norms, matrices = _by_kind(parts)
    if len(norms) != 2:
        raise UnmatchedError(f"has blocks with other than two norms: {_named(norms)}")
    if any(each.weight.shape == (width, 3 * width) for each in matrices) and not any(
        each.weight.shape == (3 * width, width) for each in matrices
    ):  # GPT-2's own layout, with a row for each input
        matrices = [replace(each, weight=each.weight.T) for each in matrices]
    up, down = _mlp(matrices, width)
    rest = [each for each in matrices if each not in (up, down)]
    if len(up.weight) > 3 * width and any(each.weight.shape == up.weight.shape for each in rest):
        raise UnmatchedError(f"has a gated MLP, or several, in each block: {_named(matrices)}")
    attention, heads, fused = _attention(rest, width)
    return BlockParts(norms, attention, (up, down), heads, fused)


def _mlp(matrices: list[Part], width: int) -> tuple[Part, Part]:
    """The widest pair of which one undoes the other's shape. Among equals, the last neighbours."""

    def likeness(pair: tuple[Part, Part]) -> tuple[bool, int, int]:
        size, names = len(pair[0].weight), [each.name for each in pair]
        return size != width, size, _shared_path(names).count(".")

    pairs = [
        (up, down)
        for down in reversed(matrices)
        if len(down.weight) == width
        for up in reversed(matrices)
        if up is not down and up.weight.shape == down.weight.shape[::-1]
    ]
    if not pairs:
        raise UnmatchedError(f"has no MLP of two matrices in its blocks: {_named(matrices)}")
    return max(pairs, key=likeness)


def _attention(matrices: list[Part], width: int) -> tuple[list[Part], int | None, bool]:
    """A block's `attention`, `heads` and `fused`."""
    for out in reversed(matrices):
        inputs = [each for each in matrices if each is not out]
        shapes = {(each.weight.shape, each.bias is None) for each in inputs if len(inputs) > 3}
        rows = {len(each.weight) * len(inputs) for each in inputs}
        if len(out.weight) != width or rows != {3 * out.weight.shape[1]} or len(shapes) > 1:
            continue
        if len(inputs) == 1:
            return [*_thirds(inputs[0]), out], None, True
        if len(inputs) == 3:
            return [*inputs, out], None, False
        if roles := _joined_heads(inputs):
            return [*roles, out], len(inputs) // 3, False
    raise UnmatchedError(
        f"has attention that is not q, k and v of one size and then an output: {_named(matrices)}"
    )


def _thirds(fused: Part) -> list[Part]:
    biases = [None] * 3 if fused.bias is None else fused.bias.chunk(3)
    return [Part(fused.name, *each) for each in zip(fused.weight.chunk(3), biases, strict=True)]


def _joined_heads(matrices: list[Part]) -> list[Part] | None:
    """For names such as heads.2.key or keys.2: one matrix for each role, its heads in order."""
    for not_the_role in (r".*\.", r"\.?\d+$"):
        roles: dict[str, list[Part]] = defaultdict(list)
        for each in matrices:
            roles[re.sub(not_the_role, "", each.name)].append(each)
        if [len(heads) * 3 for heads in roles.values()] == [len(matrices)] * 3:
            return [_joined(role, heads) for role, heads in roles.items()]
    return None


def _joined(name: str, heads: list[Part]) -> Part:
    heads = sorted(heads, key=lambda each: _naturally(each.name))
    biases = [each.bias for each in heads if each.bias is not None]
    weight = torch.cat([each.weight for each in heads])
    return Part(name, weight, torch.cat(biases) if biases else None)


def _by_kind(parts: Iterable[Part]) -> tuple[list[Part], list[Part]]:
    """The norms, and the matrices."""
    listed = list(parts)
    return [p for p in listed if p.weight.ndim == 1], [p for p in listed if p.weight.ndim == 2]


def _naturally(name: str) -> str:
    """Sorts 2 before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), name)


def _named(parts: Sequence[Part]) -> str:
    """One part of each shape."""
    kinds = {part.weight.shape: part for part in reversed(parts)}
    shown = parts if len(parts) <= 4 else list(reversed(kinds.values()))[:6]
    return ", ".join(f"{part.name:.80} {list(part.weight.shape)}" for part in shown) or "none"


def _shared_path(names: list[str]) -> str:
    """The modules that hold all of `names`, as in "blocks.0."."""
    start = os.path.commonprefix(names)  # noqa: RUF071 (these are not file paths)
    return start[: start.rfind(".") + 1]
