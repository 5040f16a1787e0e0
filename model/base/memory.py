"""Handing freed memory back to the system."""

import ctypes
import platform


def release_freed() -> None:
    """glibc keeps freed blocks of up to 32 MB for later use, and weights leave many of those."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
