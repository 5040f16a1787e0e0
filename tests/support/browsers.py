"""The page in a real browser, for tests and benchmarks."""

import base64
import contextlib
import os
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode, urlsplit

from playwright.sync_api import Page, expect, sync_playwright

from gptwalk.server.talks import library
from tests.support.chromium import find_chromium

PROJECTOR = {"width": 1280, "height": 720}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


@contextlib.contextmanager
def chromium(*arguments):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=list(arguments))
        yield browser
        browser.close()


@dataclass
class Tab:
    """A page on one server. `faults` gathers console errors and requests to any other host."""

    page: Page
    url: str
    faults: list[str] = field(default_factory=list)

    def __post_init__(self):
        self.page.on("pageerror", lambda error: self.faults.append(error.stack or str(error)))
        self.page.on("console", lambda said: said.type == "error" and self.faults.append(said.text))
        # A served page's Content-Security-Policy makes such a request an error in the console.
        if "file:" in self.url:
            self.page.on(
                "request",
                lambda request: request.url.startswith(self.url) or self.faults.append(request.url),
            )

    def open(self, **state):
        """Follow a link. If the page is open already, only its fragment changes."""
        self.page.goto(f"{self.url}/#{urlencode(state)}")
        return self.drawn()

    def drawn(self):
        self.page.wait_for_selector("main[aria-busy=false]", state="attached")
        return self

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.drawn()
        return self

    def text(self, selector):
        return self.page.locator(selector).text_content()

    def until(self, condition):
        """Wait for a JavaScript expression to be true."""
        self.page.wait_for_function(f"() => {condition}")

    def pixels(self, stage="#picture"):
        return self.page.locator(f"{stage} canvas").evaluate("canvas => canvas.toDataURL()")

    def expect_refusals(self):
        """The browser logs each failed request as an error. Forget those, and no others."""
        assert any("Failed to load resource" in fault for fault in self.faults)
        self.faults[:] = [fault for fault in self.faults if "Failed to load resource" not in fault]

    def settled_state(self):
        """While something is dragged or played, the address follows a moment later."""
        self.page.wait_for_timeout(300)
        return self.state

    @property
    def state(self):
        fragment = urlsplit(self.page.evaluate("location.href")).fragment
        return dict(parse_qsl(fragment, keep_blank_values=True))


@contextlib.contextmanager
def opened_tab(browser, url, **options):
    context = browser.new_context(**{"viewport": PROJECTOR, **options})
    patience = float(os.environ.get("GPTWALK_TEST_PATIENCE", 60)) * 1000
    context.set_default_timeout(patience)
    expect.set_options(timeout=patience)
    try:
        yield Tab(context.new_page(), url)
    finally:
        context.close()


def place_of(state):
    return state["step"], int(state.get("layer", 0))


def save_talk(*scenes, title="A test"):
    """Each scene is its TOML, less the title. Returns the talk's name."""
    head = f'format = "gptwalk-talk"\nversion = 1\ntitle = "{title}"\n'
    return library.add(head + "".join(f'[[scene]]\ntitle = "a"\n{s}\n' for s in scenes), "a").name


def drop(tab, files):
    """Drop `files`, which maps names to bytes, on the page."""
    script = """(files) => {
        const dataTransfer = new DataTransfer();
        for (const [name, text] of Object.entries(files)) {
            const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
            dataTransfer.items.add(new File([bytes], name));
        }
        dispatchEvent(new DragEvent("drop", { dataTransfer, cancelable: true }));
    }"""
    tab.page.evaluate(
        script, {name: base64.b64encode(data).decode() for name, data in files.items()}
    )


def regions(tab, stage="#picture", root="./static"):
    """What each clickable part of a picture does, with its middle on the screen."""
    script = """async ([selector, root]) => {
        const { Stage } = await import(`${root}/js/draw/stage.js`);
        const stage = Stage.all.find(({ root }) => root.matches(selector));
        return stage.pen.regions.map(({ box, find }) => {
            const middle = [box.x + box.w / 2, box.y + box.h / 2];
            return { ...find(...middle), at: stage.toClient(middle) };
        });
    }"""
    return tab.page.evaluate(script, [stage, root])


def downloaded(tab, button, path):
    with tab.page.expect_download(timeout=300_000) as download:
        tab.page.click(button)
    download.value.save_as(path)
    return path


def open_file(new_tab, path):
    tab = new_tab(("file:", "data:"), offline=True)
    tab.page.goto(path.as_uri())
    return tab.drawn()
