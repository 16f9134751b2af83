"""One running episode, stepped by the rail kernel as a batch of one."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, TypeVar

import numpy as np

from emurail.flatland.io.conversion import set_motion
from emurail.laws.arrays import NEVER, outcomes_for
from emurail.laws.rail.kernel.batch_episodes import METRICS, REPORT, measure_episode, report_changes, step_worlds
from emurail.laws.rail.kernel.faults import break_train
from emurail.laws.rail.kernel.records import NOWHERE, TrainState
from emurail.laws.rail.model.arrays import RailArrays
from emurail.laws.rail.model.batch import BatchMaps, EpisodeStart, status_for, workspace_for
from emurail.laws.rail.model.timetable import RailSettings

V = TypeVar("V")
STATES, DONE = tuple(TrainState), TrainState.DONE.value


class Memo(dict[int, V]):
    """A dict that computes missing values with a function. A hit costs no more than a dict lookup."""

    def __init__(self, function: Callable[[int], V]) -> None:
        self._function = function

    def __missing__(self, key: int) -> V:
        value = self[key] = self._function(key)
        return value


class Episode:
    """The state of a `RailEnv`'s episode: the kernel's arrays, and Python copies of the values that agents report."""

    def __init__(self, arrays: RailArrays, step: int, limit: int | None, malfunctions: Sequence[int]) -> None:
        self.version = 0  # It rises with every change, so that observations know when they are out of date.
        self._limit = limit
        self.replace(arrays, step, malfunctions)

    def replace(self, arrays: RailArrays, step: int, malfunctions: Sequence[int]) -> None:
        """Go on with other arrays. The episode stays the same object, since scripts share its agents."""
        self.rail_arrays, self.step = arrays, step
        self.has_edits = False  # Whether a script has assigned to an agent, and the arrays do not have that yet.
        self.malfunctions = list(malfunctions)  # How many each train has had.
        self.states: dict[int, TrainState] = {}  # By handle, as are the next four.
        self.speeds: dict[int, Fraction] = {}
        self.downtimes: dict[int, int] = {}
        self._action_required: dict[int, bool] = {}
        self._earlier: dict[int, tuple[int, TrainState, Fraction]] = {}  # The step of the last change, and before it.
        self.arrivals: list[int] = []  # The handles of the trains that are done.
        self._build_views()
        self.refresh()
        self.old_places = [NOWHERE] * len(self.places)

    def _build_views(self) -> None:
        """Set up a batch of one as views of the railway's own arrays."""
        trains = self.rail_arrays.trains
        self.maps = BatchMaps([EpisodeStart(self.rail_arrays, self.step, self._limit, range(len(trains)))])
        self.railways, self._outcomes = self.maps.starts, outcomes_for(1, len(trains))
        self.configurations = Memo(self.rail_arrays.track.square_and_heading)
        self._known, self._changes = np.full(len(trains), NOWHERE, REPORT), np.zeros(len(trains), REPORT)
        self._places, self._no_rewards = trains["place"], dict.fromkeys(range(len(trains)), 0.0)
        self._rewards, self._workspace = trains["reward"], workspace_for(self.railways)
        self._status = status_for(self.railways, 0)
        units = trains["unit"].tolist()
        fractions = {unit: Memo(partial(Fraction, denominator=unit)) for unit in set(units)}
        self._fractions = [fractions[unit] for unit in units]

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Rebuild the views after copying or unpickling, so that they refer to the copy's own arrays."""
        vars(self).update(state)
        self._build_views()

    def refresh(self, has_stepped: bool = False) -> None:
        """Update the Python copies of states, speeds, downtimes and places from the arrays."""
        count = report_changes(self.rail_arrays.trains, self.step, self._known, self._changes)
        for handle, state, speed, downtime, action_required in self._changes[:count].tolist():
            if state == DONE and self.states.get(handle) != DONE:
                self.arrivals.append(handle)
            if has_stepped:
                self._earlier[handle] = self.step, self.states[handle], self.speeds[handle]
            self.states[handle], self.speeds[handle] = STATES[state], self._fractions[handle][speed]
            self.downtimes[handle], self._action_required[handle] = downtime, action_required
        self.places: list[int] = self._places.tolist()
        self.version += 1

    @property
    def limit(self) -> int | None:
        return self._limit

    @limit.setter
    def limit(self, limit: int | None) -> None:
        self._limit, self.railways.episodes["limit"] = limit, NEVER if limit is None else min(limit, NEVER)

    def adopt(self, settings: RailSettings) -> None:
        """Carry on with another acceleration, braking or reward factors."""
        progresses = [self.progress(handle) for handle in range(len(self.speeds))]
        self.rail_arrays.adopt(settings)
        for handle, (speed, progress) in enumerate(zip(self.speeds.values(), progresses, strict=True)):
            set_motion(self.rail_arrays, handle, speed, progress)
        self._build_views()

    def before_last_step(self, handle: int) -> tuple[TrainState, Fraction]:
        """Return the state and the speed that a train had then."""
        earlier = self._earlier.get(handle)
        return earlier[1:] if earlier and earlier[0] == self.step else (self.states[handle], self.speeds[handle])

    def metrics(self) -> dict[str, float]:
        """Return the metrics of `emurail run`, with the default rewards, once the episode has ended."""
        totals, horizon = self.rail_arrays.trains["score"].copy(), self._limit or self.step
        values = measure_episode(self.railways, 0, self._status.waits, self._status.sections, totals, horizon)
        return dict(zip(METRICS, values, strict=True))

    def progress(self, handle: int) -> Fraction:
        return self._fractions[handle][int(self.rail_arrays.trains[handle]["progress"])]

    def break_down(self, handle: int, duration: int) -> None:
        """Break a train down for `duration` steps, from the next step on.

        A train that is already broken is not changed.
        """
        self.malfunctions[handle] += break_train(self.rail_arrays.trains, handle, self.step + 1, duration)

    def advance(self, codes: bytearray) -> tuple[dict[int, float], bool]:
        """Run one step with an action code for each train. Return the rewards, and whether the episode has ended."""
        step_worlds(
            self.railways, np.frombuffer(codes, np.int8)[None], self._outcomes, self._status, self._workspace, 0, 1
        )
        self.step += 1
        self.old_places = self.places
        self.refresh(has_stepped=True)
        rewards = self._rewards.tolist()
        return dict(enumerate(rewards)) if any(rewards) else self._no_rewards.copy(), bool(self._outcomes.ended[0])

    def info(self) -> dict[str, dict[int, Any]]:
        return {
            "action_required": self._action_required.copy(),
            "malfunction": self.downtimes.copy(),
            "speed": self.speeds.copy(),
            "state": self.states.copy(),
        }
