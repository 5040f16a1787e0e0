"""File names as text."""

import os
import unicodedata


def readable(name: str) -> str:
    """On Linux a name may be any bytes, and macOS writes an accent apart from its letter."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))
