"""The lessons on tokens, against the `tokenizers` library."""

import json
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, trainers

from gptwalk.model.base.errors import UserError
from gptwalk.model.lessons.learning import MOST_MERGES, TEXT
from gptwalk.model.lessons.lesson import LONGEST_TEXT, Desk
from gptwalk.model.lessons.lessons import LESSONS, give
from gptwalk.model.loading import load
from gptwalk.model.text.subwords import SubwordTokenizer
from gptwalk.model.tracing.tracer import Tracer
from gptwalk.server.talks.format import Moment
from gptwalk.server.talks.rehearsal import rehearse
from tests.support.toys import TOYS, toy_model

PARTS = [
    " the",
    "aaaa",
    "thank",
    "é",
    "🙂",
    "学",
    " ",
    "\n",
    "'s",
    "123",
    "-" * 50,
    "<|endoftext|>",
]
TEXTS = st.lists(st.sampled_from(PARTS) | st.text(max_size=3), min_size=1, max_size=5).map("".join)
TOY = Tracer(toy_model())


@cache
def tracer_of(name):
    return Tracer(load(name, "cpu"))


def found(name, tracer, prompt="", **inputs):
    return give(name, Desk(tracer, prompt, **inputs)).found


def ids_of(pieces):
    return [each.id for each in pieces]


def like_the_first_llamas(merges, **options):
    """A whole text is one word, and a character with no token falls back to its bytes."""
    tokens = ["<s>", *(f"<0x{n:02X}>" for n in range(256)), *"▁abc", "▁cab"]
    vocab = {token: n for n, token in enumerate(dict.fromkeys([*tokens, *map("".join, merges)]))}
    theirs = Tokenizer(models.BPE(vocab, merges, byte_fallback=True, **options))
    theirs.normalizer = normalizers.Sequence(
        [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    )
    model = replace(
        toy_model(vocab_size=len(vocab)), tokenizer=SubwordTokenizer(theirs.to_str(), 0, [])
    )
    return theirs, Tracer(model)


@pytest.mark.parametrize(
    "name",
    [
        "shakespeare-moe",
        pytest.param("gpt2", marks=pytest.mark.slow),
        pytest.param("HuggingFaceTB/SmolLM2-135M", marks=pytest.mark.slow),
    ],
)
def test_every_tokens_word_merges_into_the_real_ids_by_the_files_ranks(name):
    tracer = tracer_of(name)
    theirs = Tokenizer.from_str(tracer.model.tokenizer.definition)
    listed = json.loads(theirs.to_str())["model"]["merges"]

    @given(TEXTS, st.integers(0, 99))
    def check(text, place):
        real = theirs.encode(text).ids[-tracer.model.context :]
        if not real:
            return
        row = place % len(real)
        walk = found("merges", tracer, text, row=row)
        last = ids_of(walk.stages[-1].pieces)
        assert any(
            real[n : n + len(last)] == last for n in range(max(0, row - len(last) + 1), row + 1)
        )
        for stage, at in zip(walk.stages, walk.joined, strict=False):
            pair = [theirs.id_to_token(each.id) for each in stage.pieces[at : at + 2]]
            assert listed[stage.ranks[at]] == pair
            assert at == stage.ranks.index(min(each for each in stage.ranks if each is not None))
        assert len(walk.stages[0].pieces) - len(walk.joined) == len(last)

    check()


@given(st.text("abc é", min_size=1, max_size=8))
def test_a_character_with_no_token_starts_as_bytes(text):
    theirs, tracer = like_the_first_llamas([("a", "a"), ("▁", "aa"), ("a", "b"), ("ab", "c")])
    real = theirs.encode(text).ids
    for row, token in enumerate(real):
        assert token in ids_of(found("merges", tracer, text, row=row).stages[-1].pieces)


@pytest.mark.parametrize(("whole_first", "shortcut"), [(True, "vocabulary"), (False, None)])
def test_ignore_merges_takes_a_word_of_the_vocabulary_whole(whole_first, shortcut):
    theirs, tracer = like_the_first_llamas([("a", "b")], ignore_merges=whole_first)
    walk = found("merges", tracer, "cab")
    assert (ids_of(walk.stages[-1].pieces), walk.shortcut) == (theirs.encode("cab").ids, shortcut)


def test_with_no_selection_the_longest_word_is_walked_and_a_marker_is_taken_whole():
    tracer, prompt = tracer_of("shakespeare-moe"), "<|assistant|>an unkind king"
    assert found("merges", tracer, prompt).word == " unkind"
    marker = found("merges", tracer, prompt, row=0)
    assert (marker.word, marker.shortcut, marker.joined) == ("<|assistant|>", "added", [])
    written = tracer.model.encode("ness")
    assert found("merges", tracer, "so kind", generated=written).word == " kindness"


@given(st.text("ab c.é", min_size=1, max_size=120))
@example(TEXT)
@example("aaaaaaa aaa aaaa")
def test_the_merges_learned_are_those_of_the_librarys_trainer(text):
    learned = found("learning", TOY, words=[text])
    assert "".join(learned.words) == text
    theirs = Tokenizer(models.BPE())
    theirs.train_from_iterator(
        learned.words, trainers.BpeTrainer(min_frequency=2, show_progress=False)
    )
    merges = json.loads(theirs.to_str())["model"]["merges"]
    assert [list(each) for each in learned.merges] == merges[:MOST_MERGES]
    assert learned.closed.count(None) == sum(len(theirs.encode(word)) for word in learned.words)


def test_letters_and_languages_count_the_real_tokens():
    tracer = tracer_of("shakespeare-moe")
    theirs = Tokenizer.from_str(tracer.model.tokenizer.definition)
    word = found("letters", tracer, "a strawberry")
    assert (word.word, word.letter, word.count) == ("strawberry", "r", 3)
    assert found("letters", tracer, "a strawberry", words=["S"]).count == 1
    ways = [" strawberry", " Strawberry", " STRAWBERRY", " s t r a w b e r r y"]
    assert [ids_of(each.pieces) for each in word.spellings] == [theirs.encode(w).ids for w in ways]
    english, *others = found("languages", tracer, words=["Καλημέρα"]).costs
    assert others[-1].text == "Καλημέρα"
    for each in others:
        assert each.times == len(theirs.encode(each.text)) / len(theirs.encode(english.text))


@pytest.mark.parametrize("text", ["a" * (LONGEST_TEXT + 1), "\ud83d"])
def test_a_text_that_cannot_be_used_is_the_fields_fault(text):
    with pytest.raises(UserError) as raised:
        found("learning", TOY, words=[text])
    assert raised.value.param == "words"


@pytest.mark.parametrize("toy", TOYS)
@pytest.mark.parametrize("prompt", ["", "a bé🙂"])
def test_a_lesson_is_given_or_says_that_the_model_does_not_suit(toy, prompt):
    tracer, refused = Tracer(TOYS[toy]()), {}
    for name in LESSONS:
        try:
            found(name, tracer, prompt, numbers=[1e300])
        except UserError as error:
            refused[name] = error.code
    needs_blocks = ["parting", "growing"] * (toy == "toy-bigram")
    expected = ["merges", "letters", "languages", *needs_blocks]
    assert refused == dict.fromkeys(expected, "unsupported_model")


def test_a_talks_check_runs_its_lessons():
    scene = Moment(view="figure", tab="neighbours", prompt="abc", words=["a"])
    rehearse(scene, TOY)
    with pytest.raises(UserError, match="no token for “Q”"):
        rehearse(scene.then(Moment(words=["Q"])), TOY)
