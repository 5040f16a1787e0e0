"""On any screen, no words of a picture run into each other or off its edge."""

import re

import pytest

from tests.support.browsers import PHONE
from tests.support.legibility import COLLISIONS, watched

STEPS = (
    "tokenize crop embed.token embed.sum attn.norm attn.q attn.scores attn.masked attn.weights "
    "attn.mix attn.out mlp.up mlp.hidden logits sample.temperature sample.top_p sample.draw append"
)
STATES = [
    *({"step": step} for step in STEPS.split()),
    *({"step": step, "detail": "idea", "layer": 9, "head": 9} for step in STEPS.split()),
    *({"step": step, "detail": "map", "layer": 9} for step in ("attn.mix", "mlp.out", "append")),
    {"view": "heads"},
    *({"view": "why", "tab": tab} for tab in ("lens", "attribution")),
    *({"view": "figure", "tab": tab} for tab in ("map", "parameters")),
    *({"view": "train", "tab": "step", "line": f"train.{each}"} for each in ("losses", "update")),
]


@pytest.mark.parametrize(
    ("width", "height", "present"),
    [(360, 640, 0), (768, 1024, 0), (1024, 768, 0), (1366, 650, 0), (1024, 768, 1), (1280, 720, 1)],
)
def test_every_picture_fits(new_tab, width, height, present):
    tab = new_tab(
        **(PHONE if width < 400 else {}) | {"viewport": {"width": width, "height": height}}
    )
    watched(tab)
    for state in STATES:
        tab.open(model="gpt2", present=present, **state)
        assert tab.page.evaluate(COLLISIONS) == [], state


def test_no_rule_has_a_step_restyle_every_element_of_a_kind(tab):
    selectors = tab.open().page.evaluate("""() => {
        const within = (rules) => [...rules ?? []].flatMap((rule) =>
            [rule.selectorText ?? [], within(rule.cssRules ?? rule.styleSheet?.cssRules)].flat());
        return [...document.styleSheets].flatMap((sheet) => within(sheet.cssRules));
    }""")
    through_has = [each for each in selectors if ":has(" in each]
    assert through_has
    assert [each for each in through_has if re.search(r":has\([^,]*\) (> )?[a-z*]", each)] == []
