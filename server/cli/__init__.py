"""The `gptwalk` command."""

import atexit
import io
import os
import signal
import sys

from gptwalk.model.base.errors import UserError, describe

INTERRUPTED = 130  # the exit status that shells give Ctrl-C


def main() -> None:
    # Torch then asks Linux for huge pages, in which a large new tensor is much quicker to fill.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # text that cannot be shown must not end the work
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = sys.argv[1:]
    if not arguments or (arguments[0].startswith("-") and arguments[0] != "--help"):
        arguments = ["serve", *arguments]
    try:
        from gptwalk.server.cli.commands import app  # here, since Ctrl-C may come during it

        app(arguments, prog_name="gptwalk")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except UserError as error:
        sys.exit(f"gptwalk: {error}")
    except OSError as error:
        sys.exit(f"gptwalk: {describe(error)}")
    finally:  # a second Ctrl-C would otherwise land in torch's own tidying up
        atexit.register(signal.signal, signal.SIGINT, signal.SIG_DFL)
