"""Whatever a file holds, the result is a model or a message. Nothing in it ever runs."""

import io
import json
import os
import pickle
import zipfile
from functools import partial

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gptwalk.model.base.errors import UserError
from gptwalk.model.formats.hints import Hints
from gptwalk.model.library.opening import read
from tests.support.checkpoints import ALPHABET, lecture_gpt, meta, nanogpt
from tests.support.toys import plain_logits, save_as_hugging_face, save_llama


def saved(value):
    buffer = io.BytesIO()
    torch.save(value, buffer)
    return buffer.getvalue()


def changed(checkpoint, part, **changes):
    return saved(checkpoint | {part: checkpoint[part] | changes})


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def read_bytes(folder, checkpoint, vocabulary=None, name="meta.pkl"):
    (folder / "ckpt.pt").write_bytes(checkpoint)
    (folder / name).write_bytes(meta() if vocabulary is None else vocabulary)
    return read(folder / "ckpt.pt", Hints(folder / name))


NANOGPT, LECTURE = nanogpt(layers=1), lecture_gpt(layers=1, heads=2)
TABLE, QUERY = "token_embedding_table.weight", "blocks.0.sa.heads.1.query.weight"
BAD = {
    "empty": (b"", "ckpt.pt.*the file is empty.*save it again"),
    "truncated": (saved(NANOGPT)[:-500], "ckpt.pt.*cut short.*save it again"),
    "a web page": (b"<html>Not found</html>", "not a PyTorch checkpoint"),
    "a whole module": (saved(torch.nn.Linear(2, 2)), "has no numbered blocks"),
    "a zip of a folder": (zipped({"out/ckpt.pt": b"x"}), "zip archive.*Unpack"),
    "compressed": (zipped({"a/data.pkl": bytes(10**6)}), "compressed since it was saved"),
    "a lone tensor": (saved(torch.ones(3)), "no named weights"),
    "ten billion elements": (
        saved({TABLE: torch.ones(1, dtype=torch.half).expand(10**5, 10**5)}),
        "claims 20,000,000,000",
    ),
    "no numbers": (saved({TABLE: torch.empty(30, 30, device="meta")}), "not a plain tensor"),
    "integers": (saved({TABLE: torch.ones(30, 30, dtype=torch.int8)}), "torch.int8"),
    "an oblong bigram": (saved({TABLE: torch.ones(30, 8)}), r"has shape \[30, 8\]"),
    "another architecture": (saved(torch.nn.LSTM(2, 2).state_dict()), "such as weight_ih_l0"),
    "nanoGPT's weights alone": (saved(NANOGPT["model"]), "how many heads.*--heads"),
    "a fork's setting": (changed(NANOGPT, "model_args", rope=True), "rope=True"),
    "a huge context": (
        changed(NANOGPT, "model_args", block_size=10**12),
        "block_size=1000000000000",
    ),
    "too many layers": (changed(NANOGPT, "model_args", n_layer=10**9), "n_layer"),
    "an added layer": (
        saved(LECTURE | {"gate.weight": torch.ones(2)}),
        r"outside its blocks.*gate \[2\]",
    ),
    "an odd head": (saved(LECTURE | {QUERY: torch.ones(3, 16)}), r"heads.1.query.*\[3, 16\]"),
}


@pytest.mark.parametrize(("data", "cause"), BAD.values(), ids=BAD)
def test_a_bad_checkpoint_names_the_cause_and_the_way_out(data, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        read_bytes(tmp_path, data)


@pytest.mark.parametrize("checkpoint", [NANOGPT, LECTURE], ids=["nanoGPT", "lecture"])
@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("input.txt", b"abc", "input.txt has 3 distinct characters.* has 30. Give the very text"),
        ("input.txt", b"", "has 0 distinct"),
        ("input.txt", ALPHABET.encode("utf-16"), "not utf-8 text.*--encoding"),
        ("meta.pkl", meta(ALPHABET + "!"), "meta.pkl has 31 distinct"),
        ("meta.pkl", meta()[:-9], "Cannot read meta.pkl"),
        ("meta.pkl", meta("a" * 30), "one id for each character"),
        ("meta.pkl", meta(["the", "words"]), "one character for each id"),
        ("meta.pkl", b"\x80\x04Nr\xff\xff\xff\x7f.", "claims more than it holds"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_vocabulary_that_does_not_fit_is_refused(checkpoint, name, data, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        read_bytes(tmp_path, saved(checkpoint), data, name)


class MakesFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_no_file_can_run_code(tmp_path):
    trap = MakesFolder(tmp_path / "ran")
    for checkpoint, vocabulary in [
        (saved(NANOGPT | {"config": trap}), meta()),
        (pickle.dumps(trap, protocol=2), meta()),
        (saved(NANOGPT), pickle.dumps({"itos": trap})),
    ]:
        assert_runs_or_explains(partial(read_bytes, tmp_path, checkpoint, vocabulary))
    assert not trap.path.exists()


def assert_runs_or_explains(reading):
    try:
        model = reading()
    except UserError as error:
        assert str(error).endswith(".")  # noqa: PT017
    else:
        assert plain_logits(model, [0]).shape == (1, model.tokenizer.size)


@st.composite
def damaged(draw, data, within):
    result = bytearray(data)
    for _ in range(draw(st.integers(1, 3))):
        result[draw(st.integers(0, min(within, len(data)) - 1))] = draw(st.integers(0, 255))
    return bytes(result[: draw(st.none() | st.integers(0, len(data)))])


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


@given(
    st.tuples(damaged(saved(NANOGPT), 2000) | damaged(saved(LECTURE), 3000), st.just(meta()))
    | st.tuples(st.just(saved(NANOGPT)), damaged(meta(), 1000))
)
def test_damaged_bytes_give_a_model_or_a_message(scratch, files):
    assert_runs_or_explains(lambda: read_bytes(scratch, *files))


ODD = st.sampled_from([None, 0, -1, 1, 7, 2**70, 0.5, True, "x", [], [-1], {}, {"a": 1}])
TENSORS = st.builds(
    lambda shape, dtype: torch.ones(shape, dtype=dtype),
    st.lists(st.sampled_from([0, 1, 12, 16, 30]), max_size=3),
    st.sampled_from([torch.float32, torch.bfloat16, torch.bool, torch.complex64]),
)


@given(st.data())
@pytest.mark.slow
def test_any_value_in_any_place_gives_a_model_or_a_message(scratch, data):
    whole = data.draw(st.sampled_from([NANOGPT, LECTURE]))
    whole = {key: dict(part) if isinstance(part, dict) else part for key, part in whole.items()}
    parts = [whole, *(part for part in whole.values() if isinstance(part, dict))]
    part = parts[data.draw(st.integers(0, len(parts) - 1))]
    key = data.draw(st.sampled_from(list(part)))
    del part[key]
    part.update(data.draw(st.dictionaries(st.sampled_from([key, 3]), ODD | TENSORS, max_size=1)))
    assert_runs_or_explains(lambda: read_bytes(scratch, saved(whole)))


@pytest.fixture(scope="module", params=[save_as_hugging_face, save_llama])
def repository(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    return folder, request.param(folder).config.to_dict()


@given(st.data())
def test_any_value_in_a_config_gives_a_model_or_a_message(repository, data):
    folder, config = repository
    changes = data.draw(st.dictionaries(st.sampled_from(sorted(config)), ODD, max_size=2))
    (folder / "config.json").write_text(json.dumps(config | changes))
    assert_runs_or_explains(lambda: read(folder))
