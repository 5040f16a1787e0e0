"""Translations of the page. Each is one file, named after its language, such as de.json."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError, model_validator

from gptwalk.model.base.errors import UserError
from gptwalk.model.library import catalog
from gptwalk.server.web.assets import STATIC

SHIPPED = STATIC / "languages"
SOURCE = "en"  # the page's own, whose file only lists what there is to translate
_TAG = re.compile(r"[a-z]{2,3}(-[a-z]{4})?(-([a-z]{2}|\d{3}))?")
_PART = re.compile(r"\{\d+\}")
Plural = Literal["zero", "one", "two", "few", "many", "other"]


class Catalogue(BaseModel):
    format: Literal["gptwalk-language"] = "gptwalk-language"
    version: Literal[1] = 1
    messages: dict[str, str | dict[Plural, str]]

    @model_validator(mode="after")
    def _can_be_filled_in(self) -> Self:
        for key, found in self.messages.items():
            forms = {"other": found} if isinstance(found, str) else found
            if "other" not in forms:
                raise ValueError(f'{key!r:.80} has no form called "other"')
            if odd := set(_PART.findall(" ".join(forms.values()))) - set(_PART.findall(key)):
                raise ValueError(f"{key!r:.80} has no part {min(odd)}")
        return self


def files() -> dict[str, Path]:
    """By language. The user's own come before ours."""
    found = (*SHIPPED.glob("*.json"), *(catalog.home() / "languages").glob("*.json"))
    tags = {file.stem.lower().replace("_", "-"): file for file in found}
    return {tag: file for tag, file in tags.items() if _TAG.fullmatch(tag)}


def for_reader(wanted: str) -> dict[str, object] | None:
    """What the page needs for the first of the `wanted` languages that there is. None: English.

    `wanted` is as browsers send it, the favourite first: "de-CH,de;q=0.9,en;q=0.8".
    """
    known = files()
    for tag in (each.partition(";")[0].strip().lower() for each in wanted.split(",")):
        for name in (tag, tag.partition("-")[0]):
            if name == SOURCE:
                return None
            if file := known.get(name):
                return {"language": name, "messages": _read(file, file.stat().st_mtime_ns).messages}
    return None


@lru_cache(maxsize=16)
def _read(file: Path, modified: int) -> Catalogue:
    try:
        return Catalogue.model_validate_json(file.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise UserError(f"The translation {file.name} is not UTF-8. Save it as that.") from None
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"{each!r:.80}: " for each in first["loc"][:2])
        raise UserError(
            f"The translation {file.name} cannot be used. {where}{first['msg']}."
        ) from None
