"""A case of the course: its `.pkl` file, the deadlines beside it, and the breakdowns that it will have."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emurail.errors import EmurailError
from emurail.flatland.io.reader import read_scenario
from emurail.flatland.io.safe_unpickler import read_file
from emurail.flatland.io.scenario import Cell, MalfunctionParameters, Scenario
from emurail.language.source_files import is_litter
from emurail.laws.arrays import Integers

QUESTIONS = (1, 2, 3)
MOST_TRAINS = 10_000
LONGEST_RUN = 10**7  # In timesteps.
SEED = 1  # The evaluator's, for the breakdowns of every case.
FIRST_DRAW = 2  # The timestep from which breakdowns are drawn again, after the draw before planning.


@dataclass(frozen=True)
class Journey:
    """One train's start, initial heading and target."""

    start: Cell
    heading: int
    target: Cell


@dataclass(frozen=True)
class Case:
    """A test case, as read for one question. Only question 3 has deadlines and breakdowns."""

    name: str
    question: int
    grid: Integers
    journeys: Sequence[Journey]  # By handle, as are the deadlines.
    deadlines: Sequence[int | None]
    law: MalfunctionParameters  # The rate and durations of breakdowns.
    limit: int  # How many timesteps may be run.

    def breakdowns(self) -> Iterator[dict[int, int]]:
        """Yield, for each timestep from -1, the duration of each breakdown that begins in it, by handle.

        Trains that have arrived still draw random numbers, so every planner meets the same breakdowns.
        """
        rng, (rate, least, most) = np.random.default_rng(SEED), self.law
        chance, repaired_at = 1 - math.exp(-rate), [-1] * len(self.journeys)
        for timestep in range(-1, self.limit):
            new_breakdowns = {}
            if rate and not 0 <= timestep < FIRST_DRAW:
                for handle in range(len(repaired_at)):
                    if repaired_at[handle] <= timestep and rng.random() < chance:
                        new_breakdowns[handle] = int(rng.integers(least, most + 1)) + 1
                        repaired_at[handle] = timestep + new_breakdowns[handle]
            yield new_breakdowns


def step_limit(rule: str | int, height: int, width: int) -> int:
    """Return a map's limit in timesteps, by the rule "evaluator" or "handout", or from a number."""
    named = {"evaluator": 8 * (width + height), "handout": 3 * width * height // 2}
    if rule in named:
        return named[str(rule)]
    if not (re.fullmatch("[0-9]{1,9}", str(rule)) and 1 <= int(rule) <= LONGEST_RUN):
        raise EmurailError(f"a limit is evaluator, handout, or from 1 to {LONGEST_RUN:,} timesteps, not {rule!r:.40}")
    return int(rule)


def find_cases(given: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Expand files and folders to a list of case files. A folder stands for the `.pkl` files in it, at any depth."""
    files = []
    for path in map(Path, given):
        found = sorted(files_matching(path, "**/*.pkl"), key=_numbered) if path.is_dir() else [path]
        if not found:
            raise EmurailError(f"{path} has no .pkl file in it")
        files += found
    # A shell's `*` lists the deadlines along with their cases.
    cases = set(files)
    return [file for file in files if not (file.suffix == ".ddl" and file.with_suffix(".pkl") in cases)]


def files_matching(folder: Path, pattern: str) -> list[Path]:
    """Glob a folder, skipping litter such as the twin of each file that an archive made on macOS contains."""
    return [path for path in folder.glob(pattern) if not any(map(is_litter, path.relative_to(folder).parts))]


def _numbered(path: Path) -> str:
    """Return a sort key that puts test 10 after test 9."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(9), str(path))


def read_case(path: Path, question: int, limit: str | int = "evaluator", deadlines: Path | None = None) -> Case:
    """Read and validate a case. For question 3, read the deadlines too: by default, from the `.ddl` file beside it."""
    if question not in QUESTIONS:
        raise EmurailError(f"the questions are 1, 2 and 3, not {question!r:.40}")
    scenario = read_scenario(path)
    try:
        journeys = _journeys(scenario, question)
    except EmurailError as error:
        raise EmurailError(f"{path}: {error}") from error
    due: Sequence[int | None] = [None] * len(journeys)
    if question == 3:
        due = _read_deadlines(deadlines or path.with_suffix(".ddl"), len(journeys))
    law = scenario.malfunction_stream.parameters if question == 3 else MalfunctionParameters()
    name = f"{path.absolute().parent.resolve().name}/{path.stem}"
    return Case(name, question, scenario.grid, journeys, due, law, step_limit(limit, *scenario.grid.shape))


def _journeys(scenario: Scenario, question: int) -> list[Journey]:
    count, (height, width) = len(scenario.agents), scenario.grid.shape
    if not 1 <= count <= MOST_TRAINS:
        raise EmurailError(f"a case has from 1 to {MOST_TRAINS:,} trains, and this has {count:,}")
    if question == 1 and count > 1:
        raise EmurailError(f"question 1 is for one train, and this case has {count}. Is --question right?")
    journeys, starters = [], dict[Cell, int]()
    for handle, agent in enumerate(scenario.agents):
        (start, heading), targets = agent.waypoints[0][0], {each.position for each in agent.waypoints[-1]}
        if agent.top_speed != 1 or len(agent.waypoints) > 2 or len(targets) != 1 or heading is None:
            raise EmurailError(f"train {handle} does not run at speed 1 straight to one target, as the course's do")
        journey = Journey(start, heading, *targets)
        for row, column in (start, journey.target):
            if not (0 <= row < height and 0 <= column < width and scenario.grid[row, column]):
                raise EmurailError(f"train {handle} starts or ends at {(row, column)}, which is off the track")
        if not int(scenario.grid[start]) >> 12 - 4 * heading & 15:
            raise EmurailError(f"train {handle} starts at {start} with heading {heading}, off the track")
        if starters.setdefault(start, handle) != handle:
            raise EmurailError(
                f"trains {starters[start]} and {handle} both start at {start}, "
                "and the course puts every train on the map at timestep 0"
            )
        journeys.append(journey)
    return journeys


def _read_deadlines(path: Path, count: int) -> list[int]:
    try:
        deadlines = read_file(path)
    except OSError as error:
        raise EmurailError(f"{path}: {error.strerror}. Question 3 reads the deadlines from it.") from error
    except EmurailError as error:
        raise EmurailError(f"{path}: {error}") from error
    except Exception as error:  # The unpickler has no error of its own for most damage.
        raise EmurailError(f"{path}: this is not a pickled list of deadlines, or it is damaged") from error
    if not (isinstance(deadlines, list | tuple) and all(type(each) is int and 0 <= each < 2**62 for each in deadlines)):
        raise EmurailError(f"{path}: deadlines are a list of whole numbers from 0 up")
    if len(deadlines) != count:
        raise EmurailError(f"{path}: it has {len(deadlines)} deadlines, and its case has {count} trains")
    return list(deadlines)
