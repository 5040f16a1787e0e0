import contextlib

import pytest

from tests.support.browsers import chromium, opened_tab


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def new_tab(browser, server):
    """Opens tabs. Any console error or request to another host fails the test."""
    tabs = []
    with contextlib.ExitStack() as stack:

        def open_tab(url=server.url, **options):
            tabs.append(stack.enter_context(opened_tab(browser, url, **options)))
            return tabs[-1]

        yield open_tab
        assert [fault for tab in tabs for fault in tab.faults] == []


@pytest.fixture
def tab(new_tab):
    return new_tab()
