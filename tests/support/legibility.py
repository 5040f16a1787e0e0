"""What a reader depends on: type that is large enough, and words that do not collide."""

# Notes each piece of text in a canvas's latest frame: its size, and where it lands.
WATCH = """
    const context = CanvasRenderingContext2D.prototype;
    const { fillText, clearRect } = context;
    context.clearRect = function (...box) {
        this.canvas.written = [];
        clearRect.apply(this, box);
    };
    context.fillText = function (text, x, y, most) {
        const [ink, turn] = [this.measureText(text), this.getTransform()];
        const narrowed = Math.min(1, (most ?? Infinity) / ink.width);
        const [from, to] = [
            { x: x - narrowed * ink.actualBoundingBoxLeft, y: y - ink.actualBoundingBoxAscent },
            { x: x + narrowed * ink.actualBoundingBoxRight, y: y + ink.actualBoundingBoxDescent },
        ].map((corner) => turn.transformPoint(corner));
        const size = this.font.match(/([\\d.]+)px/)[1] * Math.hypot(turn.a, turn.b);
        const solid = this.globalAlpha > 0.5 && !turn.b;
        const mono = this.font.includes("Code");
        if (text.trim()) this.canvas.written?.push({ text, from, to, size, solid, mono });
        fillText.call(this, text, x, y, most);
    };
"""
COLLISIONS = """() => {
    const faults = document.documentElement.scrollWidth > screen.width ? ["too wide"] : [];
    const shared = (a, b, axis) =>
        Math.min(a.to[axis], b.to[axis]) - Math.max(a.from[axis], b.from[axis]);
    const canvases = [...document.querySelectorAll(".stage canvas")];
    const shown = canvases.filter((canvas) => canvas.checkVisibility());
    if (!shown.some(({ written }) => written.length)) faults.push("nothing is written");
    for (const { written, width, height } of shown) {
        const solid = written.filter((each) => each.solid);
        for (const [n, a] of solid.entries()) {
            if (Math.min(a.from.x, a.from.y, width - a.to.x, height - a.to.y) < -2)
                faults.push(`${a.text} is off the edge`);
            for (const b of solid.slice(0, n)) {
                if (a.text !== b.text && Math.min(shared(a, b, "x"), shared(a, b, "y")) > 2)
                    faults.push(`${a.text} runs into ${b.text}`);
            }
        }
    }
    return faults;
}"""
_ON_STAGE = """() => {
    const isSeen = (each) => {
        const { width, height } = each.getBoundingClientRect();
        return each.checkVisibility({ visibilityProperty: true }) && width > 1 && height > 1;
    };
    const seen = (all) => [...document.querySelectorAll(all)].filter(isSeen);
    const hasText = (each) =>
        each.matches("select, textarea, input[type=number], input[type=text]") ||
        [...each.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
    const adds = ({ content, display }) =>
        /^".*\\S.*"|^attr|^counter/.test(content) && display !== "none";
    const inPage = seen("body *").flatMap((each) =>
        [null, "::before", "::after"]
            .map((part) => [part, getComputedStyle(each, part)])
            .filter(([part, style]) => (part ? adds(style) : hasText(each)))
            .map(([, style]) => ({ text: each.textContent, size: parseFloat(style.fontSize) })));
    const drawn = seen("canvas").flatMap(({ written = [], width, clientWidth }) =>
        written.map(({ text, size }) => ({ text, size: (size * clientWidth) / width })));
    const smallest = [...inPage, ...drawn].reduce((a, b) => (b.size < a.size ? b : a));

    const { scrollWidth, scrollHeight } = document.documentElement;
    const guide = seen("#guide")[0]?.getBoundingClientRect().top ?? innerHeight;
    const stages = seen(".stage").map((each) => each.getBoundingClientRect());
    const [headlines, lines] = [seen("main h2").length, seen(".listing .line").length];
    return {
        small: smallest.size < 18 && `${smallest.size} px: ${smallest.text}`,
        headlines: headlines > 1 && headlines,
        code: lines > 3 && lines,
        scrolls: scrollWidth > innerWidth || scrollHeight > innerHeight,
        covered: stages.some(({ bottom }) => bottom > guide + 1),
        squeezed: stages.some(({ height }) => height < 150),
        notice: seen("#notice")[0]?.textContent ?? false,
    };
}"""


def watched(tab):
    """To be called before the page opens."""
    tab.page.add_init_script(WATCH)
    return tab


def faults_on_stage(tab):
    """What would let down the back row of a watched tab."""
    return {key: value for key, value in tab.page.evaluate(_ON_STAGE).items() if value}
