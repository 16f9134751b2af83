"""The cache of compiled code: never stale, and never in the way."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from helpers import write

import emurail

TOP = """
    import emurail
    from low import step

    @emurail.compiled
    def walk(start):
        return step(start)
"""


def put_low(stride):
    write("own/low.py", f"import emurail\n@emurail.lean\ndef step(start):\n    return start + {stride}\n")


@pytest.fixture
def fresh(monkeypatch, tmp_path):
    """Imports two files anew, as a sweep does for each job, and gives the function that calls from one to the other."""
    write("own/top.py", TOP)
    put_low(1)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path / "own")

    def forget():
        for name in ("top", "low"):
            sys.modules.pop(name, None)

    def load():
        forget()
        return __import__("top").walk

    yield load
    forget()


def is_kept(walk, start=0):
    walk(start)
    return bool(walk._dispatcher.stats.cache_hits)


def test_code_is_kept_until_a_file_beside_it_changes(fresh):
    assert not is_kept(fresh()) and is_kept(fresh())
    put_low(2)
    assert fresh()(0) == 2


def test_a_file_that_changes_after_its_import_leaves_no_old_code_behind(fresh):
    walk = fresh()
    put_low(2)
    assert (walk(0), fresh()(0)) == (1, 2)


def test_code_is_not_stale_where_numba_keeps_it_for_want_of_the_cache_folder(fresh):
    write("cache", "A file is in the way.")
    assert not is_kept(fresh()) and is_kept(fresh())
    put_low(2)
    assert fresh()(0) == 2


def test_another_numpy_has_code_of_its_own(fresh, monkeypatch):
    fresh()(0)
    monkeypatch.setattr(np, "__version__", "2.0.99")
    assert not is_kept(fresh())


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("size", [0, 40])
def test_a_damaged_file_is_made_again(fresh, suffix, size):
    fresh()(0)
    os.truncate(next(Path("cache").rglob(f"*.{suffix}")), size)
    assert fresh()(0) == 1 and is_kept(fresh())


def test_code_that_cannot_be_written_runs_all_the_same(fresh):
    fresh()(0)
    (file,) = Path("cache").rglob("*.nbc")
    file.unlink()
    file.mkdir()
    assert fresh()(0) == 1


def test_code_without_a_file_runs():
    names = {"emurail": emurail, "__name__": "__main__"}
    exec("@emurail.compiled\ndef twice(number): return 2 * number", names)
    assert names["twice"](4) == 8


def test_two_that_write_at_once_keep_their_code_apart(fresh, monkeypatch):
    """Each reads the index before the other has written it, if it can. Threads stand in for processes."""
    from numba.core.caching import IndexDataCacheFile

    writers = []
    for start in (0, 0.5):
        walk = fresh()
        walk(start)
        writers.append((walk._dispatcher._cache.save_overload, *walk._dispatcher.overloads.items()))
    for file in Path("cache").rglob("*.nb?"):
        file.unlink()
    second, usual = threading.Thread(target=writers[1][0], args=writers[1][1]), IndexDataCacheFile._save_index

    def save_index(self, overloads):
        if not second.ident:
            second.start()
            second.join(0.5)
        usual(self, overloads)

    monkeypatch.setattr(IndexDataCacheFile, "_save_index", save_index)
    writers[0][0](*writers[0][1])
    second.join()
    assert is_kept(fresh(), 0) and is_kept(fresh(), 0.5)


@pytest.mark.slow
@pytest.mark.parametrize("switch", ["NUMBA_DISABLE_JIT", "NUMBA_BOUNDSCHECK"])
def test_numbas_switches_for_debugging_hold_in_spite_of_the_cache(fresh, switch):
    write("own/low.py", "import emurail\n@emurail.lean\ndef step(values):\n    return values[1]\n")
    fresh()(np.zeros(2))
    words = [sys.executable, "-c", "import numpy, top; top.walk(numpy.zeros(2)[:1])"]
    done = subprocess.run(words, cwd="own", env=os.environ | {switch: "1"}, capture_output=True, text=True)
    assert "IndexError" in done.stderr
