import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gptwalk.model.base.errors import UnknownCharactersError, UserError
from gptwalk.model.text.characters import CharacterTokenizer
from tests.support.toys import LETTERS, toy_model


@pytest.fixture(scope="module")
def theirs():
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained("openai-community/gpt2")


@given(text=st.text())
@example(text="a<|endoftext|>b")
@example(text=" I'll  pay\r\n\t£1,000 🙂 ")
def test_gpt2s_ids_equal_those_of_transformers_and_decode_to_the_same_text(gpt2, theirs, text):
    ids = gpt2.tokenizer.encode(text)
    assert ids == theirs.encode(text)
    assert gpt2.decode(ids) == text


def test_every_token_of_gpt2_decodes_as_in_transformers(gpt2, theirs):
    every = range(gpt2.tokenizer.size)
    expected = theirs.backend_tokenizer.decode_batch([[token] for token in every], False)
    assert [gpt2.decode([token]) for token in every] == expected


def test_a_text_longer_than_the_context_is_not_cut(gpt2):
    assert len(gpt2.encode(" word" * 3000)) == 3000


def test_half_a_character_decodes_as_the_replacement_character(gpt2):
    assert gpt2.decode([8582, 25081]) == "🙂"
    assert gpt2.decode([8582]) == "\ufffd"


@given(st.text(LETTERS))
def test_a_characters_id_is_its_place_in_the_vocabulary(text):
    tokenizer = CharacterTokenizer(LETTERS)
    assert tokenizer.encode(text) == [LETTERS.index(character) for character in text]
    assert tokenizer.decode(tokenizer.encode(text)) == text


def test_each_unknown_character_is_named_once_with_a_prompt_that_would_work():
    tokenizer = CharacterTokenizer("Aaceflot g'")
    with pytest.raises(UnknownCharactersError, match=r"'1' \(U\+0031\), '“' \(U\+201C\)") as error:
        tokenizer.encode("Act 11 “go” café")
    assert error.value.unknown == ["1", "“", "”", "é"]
    assert error.value.suggestion == "Act  'go' cafe"


@given(st.text())
def test_the_suggested_prompt_can_always_be_read(text):
    tokenizer = CharacterTokenizer(LETTERS)
    with pytest.raises(UnknownCharactersError) as error:
        tokenizer.encode(f"{text}?")
    assert set(error.value.suggestion) <= set(LETTERS)


def test_an_empty_prompt_starts_from_the_start_token(gpt2):
    assert gpt2.decode(gpt2.encode("")) == "<|endoftext|>"
    assert toy_model().decode(toy_model().encode("")) == "\n"
    assert CharacterTokenizer("\t\nab").start_id == 1
    assert CharacterTokenizer("ab").start_id == 0


def test_half_a_surrogate_pair_is_refused_with_its_place(gpt2):
    with pytest.raises(UserError, match=r"Character 2 .*U\+D800"):
        gpt2.encode("ab\ud800")


@pytest.mark.parametrize("typed", ["café", "cafe\u0301"])
def test_an_accent_is_read_however_it_was_typed_and_however_it_was_learned(typed):
    assert CharacterTokenizer("acfé").encode(typed) == [1, 0, 2, 3]
    assert CharacterTokenizer("acef\u0301").encode(typed) == [1, 0, 3, 2, 4]
