"""Rounds of kill -9 at random moments. It fails unless each restart has all that the clients had seen."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

from server_crashes import crash_rounds

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as state:
        witness = crash_rounds(state, asked.rounds, asked.seed)
    print(f"{asked.rounds} rounds lost nothing, up to tick {witness.tick:,} and with {len(witness.made)} things built")
    for what, count in witness.counts.items():
        print(f"{count:5}  {what}")
