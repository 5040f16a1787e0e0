"""Timing the page from inside: a driver that polls would round the time up."""

from tests.support.browsers import Tab

# From the change of the link to the frame that shows all of it.
_REDRAW = """(fragment) => new Promise((resolve) => {
    const [main, began] = [document.querySelector("main"), performance.now()];
    new MutationObserver((_, observer) => {
        if (main.ariaBusy === "true") return;
        observer.disconnect();
        resolve(performance.now() - began);
    }).observe(main, { attributeFilter: ["aria-busy"] });
    location.hash = new URLSearchParams(fragment);
})"""


def redraw_ms(tab: Tab, /, **state: object) -> float:
    return tab.page.evaluate(_REDRAW, state)
