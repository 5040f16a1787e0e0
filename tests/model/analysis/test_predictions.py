import pytest
import torch

from gptwalk.model.analysis.predictions import by_position, describe_draw, lens
from gptwalk.model.parts.settings import Settings
from gptwalk.model.tracing.tracer import Tracer
from tests.support.toys import TOYS, letters, plain_logits, toy_bigram, toy_model


def test_the_lens_gives_what_a_model_cut_off_after_each_block_predicts():
    model = toy_model()
    ids = model.encode(letters(9))
    guesses = lens(Tracer(model).trace(ids).forward)
    for kept in (3, 2, 1):
        model.network.blocks = model.network.blocks[:kept]
        probability, token = plain_logits(model, ids)[-1].softmax(0).max(0)
        assert guesses[kept - 1].token.id == token
        assert guesses[kept - 1].probability == pytest.approx(probability.item(), abs=1e-5)


def test_a_bigram_has_no_blocks_to_look_between():
    assert lens(Tracer(toy_bigram()).trace("abc").forward) == []


@pytest.mark.parametrize("model", [toy_model(context=300), toy_bigram()], ids=["gpt", "bigram"])
def test_each_positions_loss_is_its_cross_entropy_on_the_token_that_came_next(model):
    ids = model.encode(letters(model.context))
    positions, loss = by_position(Tracer(model).trace(ids).forward, slice(5, None))
    logits = plain_logits(model, ids)
    losses = torch.nn.functional.cross_entropy(logits[:-1], torch.tensor(ids[1:]), reduction="none")
    assert [p.loss for p in positions] == pytest.approx([*losses[5:].tolist(), None], abs=1e-4)
    assert [p.best.id for p in positions] == logits[5:].argmax(1).tolist()
    assert loss == pytest.approx(losses.mean().item(), abs=1e-4)


@pytest.mark.parametrize("make", TOYS.values(), ids=TOYS)
def test_a_single_token_has_no_loss(make):
    [position], loss = by_position(Tracer(make()).trace("a").forward, slice(None))
    assert (position.loss, loss) == (None, None)


@pytest.mark.parametrize("seed", range(8))
def test_the_number_shown_falls_in_the_stretch_of_the_token_that_was_drawn(seed):
    settings = Settings(2, top_k=10, top_p=0.9, seed=seed)
    draw = describe_draw(Tracer(toy_model()).trace("abc", settings=settings))
    shares = [candidate.values["sample.probs"] for candidate in draw.candidates]
    place = draw.candidates.index(draw.chosen)
    assert sum(shares[:place]) <= draw.number < sum(shares[: place + 1])
    assert (draw.kept["logits"], draw.kept["sample.top_k"]) == (30, 10)
    assert draw.kept["sample.top_p"] == sum(share > 0 for share in shares) < 10
    assert sum(each.chances["sample.top_k"] for each in draw.candidates) == pytest.approx(1)
