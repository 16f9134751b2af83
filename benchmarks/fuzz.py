"""A long run of the fuzzers in tests/support/fuzzers.py. It exits with 1 if any input was a fault.

A seed always gives the same input. `--only NAME --first SEED --count 1 --keep DIR` leaves that input in DIR.
"""

import argparse
import contextlib
import faulthandler
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

import fuzzers

SLOW = 5  # Seconds of processor time.
MEMORY = 3 * 2**30  # Bytes of address space, past which an input gets a MemoryError.
STUCK = 120  # Seconds. Compiled code heeds no signal, so the run can only be ended.


class TooSlow(BaseException):
    """No `Exception`, or a reader could take it for damage in its file."""


def give_up(number: int, frame: object) -> None:
    raise TooSlow(f"it took more than {SLOW} s")


def run(name: str, seeds: range, seconds: float) -> int:
    """Prints one fuzzer's counts and the first fault from each place, and returns how many faults there were."""
    accepted = refused = 0
    faults: Counter[str] = Counter()
    slowest, end = (0.0, seeds.start), time.process_time() + seconds
    for seed in seeds:
        start = time.process_time()
        if start > end:
            break
        faulthandler.dump_traceback_later(STUCK, exit=True)
        signal.setitimer(signal.ITIMER_PROF, SLOW)
        try:
            good, bad = fuzzers.attempt(name, seed)
            accepted, refused = accepted + good, refused + bad
        except (Exception, TooSlow) as fault:
            signal.setitimer(signal.ITIMER_PROF, 0)
            frames = [each for each in traceback.extract_tb(fault.__traceback__) if each.name != "give_up"]
            place = " < ".join(f"{Path(each.filename).name}:{each.lineno}" for each in frames[:-5:-1])
            told = "".join(traceback.format_exception_only(fault))
            kind = place + told[-30:] * isinstance(fault, AssertionError)
            faults[kind] += 1
            if faults[kind] == 1:
                print(f"FAULT in {name}, seed {seed}, at {place}\n{told[:600]}", flush=True)
        signal.setitimer(signal.ITIMER_PROF, 0)
        slowest = max(slowest, (time.process_time() - start, seed))
    print(
        f"{name}: {accepted + refused + faults.total():,} inputs, {accepted:,} accepted, {refused:,} refused, "
        f"{faults.total():,} faults. The slowest was seed {slowest[1]}, at {slowest[0]:.2f} s.",
        flush=True,
    )
    return faults.total()


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", choices=fuzzers.FUZZERS, action="append")
parser.add_argument("--first", type=int, default=0, help="the first seed")
parser.add_argument("--count", type=int, default=1_000_000, help="the most seeds for each fuzzer")
parser.add_argument("--seconds", type=float, default=120, help="the most processor time for each fuzzer")
parser.add_argument("--keep", type=Path, help="a folder to work in, in place of a temporary one")
arguments = parser.parse_args()

signal.signal(signal.SIGPROF, give_up)
with tempfile.TemporaryDirectory() as scratch:
    folder = arguments.keep or Path(scratch)
    folder.mkdir(exist_ok=True)
    with contextlib.chdir(folder):
        fuzzers.warm_up()
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, resource.getrlimit(resource.RLIMIT_AS)[1]))
        seeds = range(arguments.first, arguments.first + arguments.count)
        found = sum(run(name, seeds, arguments.seconds) for name in arguments.only or fuzzers.FUZZERS)
print(f"The most memory in use was {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB.")
sys.exit(bool(found))
