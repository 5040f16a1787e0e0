from tests.support.browsers import PHONE
from tests.support.servers import running_server

KEY = "the-owners-own-key"


def test_a_visitor_with_no_key_walks_and_passes_a_link_on(new_tab):
    with running_server("--public", "--key", KEY) as server:
        visitor = new_tab(server.url, permissions=["clipboard-read", "clipboard-write"])
        visitor.open(step="attn.weights").press("ArrowRight").page.click("#share")
        visitor.page.wait_for_selector("#save-html", state="hidden")
        assert visitor.page.is_hidden("#invite")
        visitor.page.click("#copy-link")
        link = visitor.page.evaluate("navigator.clipboard.readText()")
        assert "key=" not in link

        friend = new_tab(server.url, **PHONE)
        friend.page.goto(link)
        assert friend.drawn().text("#cell-value") == visitor.text("#cell-value")
        for state in ({"view": "heads"}, {"view": "why"}, {"view": "train"}, {"talk": "tour"}):
            assert visitor.open(**state).page.is_hidden("#notice")

        owner = new_tab(server.url).open(key=KEY)
        for button in ("#share", "#invite"):
            owner.page.click(button)
        assert owner.text("#invitation-link") == f"{server.url}/"
        assert owner.page.is_visible("#talks-open")
        for tab in (visitor, friend, owner):
            tab.page.close()
