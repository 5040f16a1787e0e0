import pytest
import torch

from gptwalk.model.parts.settings import Settings
from gptwalk.model.sampling import generate

SAMPLING = {"temperature": 1.1, "top_k": 20, "top_p": 0.9, "seed": 8}
SETTINGS = Settings(**SAMPLING)


def texts(tab):
    return [
        text.replace("↵", "") for text in tab.page.locator(".branch .running").all_text_contents()
    ]


def finished(tab):
    tab.page.get_by_role("button", name="Write another").wait_for()
    return tab


def link(ids):
    return "_".join([*map(str, SAMPLING.values()), ".".join(map(str, ids))])


def test_it_writes_what_generate_writes_and_a_token_opens_the_pass_that_drew_it(tab, shakespeare):
    [text] = texts(finished(tab.open(view="write", prompt="ROMEO:", **SAMPLING).press("Space")))
    assert text[:46] == generate(shakespeare, "ROMEO:", 40, SETTINGS)
    assert len(text) > shakespeare.context
    tab.page.locator(".made").nth(280).click()
    assert tab.drawn().state["view"] == "walk"
    assert shakespeare.decode([int(tab.text("#cell-value"))]) == text[6 + 280]
    tab.page.go_back()
    assert texts(tab.drawn()) == [text]


def test_an_alternative_starts_a_branch_beside_it_and_both_survive_a_reload(tab, shakespeare):
    tab.open(view="write", prompt="ROMEO:", branches=link(shakespeare.encode("\nI will go")))
    tab.page.locator(".made").nth(3).hover()
    other = tab.page.locator("#alternatives button:not([aria-current])").first
    picked = other.locator("span").first.text_content()
    other.click()
    first, second = texts(finished(tab))
    assert first == "ROMEO:\nI will go"
    assert second[:30] == generate(shakespeare, f"ROMEO:\nI {picked}", 20, SETTINGS)
    assert tab.text(".fork") == picked
    left, right = (column.bounding_box() for column in tab.page.locator(".branch").all())
    assert left["y"] == right["y"]
    tab.settled_state()
    tab.page.reload()
    assert texts(tab.drawn()) == [first, second]


def test_a_token_shows_its_chance_and_what_its_pass_attended_to(tab, gpt2, reference_gpt2):
    prompt, written = "The cat sat on", gpt2.encode(" the mat 🙂")
    tab.open(view="write", model="gpt2", prompt=prompt, branches=link(written))
    assert texts(tab) == ["The cat sat on the mat 🙂"]
    tab.press("ArrowRight", "ArrowRight").page.wait_for_selector(".looking")
    out = reference_gpt2(torch.tensor([gpt2.encode(prompt) + written[:1]]), output_attentions=True)
    assert f"{out.logits[0, -1].softmax(0)[written[1]]:.1%}" in tab.text("#inspected")
    looked = torch.cat(out.attentions)[:, :, -1, 1:].mean((0, 1))
    paint = tab.page.locator(".running span").evaluate_all(
        "spans => spans.map((span) => parseFloat(span.style.getPropertyValue('--paint')) || 0)"
    )
    assert paint[1:5] == pytest.approx((100 * looked / looked.max()).tolist(), abs=0.6)


def test_stop_ends_the_stream_and_more_carries_on_from_there(tab, gpt2):
    tab.open(view="write", model="gpt2", prompt="Once", **SAMPLING).press("Space")
    tab.page.wait_for_selector(".made")
    with tab.page.expect_event("requestfailed"):
        tab.page.keyboard.press("Space")
    stopped = finished(tab).page.locator(".made").count()
    tab.page.get_by_role("button", name="More").click()
    tab.page.locator(".made").nth(stopped + 3).wait_for()
    assert texts(tab)[0].startswith(generate(gpt2, "Once", stopped + 3, SETTINGS))


def test_a_token_leads_to_the_cache_as_it_was_before_its_pass(tab, shakespeare):
    ids = shakespeare.encode("\nI will go")
    tab.open(view="write", prompt="ROMEO:", branches=link(ids)).page.locator(".made").nth(3).hover()
    tab.page.get_by_role("button", name="See the KV cache").click()
    state = tab.drawn().state
    assert (state["tab"], state["seed"]) == ("growing", "8")
    assert state["generated"] == f"{ids[0]}.{ids[1]}"
    assert tab.page.is_hidden("#notice")


def test_on_stage_the_empty_view_names_the_key_that_writes(tab):
    tab.open(view="write", prompt="ROMEO:", present=1)
    assert tab.page.inner_text("#write-empty").startswith("Press Space,")
    tab.press("Space").page.wait_for_selector(".made")
