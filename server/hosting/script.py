"""A script under `gptwalk run`: its real run gives the weights, and each save gives the code."""

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic import JsonValue

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.base.errors import UserError
from gptwalk.model.base.filenames import readable
from gptwalk.model.checks.findings import Finding
from gptwalk.model.scripts.parcels import Parcel
from gptwalk.model.scripts.processes import Rehearsal, Run
from gptwalk.model.scripts.reports import Command, Ended, Made, no_model
from gptwalk.server.hosting.own import Own
from gptwalk.server.hosting.saves import Saves
from gptwalk.server.web.errors import StoppingError


class Hosted(Own):
    """A file that runs in a process of its own, and is watched for saves."""

    reloads = True

    def __init__(self, command: Command, run: Run, say: Callable[[str], None]) -> None:
        super().__init__(readable(command.script.stem), command.script.absolute())
        self._command, self._run, self._say = command, run, say
        self._changed, self._files = threading.Condition(), Saves(self.entry.location)
        self._was_interrupted, self._is_closed = False, False

    def interrupt(self) -> bool:
        """Ends the training. Returns False if there was none to end."""
        if self._was_interrupted or self.status.stage == "ended":
            return False
        self._was_interrupted = True
        self._run.interrupt()
        return True

    def close(self) -> None:
        self._is_closed = True
        self._update()
        self._run.stop()

    def _update(self, is_new: bool = False, **changes: Any) -> None:
        """`is_new` if the model has changed."""
        with self._changed:
            old = self.status
            version = old.version + is_new
            self.status = replace(old, revision=old.revision + 1, version=version, **changes)
            self._changed.notify_all()


class HostedScript(Hosted):
    def __init__(self, command: Command, run: Run, say: Callable[[str], None]) -> None:
        super().__init__(command, run, say)
        self._trained: Made | None = None  # the real run's latest
        self._saved: Made | None = None  # the latest save's
        self._crash: Finding | None = None  # of the real run, after it had made its model
        self._rehearsal: Rehearsal | None = None
        self._saves = 0
        for work in (self._follow_run, self._watch_files):
            threading.Thread(target=work, daemon=True).start()

    def model(self) -> LanguageModel:
        with self._changed:
            self._changed.wait_for(lambda: self.status.version or self._is_closed)
            trained, saved, failure = self._trained, self._saved, self.status.failure
        if failure:
            raise UserError(str(failure), code="model_failed", param="model")
        if not (made := saved or trained):
            raise StoppingError
        parcel, steps = Parcel.opened(made.parcel), trained.steps if trained else 0
        card: dict[str, JsonValue] = {"steps": steps} if steps else {}
        if (
            saved
            and trained
            and steps
            and not parcel.take_weights(Parcel.opened(trained.parcel).module)
        ):
            card = {"untrained": True}
        return parcel.language_model(card)

    def close(self) -> None:
        super().close()
        if self._rehearsal:
            self._rehearsal.stop()

    def _follow_run(self) -> None:
        for report in self._run.reports():
            with self._changed:
                self._files.watch_too(report.texts)
                if isinstance(report, Made):
                    self._note_weights(report)
                else:
                    self._note_end(report)

    def _note_weights(self, made: Made) -> None:
        is_first, self._trained = self._trained is None, made
        self._update(True, stage="training" if made.steps else "running")
        if is_first and not self._saves:
            self._say(f"{self.entry.name} can be walked now. Saving its file reloads it.")
            threading.Thread(target=self._rehearse, args=(0,), daemon=True).start()

    def _note_end(self, ended: Ended) -> None:
        failure = ended.failure or (None if self._trained else no_model(self._command))
        if self._saves or not failure:
            self._update(stage="ended")
        elif self._trained:
            self._crash = failure
            findings = [failure, *self.status.findings]
            self._update(stage="ended", findings=findings, texts=self._trained.texts)
        else:
            self._update(True, stage="ended", failure=failure, texts=ended.texts)
        if failure and not self._is_closed:
            self._say(str(failure))
        if not self._is_closed:
            self._say(f"{self._command.script.name} has ended. Still serving: Ctrl-C stops it.")

    def _watch_files(self) -> None:
        for _ in self._files.until(lambda: self._is_closed):
            with self._changed:
                self._saves, self._crash = self._saves + 1, None
            threading.Thread(target=self._rehearse, args=(self._saves,), daemon=True).start()

    def _rehearse(self, save: int) -> None:
        """Save 0 is the code that the real run has, so it is only checked."""
        rehearsal, made = Rehearsal(self._command, sends_model=save > 0), None
        with self._changed:
            is_wanted = save == self._saves and not self._is_closed
            outdated = self._rehearsal if is_wanted else rehearsal
            self._rehearsal = rehearsal if is_wanted else self._rehearsal
        if outdated:
            outdated.stop()
        for report in rehearsal.reports():
            with self._changed:
                if save != self._saves or self._is_closed:
                    continue
                self._files.watch_too(report.texts)
                if isinstance(report, Made):
                    self._saved = made = report
                    self._update(True, failure=None, findings=(), texts=made.texts)
                    self._say(f"Reloaded {self._command.script.name}.")
                else:
                    self._note_checks(report, save, made)

    def _note_checks(self, ended: Ended, save: int, made: Made | None) -> None:
        found = [*ended.findings]
        if save and not made:
            found = [ended.failure or no_model(self._command)]
            self._update(True, failure=found[0], findings=(), texts=ended.texts)
        else:  # the real run reports its own exception
            found += [ended.failure] if save and ended.failure else []
            known = [self._crash] if self._crash else []
            texts = {**self.status.texts, **ended.texts}
            self._update(findings=known + found, texts=texts)
        for each in found:
            self._say(str(each))
