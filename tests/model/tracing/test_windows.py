import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gptwalk.model.base.errors import UserError
from gptwalk.model.tracing.windows import shrink, span, stride_to_fit

sizes = st.integers(1, 24)


@given(st.integers(-3, 12), st.integers(-3, 12))
def test_a_span_is_exactly_what_was_asked_for_or_is_refused(start, stop):
    wanted = list(range(start, stop))
    if wanted and set(wanted) <= set(range(8)):
        assert list(range(8))[span((start, stop), 8, "rows")] == wanted
    else:
        with pytest.raises(UserError, match=rf"rows .*\[0, 8\).*\[{start}, {stop}\]"):
            span((start, stop), 8, "rows")


@given(st.integers(1, 60_000), st.integers(1, 2000))
def test_the_stride_is_the_smallest_that_fits(size, fit):
    down, across = stride_to_fit((size, 1), (fit, fit))
    assert across == 1
    assert math.ceil(size / down) <= fit
    assert down == 1 or math.ceil(size / (down - 1)) > fit


@given(st.tuples(sizes, sizes), st.tuples(sizes, sizes), st.booleans(), st.booleans())
def test_each_shrunken_cell_is_the_real_one_furthest_from_zero(shape, fit, masked, transposed):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    if masked:
        matrix[torch.ones(shape, dtype=torch.bool).triu(1)] = -torch.inf
    matrix = matrix.T if transposed else matrix
    down, across = stride_to_fit(matrix.shape, fit)
    values, where = shrink(matrix, (down, across))
    expected = [
        [
            max(block.flatten().tolist(), key=lambda v: abs(v) if math.isfinite(v) else -1)
            for block in band.split(across, dim=1)
        ]
        for band in matrix.split(down)
    ]
    assert values.tolist() == expected
    assert torch.equal(matrix.flatten()[where], values)


def test_a_stripe_one_cell_wide_does_not_fade():
    previous_token = torch.ones(1023).diag(-1) * 0.97
    values, _ = shrink(previous_token, (8, 8))
    assert torch.equal(values.diagonal(), torch.full([128], 0.97))
