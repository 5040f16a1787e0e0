"""Words for the operations of foreign code that play no part that has a name."""

from gptwalk.model.recording.graph import is_move
from gptwalk.model.recording.tape import Op

_HEADLINES = {
    "view reshape flatten unflatten view_as reshape_as": "The same numbers are grouped anew",
    "transpose permute T mT t movedim swapaxes": "The axes change places",
    "unsqueeze squeeze": "An axis of size 1 comes or goes",
    "split chunk unbind split_with_sizes tensor_split": "One tensor is cut into parts",
    "getitem narrow select index_select gather": "A part is picked out",
    "expand expand_as repeat repeat_interleave": "The same numbers are repeated",
    "cat concat stack": "Several tensors are joined into one",
    "setitem copy index_put scatter": "A part is overwritten",
    "index_add scatter_add": "Rows are added where they belong",
    "add radd": "Numbers are added, place by place",
    "sub rsub": "Numbers are subtracted, place by place",
    "mul rmul": "Numbers are multiplied, place by place",
    "div rdiv truediv": "Numbers are divided, place by place",
    "neg": "Each number changes its sign",
    "pow square": "Each number is raised to a power",
    "sqrt": "Each number gives its square root",
    "rsqrt": "Each number gives 1 over its square root",
    "exp": "Each number becomes a power of e",
    "sin cos": "Angles become sines or cosines",
    "mean": "Numbers are averaged along an axis",
    "sum": "Numbers are summed along an axis",
    "var std": "A spread is measured along an axis",
    "max amax topk": "The largest numbers are picked",
    "matmul rmatmul bmm mm baddbmm einsum": "Rows meet columns in a matrix product",
    "linear addmm": "Each row passes through a learned matrix",
    "embedding": "Each id pulls its row out of a table",
    "layer_norm rms_norm batch_norm normalize": "Numbers are brought to a standard size",
    "gelu relu silu tanh sigmoid": "Each number goes through a curve",
    "softmax": "Softmax turns one axis into shares of 100%",
    "log_softmax": "One axis becomes the logs of its shares",
    "masked_fill where": "A mask chooses between two numbers",
    "tril triu": "One triangle of a square is kept",
    "eq ne lt le gt ge invert logical_not": "Each place gets a yes or a no",
    "arange": "The positions are counted",
    "ones zeros full tensor ones_like zeros_like full_like": "A new tensor is filled in",
    "dropout": "Numbers are zeroed at random",
}
_BY_NAME = {name: headline for names, headline in _HEADLINES.items() for name in names.split()}


def headline_of(op: Op) -> str:
    if op.name in _BY_NAME and not (op.name == "dropout" and is_move(op)):
        return _BY_NAME[op.name]
    return "The numbers are handed on" if is_move(op) else f"Torch runs {op.name}"
