import copy

import pytest
import torch

from gptwalk.model.base.errors import UserError
from gptwalk.model.lessons.descent import teach
from gptwalk.model.library.opening import read
from tests.support.toys import TOYS, letters, save_as_hugging_face, toy_model


def test_the_step_is_the_one_that_transformers_and_torchs_sgd_take(tmp_path):
    reference = save_as_hugging_face(tmp_path).requires_grad_()
    model = read(tmp_path)
    ids = list(range(5, 30))
    lesson = teach(model, ids, seed=3)

    batch = torch.tensor([ids[start : start + 9] for start in lesson.starts])
    output = reference(batch, labels=batch, output_hidden_states=True)
    output.hidden_states[1].retain_grad()
    output.loss.backward()
    assert lesson.loss == pytest.approx(output.loss.item(), abs=1e-4)
    flowed = output.hidden_states[1].grad.norm(dim=-1)[:, :-1]
    assert torch.allclose(torch.tensor(lesson.flow[1]), flowed, atol=1e-5)

    weight = reference.transformer.h[1].mlp.c_fc.weight
    [matrix] = [each for each in lesson.matrices if (each.name, each.layer) == ("mlp_up", 1)]
    row, col = matrix.corner
    patch = (slice(row, row + 6), slice(col, col + 8))
    assert torch.equal(torch.tensor(matrix.before), weight.T[patch])
    assert torch.allclose(torch.tensor(matrix.gradient), weight.grad.T[patch], atol=1e-5)
    torch.optim.SGD(reference.parameters(), lesson.rate).step()
    assert torch.allclose(torch.tensor(matrix.after), weight.T[patch], atol=1e-6)
    assert lesson.loss_after == pytest.approx(reference(batch, labels=batch).loss.item(), abs=1e-4)


@pytest.mark.parametrize("name", TOYS)
@pytest.mark.parametrize("length", [2, 9, 100])
def test_the_loss_falls_on_a_copy_and_the_gradients_are_wiped(name, length):
    model = TOYS[name]()
    before = copy.deepcopy(model.network.state_dict())
    with torch.inference_mode():  # as on the server's thread
        lesson = teach(model, letters(length))
    assert lesson.loss_after < lesson.loss
    assert lesson.gradients_left == 0
    assert len(lesson.flow) == (len(model.network.blocks) + 2 if model.network.blocks else 1)
    assert all(torch.equal(before[key], now) for key, now in model.network.state_dict().items())


def test_too_long_a_step_overshoots():
    lesson = teach(toy_model(), letters(30), boost=1000)
    assert not lesson.loss_after < lesson.loss


def test_one_token_is_too_little_to_learn_from():
    with pytest.raises(UserError, match="longer prompt"):
        teach(toy_model(), "a")
