import pytest
from torch.testing import assert_close

from gptwalk.model.tracing.edits import Edit
from gptwalk.model.tracing.growing import last_logits
from gptwalk.model.tracing.tensor_cache import TensorCache
from gptwalk.model.tracing.tracer import Tracer
from tests.support.toys import TOYS

IDS = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3, 2, 3, 8, 4] * 3
EDITS = [
    Edit("zero", "attn.mix", 1, 2),
    Edit("zero", "attn.k", 0, row=1),
    Edit("zero", "embed.token", row=3),
    Edit("skip", "attn.masked"),
    Edit("skip", "attn.norm"),
    Edit("unscale", "attn.scores"),
    Edit("drop_residual", "attn.residual", 0),
    Edit("skip_block", "mlp.residual", 0),
    Edit("set", "attn.scores", 0, 1, row=3, col=0, value=9.0),
    Edit("patch", "mlp.out", 0, source=[7, 7, 7]),
    Edit("patch", "attn.weights", 0, source=[7, 7, 7, 7]),
]


@pytest.mark.parametrize("edit", EDITS, ids=lambda edit: f"{edit.op} {edit.step}")
@pytest.mark.parametrize("toy", ["toy", "toy-llama"])
def test_a_growing_text_gets_the_logits_of_a_whole_edited_pass(toy, edit):
    model = TOYS[toy]()
    growing, whole = Tracer(model), Tracer(model)
    for length in range(4, model.context + 3):
        window = IDS[:length][-model.context :]
        expected = whole.trace(window, [edit]).tensor("logits")[-1:]
        assert_close(last_logits(growing.forward(window, [edit])), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("budget", "rows"), [(2**20, [4, 1, 1]), (1, [4, 5, 6])])
def test_each_token_is_run_once_unless_there_is_no_room_to_remember_it(budget, rows):
    model, seen = TOYS["toy"](), []
    model.network.token_table.register_forward_hook(lambda _, x, __: seen.append(x[0].numel()))
    tracer = Tracer(model, TensorCache(budget))
    for length in (4, 5, 6):
        last_logits(tracer.forward(IDS[:length], EDITS[:1]))
    assert seen == rows
