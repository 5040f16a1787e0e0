"""A model's own chat template, as Hugging Face's files hold it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from jinja2 import Template
from jinja2.sandbox import ImmutableSandboxedEnvironment

from gptwalk.model.errors import UserError
from gptwalk.model.text.chat import ChatPrompt, Message

TEMPLATE_FILES = ("tokenizer_config.json", "chat_template.jinja")


@dataclass(frozen=True)
class ChatTemplate:
    source: str
    tokens: Mapping[str, str]  # such as eos_token

    def prompt(self, messages: Sequence[Message]) -> ChatPrompt:
        turns = [{k: v for k, v in asdict(each).items() if v is not None} for each in messages]
        try:
            text = self._compiled.render(messages=turns, add_generation_prompt=True, **self.tokens)
        except Exception as error:  # a template is a program, and may raise anything
            message = f"The model's chat template failed on these messages: {error}"
            raise UserError(message, param="messages") from None
        return ChatPrompt(text, [self.tokens.get("eos_token", "")])

    @cached_property
    def _compiled(self) -> Template:
        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        helpers = {"raise_exception": _refuse, "strftime_now": lambda f: datetime.now().strftime(f)}
        return sandbox.from_string(self.source, helpers)


def _refuse(message: str) -> NoReturn:
    raise ValueError(message)


def read_template(folder: Path) -> ChatTemplate | None:
    settings_file, template_file = (folder / name for name in TEMPLATE_FILES)
    try:
        settings = json.loads(settings_file.read_bytes()) if settings_file.exists() else {}
        source = settings.get("chat_template")
        if template_file.exists():
            source = template_file.read_text(encoding="utf-8")
        elif isinstance(source, list):
            source = {each["name"]: each["template"] for each in source}.get("default")
        tokens = {
            name: token["content"] if isinstance(token, dict) else token
            for name, token in settings.items()
            if name.endswith("_token") and isinstance(token, str | dict)
        }
    except (OSError, ValueError, AttributeError, KeyError, TypeError) as error:
        raise UserError(
            f"{' or '.join(TEMPLATE_FILES)} in {folder} is damaged ({error}). "
            "Download it again, or delete it.",
            code="bad_checkpoint",
        ) from None
    return ChatTemplate(source, tokens) if source else None
