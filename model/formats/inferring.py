"""Finding by trial the vocabulary and the code of a checkpoint that leaves them unsaid."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from pydantic import JsonValue

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.assembly.networks import Network
from gptwalk.model.base.errors import CheckpointError, UnknownCharactersError
from gptwalk.model.formats import evidence, settling
from gptwalk.model.formats.contents import Contents
from gptwalk.model.formats.evidence import Passage, Trial
from gptwalk.model.formats.hints import CHOICES, Hints, Hub
from gptwalk.model.formats.variants import Variants
from gptwalk.model.formats.vocabulary import HOW_TO_GIVE, Surroundings, Vocabulary
from gptwalk.model.formats.weights import without_padding

_SPILLED = 0.05  # of the probability. With more on the rows past a vocabulary, they are no padding.
_A_LIST = 20  # a text that has its characters fewer times than this may be only a list of them


@dataclass(frozen=True)
class _Finding:
    vocabulary: Vocabulary
    variant: Any
    trial: Trial[Any] | None = None  # the measurement that bears it out
    remark: str = ""


class Inference:
    def __init__(
        self, contents: Contents, subject: Variants | Network, hints: Hints, hub: Hub
    ) -> None:
        """`subject` is a network if only the vocabulary is unknown."""
        self._contents = contents
        self._variants = subject if isinstance(subject, Variants) else None
        self._subject = subject
        self._usual: Any = self._variants.usual if self._variants else None
        self._network = self._build(self._usual)
        self._around = Surroundings(contents, self._network.config.vocab_size, hints, hub)

    def _build(self, variant: Any) -> Network:
        subject = self._subject
        return subject.network(variant) if isinstance(subject, Variants) else subject

    def model(self, description: str) -> LanguageModel:
        found = self._find()
        vocabulary, trial = found.vocabulary, found.trial
        self._check_heads(found)
        notes = [f"The vocabulary is {vocabulary.description}.", found.remark]
        if trial:
            notes.append(f"Its loss on {trial.passage.name} is {trial.loss(found.variant):.2f}.")
        if self._variants:
            notes += settling.findings(self._variants, trial, found.variant)
        network = self._unpadded(vocabulary, found.variant)
        card: dict[str, JsonValue] = {
            "description": description,
            "notes": [note for note in notes if note],
            **self._contents.progress(),
        }
        if card["validation_loss"] is None and trial and trial.passage.trained_on:
            card |= self._validation(network, vocabulary)
        return LanguageModel(network, vocabulary.tokenizer, card)

    def _unpadded(self, vocabulary: Vocabulary, variant: Any) -> Network:
        return without_padding(self._build(variant), vocabulary.tokenizer.size)

    def _find(self) -> _Finding:
        """The first vocabulary under which some variant reads some passage as it should."""
        failures: list[_Finding] = []
        unmeasured: list[Vocabulary] = []
        for vocabulary in self._around.vocabularies():
            measured = len(failures)
            for passage in self._passages(vocabulary):
                trial = Trial(passage, partial(self._unpadded, vocabulary), self._usual)
                variant = self._variants and settling.best_variant(self._variants, trial)
                found = _Finding(vocabulary, variant, trial)
                if trial.fits(variant) and not self._spills(found):
                    if trial.is_familiar(variant):
                        return found
                    # English bears the vocabulary out, but is too unlike its text to tell more.
                    self._check_nothing_is_open()
                    return _Finding(vocabulary, self._usual)
                failures.append(found)
            if vocabulary.certain or len(failures) == measured:
                unmeasured.append(vocabulary)
        if evidence.is_untrained(self._network):
            tried = [*(each.vocabulary for each in failures), *unmeasured]
            largest = max(tried, key=lambda each: each.tokenizer.size)
            remark = "Its weights look untrained, so nothing about it could be measured."
            return _Finding(largest, self._usual, remark=remark)
        trained_on = [f for f in failures if f.trial and f.trial.passage.trained_on]
        for vocabulary in () if trained_on and self._around.text_was_given else unmeasured:
            if not self._spills(found := _Finding(vocabulary, self._usual)):
                self._check_nothing_is_open()
                return found
        raise self._mismatch((trained_on or failures)[-1] if failures else None)

    def _passages(self, vocabulary: Vocabulary) -> Iterator[Passage]:
        around, tokenizer = self._around, vocabulary.tokenizer
        text = around.text[: max(2, len(around.text) * 9 // 10)]  # scripts hold the rest back
        # Its start first, which is trained on even where only a part of the file was.
        for start in (0, len(text) // 2)[: 1 + (len(text) > evidence.CHARACTERS)]:
            try:
                ids = tokenizer.encode(text[start : start + evidence.CHARACTERS])
            except UnknownCharactersError:
                break
            if len(ids) > 2:
                yield Passage(around.text_name, ids, trained_on=True)
        is_list = len(around.text) < _A_LIST * len(set(around.text))
        may_be_other = is_list or not (vocabulary.from_text or around.text_was_given)
        if may_be_other and (sample := evidence.english_sample(tokenizer)):
            yield sample

    def _spills(self, found: _Finding) -> bool:
        """Whether it predicts ids that the vocabulary does not have."""
        network, size = self._build(found.variant), found.vocabulary.tokenizer.size
        if size == network.config.vocab_size:
            return False
        ids = found.trial.passage.ids if found.trial else range(size)
        logits = evidence.logits_for(
            network, torch.tensor([ids[: min(64, network.config.context)]])
        )
        return bool(logits.softmax(1)[:, size:].sum(1).median() > _SPILLED)

    def _check_nothing_is_open(self) -> None:
        if not self._variants or "model_args" in self._contents.facts:  # that names its program
            return
        if open_ := [f"--{each}" for each in CHOICES if len(self._variants.options[each]) > 1]:
            raise CheckpointError(
                f"{self._contents.path.name} does not say how its layers compute, and only the "
                f"text that it was trained on can show that. Give that text: "
                f"{HOW_TO_GIVE}. Or say it with {', '.join(open_)}.",
                param="vocab",
            )

    def _check_heads(self, found: _Finding) -> None:
        variants, trial = self._variants, found.trial
        if not variants or variants.heads_known:
            return
        if not trial or settling.rivals(variants, trial, found.variant, "heads"):
            measured = f", nor does its loss on {trial.passage.name}" if trial else ""
            raise CheckpointError(
                f"{self._contents.path.name} does not say how many heads it has{measured}. Say it "
                f"with --heads, or give the text that it was trained on: {HOW_TO_GIVE}.",
                param="heads",
            )

    def _mismatch(self, failure: _Finding | None) -> CheckpointError:
        name = self._contents.path.name
        if not (failure and (trial := failure.trial)) or self._spills(failure):
            problem = (
                f"{name} predicts tokens that the vocabulary given does not have. "
                "Give the tokenizer that it was trained with."
            )
        elif trial.passage.trained_on:
            problem = (
                f"With {failure.vocabulary.description}, {name} has a loss of "
                f"{trial.loss(failure.variant):.2f} on {trial.passage.name}, where it expects "
                f"{trial.expected_loss(failure.variant):.2f}. Either that is not the text or the "
                "vocabulary that it was trained on, or its code has a change that gptwalk lacks."
            )
        else:
            problem = (
                f"With {failure.vocabulary.description}, {name} cannot read English: its loss is "
                f"{trial.loss(failure.variant):.2f}. So that may not be its vocabulary. Give its "
                f"own tokenizer, or else the text that it was trained on: {HOW_TO_GIVE}."
            )
        return CheckpointError(problem, param="vocab")

    def _validation(self, network: Network, vocabulary: Vocabulary) -> dict[str, JsonValue]:
        held_back = self._around.text[len(self._around.text) * 9 // 10 :][: evidence.CHARACTERS]
        if not vocabulary.from_text or len(held_back) < 2:
            return {}
        passage = Passage("", vocabulary.tokenizer.encode(held_back), trained_on=True)
        loss = Trial(passage, lambda _: network, None).loss(None)
        return {"validation_loss": round(loss, 4), "validation_sampled": True}
