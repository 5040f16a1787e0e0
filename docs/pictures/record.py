"""Makes the README's pictures from the real page: `python run.py pictures`."""

import subprocess
from pathlib import Path

from tests.support.browsers import chromium, opened_tab
from tests.support.servers import GPTWALK, running_server

HERE = Path(__file__).parent


def main() -> None:
    files = ["--talk", HERE / "walk.toml", "--output", HERE / "walk.gif", "--overwrite"]
    subprocess.run([*GPTWALK, "export", *files, "--model", "gpt2", "--small"], check=True)
    with (
        running_server("--model", "gpt2") as server,
        chromium() as browser,
        opened_tab(browser, server.url) as tab,
    ):
        tab.open(model="gpt2", view="why", tab="attribution", rival=1757)
        tab.page.screenshot(path=HERE / "why.png")


if __name__ == "__main__":
    main()
