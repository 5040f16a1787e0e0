"""On any screen, no words of a picture run into each other or off its edge."""

import pytest

from tests.support.browsers import PHONE

# Notes where each piece of upright, solid text lands in a canvas's latest frame.
WATCH = """
    const context = CanvasRenderingContext2D.prototype;
    const { fillText, clearRect } = context;
    context.clearRect = function (...box) {
        this.canvas.written = [];
        clearRect.apply(this, box);
    };
    context.fillText = function (text, x, y) {
        const [ink, turn] = [this.measureText(text), this.getTransform()];
        const [from, to] = [
            { x: x - ink.actualBoundingBoxLeft, y: y - ink.actualBoundingBoxAscent },
            { x: x + ink.actualBoundingBoxRight, y: y + ink.actualBoundingBoxDescent },
        ].map((corner) => turn.transformPoint(corner));
        if (text.trim() && this.globalAlpha > 0.5 && !turn.b)
            this.canvas.written.push({ text, from, to });
        fillText.call(this, text, x, y);
    };
"""
FAULTS = """() => {
    const faults = document.documentElement.scrollWidth > screen.width ? ["too wide"] : [];
    const shared = (a, b, axis) =>
        Math.min(a.to[axis], b.to[axis]) - Math.max(a.from[axis], b.from[axis]);
    const canvases = [...document.querySelectorAll(".stage canvas")];
    const shown = canvases.filter((canvas) => canvas.checkVisibility());
    if (!shown.some(({ written }) => written.length)) faults.push("nothing is written");
    for (const { written, width, height } of shown) {
        for (const [n, a] of written.entries()) {
            if (Math.min(a.from.x, a.from.y, width - a.to.x, height - a.to.y) < -2)
                faults.push(`${a.text} is off the edge`);
            for (const b of written.slice(0, n)) {
                if (a.text !== b.text && Math.min(shared(a, b, "x"), shared(a, b, "y")) > 2)
                    faults.push(`${a.text} runs into ${b.text}`);
            }
        }
    }
    return faults;
}"""
STEPS = (
    "tokenize crop embed.token embed.sum attn.norm attn.q attn.scores attn.masked attn.weights "
    "attn.mix attn.out mlp.up mlp.hidden logits sample.temperature sample.top_p sample.draw append"
)
STATES = [
    *({"step": step} for step in STEPS.split()),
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
    tab.page.add_init_script(WATCH)
    for state in STATES:
        tab.open(model="gpt2", present=present, **state)
        assert tab.page.evaluate(FAULTS) == [], state
