import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gptwalk.model.base.errors import UnknownWordsError
from gptwalk.model.text.words import WordTokenizer, words_in

ANIMALS = WordTokenizer(["the", "cow", "says", "moo", ".", "café"])


@given(st.text(st.characters(codec="utf-8"), min_size=1).filter(words_in))
def test_a_text_decodes_to_the_same_words(text):
    tokenizer = WordTokenizer(sorted(set(words_in(text))))
    ids = tokenizer.encode(text)
    assert tokenizer.encode(tokenizer.decode(ids)) == ids
    assert "".join(tokenizer.decode(ids).split()) == "".join(
        unicodedata.normalize("NFC", text).split()
    )


def test_spacing_and_the_way_an_accent_is_typed_do_not_matter():
    ids = ANIMALS.encode("the  cow\r\nsays\u00a0moo . cafe\u0301")
    assert ANIMALS.decode(ids) == "the cow says moo. café"


def test_unknown_words_are_named_and_a_near_prompt_is_offered():
    with pytest.raises(UnknownWordsError, match="zebra") as refused:
        ANIMALS.encode("The cows zebra says")
    assert refused.value.suggestion == "the cow says"
