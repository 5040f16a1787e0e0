"""Debian's Firefox, WebKit and nginx. `python -m tests.support.programs` installs them."""

import os
import shutil
import subprocess

import pytest

PACKAGES = {
    "firefox-esr": "firefox-esr",
    "WebKitWebDriver": "webkit2gtk-driver",
    "Xvfb": "xvfb",
    "nginx": "nginx-light",
}


def find(program):
    return shutil.which(program) or shutil.which(program, path="/usr/sbin")


def need(program):
    """Its path. Where it could have been installed, a test fails without it."""
    if found := find(program):
        return found
    if shutil.which("apt-get"):
        pytest.fail(f"This test needs {program}: apt-get install {PACKAGES[program]}")
    pytest.skip(f"not run: no {program} here, and the tests install it only on Debian")


if __name__ == "__main__":
    missing = " ".join(package for program, package in PACKAGES.items() if not find(program))
    if missing and shutil.which("apt-get") and os.geteuid() == 0:
        apt = f"apt-get update -qq && apt-get install -y -qq --no-install-recommends {missing}"
        subprocess.run(["sh", "-c", f"export DEBIAN_FRONTEND=noninteractive; {apt}"], check=False)
