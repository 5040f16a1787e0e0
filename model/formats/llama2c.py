"""llama2.c's ckpt.pt: a Llama under Meta's names."""

from pydantic import BaseModel, PositiveFloat, PositiveInt
from torch import Tensor

from gptwalk.model.assembly.networks import Network, assemble
from gptwalk.model.formats import files, names
from gptwalk.model.formats.contents import Contents
from gptwalk.model.formats.weights import is_tied, join_qkv, matrix_shape
from gptwalk.model.parts.config import Layers, LlamaConfig


class Arguments(BaseModel, extra="allow"):
    dim: PositiveInt
    n_layers: Layers
    n_heads: PositiveInt
    n_kv_heads: PositiveInt | None = None
    max_seq_len: PositiveInt
    norm_eps: PositiveFloat = 1e-5
    # The weights tell these.
    vocab_size: object = None
    hidden_dim: object = None
    multiple_of: object = None
    dropout: object = None


def network(contents: Contents, sizes: Arguments) -> Network:
    weights = names.renamed(contents.weights, names.LLAMA2C)
    with files.checking(contents.path):
        config = LlamaConfig(
            vocab_size=matrix_shape(weights, "token_table.weight")[0],
            context=sizes.max_seq_len,
            layers=sizes.n_layers,
            heads=sizes.n_heads,
            kv_heads=sizes.n_kv_heads or sizes.n_heads,
            width=sizes.dim,
            head_size=sizes.dim // sizes.n_heads,
            mlp_width=matrix_shape(weights, "blocks.0.mlp_up.weight")[0],
            norm_eps=sizes.norm_eps,
            tied=is_tied(weights),
        )
    if config.tied:
        weights.pop("unembed.weight", None)
    turned = (config.heads + config.kv_heads) * config.head_size  # the rows of q and k
    for layer in range(config.layers):
        name = join_qkv(weights, layer, "attention.w{}", config)
        weights[name][:turned] = _pairs_apart(weights[name][:turned], config.head_size)
    return assemble(config, weights)


def _pairs_apart(rows: Tensor, head_size: int) -> Tensor:
    """llama2.c turns channel 2i with 2i + 1, and our listing i with i + D/2, to the same scores."""
    pairs = rows.reshape(-1, head_size // 2, 2, rows.shape[1])
    return pairs.transpose(1, 2).flatten(0, 2).clone()
