from gptwalk.model.formats import native
from gptwalk.model.library import catalog
from gptwalk.server.web.access import Keys
from tests.support.browsers import PHONE
from tests.support.servers import running_server
from tests.support.toys import toy_model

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


def test_one_click_shares_the_model_on_screen_and_another_takes_it_back(new_tab):
    native.write(toy_model(), catalog.user_models() / "diary")
    with running_server("--key", KEY) as server:
        presenter = new_tab(server.url).open(key=KEY, model="diary")
        presenter.page.click("#share")
        audience = {"Authorization": f"Bearer {Keys(KEY).audience}"}
        for click, then, status in (("Share", "Stop sharing", 200), ("Stop sharing", "Share", 404)):
            presenter.page.get_by_text(f"{click} diary").click()
            presenter.page.get_by_text(f"{then} diary").wait_for()
            assert server.http.get("/v1/models/diary", headers=audience).status_code == status
        presenter.page.close()
