"""A few hundred random moves: the page never errors, and always equals its own link."""

import random

KEYS = [
    *["ArrowRight"] * 4, "ArrowLeft", "ArrowUp", "ArrowDown", "Shift+ArrowRight", "Shift+ArrowLeft",
    "Shift+ArrowDown", "End", "Home", "Enter",
]  # fmt: skip
SHOWN = """() => [...document.querySelectorAll(
    "main :is(h2, .sentence, .readout, [aria-current=step], #edit-list, .running), #chips")]
    .filter((node) => node.checkVisibility()).map((node) => node.innerText)"""


def click_one(tab, dice, selector):
    if found := tab.page.locator(f"{selector} >> visible=true").all():
        dice.choice(found).evaluate("node => node.click()")


def click_a_picture(tab, dice):
    if canvases := tab.page.locator("main canvas >> visible=true").all():
        box = dice.choice(canvases).bounding_box()
        x, y = (
            box[at] + dice.random() * box[size] for at, size in (("x", "width"), ("y", "height"))
        )
        tab.page.mouse.click(x, y)
        tab.page.mouse.move(0, 0)


def edit(tab, dice):
    if tab.page.is_visible("#break"):
        tab.page.click("#break")
        click_one(tab, dice, "#break-menu button[aria-pressed]")


def go_back(tab, dice):
    if tab.page.evaluate("navigation.canGoBack"):
        tab.page.go_back()


def move(tab, dice):
    moves = [
        (8, lambda *_: tab.page.keyboard.press(dice.choice(KEYS))),
        (
            1,
            lambda *_: (
                tab.state.get("view") == "why" or tab.page.keyboard.press(dice.choice(",.+"))
            ),
        ),
        (3, click_a_picture),
        (2, lambda *_: click_one(tab, dice, "#views :is([name=walk], [name=heads], [name=why])")),
        (
            2,
            lambda *_: click_one(
                tab, dice, ":is(.chip[data-index], #segments button, .tabs button)"
            ),
        ),
        (1, edit),
        (1, lambda *_: click_one(tab, dice, "#edit-list button")),
        (1, go_back),
        (0.3, lambda *_: tab.page.reload()),
    ]
    weights, actions = zip(*moves, strict=True)
    dice.choices(actions, weights)[0](tab, dice)


def test_the_page_never_errors_and_equals_a_fresh_load_of_its_link(new_tab):
    dice, tab, fresh = random.Random(0), new_tab(reduced_motion="reduce"), new_tab()
    tab.open(model="shakespeare", prompt="To be, or not")
    for count in range(1, 301):
        move(tab, dice)
        tab.drawn()
        if count % 15 == 0:
            state = tab.settled_state()
            fresh.page.goto("about:blank")
            fresh.open(**state)
            assert fresh.page.evaluate(SHOWN) == tab.drawn().page.evaluate(SHOWN), state
