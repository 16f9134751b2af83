"""The `emurail` command."""

import io
import os
import sys

from emurail.cli.app import app
from emurail.cli.console import tell
from emurail.errors import EmurailError


def main() -> None:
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
