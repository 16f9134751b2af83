"""Finding and reading a world's files, from paths as people type them."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from importlib.resources import files
from pathlib import Path

from emurail.errors import EmurailError, suggestion
from emurail.language.diagnostics import Problems, Source, SourceLocation
from emurail.language.lookalike_characters import LINE_END, remark, tidied
from emurail.world.part_registry import folded

LITTER = re.compile(r"thumbs\.db|desktop\.ini|\.ds_store|__macosx|\._.*|~\$.*", re.IGNORECASE)


def is_litter(name: str) -> bool:
    """Whether a file manager, an archiver or an office program made this file or folder for its own use."""
    return bool(LITTER.fullmatch(name))


def exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110  Path.exists raises for a name that is too long.


def typed_path(text: str, folder: Path = Path()) -> Path:
    """A path as a user typed it, perhaps in Windows style, taken relative to `folder`."""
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
    """The existing path that differs from this one only in case or Unicode form, or else this one.

    Windows and macOS treat such names as the same, so worlds that were written there may mix them.
    """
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


SUFFIX = ".emud"
MANIFEST = "save.json"  # Marks a folder as a save.
STATES = f"controllers{SUFFIX}"  # Where a save keeps its controllers' states.
START = "start"  # The folder in which a save keeps the world that new trials begin from.
LARGEST_FILE = 64 * 2**20
MISNAMED = re.compile(rf"(.+\{SUFFIX})(\.(txt|rtf|docx?|odt)|[. ]+)", re.IGNORECASE)  # By an editor's Save As.
COPIED = re.compile(
    r"( (- )?(copy|[ck]opi[ae]|копия|副本|コピー)( \(?\d+\)?)?| ?\((\d+|.*conflict.*)\))$", re.IGNORECASE
)


def bundled_worlds() -> dict[str, Path]:
    """The folder of each world that comes with emurail, by name."""
    root = Path(str(files("emurail.worlds")))
    return {path.parent.name: path.parent for path in sorted(root.glob(f"*/world{SUFFIX}"))}


def locate(world: str | os.PathLike[str]) -> Path:
    """The file or folder of a world, given its path or the name of a bundled one."""
    path, name, bundled = Path(world), os.fspath(world), bundled_worlds()
    if name.casefold() in bundled and not (path.is_file() or (path.is_dir() and world_files(path))):
        return bundled[name.casefold()]
    if name and exists(path := path if exists(path) else as_found(typed_path(name))):
        return path
    nearby = [str(each) for each in path.parent.glob(f"*{SUFFIX}*")] if exists(path.parent) else []
    hint = f"{remark(name)} {suggestion(name, [*bundled, *nearby])}".strip()
    raise EmurailError(f"{name}: there is no such file, folder or bundled world. {hint}".strip())


def world_files(root: Path) -> list[Path]:
    """A folder's world files, by sorted path."""
    found = (path for path in _files(root) if path.name.lower().endswith(SUFFIX))
    return sorted(found, key=lambda path: ([folded(part) for part in path.parts], path))


def _files(root: Path) -> Iterator[Path]:
    """All the files within a folder, except hidden ones and those of saves."""
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if _is_shown(name) and not Path(folder, name, MANIFEST).exists()]
        yield from (Path(folder, name) for name in names if _is_shown(name))


def _is_shown(name: str) -> bool:
    return name[0] != "." and not is_litter(name)


def _check_names(root: Path) -> None:
    """Refuse a name such as `a.emud.txt`, or the world would silently load without that file."""
    for path in _files(root):
        if (found := MISNAMED.fullmatch(path.name)) and not path.with_name(found[1]).exists():
            raise EmurailError(
                f'{path} would be passed over: its name ends in "{found[2]}". Save it as plain text, '
                f"named {found[1]}. If it is no part of the world, move it out."
            )


def warn_of_copies(sources: Sequence[Source], problems: Problems) -> None:
    """Warn of a file named like `a copy.emud`, whose unlabelled parts would silently be there twice."""
    stems = {(each.folder, Path(each.name).stem): each for each in sources}
    for (folder, stem), source in stems.items():
        if (first := stems.get((folder, COPIED.sub("", stem)), source)) is not source:
            message = f"this file is named like a copy of {Path(first.name).name}, and both are read"
            problems.warn(SourceLocation(source), message, "Move it out of the folder, or rename it.")


@cache
def _importers() -> dict[str, EntryPoint]:
    """What makes a world's texts of another program's file, by the file's suffix."""
    return {f".{entry.name}": entry for entry in entry_points(group="emurail.importers")}


def worlds_in(world: str | os.PathLike[str]) -> list[str | os.PathLike[str]]:
    """The Flatland files within a folder that is no world itself, by path with numbers in order. Else just `world`."""
    root = locate(world)
    if not root.is_dir() or world_files(root):
        return [world]
    found = [path for path in _files(root) if path.suffix.lower() in _importers()]
    found = [path for path in found if path.suffix.lower() != ".json"] or found  # Results and notes are JSON too.

    def natural(path: Path) -> str:
        return re.sub("[0-9]+", lambda digits: digits[0].zfill(30), folded(path.as_posix()))

    return [*sorted(found, key=natural)] or [world]


def read_sources(root: Path, draws_faults: bool = False) -> list[Source]:
    """Read one file, or all the world files within a folder.

    A Flatland file is converted. It has the breakdowns that its random state holds or, with `draws_faults`, their rate.
    """
    if root.is_file() and root.suffix.lower() != SUFFIX and (importer := _importers().get(root.suffix.lower())):
        texts = importer.load()(root, draws_faults)
        return [Source(str(root / name), texts[name], Path(name).parts[:-1]) for name in sorted(texts)]
    _check_names(root)
    paths = world_files(root) if root.is_dir() else [root]
    if not paths and (saves := sorted(root.glob(f"*/{MANIFEST}"))):
        raise EmurailError(f"{root}: this is a folder of saves. Name one of them, such as {saves[-1].parent}")
    if not paths and (first := worlds_in(root)[0]) != root:
        raise EmurailError(
            f"{root}: this is a folder of Flatland files, and one world is wanted. Name one, such as {first}"
        )
    if not paths:
        raise EmurailError(f"{root}: this folder has no {SUFFIX} files")
    problems = Problems()
    sources = [_read(path, path.relative_to(root).parts[:-1], problems) for path in paths]
    problems.raise_any()
    return sources


def _read(path: Path, folder: tuple[str, ...], problems: Problems) -> Source:
    hint = "Save it as UTF-8."
    try:
        if not path.is_file():
            raise EmurailError(f"{path}: this is not a file that can be read")
        if path.stat().st_size > LARGEST_FILE:
            raise EmurailError(f"{path}: a world file may have at most {LARGEST_FILE // 2**20} MB. Split it.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise EmurailError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        before = LINE_END.sub("\n", error.object[: error.start].decode()).split("\n")
        source = Source(str(path), LINE_END.sub("\n", error.object.decode(errors="replace")))
        problems.add(SourceLocation(source, len(before), len(before[-1]) + 1), "this file is not in UTF-8", hint)
        return source
    source = Source(str(path), tidied(text), folder)
    if "\0" in text:
        problems.add(SourceLocation(source), "this file is not in UTF-8: it holds zero bytes, as UTF-16 does", hint)
    elif text.startswith("{\\rtf"):
        problems.add(SourceLocation(source), "this file is in Rich Text Format", "Save it as plain text, in UTF-8.")
    return source
