"""The `emurail` command."""

import io
import os
import signal
import sys

from emurail.cli.app import app
from emurail.cli.console import tell
from emurail.errors import EmurailError


def _interrupted(number: int, frame: object) -> None:
    """Exit at once. The compiler would swallow a KeyboardInterrupt, or turn it into another error."""
    if sys.stderr.isatty():
        os.write(sys.stderr.fileno(), b"\x1b[?25h\n")  # A progress bar hides the cursor.
    os._exit(128 + number)


def main() -> None:
    signal.signal(signal.SIGINT, _interrupted)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        try:
            app(prog_name="emurail")
        finally:
            sys.stdout.flush()
    except EmurailError as error:
        tell(str(error))
        sys.exit(1)
    except BrokenPipeError:  # The reader, such as `head`, has all it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        tell(f"{error.filename or 'emurail'}: {error.strerror}")
        sys.exit(1)
