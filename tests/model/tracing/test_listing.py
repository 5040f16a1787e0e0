"""The code on screen is the code that ran."""

import dis
import inspect
import tomllib
import traceback
from pathlib import Path

import pytest

from gptwalk.model.attention import attention
from gptwalk.model.bigram import Bigram
from gptwalk.model.gpt import GPT
from gptwalk.model.llama import Llama
from gptwalk.model.sampling import generate, sample
from gptwalk.model.tracing.listed_program import ListedProgram
from gptwalk.model.tracing.listing import Call, HookPoint, Listing, Step
from tests.support.toys import toy_bigram, toy_llama, toy_model

NOT_STEPS = {"block", "_", "positions"}  # loop variables, and an argument's default
# fmt: off
PUBLIC_STEPS = [
    "tokenize", "crop", "embed.token", "embed.position", "embed.sum",
    "attn.norm", "attn.qkv", "attn.q", "attn.k", "attn.v", "attn.scores", "attn.masked",
    "attn.weights", "attn.mix", "attn.out", "attn.residual",
    "mlp.norm", "mlp.up", "mlp.hidden", "mlp.out", "mlp.residual", "final.norm", "logits",
    "sample.temperature", "sample.top_k", "sample.top_p", "sample.probs", "sample.draw", "append",
]
# fmt: on


def stores(function):
    """(line, name) for each assignment, according to Python's own compiler."""
    found = set()
    for instruction in dis.get_instructions(function):
        if instruction.opname.startswith("STORE_FAST"):
            value = instruction.argval
            names = (
                [value] if isinstance(value, str) else value[: instruction.opname.count("STORE")]
            )
            found |= {(instruction.positions.lineno, n) for n in names if n not in NOT_STEPS}
    return found


@pytest.mark.parametrize(
    ("make", "functions"),
    [
        (toy_model, [generate, GPT.forward, attention, sample]),
        (toy_llama, [generate, Llama.forward, attention, sample]),
        (toy_bigram, [generate, Bigram.forward, sample]),
    ],
)
def test_every_assigned_name_is_a_step_or_a_call_and_every_step_is_a_line(make, functions):
    steps = ListedProgram(make().network).steps.values()
    assert {placed.listing.code.name for placed in steps} == {f.__name__ for f in functions}
    calls = {(listing.code.name, line) for placed in steps for listing, line in placed.callers}
    assigned = [
        (function.__name__, line, name)
        for function in functions
        for line, name in stores(function)
        if (function.__name__, line) not in calls
    ]
    shown = [(p.listing.code.name, p.assignment.line, p.step.variable) for p in steps]
    assert sorted(shown) == sorted(assigned)


def test_the_steps_keep_their_public_names_and_order():
    assert list(ListedProgram(toy_model().network).steps) == PUBLIC_STEPS


def test_only_the_code_that_names_steps_spells_their_names():
    root, dotted = Path(__file__).parents[3], [name for name in PUBLIC_STEPS if "." in name]
    patterns = ("model/**/*.py", "server/**/*.py", "static/**/*.js")
    files = [file for pattern in patterns for file in root.glob(pattern)]
    spelling = [
        file.relative_to(root).as_posix()
        for file in files
        if "formats" not in file.parts  # other programs' weights have names like these
        and any(f'"{name}"' in file.read_text("utf-8") for name in dotted)
    ]
    finders = [f"model/recording/{name}.py" for name in ("anatomy", "attending", "blocks")]
    assert sorted(spelling) == [*finders, "model/tracing/tables.py"]


def test_a_line_reads_the_latest_value_of_each_name():
    inputs = ListedProgram(toy_model().network).inputs
    assert inputs[HookPoint("attn.norm", 0)] == (HookPoint("embed.sum"),)
    assert inputs[HookPoint("attn.residual", 2)] == (
        HookPoint("mlp.residual", 1),
        HookPoint("attn.out", 2),
    )
    assert inputs[HookPoint("attn.mix", 1)] == (
        HookPoint("attn.weights", 1),
        HookPoint("attn.v", 1),
    )
    assert inputs[HookPoint("final.norm")] == (HookPoint("mlp.residual", 2),)


def halve(numbers: list[float]) -> float:
    """Folded away."""
    total = 0
    for number in numbers:
        low, high = 1 / number, number
        total = total + low * high
    return total / 2


def table(*variables):
    return [Step(f"{name}{n}", name, "add", "id", "", "") for n, name in enumerate(variables)]


HALVE = Listing(halve, *table("total", "low", "high", "total"))


def test_only_annotations_and_the_docstring_are_folded_away():
    source, first = inspect.getsourcelines(halve)
    body = {first + n: line.rstrip("\n") for n, line in enumerate(source) if n > 1}
    assert HALVE.code.lines() == {first: "def halve(numbers):", **body}


def test_the_hook_sees_each_value_in_running_order():
    seen = []
    hooked = HALVE.bind(lambda step, value: seen.append((step, value)) or value)
    assert hooked([4]) == halve([4])
    assert seen == [("total0", 0), ("low1", 0.25), ("high2", 4), ("total3", 1)]


def test_what_a_hook_returns_is_carried_on_in_its_own_binding_alone():
    edited = HALVE.bind(lambda step, value: 10 if step == "total0" else value)
    untouched = HALVE.bind(lambda step, value: value)
    assert (edited([4]), untouched([4]), halve([4])) == (5.5, 0.5, 0.5)


def test_a_traceback_points_at_the_real_line():
    with pytest.raises(ZeroDivisionError) as raised:
        HALVE.bind(lambda step, value: value)([0])
    assert traceback.extract_tb(raised.tb)[-1].line == "low, high = 1 / number, number"


@pytest.mark.parametrize(
    "rows",
    [table("total", "low", "high"), [*table("total", "high", "low"), Call("total", HALVE)]],
    ids=["a row missing", "out of order"],
)
def test_a_table_that_has_drifted_from_its_code_cannot_be_imported(rows):
    with pytest.raises(ValueError, match="its table differs"):
        Listing(halve, *rows)


def test_every_folder_of_model_has_its_place_in_the_order():
    root = Path(__file__).parents[3]
    contracts = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["importlinter"]
    ordered = " ".join(contracts["contracts"][-1]["layers"]).split()
    assert {init.parent.name for init in root.glob("model/*/__init__.py")} <= set(ordered)
