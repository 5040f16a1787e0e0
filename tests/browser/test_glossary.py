import tomllib
from urllib.parse import urlencode

from gptwalk.server.web import assets

TERMS = tomllib.loads((assets.STATIC.parent / "templates/glossary.toml").read_text("utf-8"))["term"]


def test_a_term_in_a_caption_opens_its_meaning_and_the_keys_stay_the_views(tab):
    page = tab.open(step="attn.weights", detail="idea").page
    page.locator("#sentence .term", has_text="Softmax").focus()
    assert "shares that add up to 100%" in tab.press("Enter").text("#term")
    tab.press("Escape")
    assert (page.is_hidden("#term"), tab.state["detail"]) == (True, "idea")
    page.locator("#sentence .term", has_text="attention").click()
    page.get_by_text("All terms").click()
    assert page.locator("#glossary dt:visible").count() == len(TERMS)
    page.get_by_label("See Gradient").click()
    tab.until("backward.ariaPressed === 'true'")
    assert page.is_hidden("#glossary")


def test_terms_are_linked_in_a_talks_words_and_never_in_the_users_tokens(tab):
    tab.open(talk="tour", scene=0)
    assert "token" in tab.page.locator("#scene-text .term").all_text_contents()
    tab.open(model="gpt2", prompt="the loss", step="tokenize", detail="idea")
    assert tab.page.locator("#sentence .term").all_text_contents() == ["tokens"]


def test_every_entry_leads_somewhere_that_can_be_shown(tab):
    for link in {urlencode(term["see"]): term["see"] for term in TERMS}.values():
        assert tab.open(**link).page.is_hidden("#notice"), link
