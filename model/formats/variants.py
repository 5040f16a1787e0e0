"""The choices that a GPT's code makes and its weights do not show, and the network for each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import torch

from gptwalk.model.assembly.networks import Network, assemble
from gptwalk.model.base.errors import UserError
from gptwalk.model.formats import files
from gptwalk.model.formats.anatomy import Anatomy, Part, UnmatchedError
from gptwalk.model.formats.contents import Contents
from gptwalk.model.formats.hints import Hints, Placement, Scale
from gptwalk.model.formats.weights import Weights
from gptwalk.model.parts.config import Activation, GPTConfig

_HEAD_COUNTS = ("n_head", "n_heads", "num_heads", "nhead", "num_attention_heads")
_GPT2_WIDTHS, _GPT2_HEAD = (768, 1024, 1280, 1600), 64
_MOST_HEADS = 64
_ROLES = [
    re.compile(rf"(?<![a-z])w?({each})(?![a-z])") for each in ("q|quer\\w+", "k|keys?", "v|values?")
]
_FIXED_LAYOUT = re.compile(r"c_attn$")
_ACTIVATIONS: dict[str, Activation] = {"ReLU": "relu", "GELU": "gelu", "SiLU": "silu"}
_OTHER_ACTIVATIONS = ("LeakyReLU", "ELU", "SELU", "Mish", "Tanh", "Sigmoid", "Softplus", "ReLU6")


@dataclass(frozen=True)
class Variant:
    norm: Placement
    order: tuple[int, ...]  # which of a block's `attention` is q, k, v and the output
    heads: int
    activation: Activation
    scale: Scale
    by_head: bool  # a fused matrix holds q, k and v for one head, then for the next
    norms_swapped: bool  # the block's second norm is attention's
    rms: bool
    tokens_scaled: bool  # token rows are multiplied by √width, as in the first transformer


@dataclass(frozen=True)
class Program:
    """The original that a checkpoint's layout follows."""

    name: str
    activation: Activation
    gelu: Activation  # no loss can tell GELU's two forms apart


LECTURE = Program("the lecture's gpt.py", "relu", "gelu")
NANOGPT = Program("nanoGPT", "gelu", "gelu")
GPT2 = Program("GPT-2, minGPT and build-nanogpt", "gelu_tanh", "gelu_tanh")
RASCHKA = Program("LLMs-from-scratch", "gelu_tanh", "gelu_tanh")


class Variants:
    def __init__(self, anatomy: Anatomy, contents: Contents, hints: Hints) -> None:
        self.anatomy, self._contents = anatomy, contents
        block = self._block = anatomy.blocks[0]
        self.program = self._original()
        self._inner, self._width = block.attention[0].weight.shape
        self.heads_known = True
        free = not _FIXED_LAYOUT.search(block.attention[0].name)
        # For each field of `Variant`, its possible values, with the original program's first.
        self.options: dict[str, Sequence[Any]] = {
            "norm": _hinted(hints.norm, "before", "after"),
            "order": self._orders() if free else [(0, 1, 2, 3)],
            "heads": self._head_counts(hints.heads),
            "activation": self._activations(hints.activation),
            "scale": _hinted(hints.scale, "head", "width", "none"),
            "by_head": [False, True][: 1 + (block.fused and free)],
            "norms_swapped": [False, True][: 1 + free],
            "rms": self._kinds_of_norm(),
            "tokens_scaled": [False, True][: 1 + free],
        }
        self.usual = Variant(**{choice: values[0] for choice, values in self.options.items()})

    def network(self, variant: Variant) -> Network:
        """With every row of the tables, padding included."""
        config = self.config(variant)
        return assemble(config, self.weights(variant, config))

    def config(self, variant: Variant) -> GPTConfig:
        anatomy, unembed = self.anatomy, self.anatomy.unembed
        inside = [
            p for b in anatomy.blocks for p in (*b.norms, *b.mlp, b.attention[variant.order[3]])
        ]
        qkv = [b.attention[n] for b in anatomy.blocks for n in variant.order[:3]]
        eps = self._contents.fact("eps") if self._contents.modules else None
        with files.checking(self._contents.path):
            return GPTConfig(
                architecture="gpt" if variant.norm == "before" else "post_norm",
                vocab_size=len(anatomy.tokens.weight),
                context=len(anatomy.positions.weight),
                layers=len(anatomy.blocks),
                heads=variant.heads,
                width=self._width,
                head_size=self._inner // variant.heads,
                mlp_width=len(self._block.mlp[0].weight),
                activation=variant.activation,
                rms_norm=variant.rms,
                norm_eps=eps or (1e-6 if variant.rms else 1e-5),
                bias=any(part.bias is not None for part in (*inside, anatomy.final_norm)),
                qkv_bias=any(part.bias is not None for part in qkv),
                unembed_bias=unembed is not None and unembed.bias is not None,
                tied=not variant.tokens_scaled
                and (unembed is None or unembed.weight.equal(anatomy.tokens.weight)),
                score_scale={"width": self._width**-0.5, "none": 1.0}.get(variant.scale),
            )

    def weights(self, variant: Variant, config: GPTConfig) -> Weights:
        anatomy, found = self.anatomy, {}

        def put(name: str, part: Part, has_bias: bool) -> None:
            found[f"{name}.weight"] = part.weight
            if has_bias:
                found[f"{name}.bias"] = _bias(part)

        tokens, norm_bias = anatomy.tokens.weight, config.bias and not variant.rms
        found["token_table.weight"] = tokens * self._width**0.5 if variant.tokens_scaled else tokens
        put("position_table", anatomy.positions, False)
        put("final_norm", anatomy.final_norm, norm_bias)
        put("unembed", anatomy.unembed or anatomy.tokens, config.unembed_bias)
        if config.tied:
            del found["unembed.weight"]
        for layer, block in enumerate(anatomy.blocks):
            first, second = block.norms[:: -1 if variant.norms_swapped else 1]
            put(f"blocks.{layer}.attn_norm", first, norm_bias)
            put(f"blocks.{layer}.mlp_norm", second, norm_bias)
            put(f"blocks.{layer}.qkv.linear", _qkv(block.attention, variant), config.qkv_bias)
            put(f"blocks.{layer}.attn_out.linear", block.attention[variant.order[3]], config.bias)
            put(f"blocks.{layer}.mlp_up", block.mlp[0], config.bias)
            put(f"blocks.{layer}.mlp_down.linear", block.mlp[1], config.bias)
        return found

    def _original(self) -> Program:
        first = self._block.attention[0]
        if self._block.fused:
            plain = "model_args" in self._contents.facts or self._block.norms[0].bias is None
            return GPT2 if _FIXED_LAYOUT.search(first.name) and not plain else NANOGPT
        return RASCHKA if "trf_blocks" in first.name or "W_query" in first.name else LECTURE

    def _orders(self) -> list[tuple[int, ...]]:
        parts = self._block.attention
        names = [part.name.rpartition(".")[2].lower() for part in parts]
        named = [[n for n, name in enumerate(names) if role.search(name)] for role in _ROLES]
        told = [places[0] for places in named if len(places) == 1]
        usual = [1, 0, 2] if self._block.heads else [0, 1, 2]  # the lecture's key comes first
        alike = len({part.weight.shape for part in parts}) == 1
        movable = alike and not (self._block.fused or self._block.heads)
        if len(set(told)) == 3 and (movable or 3 not in told):
            usual, movable = told, False
        whole = (*usual, *({0, 1, 2, 3} - set(usual)))
        return [order for order in permutations(whole) if movable or order[3] == whole[3]]

    def _head_counts(self, asked: int | None) -> list[int]:
        said = self._block.heads or self._contents.fact(*_HEAD_COUNTS)
        said = said if type(said) is int else None
        if asked and said not in (None, asked):
            raise UserError(f"This model has {said} heads. Leave --heads out.", param="heads")
        if (count := asked or said) is not None:
            if count < 1 or self._inner % count:
                message = f"{self._inner} channels cannot be shared among {count} heads."
                raise UserError(message, param="heads")
            return [count]
        counts = [n for n in range(1, _MOST_HEADS + 1) if self._inner % n == 0]
        self.heads_known = self._inner in _GPT2_WIDTHS or len(counts) == 1
        return sorted(counts, key=lambda n: abs(n - max(4, self._inner / _GPT2_HEAD)))

    def _activations(self, asked: Activation | None) -> list[Activation]:
        for module in self._contents.modules:
            if (name := type(module).__name__) in _OTHER_ACTIVATIONS:
                raise UnmatchedError(f"uses {name} as its activation")
            if name in _ACTIVATIONS and not asked and module.keys() & {"inplace", "approximate"}:
                return ["gelu_tanh" if module.get("approximate") == "tanh" else _ACTIVATIONS[name]]
        others: list[Activation] = [self.program.activation, self.program.gelu, "relu", "silu"]
        return [asked] if asked else list(dict.fromkeys(others))

    def _kinds_of_norm(self) -> list[bool]:
        norms = [self.anatomy.final_norm, *(n for b in self.anatomy.blocks for n in b.norms)]
        return [False, True] if all(norm.bias is None for norm in norms) else [False]


def _hinted(hint: str, *values: str) -> Sequence[str]:
    return values if hint == "auto" else [hint]


def _bias(part: Part) -> torch.Tensor:
    """Zeros for a module that has no bias, where its neighbours have."""
    return part.weight.new_zeros(len(part.weight)) if part.bias is None else part.bias


def _qkv(attention: Sequence[Part], variant: Variant) -> Part:
    def joined(pieces: list[torch.Tensor]) -> torch.Tensor:
        if variant.by_head:
            thirds = torch.cat(pieces[:3]).unflatten(0, (variant.heads, 3, -1)).unbind(1)
            pieces = [third.flatten(0, 1) for third in thirds]
        return torch.cat([pieces[n] for n in variant.order[:3]])

    weights, biases = [part.weight for part in attention], [_bias(part) for part in attention]
    return Part("qkv", joined(weights), joined(biases))
