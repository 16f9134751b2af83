"""The `emurail` command."""

import io
import os
import select
import signal
import sys
import warnings

from emurail.cli.app import app
from emurail.cli.console import tell
from emurail.errors import EmurailError, EmurailWarning


def _interrupted(number: int, frame: object) -> None:
    """Exit at once. The compiler would swallow a KeyboardInterrupt, or turn it into another error."""
    if sys.stderr.isatty():
        os.write(sys.stderr.fileno(), b"\x1b[?25h\n")  # A progress bar hides the cursor.
    os._exit(128 + number)


def _is_caused_by_closed_output(error: BaseException) -> bool:
    """Whether a controller or a rule has failed only because it wrote to standard output, which nobody reads."""
    while error.__cause__ and not isinstance(error, BrokenPipeError):
        error = error.__cause__
    if sys.platform == "win32" or not isinstance(error, BrokenPipeError):
        return isinstance(error, BrokenPipeError)
    output = select.poll()
    output.register(sys.stdout, select.POLLERR | select.POLLHUP)
    return bool(output.poll(0))


def _show_warning(
    message: Warning | str,
    category: type[Warning],
    filename: str,
    lineno: int,
    file: object = None,
    line: object = None,
) -> None:
    """Show emurail's own warnings as plain sentences, and any other as Python does."""
    is_ours = issubclass(category, EmurailWarning)
    tell(str(message) if is_ours else warnings.formatwarning(message, category, filename, lineno).rstrip())


def main() -> None:
    """Run the command line, and turn emurail's errors into a message and exit status 1."""
    signal.signal(signal.SIGINT, _interrupted)
    warnings.showwarning = _show_warning
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        try:
            app(prog_name="emurail")
        finally:
            sys.stdout.flush()
    except (EmurailError, BrokenPipeError) as error:
        if isinstance(error, EmurailError) and not _is_caused_by_closed_output(error):
            tell(str(error))
            sys.exit(1)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # The reader, such as `head`, has all it wants.
    except OSError as error:
        tell(f"{error.filename or 'emurail'}: {error.strerror}")
        sys.exit(1)
