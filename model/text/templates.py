"""A model's own chat template. `transformers` renders it, and is imported only then."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

from gptwalk.model.base.errors import UserError
from gptwalk.model.text.chat import ChatPrompt, Message


@dataclass(frozen=True)
class ChatTemplate:
    source: str
    tokens: Mapping[str, str]  # such as eos_token

    @classmethod
    def of(cls, tokenizer: Any) -> Self | None:
        """The default template of one of `transformers`' tokenizers."""
        source = tokenizer.chat_template
        source = source.get("default") if isinstance(source, dict) else source
        named = tokenizer.special_tokens_map.items()
        return cls(source, {k: v for k, v in named if isinstance(v, str)}) if source else None

    def prompt(self, messages: Sequence[Message]) -> ChatPrompt:
        turns = [{k: v for k, v in asdict(each).items() if v is not None} for each in messages]
        try:
            text = self._renderer.apply_chat_template(
                turns, add_generation_prompt=True, tokenize=False, **self.tokens
            )
        except Exception as error:  # a template is a program, and may raise anything
            message = f"The model's chat template failed on these messages: {error}"
            raise UserError(message, param="messages") from None
        return ChatPrompt(text, [self.tokens.get("eos_token", "")])

    def wrote(self, text: str) -> bool:
        """Whether `text` opens as this template opens a conversation."""
        return any(each.strip() and text.startswith(each) for each in self._openings)

    @cached_property
    def _openings(self) -> list[str]:
        return [self._opening("user"), self._opening("system", "user")]

    def _opening(self, *roles: str) -> str:
        try:
            return self.prompt([Message(role, "\0") for role in roles]).text.partition("\0")[0]
        except UserError:
            return ""

    @cached_property
    def _renderer(self) -> Any:
        from tokenizers import Tokenizer, models
        from transformers import PreTrainedTokenizerFast

        empty = Tokenizer(models.BPE())  # it only renders, so it needs no vocabulary
        return PreTrainedTokenizerFast(tokenizer_object=empty, chat_template=self.source)
