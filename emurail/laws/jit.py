"""Numba, loaded only when compiled code first runs, with a cache that notices a change to any kernel source."""

import hashlib
import inspect
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from enum import EnumMeta
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

from platformdirs import user_cache_path

F = TypeVar("F", bound=Callable[..., object])

LAWS = Path(__file__).parent
PATIENCE = 10  # Seconds for another process to finish writing to the cache.

# Each is called with the name of a package when its code has to be compiled, because the cache lacks it.
compile_watchers: list[Callable[[str], None]] = []


def compiled(function: F) -> F:
    """Compile a function at its first call, and keep the machine code for later runs."""
    return cast(F, update_wrapper(_Compiled(function), function))


def lean(function: F) -> F:
    """As `compiled`, for a function that makes no array and never divides by zero.

    It counts no references to arrays. That would cost more than moving a train, and threads would queue for the counts.
    """
    return cast(F, update_wrapper(_Compiled(function, _nrt=False, error_model="numpy", forceinline=True), function))


def specialized(function: F, *arguments: object) -> F:
    """A compiled function for arguments of exactly the types of these, which it then does not check.

    For a bundle of many arrays, Numba's check of their types takes as long as a small railway's tick.
    """
    if _numba().config.DISABLE_JIT:
        return function
    return cast(F, cast(_Compiled, function)._dispatcher.compile(tuple(map(_numba().typeof, arguments))))


class _Compiled:
    def __init__(self, function: Callable[..., object], **options: object) -> None:
        self._function = function
        self._options = {"no_cfunc_wrapper": True, **options}
        # Now, as the files may be others by the first call. A user's may also be imported again.
        is_ours = str(function.__module__).startswith("emurail.")
        self._sources = (_own_digest if is_ours else _digest)(Path(inspect.getfile(function)).parent)
        self._is_ours = is_ours

    def __call__(self, *arguments: object) -> object:
        return self._dispatcher(*arguments)

    @property
    def _numba_type_(self) -> object:
        """What lets one compiled function call another."""
        return _numba().typeof(self._subroutine if self._options.get("forceinline") else self._dispatcher)

    @cached_property
    def _subroutine(self) -> Any:
        """Without an entrance for Python it compiles in half the time. Its callers' caches hold its code."""
        return _widening(_numba().njit(no_cpython_wrapper=True, **self._options)(self._function))

    @cached_property
    def _dispatcher(self) -> Any:
        if _numba().config.DISABLE_JIT:
            return self._function
        dispatcher = _numba().njit(nogil=True, **self._options)(self._function)
        with suppress(RuntimeError):  # No folder can be written to, or the function has no file. It runs uncached.
            dispatcher._cache = _cache_of(
                self._function, self._sources, "" if self._is_ours else _frozen(self._function)
            )
        return _widening(dispatcher)


def _widening(dispatcher: Any) -> Any:
    """Left alone, Numba compiles a function anew for each constant, and each width of integer, that it is given."""
    types, usual = _numba().types, dispatcher.get_call_template

    def widened(kind: Any) -> Any:
        return types.int64 if isinstance(kind, types.Integer) and kind.signed else types.unliteral(kind)

    dispatcher.get_call_template = lambda arguments, named: usual(tuple(map(widened, arguments)), named)
    return dispatcher


def _digest(folder: Path) -> str:
    """Of the sources in a function's folder and those that it may call. No kernel calls another."""
    kernels = () if folder.parent.parent == LAWS and folder.name == "kernel" else LAWS.glob("*/kernel/*.py")
    sources = sorted({*filter(Path.is_file, folder.glob("*.py")), LAWS / "arrays.py", Path(__file__), *kernels})
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


_own_digest = cache(_digest)


def _frozen(function: Any) -> str:
    """A digest of what Numba builds into a function's code: the values and functions that it names, from any file."""
    digest, waiting, seen = hashlib.sha256(), [function], dict[int, object]()
    for value in waiting:  # It grows on the way.
        value = value._function if isinstance(value, _Compiled) else getattr(value, "py_func", value)
        if inspect.isfunction(value):
            if id(value) not in seen and not str(value.__module__).startswith(("emurail.", "numpy", "numba")):
                seen[id(value)] = value
                waiting += [*_named_by(value), value.__defaults__]
        elif isinstance(value, tuple):
            waiting += [repr(getattr(value, "_fields", len(value))), *value]
        elif isinstance(value, EnumMeta):
            digest.update(repr(list(value)).encode())
        elif not inspect.ismodule(value):
            with suppress(Exception):  # What cannot be pickled is no constant to Numba.
                digest.update(pickle.dumps(getattr(value, "_fields", value)))
    return digest.hexdigest()


def _named_by(function: Any) -> list[object]:
    """A function's code and literals, and the values of the globals, module attributes and free variables in it."""
    codes, found = [function.__code__], list[object]()
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
        found += [code.co_code, code.co_names]
        found += [repr(sorted(map(repr, each))) if isinstance(each, frozenset) else each for each in code.co_consts]
    names = list(dict.fromkeys(name for code in codes for name in code.co_names))
    found = [each for each in found if not inspect.iscode(each)]
    found += [cell.cell_contents for cell in function.__closure__ or ()]
    found += [function.__globals__[name] for name in names if name in function.__globals__]
    modules = []
    for value in found:
        if inspect.ismodule(value) and value not in modules:
            modules.append(value)
            found += [vars(value)[name] for name in names if name in vars(value)]
    return found


def _cache_of(function: Callable[..., object], sources: str, constants: str) -> Any:
    """Numba checks a function's own file only, though it compiles in what that calls from other files."""
    import numpy
    from numba import __version__, config
    from numba.core.caching import FunctionCache

    key = hashlib.sha256(f"{sources} {__version__} {numpy.__version__} {config.BOUNDSCHECK}".encode()).hexdigest()[:16]

    class Cache(FunctionCache):  # type: ignore[misc]
        def _index_key(self, *arguments: object) -> object:
            """Where the key's folder cannot be made, Numba takes one that all keys share."""
            return key, constants, super()._index_key(*arguments)

        def load_overload(self, *arguments: object) -> object:
            with suppress(Exception):  # Unpickling a damaged file can raise anything.
                return super().load_overload(*arguments)
            with suppress(OSError):
                self.flush()
            return None

        def save_overload(self, *arguments: object) -> None:
            """Two processes at once could give one file to code for different types, or for different processors."""
            from filelock import FileLock

            lock = FileLock(Path(self.cache_path, "lock"), timeout=PATIENCE)
            with suppress(OSError, NotImplementedError), lock:  # A disk may be full, or have no locks.
                super().save_overload(*arguments)

    usual = config.CACHE_DIR
    config.CACHE_DIR = str(Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("emurail")) / key)
    try:
        return Cache(function)
    finally:
        config.CACHE_DIR = usual


@cache
def _numba() -> Any:
    import numba
    from numba.core import event

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, started: event.Event) -> None:
            dispatcher = started.data["dispatcher"]
            if not dispatcher.targetoptions.get("no_cpython_wrapper"):  # A subroutine is part of its caller's code.
                _report_compile(dispatcher.py_func.__module__.rpartition(".")[0])

        def on_end(self, ended: event.Event) -> None:
            pass

    event.register("numba:compile", Listener())
    return numba


@cache
def _report_compile(package: str) -> None:
    if package.startswith("emurail.") and package != __package__:  # What kernels share is part of each.
        for watcher in compile_watchers:
            watcher(package)
