"""Whose turn it is on the worker: the presenter's, or that of whoever has used the least time."""

from collections.abc import Hashable, Sequence
from typing import Protocol

_HEAD_START = 0.25  # seconds, with which a light caller finishes before heavy ones go on
_PRESENTER_BURST = 2.0  # seconds for which the presenter may keep everyone else waiting
_PRESENTER_WEIGHT = 4  # after that, the presenter gets this many seconds for each of theirs


class Claim(Protocol):
    urgent: bool
    accounts: Sequence[Hashable]  # these share the cost
    spent: float


class _Ledger:
    """Seconds used, on a clock that moves with the callers. Time spent away is not saved up."""

    def __init__(self) -> None:
        self._used: dict[Hashable, float] = {}
        self._floor = 0.0

    def used(self, claim: Claim) -> float:
        least = min(self._used.get(account, self._floor) for account in claim.accounts)
        return max(least, self._floor)

    def charge(self, claim: Claim, seconds: float) -> None:
        began = self.used(claim)
        for account in claim.accounts:
            before = max(self._used.get(account, 0.0), self._floor)
            self._used[account] = before + seconds / len(claim.accounts)
        if began - _HEAD_START > self._floor:
            self._floor = began - _HEAD_START
            self._used = {key: used for key, used in self._used.items() if used > self._floor}


class Turns:
    def __init__(self) -> None:
        self._ledgers = {True: _Ledger(), False: _Ledger()}  # the presenter's, and the others'
        self._burst = _PRESENTER_BURST  # what is left of it

    @property
    def presenter_goes_first(self) -> bool:
        return self._burst > 0

    def next[C: Claim](self, claims: Sequence[C]) -> C:
        """Among equals, the earliest of `claims`."""
        side = [claim for claim in claims if claim.urgent == self.presenter_goes_first] or claims
        ledger = self._ledgers[side[0].urgent]
        return min(side, key=lambda claim: (ledger.used(claim), claim.spent))

    def charge(self, claim: Claim, seconds: float, others_waited: bool) -> None:
        claim.spent += seconds
        self._ledgers[claim.urgent].charge(claim, seconds)
        if not claim.urgent:
            self._burst = min(self._burst + _PRESENTER_WEIGHT * seconds, _PRESENTER_BURST)
        elif others_waited:
            self.hold_for_presenter(seconds)

    def hold_for_presenter(self, seconds: float) -> None:
        self._burst -= seconds
