"""The `compiled`, `lean` and `subroutine` decorators, which wrap Numba.

Numba is imported only when compiled code first runs. The machine code is cached on disk, and unlike Numba's own cache,
this one notices a change to any kernel source.
"""

import gc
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
T = TypeVar("T", bound=type)

LAWS = Path(__file__).parent
LOCK_TIMEOUT = 10  # Seconds for another process to finish writing to the cache.
COMPILING_THRESHOLD = 500_000  # Objects. At the usual threshold, collecting garbage takes a sixth of Numba's time.

# Each is called with the name of a package when its code has to be compiled, because the cache lacks it.
compile_watchers: list[Callable[[str], None]] = []
_new_references: list[type] = []  # The `by_reference` classes that Numba has not been told of yet.


def compiling_message(what: str) -> str:
    return f"Compiling {what} for this machine. That takes up to a minute, and is kept for later runs."


def compiled(function: F) -> F:
    """Decorator: compile a function with Numba at its first call, and cache the machine code for later runs.

    The function has to be valid in Numba's nopython mode. It takes positional arguments only, may call other `compiled`
    and `lean` functions, and releases the GIL while it runs. Array indices are not checked.

    The cache is in the user's cache folder, or under `NUMBA_CACHE_DIR`. The function is compiled again when a `.py`
    file in its folder changes, or a constant or function that it uses from anywhere else. If the cache cannot be
    written, the function is compiled in every run.
    """
    return cast(F, update_wrapper(_Compiled(function), function))


def lean(function: F) -> F:
    """Decorator: like `compiled`, but faster, for a function that allocates no array.

    The function may read and write the arrays that it is given. It is inlined into its compiled callers, and a division
    by zero in it follows NumPy and raises no `ZeroDivisionError`.

    Numba's reference counting of arrays is turned off. In a small function the counting costs more than the work, and
    threads that share an array wait for one another to update its count.
    """
    return cast(F, update_wrapper(_Compiled(function, _nrt=False, error_model="numpy", forceinline=True), function))


def subroutine(function: F) -> F:
    """Decorator: like `lean`, but for a function that is too large to inline into each of its callers."""
    options = {"_nrt": False, "error_model": "numpy", "forceinline": False}
    return cast(F, update_wrapper(_Compiled(function, **options), function))


def by_reference(named_tuple: T) -> T:
    """Decorator for a large `NamedTuple` that only Python makes: compiled code gets it as a pointer, and reads fields.

    The functions that take it then compile about twice as fast.
    """
    _new_references.append(named_tuple)
    return named_tuple


def specialized(function: F, *arguments: object) -> F:
    """Compile a function for the exact types of these arguments, and return a version that skips the type check.

    For a tuple of many arrays, Numba's check takes as long as a small railway's tick. The caller must always pass
    arguments of the same types.
    """
    if _numba().config.DISABLE_JIT:
        return function
    return cast(F, cast(_Compiled, function)._dispatcher.compile(tuple(map(_numba().typeof, arguments))))


class SpecializedOnFirstCall:
    """A function that is `specialized` for the arguments of its first call. A copy waits for a first call again."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function
        self._specialized: Callable[..., object] | None = None

    def __call__(self, *arguments: object) -> None:
        if self._specialized is None:
            self._specialized = specialized(self._function, *arguments)
        self._specialized(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._function,)


class _Prefetch:
    """`prefetch(record)` makes the processor start to load a record that compiled code will read soon."""

    def __call__(self, record: object) -> None:
        """Outside compiled code it does nothing."""

    @property
    def _numba_type_(self) -> object:
        from emurail.laws import jit_prefetch

        return _numba().typeof(jit_prefetch.prefetch)


prefetch = _Prefetch()


class _Compiled:
    """The wrapper that `compiled` and `lean` return. It creates its Numba dispatcher on first use."""

    def __init__(self, function: Callable[..., object], **options: object) -> None:
        self._function = function
        self._options = {"no_cfunc_wrapper": True, **options}
        # Hash the sources now, as they may change before the first call. A user's module may be edited and
        # imported again, so only our own hashes are memoised.
        is_ours = str(function.__module__).startswith("emurail.")
        self._sources = (_own_digest if is_ours else _digest)(Path(inspect.getfile(function)).parent)
        self._is_ours = is_ours

    def __call__(self, *arguments: object) -> object:
        return self._dispatcher(*arguments)

    def __reduce__(self) -> str:
        """Pickle by name, like a plain function."""
        return self._function.__qualname__

    @property
    def _numba_type_(self) -> object:
        """Numba's hook for typing a global. It lets one compiled function call another."""
        return _numba().typeof(self._subroutine if "forceinline" in self._options else self._dispatcher)

    @cached_property
    def _subroutine(self) -> Any:
        """A dispatcher for compiled callers only, which is cached as part of their code.

        It has no Python entry point, and so compiles in half the time.
        """
        options = self._options | ({"pipeline_class": _subroutine_pipeline()} if self._is_ours else {})
        return _with_widened_arguments(_numba().njit(no_cpython_wrapper=True, **options)(self._function))

    @cached_property
    def _dispatcher(self) -> Any:
        if _numba().config.DISABLE_JIT:
            return self._function
        while _new_references:
            from emurail.laws.jit_references import register

            register(_new_references.pop())
        dispatcher = _numba().njit(nogil=True, **self._options)(self._function)
        with suppress(RuntimeError):  # No folder can be written to, or the function has no file. It runs uncached.
            dispatcher._cache = _cache_of(
                self._function, self._sources, "" if self._is_ours else _constants_digest(self._function)
            )
        return _with_widened_arguments(dispatcher)


@cache
def _subroutine_pipeline() -> type:
    """A Numba compiler that leaves a function as LLVM code, to be optimised only as a part of its callers.

    Otherwise each function is optimised and made into machine code again at every level of the calls above it.
    """
    from numba.core.codegen import JITCodeLibrary
    from numba.core.compiler import Compiler

    class Library(JITCodeLibrary):  # type: ignore[misc]
        def _optimize_functions(self, module: object) -> None:
            pass

        def _optimize_final_module(self) -> None:
            pass

        def _finalize_final_module(self) -> None:
            self._finalized = True

    class Pipeline(Compiler):  # type: ignore[misc]
        def compile_extra(self, function: Any) -> Any:
            self.state.library = Library(self.state.targetctx.codegen(), function.__qualname__)
            self.state.flags.no_compile = True
            result = super().compile_extra(function)
            entry_point = [None].count  # It is never called. Numba needs a built-in function as a key for the code.
            result.target_context.insert_user_function(entry_point, result.fndesc, [result.library])
            return result._replace(entry_point=entry_point)

    return Pipeline


def _with_widened_arguments(dispatcher: Any) -> Any:
    """Make a dispatcher treat signed integers as int64 and literals as their plain types.

    Otherwise Numba compiles the function again for each constant, and each width of integer, that it is given.
    """
    types, usual = _numba().types, dispatcher.get_call_template

    def widened(kind: Any) -> Any:
        return types.int64 if isinstance(kind, types.Integer) and kind.signed else types.unliteral(kind)

    dispatcher.get_call_template = lambda arguments, named: usual(tuple(map(widened, arguments)), named)
    return dispatcher


def _digest(folder: Path) -> str:
    """Hash a folder's sources and those in every `laws/*/kernel` folder. Such a folder never calls the others."""
    kernels = () if folder.parent.parent == LAWS and folder.name == "kernel" else LAWS.glob("*/kernel/*.py")
    sources = sorted({*filter(Path.is_file, folder.glob("*.py")), LAWS / "arrays.py", *LAWS.glob("jit*.py"), *kernels})
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


_own_digest = cache(_digest)


def _constants_digest(function: Any) -> str:
    """Hash what Numba builds into a function's code: the constants and functions that it names, from any file."""
    digest, waiting, seen = hashlib.sha256(), [function], dict[int, object]()
    for value in waiting:  # The loop appends to this list.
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
            with suppress(Exception):  # Numba does not treat an unpicklable value as a constant.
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
    """Return a Numba cache that is keyed by the given hashes and by the versions of Numba and NumPy.

    Numba's own cache checks only the function's file, though it compiles in what that calls from other files.
    """
    import numpy
    from numba import __version__, config
    from numba.core.caching import FunctionCache

    key = hashlib.sha256(f"{sources} {__version__} {numpy.__version__} {config.BOUNDSCHECK}".encode()).hexdigest()[:16]

    class Cache(FunctionCache):  # type: ignore[misc]
        def _index_key(self, *arguments: object) -> object:
            """Make the hash of the sources, and the constants, part of the key of a cache entry.

            Each hash has a cache folder of its own, but Numba falls back to a shared one if that cannot be made.
            """
            return key, constants, super()._index_key(*arguments)

        def load_overload(self, *arguments: object) -> object:
            with suppress(Exception):  # Unpickling a damaged file can raise anything.
                return super().load_overload(*arguments)
            with suppress(OSError):
                self.flush()
            return None

        def save_overload(self, *arguments: object) -> None:
            """Save under a lock, or two processes could use one file for different types or processors."""
            from filelock import FileLock

            lock = FileLock(Path(self.cache_path, "lock"), timeout=LOCK_TIMEOUT)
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
    """Import Numba, and register the listener that reports compilations to `compile_watchers`."""
    import numba
    from numba.core import event

    class Listener(event.Listener):  # type: ignore[misc]
        def __init__(self) -> None:
            self._thresholds: list[tuple[int, ...]] = []  # The garbage collector's, for each compilation under way.

        def on_start(self, started: event.Event) -> None:
            dispatcher = started.data["dispatcher"]
            self._thresholds.append(gc.get_threshold())
            gc.set_threshold(COMPILING_THRESHOLD)
            if not dispatcher.targetoptions.get("no_cpython_wrapper"):  # A subroutine is part of its caller's code.
                _report_compile(dispatcher.py_func.__module__.rpartition(".")[0])

        def on_end(self, ended: event.Event) -> None:
            if self._thresholds:
                gc.set_threshold(*self._thresholds.pop())

    event.register("numba:compile", Listener())
    return numba


@cache
def _report_compile(package: str) -> None:
    if package.startswith("emurail.") and package != __package__:  # Shared helpers count as their caller's.
        for watcher in compile_watchers:
            watcher(package)
