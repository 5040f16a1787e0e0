"""Failures that the user can mend. Each message says what was wrong and what to do."""


class UserError(Exception):
    """`code` names the kind of failure for programs; `param` names the input at fault."""

    def __init__(
        self, message: str, *, code: str = "invalid_value", param: str | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        self.param = param


class NotFoundError(UserError):
    """The thing named does not exist here."""


class CheckpointError(UserError):
    """A model's files are damaged, or do not fit each other."""

    def __init__(self, message: str, param: str | None = None) -> None:
        super().__init__(message, code="bad_checkpoint", param=param)


class DiskError(UserError):
    """A full or read-only disk, or a folder that the user may not write to."""

    def __init__(self, place: object, cause: OSError) -> None:
        super().__init__(
            f"Cannot save into {place}: {cause.strerror or cause}. Earlier saves are whole. "
            "Free some space, or choose another folder with GPTWALK_HOME or --output.",
            code="cannot_save",
        )


class DownloadError(UserError):
    """A file could not be fetched."""


class UnknownTextError(UserError):
    """Text holds what the vocabulary lacks. `suggestion` is the nearest text that it can read."""

    unit: str  # what is unknown, in the plural

    def __init__(self, unknown: list[str], suggestion: str) -> None:
        named = ", ".join(map(self._named, unknown[:40]))
        more = f" and {len(unknown) - 40:,} more" if len(unknown) > 40 else ""
        super().__init__(
            f"This model's vocabulary has no {named}{more}. "
            "Remove or replace them, or use a model such as gpt2 that reads any text.",
            code=f"unknown_{self.unit}",
            param="prompt",
        )
        self.unknown = unknown
        self.suggestion = suggestion

    def _named(self, text: str) -> str:
        return repr(text[:40])


class UnknownCharactersError(UnknownTextError):
    unit = "characters"

    def _named(self, text: str) -> str:
        return f"{text!r} (U+{ord(text):04X})"


class UnknownWordsError(UnknownTextError):
    unit = "words"


def check_index(name: str, index: int | None, size: int) -> None:
    """Refuse an index that is given and is not one of `size`, counting from 0."""
    if index is not None and not 0 <= index < size:
        raise UserError(f"{name} must be from 0 to {size - 1}, not {index}.", param=name)


def describe(error: OSError) -> str:
    """A failure of the disk that no more exact message covers."""
    place = f"Cannot use {error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}."
