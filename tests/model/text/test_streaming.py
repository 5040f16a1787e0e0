"""Text that arrives in parts ends up the same as text that arrives whole."""

from hypothesis import given
from hypothesis import strategies as st

from gptwalk.model.text.decoding import StreamDecoder
from gptwalk.model.text.stops import StopMatcher


def cut(text, stops):
    """What is left if characters come one at a time, and whether a stop came."""
    for end in range(1, len(text) + 1):
        if found := [len(stop) for stop in stops if stop and text[:end].endswith(stop)]:
            return text[: end - max(found)], True
    return text, False


@given(
    st.lists(st.text("ab", max_size=4), max_size=8), st.lists(st.text("ab", max_size=5), max_size=3)
)
def test_stops_cut_at_the_same_place_however_the_text_is_divided(parts, stops):
    matcher = StopMatcher(stops)
    text = "".join(map(matcher.push, parts)) + matcher.flush()
    assert (text, matcher.stopped) == cut("".join(parts), stops)


def test_only_what_could_still_become_a_stop_is_held_back():
    matcher = StopMatcher(["world"])
    assert [matcher.push(part) for part in ("a wo", "r", "d wow")] == ["a ", "", "word wo"]
    assert matcher.flush() == "w"


@given(ids=st.lists(st.integers(0, 255) | st.sampled_from([8582, 25081, 50256]), max_size=12))
def test_decoding_token_by_token_equals_decoding_at_once(gpt2, ids):
    decoder = StreamDecoder(gpt2.tokenizer)
    assert "".join(map(decoder.push, ids)) + decoder.flush() == gpt2.decode(ids)
