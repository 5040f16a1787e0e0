import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gptwalk.model.text.pieces import Piece, pieces


def test_half_a_character_is_shown_as_its_bytes_with_the_character_that_it_spells(gpt2):
    assert pieces(gpt2.tokenizer, [64, 8582, 25081, 65]) == [
        Piece(64, "a"),
        Piece(8582, r"\xf0\x9f", part_of="🙂"),
        Piece(25081, r"\x99\x82", part_of="🙂"),
        Piece(65, "b"),
    ]


@pytest.mark.parametrize("ids", [[8582], [25081], [8582, 64]])
def test_bytes_that_never_become_a_character_belong_to_the_replacement_character(ids, gpt2):
    assert set(pieces(gpt2.tokenizer, ids)[0].part_of) == {"\ufffd"}


def test_a_wide_space_is_a_character_like_any_other(gpt2):
    shown = pieces(gpt2.tokenizer, gpt2.encode("\u2003"))
    assert [piece.part_of for piece in shown] == ["\u2003", "\u2003"]


def test_text_that_looks_like_bytes_is_not_taken_for_them(gpt2):
    assert not any(piece.part_of for piece in pieces(gpt2.tokenizer, gpt2.encode(r"\xf0\x9f")))


@given(text=st.text("a é語言🙂👩\u200d", min_size=1))
def test_pieces_lose_no_byte_and_name_only_characters_of_the_text(gpt2, text):
    shown = pieces(gpt2.tokenizer, gpt2.encode(text))
    spelled = "".join(piece.text for piece in shown)
    assert codecs.escape_decode(spelled.encode())[0] == text.encode()
    for piece in shown:
        assert bool(piece.part_of) == ("\\x" in piece.text)
        assert (piece.part_of or "") in text
