"""A network together with the tokenizer that it was trained with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import torch
from pydantic import JsonValue
from torch import Tensor

from gptwalk.model.assembly.networks import Network, count_parameters, predicting
from gptwalk.model.attention import attention
from gptwalk.model.base.errors import UserError
from gptwalk.model.recording.foreign import Foreign
from gptwalk.model.text.chat import ChatPrompt, Message, transcript
from gptwalk.model.text.templates import ChatTemplate
from gptwalk.model.text.tokenizer import Tokenizer

Prompt = str | Sequence[int]


@dataclass(frozen=True, eq=False)
class LanguageModel:
    network: Network | Foreign
    tokenizer: Tokenizer
    card: Mapping[str, JsonValue] = field(default_factory=dict)  # how it was made
    chat_template: ChatTemplate | None = None

    def __call__(self, ids: Tensor) -> Tensor:
        """The logits, (B, T, V), for `ids`, (B, T)."""
        return self.network.forward(ids.to(self.device))

    @property
    def listed(self) -> Network:
        """The network, for work that needs it to be one of our listings."""
        if isinstance(self.network, Foreign):
            raise UserError(
                "This needs a model that runs on gptwalk's own code, such as shakespeare or gpt2.",
                code="unsupported_model",
                param="model",
            )
        return self.network

    @property
    def context(self) -> int:
        return self.network.config.context

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    @property
    def parameter_count(self) -> int:
        return count_parameters(self.network)

    @property
    def notes(self) -> list[str]:
        """What had to be worked out in reading its files, which the user should know."""
        listed = self.card.get("notes")
        return [str(note) for note in listed] if isinstance(listed, list) else []

    def encode(self, prompt: Prompt) -> list[int]:
        """The ids to start from. Empty text starts from the start token."""
        if isinstance(prompt, str):
            ids, start = self.tokenizer.encode(prompt), self.tokenizer.start_id
            lacks_start = self.tokenizer.always_starts and ids[:1] != [start]
            # A chat template writes every token that the model expects, start tokens included.
            if lacks_start and self.chat_template and self.chat_template.wrote(prompt):
                return ids
            return [start, *ids] if lacks_start or not ids else ids
        if not prompt:
            raise UserError(
                'A list of token ids cannot be empty. Send "" to start from nothing.',
                param="prompt",
            )
        self.check_ids(prompt, "prompt")
        return list(prompt)

    def chat_prompt(self, messages: Sequence[Message]) -> ChatPrompt:
        return self.chat_template.prompt(messages) if self.chat_template else transcript(messages)

    def encode_chat(self, prompt: ChatPrompt) -> list[int]:
        exact = self.tokenizer.encode(prompt.text) if self.chat_template else []
        return exact or self.encode(prompt.text)

    def decode(self, ids: Sequence[int]) -> str:
        return self.tokenizer.decode(ids)

    def check_ids(self, ids: Sequence[int], param: str) -> None:
        size = self.tokenizer.size
        for token in ids:
            if not 0 <= token < size:
                raise UserError(
                    f"{token} in {param} is not a token id: this model has 0 to {size - 1}.",
                    param=param,
                )

    def inputs(self, window: Sequence[int]) -> tuple[Tensor, Tensor]:
        """`forward`'s ids and positions for one sequence, each (1, T)."""
        ids = torch.tensor([window], device=self.device)
        return ids, torch.arange(len(window), device=self.device)[None]

    @torch.inference_mode()
    def next_logits(self, window: Sequence[int]) -> Tensor:
        """One whole pass with no cache, for the last position's logits: (V,)."""
        if isinstance(self.network, Foreign):
            return self.network.last_logits([], window, 1, lambda: None)[0].float().cpu()
        network = predicting(self.network, slice(-1, None))
        return network.forward(*self.inputs(window), attention)[0, 0].cpu()
