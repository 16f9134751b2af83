"""Steps generated worlds both compiled and interpreted, and compares them. It exits with 1 if any differ.

`--first SEED --count 1 --show` prints one of the worlds. With NUMBA_BOUNDSCHECK=1, every access to memory is checked.
"""

import argparse
import sys
from collections import Counter
from multiprocessing import Pool
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

from generated_worlds import generated_world, world_text
from twins import compare


def outcome_of(seed: int) -> tuple[int, str, int]:
    try:
        return seed, *compare(generated_world(seed), seed)
    except AssertionError as difference:
        return seed, f"differs: {str(difference)[:200]}", 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=10_000)
    parser.add_argument("--count", type=int, default=2_000)
    parser.add_argument("--processes", type=int)
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    if options.show:
        print(world_text(options.first))
    outcomes, steps = Counter[str](), 0
    with Pool(options.processes) as pool:
        for seed, outcome, taken in pool.imap(outcome_of, range(options.first, options.first + options.count), 10):
            outcomes[outcome.partition(":")[0]] += 1
            steps += taken
            if outcome.startswith("differs"):
                print(f"world {seed} {outcome}", flush=True)
    for outcome, count in outcomes.most_common():
        print(f"{count:6,} {outcome}")
    print(f"{steps:,} steps were compared")
    sys.exit(outcomes["differs"] > 0)


if __name__ == "__main__":
    main()
