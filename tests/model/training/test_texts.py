import io
import tracemalloc
import unicodedata
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gptwalk.model.base.errors import UnknownCharactersError, UserError
from gptwalk.model.text.characters import CharacterTokenizer
from gptwalk.model.training import texts
from gptwalk.model.training.corpus import encode, encode_strictly
from gptwalk.model.training.texts import from_files, from_string
from tests.support.training import PROSE


def spelled(corpus):
    return corpus.tokenizer.decode(corpus.ids.tolist())


@pytest.fixture
def saved(tmp_path):
    def save(*contents):
        paths = [tmp_path / f"part{n}.txt" for n in range(len(contents))]
        for path, data in zip(paths, contents, strict=True):
            path.write_bytes(data)
        return paths

    return save


@pytest.mark.parametrize(
    ("data", "encoding"),
    [
        pytest.param(PROSE.encode("utf-8-sig"), "utf-8", id="bom"),
        pytest.param(PROSE.replace("\n", "\r\n").encode(), "utf-8", id="crlf"),
        pytest.param(PROSE.replace("\n", "\r").encode(), "utf-8", id="cr"),
        pytest.param(unicodedata.normalize("NFD", PROSE).encode(), "utf-8", id="loose-accents"),
        pytest.param(PROSE.encode("utf-16"), "utf-16", id="utf-16"),
    ],
)
def test_text_as_people_save_it_reads_as_the_clean_form(saved, data, encoding):
    corpus = encode(from_files(saved(data), encoding))
    assert spelled(corpus) == PROSE
    assert corpus.tokenizer.characters == "".join(sorted(set(PROSE)))


def test_each_file_starts_on_a_new_line(saved):
    paths = saved(b"one", b"", "two\r\n".encode("utf-8-sig"), b"three")
    assert spelled(encode(from_files(paths))) == "one\ntwo\nthree"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("text", ["un café", "café" + "x" * 200_000 + "é"], ids=["short", "long"])
def test_another_encoding_is_refused_with_the_option_to_use(saved, encoding, text):
    with pytest.raises(UserError, match=r"part0\.txt.*--encoding"):
        encode(from_files(saved(text.encode(encoding))))


def test_utf_16_that_happens_to_be_valid_utf_8_is_not_misread(saved):
    with pytest.raises(UserError, match="--encoding"):
        encode(from_files(saved("plain words".encode("utf-16-le"))))


@pytest.mark.parametrize("encoding", ["klingon", "base64"])
def test_an_unknown_encoding_is_named(saved, encoding):
    with pytest.raises(UserError, match=f"no text encoding called '{encoding}'"):
        encode(from_files(saved(b"text"), encoding))


@pytest.mark.parametrize("name", ["missing.txt", "."])
def test_what_is_not_a_file_is_refused(tmp_path, name):
    with pytest.raises(UserError, match="Cannot read"):
        encode(from_files([tmp_path / name]))


def test_pasted_half_characters_are_refused():
    with pytest.raises(UserError, match=r"U\+D83D"):
        encode(from_string("smile \ud83d"))


@given(st.text("ae \n\r\t\u0301\u0323é漢🙂", max_size=60), st.integers(1, 9))
def test_where_the_pieces_are_cut_changes_nothing(text, piece):
    whole = unicodedata.normalize("NFC", io.StringIO(text, newline=None).read())
    with mock.patch.object(texts, "PIECE", piece):
        assert spelled(encode(from_string(text))) == whole


@pytest.mark.parametrize("size", [255, 256, 257, 70_000])
def test_a_large_vocabulary_does_not_overflow_its_ids(size):
    text = "".join(map(chr, range(0xF0000, 0xF0000 + size)))
    assert encode(from_string(text)).ids.tolist() == list(range(size))


def test_subwords_read_in_pieces_equal_those_of_the_whole_text(gpt2):
    text = "It's  a test.\n\n\n  Indented, isn't it?   \n" * 20 + PROSE
    with mock.patch.object(texts, "PIECE", 37):
        assert encode(from_string(text), gpt2.tokenizer).ids.tolist() == gpt2.encode(text)


def test_fine_tuning_keeps_the_old_ids_and_adds_new_characters():
    corpus = encode(from_string("abcz"), CharacterTokenizer("zb"))
    assert corpus.tokenizer.characters == "zbac"
    assert corpus.ids.tolist() == [2, 1, 3, 0]


def test_scoring_names_the_characters_that_a_model_lacks():
    with pytest.raises(UnknownCharactersError) as caught:
        encode_strictly(from_string("abcz"), CharacterTokenizer("zb"))
    assert caught.value.unknown == ["a", "c"]


@given(st.integers(1, 20), st.integers(0, 2**32))
def test_the_least_text_trains_and_never_on_its_last_tenth(window, seed):
    text = "".join(map(chr, range(0x4E00, 0x4E00 + 10 * window + 1)))  # ids are positions
    with pytest.raises(UserError, match=f"at least {len(text)}"):
        encode(from_string(text[:-1])).require(window)
    corpus = encode(from_string(text))
    corpus.require(window)
    batch = corpus.batch(500, window, np.random.default_rng(seed))
    assert batch.shape == (500, window + 1)
    assert (batch.diff() == 1).all()
    assert batch.max() < int(0.9 * len(text)) == corpus.validation[0]


def test_a_large_text_takes_at_most_four_times_its_size(saved):
    # The worst case: one byte a character on disk, emoji throughout, and two-byte ids.
    rare = "".join(map(chr, range(0x4E00, 0x4F00)))
    (path,) = saved((rare + ("plain words " * 1000 + "🙂\n") * 1000).encode())
    tracemalloc.start()
    try:
        encode(from_files([path]))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert path.stat().st_size < peak <= 4 * path.stat().st_size
