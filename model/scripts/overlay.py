"""Lets a script write, move and delete files while none of the user's is touched.

Python's ways to a file lead into a scratch folder that mirrors the disk. On Linux the kernel also
refuses any write that goes round them, such as a C library's.
"""

import builtins
import io
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_DEVICES = ("/dev", "/proc")
_Work = Callable[..., Any]


class Overlay:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._removed: set[Path] = set()
        self._inside = threading.local()  # the overlay's own calls go straight to the disk

    def install(self) -> None:
        """For the rest of this process."""
        sys.dont_write_bytecode = True
        for owner, names, replacement in (
            (builtins, "open", self._open),
            (io, "open", self._open),
            (os, "open", self._open_descriptor),
            (os, "stat lstat access scandir", self._reading),
            (os, "listdir", self._list),
            (os, "chmod utime truncate", self._changing),
            (os, "mkdir", self._make_folder),
            (os, "remove unlink rmdir", self._remove),
            (os, "rename replace", self._rename),
            (os, "link symlink", self._saving),
            (shutil, "rmtree", self._remove),
            (sqlite3, "connect", self._changing),
            (torch, "save", self._saving),
            (safetensors.torch, "save_file", self._saving),
            (safetensors.torch, "load_file", self._reading),
        ):
            for name in names.split():
                setattr(owner, name, self._wrapped(getattr(owner, name), replacement))
        _start_no_programs()
        if sys.platform == "linux":
            _lock_down(self._scratch)

    def _wrapped(self, real: _Work, replacement: _Work) -> _Work:
        @wraps(real)
        def wrapped(*args: Any, **kwargs: Any) -> Any:
            if getattr(self._inside, "is_so", False):
                return real(*args, **kwargs)
            self._inside.is_so = True
            try:
                return replacement(real, *args, **kwargs)
            finally:
                self._inside.is_so = False

        for supported in (os.supports_fd, os.supports_follow_symlinks):
            supported |= {wrapped} if real in supported else set()
        return wrapped

    def _own(self, path: object) -> Path | None:
        """As an absolute path, unless it is no file of the user's."""
        if not isinstance(path, str | bytes | os.PathLike) or path in ("", ":memory:"):
            return None
        found = Path(os.path.abspath(os.fsdecode(path)))  # noqa: PTH100 (links are not followed)
        is_exempt = any(found.is_relative_to(each) for each in (self._scratch, *_DEVICES))
        return None if is_exempt else found

    def _mirror(self, path: Path) -> Path:
        return self._scratch / path.drive.rstrip(":") / path.relative_to(path.anchor)

    def _is_gone(self, path: Path) -> bool:
        return not self._removed.isdisjoint((path, *path.parents))

    def _to_read(self, path: Any) -> Any:
        if not (own := self._own(path)):
            return path
        mirror = self._mirror(own)
        is_newer = mirror.exists(follow_symlinks=False) and not own.is_dir()
        return str(mirror) if is_newer or self._is_gone(own) else path

    def _to_write(self, path: Any, keeps: bool) -> Any:
        """If it `keeps` what is there, the file is copied first."""
        if not (own := self._own(path)):
            return path
        mirror = self._mirror(own)
        if Path(self._to_read(own.parent)).is_dir():
            mirror.parent.mkdir(parents=True, exist_ok=True)
        if keeps and not mirror.exists() and own.exists() and not self._is_gone(own):
            (shutil.copytree if own.is_dir() else shutil.copyfile)(own, mirror)
        return str(mirror)

    def _open(self, real: _Work, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("opener"):  # which must find the overlay in its place
            self._inside.is_so = False
            return real(file, mode, *args, **kwargs)
        writes = bool({*mode} & {*"wax+"})
        path = self._to_write(file, "w" not in mode) if writes else self._to_read(file)
        return real(path, mode, *args, **kwargs)

    def _open_descriptor(
        self, real: _Work, path: Any, flags: int, *args: Any, **kwargs: Any
    ) -> Any:
        if flags & _WRITING and os.path.isdir(path):  # noqa: PTH112 (an unnamed temporary file)
            path = self._scratch
        elif flags & _WRITING:
            path = self._to_write(path, not flags & os.O_TRUNC)
        elif kwargs.get("dir_fd") is None:
            path = self._to_read(path)
        return real(path, flags, *args, **kwargs)

    def _reading(self, real: _Work, path: Any = ".", *args: Any, **kwargs: Any) -> Any:
        is_relative = kwargs.get("dir_fd") is not None
        return real(path if is_relative else self._to_read(path), *args, **kwargs)

    def _list(self, real: _Work, path: Any = ".") -> Any:
        names = real(self._to_read(path))
        if not (own := self._own(path)) or isinstance(path, bytes):
            return names
        mirror = self._mirror(own)
        kept = [name for name in names if own / name not in self._removed]
        return [*dict.fromkeys(kept + (real(mirror) if mirror.is_dir() else []))]

    def _changing(self, real: _Work, path: Any, *args: Any, **kwargs: Any) -> Any:
        is_folder = self._own(path) and os.path.isdir(path)  # noqa: PTH112
        return None if is_folder else real(self._to_write(path, True), *args, **kwargs)

    def _make_folder(self, real: _Work, path: Any, *args: Any, **kwargs: Any) -> None:
        exists = Path(self._to_read(os.fsdecode(path))).exists()
        real(self._to_read(path) if exists else self._to_write(path, False), *args, **kwargs)

    def _saving(self, real: _Work, saved: Any, *args: Any, **kwargs: Any) -> Any:
        """Its second argument is the file."""
        places = {k: self._to_write(v, False) for k, v in kwargs.items() if k in ("f", "filename")}
        args = (*(self._to_write(each, False) for each in args[:1]), *args[1:])
        return real(saved, *args, **kwargs | places)

    def _remove(self, real: _Work, path: Any, *args: Any, **kwargs: Any) -> None:
        if kwargs.get("dir_fd") is not None:
            return
        if not (own := self._own(path)):
            real(path, *args, **kwargs)
            return
        self._removed.add(own)
        if not own.exists(follow_symlinks=False) or self._mirror(own).exists():
            real(self._mirror(own), *args, **kwargs)

    def _rename(self, real: _Work, source: Any, target: Any, **kwargs: Any) -> None:
        real(self._to_write(source, True), self._to_write(target, False))
        self._removed.update(filter(None, [self._own(source)]))


def _start_no_programs() -> None:
    """Another program could change anything, so each seems to succeed without having run."""
    start = subprocess.Popen.__init__

    def start_nothing(process: Any, args: Any, *rest: Any, **options: Any) -> None:
        options |= {"shell": False, "executable": None, "cwd": None}
        start(process, [sys.executable, "-IS", "-c", ""], *rest, **options)

    subprocess.Popen.__init__ = start_nothing  # type: ignore[method-assign, assignment]
    os.system = lambda command: 0


def _lock_down(scratch: Path) -> None:
    import landlock

    access = landlock.FSAccess
    with suppress(landlock.LandlockError):  # an old kernel, or one that has it switched off
        changes = access.WRITE_FILE | access.REMOVE_FILE | access.REMOVE_DIR | access.MAKE_REG
        rules = landlock.Ruleset((changes | access.TRUNCATE | access.REFER) & access.all())
        rules.allow(scratch, *_DEVICES)
        rules.apply()
