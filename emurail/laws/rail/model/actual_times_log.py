"""What has happened on the trains' present journeys: their actual times, and what they lost time to."""

from collections import Counter, defaultdict

import numpy as np

from emurail.laws.rail.kernel.records import NOWHERE


class TripLog:
    """Times are ticks, or NOWHERE for what has not happened. Saves keep the log, and the digest leaves it out."""

    def __init__(self, trains: int, legs: int) -> None:
        self.starts = np.full(trains, NOWHERE, np.int64)  # By handle: its departure.
        self.stops = np.full((legs, 2), NOWHERE, np.int64)  # By leg: the arrival at its stop, and the departure.
        self.losses: defaultdict[int, Counter[str]] = defaultdict(Counter)  # By handle: ticks by cause, in words.

    def clear(self, handle: int, first_leg: int, last_leg: int) -> None:
        self.starts[handle] = self.stops[first_leg:last_leg] = NOWHERE
        self.losses.pop(handle, None)

    def times(self, handle: int, first_leg: int, last_leg: int) -> list[int]:
        """A journey's times so far in one list: its departure, then each stop's arrival and departure."""
        times = [self.starts.item(handle), *self.stops[first_leg:last_leg].ravel().tolist()]
        while times and times[-1] == NOWHERE:
            times.pop()
        return times

    def set_times(self, handle: int, first_leg: int, last_leg: int, times: list[int]) -> None:
        """Restore what `times` returned. Any for stops that the journey no longer has are dropped."""
        at_stops = times[1 : 1 + 2 * (last_leg - first_leg)]
        self.starts[handle] = times[0]
        self.stops[first_leg:last_leg].flat[: len(at_stops)] = at_stops
