import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import safetensors.torch
import torch

from gptwalk import lab
from gptwalk.lab.opening import add_opening
from gptwalk.model.formats import native
from gptwalk.server.export.bundle import Bundle
from tests.support.toys import toy_model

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


def test_the_page_is_served_by_the_weights_in_memory_even_if_their_files_are_gone(tmp_path):
    native.write(toy_model(), folder := tmp_path / "mine")
    trace = lab.load(folder, "cpu").trace([1, 2, 3])
    shutil.rmtree(folder)
    ask = {"model": "mine", "prompt": trace.ids, "step": "mlp.out", "layer": 0}
    reply = httpx.post(f"{trace.model.url}api/tensor", json=ask, trust_env=False)
    assert torch.equal(safetensors.torch.load(reply.content)["values"], trace.tensor("mlp.out", 0))


@pytest.mark.slow
def test_importing_lab_loads_neither_the_server_nor_the_widget():
    code = "import sys, gptwalk.lab; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"anywidget", "IPython", "fastapi", "uvicorn"} & set(loaded)


def test_a_figure_of_a_mixture_is_kept_though_some_experts_had_no_token():
    page = lab.load("shakespeare-moe", "cpu").trace("To be").show(step="attn.scores", layer=1)
    served, bundle = page._host().registry.load("shakespeare-moe").result.result(), Bundle()
    add_opening(bundle, page.state, served)
    assert "attn.scores 1" in bundle.passes[0]["points"]
