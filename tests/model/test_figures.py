import pytest
import torch

from gptwalk.model.base.errors import UserError
from gptwalk.model.lessons.figure import Bench, at_most
from gptwalk.model.lessons.figures import FIGURES, compute
from gptwalk.model.tracing.tracer import Tracer
from tests.support.toys import TOYS, letters, toy_model

IDS = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3]


def figure(name, *numbers):
    found = compute(name, Bench(Tracer(toy_model()).forward(IDS), 1, 2, numbers))
    return {each.title: torch.tensor(each.values) for each in found.panels}, found.facts


def test_the_three_averages_are_the_running_mean():
    panels, _ = figure("averaging", 1, -1, 0.5)
    assert panels["x"][:3, 0].tolist() == [1, -1, 0.5]
    expected = panels["x"].cumsum(0) / torch.arange(1, 6)[:, None]
    for way in ("by_loop", "by_matrix", "by_softmax"):
        assert torch.allclose(panels[way], expected, atol=1e-6)


def test_the_decoder_and_the_untouched_softmax_are_the_models_own_attention():
    weights = Tracer(toy_model()).trace(IDS).tensor("attn.weights", 1, 2)
    assert torch.allclose(figure("crossing")[0]["decoder"], weights[:5, :5], atol=1e-6)
    assert torch.allclose(figure("softmax")[0]["weights"][:, 0], weights[3, :4], atol=1e-6)


@pytest.mark.parametrize(("name", "number"), [("batch", 1), ("cache", 8), ("turning", 150)])
def test_what_should_change_nothing_changes_only_rounding(name, number):
    assert figure(name, number)[1]["gap"] < 1e-4


def test_a_cache_computes_one_row_a_pass():
    _, facts = figure("cache", 6)
    assert (facts["plain"], facts["cached"]) == (21, 6)


@pytest.mark.parametrize("toy", TOYS)
@pytest.mark.parametrize("length", [1, 4, 32])
def test_every_figure_is_computed_or_refused_with_a_reason(toy, length):
    model = TOYS[toy]()
    forward = Tracer(model).forward(model.encode(letters(length)))
    for name in FIGURES.keys() - {"listings"}:
        if (length > 1 or name == "dropout") and model.network.blocks:
            assert compute(name, Bench(forward, 0, 0, [1e9] * 4)).panels
        else:
            with pytest.raises(UserError, match="This figure needs"):
                compute(name, Bench(forward, 0, 0, []))


@pytest.mark.parametrize(("value", "bound"), [(1.4e-6, "2e-06"), (3e-7, "3e-07"), (0.0, "0")])
def test_a_bound_is_rounded_up(value, bound):
    assert at_most(value) == bound
