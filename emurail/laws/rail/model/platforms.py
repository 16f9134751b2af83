"""Platforms on a drawn map: how long they are, and where a long train draws up at them."""

from collections.abc import Sequence

from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.model.network import Network


def _cells_behind(network: Network, places: Sequence[int], most: int) -> tuple[dict[int, int], set[int]]:
    """For each of a station's places, how many of its cells lie in a row up to there; and the places that end a row."""
    own = set(places)
    onward = {
        place: [after for after in network.successors[place].tolist() if after in own]
        for place in places
        if network.places["back"][place] != NOWHERE  # A row ends at a dead end.
    }
    counts = dict.fromkeys(places, 1)
    for _ in range(min(most, len(places))):
        for place, afters in onward.items():
            for after in afters:
                counts[after] = min(most, max(counts[after], counts[place] + 1))
    return counts, {place for place in places if not onward.get(place)}


def stopping_places(network: Network, places: Sequence[int], length: int) -> list[int]:
    """Those of a station's places at which a train of this length is at the platform as far as it fits."""
    if length == 1:
        return list(places)
    counts, ends = _cells_behind(network, places, length)
    return [place for place in places if counts[place] == length or place in ends]


def longest_platform(network: Network, places: Sequence[int], most: int) -> int:
    """The most cells that a station has in a row, counted up to `most`."""
    return max(_cells_behind(network, places, most)[0].values(), default=0)
