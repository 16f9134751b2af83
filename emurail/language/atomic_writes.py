"""Writing worlds and saves atomically, and never over an author's files."""

import codecs
import errno
import hashlib
import json
import os
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from emurail.errors import EmurailError
from emurail.language.source_files import MANIFEST, SUFFIX, is_litter

SCRATCH = ".writing-"  # How the name of a folder starts in which something is being written.


def check_world_folder(folder: Path) -> None:
    """Raise `EmurailError` unless a folder is empty or not there yet."""
    if not _is_vacant(folder):
        raise EmurailError(f"{folder} exists and is not an empty folder. Choose another.")


def write_world(folder: Path, files: Mapping[str, str]) -> None:
    """Write a new world into a folder that is empty or not there yet."""
    check_world_folder(folder)
    _write(folder, {name: text.encode() for name, text in files.items()})


def write_save(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write a save with a list of its checksums. It may replace an earlier save that nobody has edited."""
    check_save_folder(folder)
    manifest = json.dumps({"sha256": {name: _checksum(data) for name, data in sorted(files.items())}}, indent=1)
    _write(folder, {**files, MANIFEST: f"{manifest}\n".encode()})


def write_file(path: Path, data: bytes) -> None:
    """Replace one file atomically."""
    try:
        make_folder(path.parent)
        with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=path.parent) as scratch:
            _write_file(Path(scratch, "new"), data)
            Path(scratch, "new").replace(path)
            sync_folder(path.parent)
    except OSError as error:
        raise EmurailError(f"{path} cannot be written: {error.strerror}") from error


def make_folder(folder: Path, mode: int = 0o777) -> None:
    """Create a folder and its missing parents so that they survive a power cut. `mode` is for the folder alone."""
    missing = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(mode, parents=True, exist_ok=True)
    for each in missing:
        sync_folder(each.parent)


def sync_folder(folder: Path) -> None:
    """Write a folder's entries to disk. Syncing a file keeps its contents, but not its name: see fsync(2)."""
    if sys.platform == "win32":  # It cannot open a folder as a file.
        return
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # A drop folder may be written but not read, and some network file systems cannot sync folders.
        if error.errno not in (errno.EACCES, errno.EINVAL, errno.ENOTSUP):
            raise


def check_save_folder(folder: Path) -> None:
    """Raise `EmurailError` unless a folder is missing, empty, or a save that nobody has edited."""
    if _is_vacant(folder):
        return
    if (recorded := _recorded(folder)) is None:
        raise EmurailError(f"{folder} holds files that are not a save. Choose another folder.")
    for name, checksum in _checksums(folder).items():
        if recorded.get(name) != checksum:
            raise EmurailError(f"{folder / name} was edited or added after the save was made. Choose another folder.")


def is_untouched(save: Path) -> bool:
    try:
        return not changed_files(save)
    except OSError:
        return False


def changed_files(save: Path) -> list[str]:
    """The files of a save that were changed, added or removed since it was written, by their paths within it.

    If its list of checksums cannot be read, that list is the only one named.
    """
    if (recorded := _recorded(save)) is None:
        return [MANIFEST]
    found = _checksums(save)
    return sorted(name for name in {*recorded, *found} if recorded.get(name) != found.get(name))


def lost_files(save: Path) -> list[Path]:
    """The files that a save was written with, and that are now missing or empty."""
    paths = (save / name for name in _recorded(save) or ())
    return [path for path in paths if not (path.is_file() and path.stat().st_size)]


def holds_exactly(save: Path, files: Mapping[str, bytes], but: str) -> bool:
    """Whether a save is unedited and has just these files, apart from the one named by `but`."""
    recorded = {name: checksum for name, checksum in (_recorded(save) or {}).items() if name != but}
    return recorded == {name: _checksum(data) for name, data in files.items()} and is_untouched(save)


def _recorded(save: Path) -> dict[str, str] | None:
    try:
        return dict(json.loads((save / MANIFEST).read_bytes())["sha256"].items())
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None


def _checksums(save: Path) -> dict[str, str]:
    names = {path.relative_to(save).as_posix(): path for path in sorted(save.rglob("*")) if path.is_file()}
    kept = (name for name in names if name != MANIFEST and not any(map(is_litter, name.split("/"))))
    return {name: _checksum(_as_written(names[name])) for name in kept}


def _as_written(path: Path) -> bytes:
    """A file's bytes without the line ends and the byte-order mark that Git or an editor may have added."""
    data = path.read_bytes()
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n") if path.suffix in (SUFFIX, ".json") else data


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _is_vacant(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and all(is_litter(path.name) for path in folder.iterdir()))


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    target = folder.resolve()
    try:
        make_folder(target.parent)
        # Beside the target, so that renaming is atomic, and hidden, so that nothing loads it half written.
        with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=target.parent) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            _write_files(new, files)
            if target == Path.cwd() and _is_vacant(target):  # Replacing it would strand the user's shell.
                _write_files(target, files)
                return
            if target.exists():
                target.rename(old)
            try:
                new.rename(target)
            except BaseException:
                if old.exists():
                    old.rename(target)
                raise
            sync_folder(target.parent)  # Before the old one is deleted with the scratch folder.
    except OSError as error:
        raise EmurailError(f"{folder} cannot be written: {error.strerror}") from error


def _write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        _write_file(folder / name, data)
    for inner in {parent for name in files for parent in Path(name).parents}:
        sync_folder(folder / inner)


def _write_file(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
