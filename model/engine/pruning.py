"""Skipping the work on tokens whose logits nobody wants.

Later tokens need only their keys and values, and the last block has those after its first
product. So the rest of that block, and the logits, are computed for the wanted rows alone.
"""

from torch import Tensor, nn

from gptwalk.model.assembly.networks import Network, predicting, swapped

_INTO_THE_MLP = ("mlp_gate", "mlp_up")


def pruned(network: Network, rows: Tensor, length: int) -> Network:
    """`network` for `length` tokens. In the last block, `attend` must return only `rows`."""
    if network.blocks:
        *earlier, last = network.blocks
        widening = {name: child for name, child in last.named_children() if name in _INTO_THE_MLP}
        narrowed = {
            "attn_out": nn.Sequential(last.attn_out, _Spread(rows, length)),
            **{name: nn.Sequential(_Pick(rows), child) for name, child in widening.items()},
            "mlp_down": nn.Sequential(last.mlp_down, _Spread(rows, length)),
        }
        network = swapped(network, {"blocks": nn.ModuleList([*earlier, swapped(last, narrowed)])})
    return predicting(network, rows)


class _Pick(nn.Module):
    def __init__(self, rows: Tensor) -> None:
        super().__init__()
        self.rows = rows

    def forward(self, x: Tensor) -> Tensor:
        return x.index_select(1, self.rows)


class _Spread(nn.Module):
    """Puts an update's rows back in their places, to be added to the whole residual stream."""

    def __init__(self, rows: Tensor, length: int) -> None:
        super().__init__()
        self.rows, self.length = rows, length

    def forward(self, update: Tensor) -> Tensor:
        return update.new_zeros(1, self.length, update.shape[2]).index_copy_(1, self.rows, update)
