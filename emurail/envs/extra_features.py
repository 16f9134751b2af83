"""The features that follow a train's vector observation in worlds with long trains, passengers or connections."""

from emurail.errors import EmurailError
from emurail.laws.arrays import Floats, Integers
from emurail.laws.jit import SpecializedOnFirstCall
from emurail.laws.rail.kernel.array_bundles import Railways
from emurail.laws.rail.kernel.length_observation import observe_lengths
from emurail.laws.rail.kernel.passenger_observation import PASSENGER_FEATURES, Scale, observe_passengers
from emurail.laws.rail.model.batch import BatchMaps, risk_scratch
from emurail.world.clock import HOUR


class ExtraFeatures:
    """Writes the features of length, and then those of passengers, into observations from the index `first` on.

    A batch has each kind if any of the maps that it was made with needs it.

    Attributes:
        names: The name of each feature. There are none for most worlds.
    """

    def __init__(self, maps: BatchMaps, first: int, normalised: bool, threads: int) -> None:
        self._has_lengths, self._has_passengers = maps.has_long_trains(), maps.has_passengers()
        exits = range(maps.most_exits if maps.is_described else 0)
        lengths = ("train_length", *(f"exit{number}.too_short" for number in exits)) if self._has_lengths else ()
        self.names = (*lengths, *(PASSENGER_FEATURES if self._has_passengers else ()))
        self._first_of_lengths, self._first_of_passengers, self._threads = first, first + len(lengths), threads
        self._scale = Scale(normalised, HOUR / maps.tick_seconds if maps.is_described else 0.0)

    def check_fit(self, maps: BatchMaps, index: int) -> None:
        """Raise `EmurailError` if a later map needs features that these observations have no room for."""
        for what, is_needed, is_there in (
            ("long trains", maps.has_long_trains(index), self._has_lengths),
            ("passengers or connections", maps.has_passengers(index), self._has_passengers),
        ):
            if is_needed and not is_there:
                raise EmurailError(
                    f"a later world has {what} and the first has none, so the observations have no features for them. "
                    "Make the environment with such a world, or with a list that has one."
                )

    def bind(self, railways: Railways) -> None:
        """Take up a batch's arrays."""
        self._railways, self._risks = railways, [risk_scratch(railways) for _ in range(self._threads)]
        self._observe_lengths = SpecializedOnFirstCall(observe_lengths)
        self._observe_passengers = SpecializedOnFirstCall(observe_passengers)

    def observe(self, handles: Integers, worlds: Integers, out: Floats, thread: int) -> None:
        railways, scale = self._railways, self._scale
        if self._has_lengths:
            self._observe_lengths(railways, scale.normalised, self._first_of_lengths, handles, worlds, out)
        if self._has_passengers:
            risks = self._risks[thread]
            self._observe_passengers(railways, scale, risks, self._first_of_passengers, handles, worlds, out)
