"""The pictures of shared keys, windows, gates and experts, which are chosen by role."""

import json

import pytest

from tests.support.families import saved
from tests.support.servers import running_server

KING = {
    "model": "shakespeare-moe",
    "prompt": "Good morrow, my lord, and welcome to the court of the king",
}


def caption(tab, step, layer, **moment):
    tab.open(detail="idea", step=step, layer=layer, **moment)
    return tab.text("#sentence")


def test_the_bundled_mixture_shows_them_all(tab):
    assert "6 queries and only 2 keys" in caption(tab, "attn.k", 2, **KING)
    assert "latest 8, so ·king cannot see the first 7" in caption(tab, "attn.masked", 2, **KING)
    assert "SwiGLU" in caption(tab, "mlp.hidden", 0, **KING)
    assert "RoPE" in caption(tab, "attn.k_turned", 2, **KING)


def test_a_click_sends_a_token_to_another_expert(tab, server):
    first, second = server.tensor(**KING, step="mlp.chosen", layer=2)[-1].int().tolist()
    assert f"to expert {first} (" in caption(tab, "mlp.router", 2, **KING)
    other = min({*range(6)} - {first, second})
    tab.page.get_by_label(f"Send the token to expert {other}").click()
    assert f"to expert {other} (" in tab.drawn().text("#sentence")
    assert json.loads(tab.state["edits"])[0]["value"] == other
    tab.page.go_back()
    tab.until(f"sentence.textContent.includes('to expert {first} (')")


@pytest.mark.slow
def test_so_do_the_models_of_transformers(new_tab, tmp_path):
    for family in ("mixtral", "gemma3_text"):
        saved(family, tmp_path / family)
    with running_server(*(f"--model={each}" for each in sorted(tmp_path.iterdir()))) as server:
        tab, text = new_tab(server.url), {"prompt": "the cat sat " * 5}
        assert "has 4 MLPs here, and runs 2" in caption(
            tab, "mlp.chosen", 1, model="mixtral", **text
        )
        assert "4 queries and only 2 keys" in caption(tab, "attn.k", 1, model="mixtral", **text)
        assert "only the latest 9" in caption(tab, "attn.masked", 0, model="gemma3_text", **text)
        tab.page.close()
