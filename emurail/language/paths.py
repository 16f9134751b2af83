"""Paths as people type them, and the files that their systems leave in folders."""

import os
import re
from contextlib import suppress
from pathlib import Path

from emurail.errors import EmurailError
from emurail.world.part_registry import folded

LITTER = re.compile(r"thumbs\.db|desktop\.ini|\.ds_store|__macosx|\._.*|~\$.*", re.IGNORECASE)


def is_litter(name: str) -> bool:
    """Whether a file manager, an archiver or an office program made this file or folder for its own use."""
    return bool(LITTER.fullmatch(name))


def exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110  Path.exists raises for a name that is too long.


def typed_path(text: str, folder: Path = Path()) -> Path:
    """A path that counts from the folder, and may have been written on Windows."""
    if re.search("[\x00-\x1f]", text):
        raise EmurailError(f"{text[:80]!r} cannot be a path. In double quotes, \\ starts an escape: write / for it.")
    if os.sep == "/" and not exists(folder / text):
        if re.match(r"[A-Za-z]:[\\/]|\\\\", text):
            raise EmurailError(
                f"{text[:80]} is a Windows path, and this machine has no such drive. Give its path here."
            )
        text = text if text.startswith("/") else text.replace("\\", "/")
    try:
        return folder / Path(text).expanduser()
    except RuntimeError:  # There is no such user, so the ~ is part of a name.
        return folder / text


def as_found(path: Path) -> Path:
    """The path to read. Windows and macOS take names for the same that differ in case, or in how accents are stored."""
    if exists(path):
        return path
    found = Path()
    for name in path.parts:
        alike = [found / name]
        if not exists(found / name):
            with suppress(OSError, ValueError):
                alike = [each for each in found.iterdir() if folded(each.name) == folded(name)]
        if len(alike) != 1:
            return path
        (found,) = alike
    return found if exists(found) else path
