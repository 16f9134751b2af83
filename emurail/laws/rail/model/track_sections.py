"""Roads: the runs of plain track between switches, crossings and dead ends. A platform or a bridge splits none."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.model import tiles
from emurail.laws.rail.model.grid_layout import GridLayout


class Road(NamedTuple):
    """A run of plain track, in one direction. `origin` and `end` are the cells just before and after it."""

    places: list[int]
    origin: int
    end: int


def _plain_places(track: GridLayout) -> set[int]:
    kinds, kind_of = np.unique(track.codes, return_inverse=True)
    arms = np.array([len(tiles.arms(code)) for code in kinds.tolist()])[kind_of]
    is_plain = (arms == 2) | (track.bridges & (track.codes == tiles.CROSSING))
    return set(
        np.flatnonzero(
            is_plain[track.network.places["cell"]] & track.network.on_track & ~track.network.places["switch"]
        ).tolist()
    )


def roads_of(track: GridLayout) -> list[Road]:
    """List every road, once in each direction. A circle with no switch is a road too, without ends."""
    plain, onward, back = (
        _plain_places(track),
        track.network.places["forward"].tolist(),
        track.network.places["back"].tolist(),
    )
    before = {place: NOWHERE if back[place] == NOWHERE else onward[back[place]] for place in plain}
    roads = []
    for first in sorted(plain, key=lambda place: (before[place] in plain, place)):
        places, place = [], first
        while place in plain:
            plain.remove(place)
            places.append(place)
            place = onward[place]
        if places:
            roads.append(Road(places, track.network.cell_of(before[first]), track.network.cell_of(place)))
    return roads


def mark_sections(track: GridLayout) -> None:
    """Set each place's `section`, for the interlock.

    A section is a road, together with the switches before it from which a train can only go on into that road.
    """
    places = track.network.places
    for road in roads_of(track):
        own, reverse = min(road.places), min(places["back"][road.places])
        places["section"][road.places] = 2 * places["resource"][min(own, reverse)] + (own > reverse)
    is_bound = track.network.on_track & ~places["switch"] & (places["forward"] != NOWHERE) & (places["back"] != NOWHERE)
    approaches = np.flatnonzero(is_bound & (places["section"] == NOWHERE))
    while (known := places["section"][places["forward"][approaches]] != NOWHERE).any():
        places["section"][approaches[known]] = places["section"][places["forward"][approaches[known]]]
        approaches = approaches[~known]


def keep_right(track: GridLayout) -> None:
    """Apply `KEEP-RIGHT`: where exactly two roads join the same two cells, mark the left one as `no_entry`."""
    between: defaultdict[tuple[int, int], list[Road]] = defaultdict(list)
    for road in roads_of(track):
        between[road.origin, road.end].append(road)
    for (origin, end), pair in between.items():
        if len(pair) == 2 and origin != end and NOWHERE not in (origin, end):
            down, across = track.squares[end] - track.squares[origin]
            rightness = [
                track.squares[track.network.cells_of(road.places)].mean(axis=0) @ (across, -down) for road in pair
            ]
            if rightness[0] != rightness[1]:
                track.network.places["no_entry"][pair[np.argmin(rightness)].places[0]] = True
