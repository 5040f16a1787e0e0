"""The page's own link reader and writer, run in the browser on generated states."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.browsers import opened_tab

INDEX = st.integers(0, 2**40)
SPAN = st.none() | st.lists(INDEX, min_size=2, max_size=2, unique=True).map(sorted)
SAMPLING = {
    "temperature": st.floats(0, 2),
    "top_k": st.integers(0, 2**31),
    "top_p": st.floats(0, 1),
    "seed": st.integers(-(2**52), 2**52),
}
CHANGES = st.fixed_dictionaries(
    {},
    optional={
        **dict.fromkeys(["model", "prompt"], st.none() | st.text()),
        **dict.fromkeys(["layer", "head", "row", "col"], INDEX),
        **dict.fromkeys(["rows", "cols"], SPAN),
        **SAMPLING,
        "generated": st.lists(INDEX),
        "t": st.floats(0, 1),
        **dict.fromkeys(["hide_first", "present"], st.booleans()),
        "numbers": st.lists(st.floats(-1e9, 1e9)),
        "edits": st.lists(st.fixed_dictionaries({"op": st.text(), "step": st.text()})),
        "branches": st.lists(st.fixed_dictionaries(SAMPLING | {"ids": st.lists(INDEX)})),
    },
)


@pytest.fixture(scope="module")
def url(browser, server):
    with opened_tab(browser, server.url) as tab:
        yield tab.open().page.evaluate_handle("import('./static/js/core/url.js')")


@given(CHANGES)
def test_any_state_comes_back_from_its_link(url, changes):
    read = url.evaluate(
        """(url, changes) => url.fromFragment(
            new URL(url.toFragment({ ...url.DEFAULTS, ...changes }), location.href).hash)""",
        changes,
    )
    assert read["unread"] == []
    assert {key: read["state"][key] for key in changes} == changes


@given(
    st.sampled_from(["layer", "t", "rows", "seed", "generated", "branches"]), st.text("01.-_*ex")
)
def test_a_value_is_either_read_and_kept_or_reported(url, key, text):
    first, second, default = url.evaluate(
        """(url, [key, text]) => {
            const first = url.fromFragment(`#${key}=${text}`);
            return [first, url.fromFragment(url.toFragment(first.state)), url.DEFAULTS[key]];
        }""",
        [key, text],
    )
    assert second == {"state": first["state"], "unread": []}
    assert not first["unread"] or first["state"][key] == default
