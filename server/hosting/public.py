"""The models of a public site."""

from typing import override

from gptwalk.model.library.catalog import Entry
from gptwalk.server.hosting.registry import Registry
from gptwalk.server.web.callers import is_audience


class PublicRegistry(Registry):
    """Visitors cannot load a large model just because it lies in the owner's cache."""

    @override
    def may_see(self, entry: Entry) -> bool:
        if is_audience() and entry.source == "hub":
            return self.at_start.get(entry.name) == entry
        return super().may_see(entry)
