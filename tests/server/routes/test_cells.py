"""Every number can be worked out again from the operands that are shown for it."""

import math
import random

import numpy as np
import pytest
import torch

from tests.support.toys import letters

ACTIVATIONS = {
    "silu": lambda x: x / (1 + math.exp(-x)),
    "relu": lambda x: max(x, 0),
    "gelu": lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2,
    "gelu_tanh": lambda x: x * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
}
SAMPLING = {"temperature": 1.3, "top_k": 12, "top_p": 0.8, "seed": 4}
# The server, the model, the prompt, and how many cells of each step to try.
CASES = {
    "gpt2": ("server", "gpt2", "When Mary and John went to the store 🙂", 3),
    "gpt2, replayed": ("server", "gpt2", list(range(300, 500)), 2),
    "toy, cropped": ("toy_server", "toy", letters(40), 8),
    "toy, one token": ("toy_server", "toy", "", 2),
    "toy without biases": ("toy_server", "bare-toy", letters(9), 6),
    "llama": ("toy_server", "toy-llama", letters(20), 6),
    "bigram": ("toy_server", "toy-bigram", letters(40), 8),
}


class Pass:
    def __init__(self, server, **ask):
        self.server, self.ask = server, ask
        self.trace = server.json("/api/trace", **ask)

    def tensor(self, step, layer=None, head=None, row=None, col=None):
        rows, cols = (None if index is None else [index, index + 1] for index in (row, col))
        where = {"step": step, "layer": layer, "head": head, "rows": rows, "cols": cols}
        return self.server.tensor(**self.ask, **where).flatten().tolist()

    def sampled_cells(self, step, count):
        """The most notable cell of a row first, as the page opens on, and then any."""
        dice, config = random.Random(step["name"]), self.trace["config"]
        layers = [each["layer"] for each in self.trace["timeline"] if each["step"] == step["name"]]
        for n in range(count):
            head = dice.randrange(config["heads"]) if step["has_heads"] else None
            place = {"step": step["name"], "layer": dice.choice(layers), "head": head}
            rows = len(self.tensor(**place, col=0))
            row = dice.randrange(rows) if n else rows - 1
            col = dice.randrange(len(self.tensor(**place, row=0))) if n else None
            yield place, self.server.json("/api/cell", **self.ask, **place, row=row, col=col)

    def worked_out(self, step, cell):
        row, col, trace = cell["row"], cell["col"], self.trace
        given = {name: np.array(each["values"], float) for name, each in cell["operands"].items()}
        first = {name: values[0] for name, values in given.items()}
        match step["kind"]:
            case "tokenize":
                return trace["tokens"][row]["id"]
            case "crop" | "append":
                return first["input"]
            case "lookup":
                return given["row"][col]
            case "add":
                return first["left"] + first["right"]
            case "multiply":
                return first["left"] * first["right"]
            case "rotate":
                half = len(given["input"]) // 2
                angle = row * trace["config"]["rotary_base"] ** (-(col % half) / half)
                assert (first["position"], abs(first["partner"] - col)) == (row, half)
                assert [first["angle"], row * given["speeds"][col % half]] == near([angle] * 2)
                turned = complex(first["first"], first["second"]) * np.exp(1j * angle)
                return turned.real if col < half else turned.imag
            case "norm" if "mean" not in given:
                spread = math.sqrt((given["input"] ** 2).mean() + trace["config"]["norm_eps"])
                assert first["spread"] == near(spread)
                return (given["input"] / spread * given["gain"])[col]
            case "norm":
                spread = math.sqrt(given["input"].var() + trace["config"]["norm_eps"])
                assert (first["mean"], first["spread"]) == near((given["input"].mean(), spread))
                level = (given["input"] - first["mean"]) / first["spread"]
                return (level * given["gain"] + given.get("bias", 0))[col]
            case "split":
                made = given["input"] @ given["weights"] + first.get("bias", 0)
                assert made == near(first["joined"])
                return first["joined"]
            case "linear":
                return given["input"] @ given["weights"] + first.get("bias", 0)
            case "scores":
                return given["query"] @ given["key"] * first["scale"]
            case "mask":
                return first["input"] if col <= row else -math.inf
            case "softmax":
                return math.exp(first["input"] - first["largest"]) / first["total"]
            case "mix":
                return given["weights"] @ given["values"]
            case "activation":
                return ACTIVATIONS[trace["config"]["activation"]](first["input"])
            case "divide":
                return first["input"] / first["temperature"]
            case "filter" if step["name"] == "sample.top_k":
                return first["input"] if first["tokens_ahead"] < SAMPLING["top_k"] else -math.inf
            case "filter":
                return first["input"] if first["share_ahead"] < SAMPLING["top_p"] else -math.inf
            case "draw":
                shares, ids = torch.tensor(self.tensor("sample.probs")).sort(descending=True)
                return ids[(shares.cumsum(0) <= first["number"]).sum()].item()
        raise AssertionError(f"No arithmetic is known for {step['kind']}")


def near(expected):
    return pytest.approx(expected, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize(
    ("server_name", "model", "prompt", "count"),
    [
        pytest.param(*case, id=name, marks=[pytest.mark.slow] * (case[0] == "server"))
        for name, case in CASES.items()
    ],
)
def test_cells_of_every_step_follow_from_their_operands(server_name, model, prompt, count, request):
    walked = Pass(request.getfixturevalue(server_name), model=model, prompt=prompt, **SAMPLING)
    for step in walked.trace["steps"]:
        for place, cell in walked.sampled_cells(step, count):
            value = float(cell["value"])
            assert [value] == near(walked.tensor(**place, row=cell["row"], col=cell["col"])), place
            assert value == near(walked.worked_out(step, cell)), place
            for name, operand in cell["operands"].items():
                if origin := operand["origin"]:
                    assert list(map(float, operand["values"])) == walked.tensor(**origin), name


def test_operands_come_from_the_lines_that_the_step_reads(toy_server):
    walked = Pass(toy_server, model="toy", prompt="abcdef", **SAMPLING)
    timeline = walked.trace["timeline"]
    inside = timeline[4:-2]  # from the first sum to the probabilities
    for moment in inside:
        place = {"step": moment["step"], "layer": moment["layer"], "head": 1, "row": 0}
        operands = toy_server.json("/api/cell", **walked.ask, **place)["operands"].values()
        origins = [(o["origin"]["step"], o["origin"]["layer"]) for o in operands if o["origin"]]
        read = moment["inputs"]
        if moment["step"] in ("attn.q", "attn.k", "attn.v"):  # and what made that cell of qkv
            read = [*read, *timeline[read[0]]["inputs"]]
        assert origins == [(timeline[n]["step"], timeline[n]["layer"]) for n in read]
    assert (inside[0]["step"], inside[-1]["step"]) == ("embed.sum", "sample.probs")


def test_an_edited_cell_says_so_and_its_neighbour_head_does_not(toy_server):
    edit = {"op": "zero", "step": "attn.mix", "layer": 1, "head": 2}
    ask = {"model": "toy", "prompt": "abc", "edits": [edit], "step": "attn.mix", "layer": 1}
    off, on = (toy_server.json("/api/cell", **ask, head=head, row=2, col=0) for head in (2, 3))
    assert (off["edited"], off["value"], off["operands"]) == (True, 0, {})
    assert (on["edited"], list(on["operands"])) == (False, ["weights", "values"])


def test_a_masked_cell_is_valid_json(toy_server):
    ask = {"model": "toy", "prompt": "abc", "step": "attn.masked", "layer": 0, "head": 0}
    assert toy_server.json("/api/cell", **ask, row=0, col=2)["value"] == "-Infinity"


def test_a_logit_names_its_token(server):
    ask = {"model": "gpt2", "prompt": "one, two, three,", "step": "logits"}
    cell = server.json("/api/cell", **ask, row=5)
    assert (cell["token"]["text"], cell["shape"]) == (" four", [6, 50257])
