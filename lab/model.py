"""A model and its traces, with the same names and numbers as the page."""

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from gptwalk.lab.inline import Page
from gptwalk.lab.wrapping import Wrapped
from gptwalk.model.analysis import attribution, kinds, lens, predictions
from gptwalk.model.analysis.patching import Patched, patching_of
from gptwalk.model.assembly.language_model import LanguageModel, Prompt
from gptwalk.model.base.errors import UserError, check_index
from gptwalk.model.checks.behaviour import check_behaviour
from gptwalk.model.checks.findings import Finding
from gptwalk.model.engine.linears import accelerated
from gptwalk.model.library import catalog
from gptwalk.model.library.summaries import weights_of
from gptwalk.model.loading import load_entry
from gptwalk.model.parts.settings import Settings
from gptwalk.model.recording.foreign import Foreign, copy_of
from gptwalk.model.text.borrowed import Codec, borrowed
from gptwalk.model.text.pieces import pieces
from gptwalk.model.tracing import tracer
from gptwalk.model.tracing.edits import Edit
from gptwalk.model.tracing.tables import LOGITS

if TYPE_CHECKING:
    from gptwalk.lab.hosting import Host

Token = str | int  # its text, or its id


def load(spec: str | os.PathLike[str] = catalog.DEFAULT_MODEL, device: str = "auto") -> Model:
    """By name, path or Hugging Face id. A model that is not on disk is downloaded once."""
    entry = catalog.resolve(os.fspath(spec))
    return Model(entry.name, accelerated(load_entry(entry, device)), entry, device)


def wrap(
    module: nn.Module,
    encode: Callable[[str], Any] | None = None,
    decode: Callable[[Any], Any] | None = None,
) -> Model:
    """A copy of your own language model, as it is now. With no `encode`, text is a list of ids."""
    if not isinstance(module, nn.Module):
        raise UserError(f"wrap takes a torch.nn.Module, not a {type(module).__name__}.")
    if (encode is None) != (decode is None):
        raise UserError("Give both `encode` and `decode`, or neither.")
    with torch.inference_mode(False):
        network = Foreign(copy_of(module))
    codec = Codec(encode, decode) if encode and decode else None
    model = LanguageModel(network, borrowed(codec, network.config.vocab_size))
    return Model(type(network.module).__name__, model)


class Model:
    def __init__(
        self,
        name: str,
        model: LanguageModel,
        entry: catalog.Entry | None = None,
        device: str = "auto",
    ) -> None:
        self.name, self._tracer = name, tracer.Tracer(model)
        self._entry, self._device = entry, device

    def __call__(self, ids: Tensor) -> Tensor:
        """The logits, (B, T, V), for `ids`, (B, T), with no tracing."""
        return self._tracer.model(ids)

    @property
    def steps(self) -> list[str]:
        """The names that `Trace.tensor` and edits take, in running order."""
        return list(self._tracer.program.steps)

    def trace(
        self,
        prompt: Prompt,
        edits: Sequence[Edit] = (),
        *,
        generated: Sequence[int] = (),
        temperature: float = 1.0,
        top_k: int = 0,
        top_p: float = 1.0,
        seed: int = 0,
        picked: int | None = None,
    ) -> Trace:
        """One round of `generate`: the forward pass, and the draw of the next token."""
        settings = Settings(temperature, top_k, top_p, seed)
        return Trace(self, self._tracer.trace(prompt, edits, settings, generated, picked))

    def head_scores(self) -> dict[kinds.Kind, Tensor]:
        """For each kind of head, a (layers, heads) tensor of scores from 0 to 1."""
        return {kind: scores.clone() for kind, scores in kinds.head_scores(self._tracer).items()}

    def check(self) -> list[Finding]:
        """The mistakes that experiments find in a wrapped module's forward pass."""
        network = self._tracer.model.network
        return check_behaviour(network) if isinstance(network, Foreign) else []

    @property
    def url(self) -> str:
        """The page's address. Asking for it starts a server, which lasts as long as Python."""
        return self._host.url

    @cached_property
    def _host(self) -> Host:
        from gptwalk.lab.hosting import Host

        findings = () if self._entry else self.check()
        return Host(Wrapped(self.name, self._tracer.model, findings, self._entry), self._device)

    def __repr__(self) -> str:
        model = self._tracer.model
        facts = [self.name, f"{model.parameter_count:,} parameters", weights_of(model.card)]
        return f"<gptwalk model {', '.join(filter(None, facts))}>"


@dataclass(frozen=True, repr=False)
class Trace:
    model: Model
    _trace: tracer.Trace

    @property
    def ids(self) -> list[int]:
        """Of the window that the model read. Rows count these."""
        return list(self._trace.forward.window)

    @property
    def tokens(self) -> list[str]:
        return [piece.text for piece in pieces(self._trace.forward.model.tokenizer, self.ids)]

    @property
    def loss(self) -> float | None:
        """The mean over the prompt. None if it has one token."""
        return predictions.by_position(self._trace.forward, slice(0))[1]

    def tensor(
        self,
        step: str,
        layer: int | None = None,
        head: int | None = None,
        *,
        gradient: bool = False,
    ) -> Tensor:
        """A step's value, or the gradient of `loss` there, with a row for each position.

        It is a copy, and yours to change.
        """
        return self._trace.tensor(step, layer, head, gradient=gradient).clone()

    def top(self, count: int = 5) -> list[tuple[str, float]]:
        """The likeliest next tokens, with their probabilities."""
        forward = self._trace.forward
        guesses = predictions.best_guesses(forward, forward.value(LOGITS)[0], count)
        return [(guess.token.text, guess.probability) for guess in guesses]

    def lens(self, token: Token, row: int = -1) -> list[lens.Standing]:
        """How `token` stands after the embeddings, and after each block."""
        return lens.rise(self._trace.forward, self._row(row), self._id(token))

    def attribution(
        self, token: Token, rival: Token | None = None, row: int = -1
    ) -> attribution.Attribution:
        """What each part adds to the logit of `token`, or to its lead over `rival`."""
        against = None if rival is None else self._id(rival)
        return attribution.attribute(self._trace.forward, self._row(row), self._id(token), against)

    def patching(self, source: Prompt, token: Token, rival: Token | None = None) -> list[Patched]:
        """The score with each head, then each position of the stream, taken from `source`."""
        forward, against = self._trace.forward, None if rival is None else self._id(rival)
        found = patching_of(forward, forward.model.encode(source), self._id(token), against)
        return [each for batch in (*found.heads(), *found.positions()) for each in batch]

    def show(self, height: int = 720, **state: object) -> Page:
        """The page at this trace, which a notebook shows inline. `state` takes a link's keys."""
        trace = self._trace
        model, (first, *rest) = trace.forward.model, trace.ids
        text = model.decode(trace.ids)
        # Ids need not be the ones that their own text is cut into.
        if model.encode(text) == trace.ids:
            rest = []
        elif model.encode(text := model.decode([first])) != [first]:
            raise UserError("The page cannot start from a token that is part of a character.")
        edits = [{k: v for k, v in asdict(e).items() if v is not None} for e in trace.forward.edits]
        settings = {key: value for key, value in vars(trace.settings).items() if key != "choice"}
        named = {"model": self.model.name, "prompt": text, "generated": ".".join(map(str, rest))}
        return Page(lambda: self.model._host, named | settings | {"edits": edits} | state, height)

    def _row(self, row: int) -> int:
        if not self._trace.program.layers:
            raise UserError("This model has no blocks to look into.")
        row += len(self.ids) * (row < 0)
        check_index("row", row, len(self.ids))
        return row

    def _id(self, token: Token) -> int:
        model = self._trace.forward.model
        ids = model.tokenizer.encode(token) if isinstance(token, str) else [token]
        if len(ids) != 1:
            raise UserError(f"{token!r} is {len(ids)} tokens, not one.", param="token")
        model.check_ids(ids, "token")
        return ids[0]

    def __repr__(self) -> str:
        return f"<gptwalk trace of {len(self.ids):,} tokens in {self.model.name}>"
