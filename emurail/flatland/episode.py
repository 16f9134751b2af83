"""One episode on the arrays of a batch, with what Flatland's interface reports kept as plain lists."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from operator import getitem
from typing import Any, TypeVar

import numpy as np

from emurail.flatland.layout import configuration_of, set_motion
from emurail.laws.rail.batching import Maps, Start, outcomes_for
from emurail.laws.rail.kernel.breakdowns import break_train
from emurail.laws.rail.kernel.episodes import REPORT_ROWS, report_trains, step_worlds
from emurail.laws.rail.kernel.records import NEVER, TrainState
from emurail.laws.rail.stock import Stock
from emurail.laws.rail.timetable import Settings

V = TypeVar("V")
STATES = tuple(TrainState)


class Memo(dict[int, V]):
    """A function's values, at the speed of a look-up."""

    def __init__(self, function: Callable[[int], V]) -> None:
        self._function = function

    def __missing__(self, key: int) -> V:
        value = self[key] = self._function(key)
        return value


class Episode:
    def __init__(self, stock: Stock, step: int, limit: int | None, malfunctions: Sequence[int]) -> None:
        self.stock, self.step, self._limit = stock, step, limit
        self.malfunctions = list(malfunctions)  # How many each train has had.
        self.places: list[int] = []
        self.version = 0  # It rises with every change, so that observations know when they are out of date.
        self._lay_out()
        self.take_stock()
        self.old_places = [-1] * len(self.places)

    def _lay_out(self) -> None:
        """The batch is a view of the stock's own arrays."""
        trains = self.stock.trains
        self.maps = Maps([Start(self.stock, self.step, self._limit, range(len(trains)))])
        self.railways, self._outcomes = self.maps.starts, outcomes_for(1, len(trains))
        self.configurations = Memo(partial(configuration_of, self.stock.track))
        self._report = np.zeros((REPORT_ROWS, len(trains)), np.int64)
        self._rewards = trains["reward"]
        units = trains["unit"].tolist()
        fractions = {unit: Memo(partial(Fraction, denominator=unit)) for unit in set(units)}
        self._fractions = [fractions[unit] for unit in units]

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy needs views of its own arrays."""
        vars(self).update(state)
        self._lay_out()

    def take_stock(self) -> None:
        report_trains(self.stock.trains, self.step, self._report)
        states, self.places, speeds, self.downtimes, self._deciding = self._report.tolist()
        self.states = [STATES[state] for state in states]
        self.speeds: list[Fraction] = list(map(getitem, self._fractions, speeds))
        self.version += 1

    @property
    def limit(self) -> int | None:
        return self._limit

    @limit.setter
    def limit(self, limit: int | None) -> None:
        self._limit, self.railways.episodes["limit"] = limit, NEVER if limit is None else min(limit, NEVER)

    def adopt(self, settings: Settings) -> None:
        """Carry on with another acceleration, braking or reward factors."""
        progresses = [self.progress(handle) for handle in range(len(self.speeds))]
        self.stock.adopt(settings)
        for handle, (speed, progress) in enumerate(zip(self.speeds, progresses, strict=True)):
            set_motion(self.stock, handle, speed, progress)
        self._lay_out()

    def progress(self, handle: int) -> Fraction:
        return self._fractions[handle][int(self.stock.trains[handle]["progress"])]

    def break_down(self, handle: int, duration: int) -> None:
        """From the next step on."""
        self.malfunctions[handle] += break_train(self.stock.trains, handle, self.step + 1, duration)

    def advance(self, codes: bytearray) -> tuple[list[float], bool]:
        """One step. Returns the rewards, and whether the episode has ended."""
        step_worlds(self.railways, np.frombuffer(codes, np.int8)[None], self._outcomes, 0, 1)
        self.step += 1
        self.old_places = self.places
        self.take_stock()
        return self._rewards.tolist(), bool(self._outcomes.ended[0])

    def info(self) -> dict[str, dict[int, Any]]:
        return {
            "action_required": dict(enumerate(map(bool, self._deciding))),
            "malfunction": dict(enumerate(self.downtimes)),
            "speed": dict(enumerate(self.speeds)),
            "state": dict(enumerate(self.states)),
        }
