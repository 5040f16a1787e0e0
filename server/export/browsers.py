"""Finding a browser for `gptwalk export` to draw in."""

import os
import shutil
import sys
from pathlib import Path

FETCH = [sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"]
_ON_THE_PATH = [
    "chromium-headless-shell",  # it has no windows to set up, so it is much the quickest
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "microsoft-edge-stable",
]
_ON_MACOS = ["Chromium", "Google Chrome", "Microsoft Edge"]
_ON_WINDOWS = ["Google/Chrome/Application/chrome.exe", "Microsoft/Edge/Application/msedge.exe"]


def installed() -> str | None:
    """The path of the system's Chromium, Chrome or Edge."""
    roots = filter(None, map(os.getenv, ["PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA"]))
    programs = [
        *_ON_THE_PATH,
        *(f"/Applications/{name}.app/Contents/MacOS/{name}" for name in _ON_MACOS),
        *(str(Path(root, program)) for root in roots for program in _ON_WINDOWS),
    ]
    return next(filter(None, map(shutil.which, programs)), None)


def fetched() -> str | None:
    """The path of the Chromium that Playwright has fetched."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = playwright.chromium.executable_path
    return path if Path(path).exists() else None
