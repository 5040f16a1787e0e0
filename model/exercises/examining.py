"""The process that loads a student's file, short of its training, and marks it."""

import faulthandler
import os
import sys
import threading
import traceback
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

import torch

from gptwalk.model.checks.findings import Finding
from gptwalk.model.exercises.catalog import Exercise
from gptwalk.model.exercises.marking import Marker
from gptwalk.model.exercises.verdicts import Verdict
from gptwalk.model.scripts.rehearsing import isolate
from gptwalk.model.scripts.reports import Command
from gptwalk.model.scripts.running import Script

_TO_LOAD = 60  # seconds
_GRACE = 5  # seconds more, after which code that never lets another thread run is ended too


def examine(
    command: Command, scratch: Path, parent: Connection, exercise: Exercise, patience: float
) -> None:
    isolate(scratch)
    script, ending = Script(command, "exercise"), threading.Lock()
    timers: list[threading.Timer] = []

    def finish(verdict: Verdict) -> NoReturn:
        ending.acquire()
        parent.send(replace(verdict, texts=script.texts))
        os._exit(0)

    def give_up(seconds: float) -> None:
        frame = sys._current_frames()[threading.main_thread().ident or 0]
        place = marker.blame((each.f_code, each.f_lasti) for each, _ in traceback.walk_stack(frame))
        sentence = f"After {seconds:g} seconds it was still here. Look for a loop with no way out."
        finish(Verdict("stuck", Finding("exercise", place, "The code does not end", sentence)))

    def allow(seconds: float) -> None:
        while timers:
            timers.pop().cancel()
        timers.append(threading.Timer(seconds, give_up, [seconds]))
        timers[0].daemon = True
        timers[0].start()
        faulthandler.dump_traceback_later(seconds + _GRACE, exit=True, file=2)

    with torch.no_grad():
        marker = Marker(exercise, script, lambda: allow(patience))
    allow(_TO_LOAD)
    error = script.run()
    # Their own trial of an unwritten function, at the top level, still gets the task.
    if error and not isinstance(error, NotImplementedError):
        finish(Verdict("stuck", script.failure(error)))
    with torch.no_grad():
        verdict = marker.mark()
    if error and verdict.state != "unwritten":
        verdict = Verdict("stuck", script.failure(error))
    finish(verdict)
