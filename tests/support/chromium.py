"""Finding a Chromium for the browser tests. `python -m tests.support.chromium` installs one."""

import os
import shutil
import subprocess
import sys

from gptwalk.server.export import browsers


def find_chromium() -> str | None:
    """The path of the system's Chromium, Chrome or Edge. None stands for Playwright's own."""
    return browsers.installed()


def _is_installed() -> bool:
    return bool(browsers.installed() or browsers.fetched())


def _installers() -> list[list[str]]:
    playwright = [[sys.executable, "-m", "playwright", "install", "chromium"]]
    if not (shutil.which("apt-get") and os.geteuid() == 0):
        return playwright
    # The system's package comes first, since it brings the libraries that it needs.
    install = "apt-get install -y -qq --no-install-recommends"
    apt = f"apt-get update -qq && ({install} chromium-headless-shell || {install} chromium)"
    return [["sh", "-c", f"export DEBIAN_FRONTEND=noninteractive; {apt}"], *playwright]


def main() -> None:
    for command in _installers():
        if _is_installed():
            break
        subprocess.run(command, check=False)
    if not _is_installed():
        sys.exit("Could not install Chromium. Install Chromium or Chrome, and put it on the PATH.")
    print(f"Browser tests will use {find_chromium() or 'the Chromium that Playwright installed'}.")


if __name__ == "__main__":
    main()
