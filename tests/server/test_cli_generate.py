import os
import subprocess

import pytest

from gptwalk.model.engine.precision import fast_engine
from gptwalk.model.engine.requests import Request
from gptwalk.model.parts.settings import Settings
from tests.support.clients import plain_continuation
from tests.support.servers import GPTWALK

pytestmark = pytest.mark.slow


def run(*arguments, **env):
    command = [*GPTWALK, "generate", "--device", "cpu", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env={**os.environ, **env})


def test_it_prints_what_the_plain_loop_writes(shakespeare):
    flags = ["--max-tokens", 40, "--temperature", 0.8, "--top-k", 9, "--top-p", 0.9, "--seed", 3]
    result = run("ROMEO:", *flags)
    text = plain_continuation(
        shakespeare, "ROMEO:", 40, temperature=0.8, top_k=9, top_p=0.9, seed=3
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, f"ROMEO:{text}\n", "")


def test_a_long_prompt_is_cropped_with_a_warning_and_a_stop_ends_the_text(shakespeare):
    prompt = "To be. " * shakespeare.context
    text = plain_continuation(shakespeare, prompt, 8, seed=1)
    result = run(prompt, "--seed", 1, "--stop", text[-2:])
    assert result.stdout == f"{prompt}{text.partition(text[-2:])[0]}\n"
    assert f"only the last {shakespeare.context}" in result.stderr


def test_a_terminal_that_lacks_a_character_gets_a_question_mark():
    result = run("a🙂", "--model", "gpt2", "--max-tokens", 0, PYTHONIOENCODING="ascii")
    assert result.stdout == "a?\n"


def test_bad_input_ends_with_a_sentence():
    for arguments, cause in ((["Act 1"], "'1'"), (["--top-p", 2], "top_p must be from 0 to 1")):
        result = run(*arguments)
        assert (result.returncode, result.stdout) == (1, "")
        assert result.stderr.startswith("gptwalk: ")
        assert cause in result.stderr


def test_fast_precision_writes_what_the_int8_engine_writes(shakespeare):
    [reply] = fast_engine(shakespeare).complete(Request("KING", 200, Settings(2, seed=1)))
    result = run("KING", "--precision", "fast", "--temperature", 2, "--seed", 1)
    assert (result.stdout, result.stderr) == (f"KING{reply.text}\n", "")
