import re
from pathlib import Path

import pytest
import torch

from gptwalk import lab

MANUAL = Path(__file__).parent.parent / "docs" / "python.md"


@pytest.mark.slow
def test_the_manuals_examples_run_and_print_what_it_says(capsys):
    scope = {}
    for code in re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL):
        exec(code, scope)
        assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*  # (.*)", code)


def test_changing_a_tensor_changes_no_later_answer():
    trace = lab.load("shakespeare").trace("To be")
    trace.tensor("mlp.residual", layer=0).zero_()
    assert torch.count_nonzero(trace.tensor("mlp.residual", layer=0))
    with pytest.raises(lab.UserError, match="'be' is 2 tokens"):
        trace.attribution("be")
