"""For an editable install, links src/gptwalk/NAME to each folder of Python at the top.

The links are made here and not committed, since Git on Windows checks a link out as a text file.
"""

import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Links(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            return
        package = Path(self.root, "src", "gptwalk")
        package.mkdir(parents=True, exist_ok=True)
        for name in ("lab", "model", "server"):
            (package / name).unlink(missing_ok=True)
            if sys.platform == "win32":  # a junction needs no special rights, as a link does
                import _winapi

                _winapi.CreateJunction(str(Path(self.root, name)), str(package / name))
            else:
                (package / name).symlink_to(Path("..", "..", name))
