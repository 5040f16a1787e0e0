from tests.support.browsers import PHONE
from tests.support.servers import running_server

KEY = "a-presenters-key"


def test_the_presenter_invites_a_student_who_can_walk_but_not_train(new_tab):
    with running_server("--key", KEY) as server:
        stranger = new_tab(server.url).open()
        assert "needs a key" in stranger.text("#notice")
        stranger.expect_refusals()

        presenter = new_tab(server.url, permissions=["clipboard-read", "clipboard-write"])
        presenter.open(key=KEY, step="attn.weights").page.reload()
        assert presenter.drawn().page.is_hidden("#notice")
        for button in ("#copy-link", "#invite"):
            presenter.page.click("#share")
            presenter.page.click(button)
        copied = presenter.page.evaluate("navigator.clipboard.readText()")
        invitation = presenter.text("#invitation-link")
        assert presenter.page.is_visible("#qr")
        assert KEY not in presenter.page.url + copied + invitation

        presenter.page.keyboard.press("Escape")
        presenter.page.click("#share")
        with presenter.page.expect_download() as export:
            presenter.page.click("#save-html")
        assert "api/access{}" not in export.value.path().read_text()
        assert "api/trace{" in export.value.path().read_text()

        student = new_tab(server.url, **PHONE)
        for link in (invitation, copied):
            student.page.goto("about:blank")
            student.page.goto(link)
            assert student.drawn().page.is_hidden("#notice")
        assert student.text("#cell-value") == presenter.text("#cell-value")
        student.open(view="train").page.wait_for_selector("#train-button", state="hidden")
        for tab in (presenter, student):
            tab.page.close()
