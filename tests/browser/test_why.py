MARY_OR_JOHN = {"view": "why", "model": "gpt2", "rival": 1757}


def place(tab):
    return [tab.state.get(key) for key in ("view", "step", "layer", "head")]


def test_attribution_names_the_loudest_head_and_leads_to_its_line(tab):
    tab.open(**MARY_OR_JOHN, tab="attribution")
    assert "is 2.01" in tab.text("#why-sentence")
    assert "head 9.6 adds +1.16" in tab.text("#why-sentence")
    tab.press("ArrowDown", "ArrowRight")
    assert "head 10.7 adds −1.03" in tab.text("#why-sentence")
    tab.press("Enter")
    assert place(tab) == ["walk", "attn.mix", "10", "7"]
    assert "weights @ v" in tab.text("#listing [aria-current=step]")


def test_the_lens_follows_a_typed_token(tab):
    tab.open(**MARY_OR_JOHN)
    assert "after block 10, it would follow ·to with ·Mary" in tab.text("#why-sentence")
    tab.page.select_option("#why-token", "typed")
    tab.page.keyboard.type(" Quillby\n")
    tab.page.get_by_text("That is 3 tokens").wait_for()
    tab.page.get_by_label("Token", exact=True).fill(" Bob")
    tab.page.keyboard.press("Enter")
    tab.page.get_by_text("is number").wait_for()
    assert "·Bob is number" in tab.text("#why-sentence")


def test_patching_streams_in_and_a_patch_can_be_walked(tab):
    tab.open(**MARY_OR_JOHN, tab="patching")
    tab.page.wait_for_selector("#patching-progress", state="hidden")
    assert "head 8.10 from there makes it 0.89" in tab.text("#why-sentence")
    tab.page.click("#why-apply")
    assert tab.drawn().text("#headline") == "Patched blend in block 8, head 10"


def test_patching_can_be_cancelled_and_a_wrong_length_is_explained(tab):
    text = " and so on" * 40
    tab.open(**MARY_OR_JOHN, tab="patching", prompt=f"A{text}", source=f"B{text}")
    tab.page.get_by_role("button", name="Cancel").click()
    tab.page.wait_for_selector("#patching-progress", state="hidden")
    assert tab.page.evaluate("document.querySelector('#patching-progress').value") < 1
    tab.page.fill("#second-prompt", "Too short")
    tab.page.click("#patch-button")
    tab.page.get_by_text("has 2 tokens and the first has 121").wait_for()
    tab.expect_refusals()


def test_heads_are_filtered_and_sorted_by_their_measured_kind(tab):
    tab.open(view="heads", model="gpt2")
    tab.page.get_by_role("button", name="Previous token").click()
    assert tab.drawn().text("#head-title").startswith("Block 4, head 11 · Previous token 0.9")
    tab.page.get_by_role("button", name="Induction").click()
    tab.drawn().page.click("#kind-example")
    assert "of its attention to rent" in tab.drawn().text("#head-sentence")
    titles = [tab.press("ArrowRight").text("#head-title") for _ in range(4)]
    scores = [float(title.split("Induction")[1]) for title in titles]
    assert scores == sorted(scores, reverse=True)


def test_one_token_a_full_context_and_a_bigram_all_draw(tab):
    for name in ("lens", "attribution", "patching"):
        for state in ({"prompt": ""}, {"prompt": "so " * 100, "row": 90}, {"model": "bigram"}):
            tab.open(view="why", tab=name, **state)
            assert tab.page.is_hidden("#notice")
            assert tab.page.is_visible("#no-blocks") == ("model" in state)


def test_a_token_that_is_an_unusual_space_is_written_out(tab):
    tab.open(view="why", model="gpt2", token=1849)  # a no-break space
    assert tab.page.locator("#why-token option:checked").text_content().startswith("\\u00a0")
