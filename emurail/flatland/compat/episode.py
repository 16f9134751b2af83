"""One episode on the arrays of a batch, with what Flatland's interface reports kept as plain values."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, TypeVar

import numpy as np

from emurail.flatland.io.conversion import set_motion
from emurail.laws.arrays import NEVER, outcomes_for
from emurail.laws.rail.kernel.episodes import REPORT, report_changes, step_worlds
from emurail.laws.rail.kernel.faults import break_train
from emurail.laws.rail.kernel.records import NOWHERE, TrainState
from emurail.laws.rail.model.arrays import RailArrays
from emurail.laws.rail.model.batch import BatchMaps, EpisodeStart, workspace_for
from emurail.laws.rail.model.timetable import RailSettings

V = TypeVar("V")
STATES, DONE = tuple(TrainState), TrainState.DONE.value


class Memo(dict[int, V]):
    """A function's values, at the speed of a look-up."""

    def __init__(self, function: Callable[[int], V]) -> None:
        self._function = function

    def __missing__(self, key: int) -> V:
        value = self[key] = self._function(key)
        return value


class Episode:
    def __init__(self, stock: RailArrays, step: int, limit: int | None, malfunctions: Sequence[int]) -> None:
        self.stock, self.step, self._limit = stock, step, limit
        self.malfunctions = list(malfunctions)  # How many each train has had.
        self.states: dict[int, TrainState] = {}  # By handle, as are the next three.
        self.speeds: dict[int, Fraction] = {}
        self.downtimes: dict[int, int] = {}
        self._deciding: dict[int, bool] = {}
        self.arrivals: list[int] = []  # The handles of the trains that are done.
        self.version = 0  # It rises with every change, so that observations know when they are out of date.
        self._lay_out()
        self.take_stock()
        self.old_places = [NOWHERE] * len(self.places)

    def _lay_out(self) -> None:
        """The batch is a view of the stock's own arrays."""
        trains = self.stock.trains
        self.maps = BatchMaps([EpisodeStart(self.stock, self.step, self._limit, range(len(trains)))])
        self.railways, self._outcomes = self.maps.starts, outcomes_for(1, len(trains))
        self.configurations = Memo(self.stock.track.square_and_heading)
        self._known, self._changes = np.full(len(trains), NOWHERE, REPORT), np.zeros(len(trains), REPORT)
        self._places, self._no_rewards = trains["place"], dict.fromkeys(range(len(trains)), 0.0)
        self._rewards, self._workspace = trains["reward"], workspace_for(self.railways)
        units = trains["unit"].tolist()
        fractions = {unit: Memo(partial(Fraction, denominator=unit)) for unit in set(units)}
        self._fractions = [fractions[unit] for unit in units]

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy needs views of its own arrays."""
        vars(self).update(state)
        self._lay_out()

    def take_stock(self) -> None:
        count = report_changes(self.stock.trains, self.step, self._known, self._changes)
        for handle, state, speed, downtime, deciding in self._changes[:count].tolist():
            if state == DONE and self.states.get(handle) != DONE:
                self.arrivals.append(handle)
            self.states[handle], self.speeds[handle] = STATES[state], self._fractions[handle][speed]
            self.downtimes[handle], self._deciding[handle] = downtime, deciding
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
        self.stock.adopt(settings)
        for handle, (speed, progress) in enumerate(zip(self.speeds.values(), progresses, strict=True)):
            set_motion(self.stock, handle, speed, progress)
        self._lay_out()

    def progress(self, handle: int) -> Fraction:
        return self._fractions[handle][int(self.stock.trains[handle]["progress"])]

    def break_down(self, handle: int, duration: int) -> None:
        """From the next step on."""
        self.malfunctions[handle] += break_train(self.stock.trains, handle, self.step + 1, duration)

    def advance(self, codes: bytearray) -> tuple[dict[int, float], bool]:
        """One step. Returns the rewards, and whether the episode has ended."""
        step_worlds(self.railways, np.frombuffer(codes, np.int8)[None], self._outcomes, self._workspace, 0, 1)
        self.step += 1
        self.old_places = self.places
        self.take_stock()
        rewards = self._rewards.tolist()
        return dict(enumerate(rewards)) if any(rewards) else self._no_rewards.copy(), bool(self._outcomes.ended[0])

    def info(self) -> dict[str, dict[int, Any]]:
        return {
            "action_required": self._deciding.copy(),
            "malfunction": self.downtimes.copy(),
            "speed": self.speeds.copy(),
            "state": self.states.copy(),
        }
