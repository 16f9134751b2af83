"""The attributes `closed` and `slowness`: copying them from a world's parts into the kernel's arrays."""

from collections.abc import Iterable

from emurail.laws.arrays import NEVER
from emurail.laws.rail.model.parts import TrackExit, TrackLocus, Train
from emurail.laws.rail.model.railway import Railway
from emurail.world.parts import Part, Zone

CLOSED, SLOWNESS = "closed", "slowness"
SLOWEST = 1_000_000


def notice(railway: Railway, part: Part, attribute: str) -> None:
    """Apply a change to a part's `closed` or `slowness`. Raises `ValueError` if the value is not valid there."""
    if isinstance(part, TrackExit):
        raise ValueError(f"{attribute} does nothing on a track exit. Give it to the cell at one end")
    if isinstance(part, Train):
        part["slowness"] = _slowness(part)
    elif isinstance(part, TrackLocus):
        refresh(railway, part.cells)
    elif isinstance(part, Zone):
        _slowness(part)
        for number in railway.layout.zones:
            if part.number in (0, number):
                _refresh_zone(railway, railway.world.parts.zones[number])


def _slowness(part: Part) -> int:
    value = part.attributes.get(SLOWNESS, 0)
    if type(value) is not int or not 0 <= value <= SLOWEST:
        raise ValueError(f"{SLOWNESS} is a whole number up to {SLOWEST:,}: with 3, a train moves in one tick of three")
    return value


def _apply(railway: Railway, cells: range, parts: Iterable[Part | None]) -> None:
    """Give cells the highest slowness of the parts that contain them, and close them if any of those is closed."""
    over = [railway.world.parts.void, *filter(None, parts)]
    resources = railway.network.places["resource"][railway.network.place_range(cells[0], cells[-1])]
    railway.resources["slowness"][resources] = slowness = max(map(_slowness, over))
    if len(railway.restrictions):
        railway.restrictions["own_slowness"][resources] = slowness
    is_closed = any(part.attributes.get(CLOSED) for part in over)
    repair = railway.failures.get(cells[0], 0) if len(cells) == 1 else 0
    railway.resources["barred"][resources], railway.reopening[resources] = is_closed, NEVER if is_closed else repair
    railway.resources["closed"][resources] = railway.reopening[resources] > 0


def refresh(railway: Railway, cells: Iterable[int]) -> None:
    """Recompute whether these cells are closed, and how slow they are."""
    for index in cells:
        cell = railway.cell(index)
        _apply(railway, range(index, index + 1), [railway.world.parts.zone(cell), railway.owners.get(index), cell])


def _refresh_zone(railway: Railway, zone: Zone) -> None:
    cells = railway.layout.cells_in_zone(zone.number)
    if cells:
        _apply(railway, cells, [zone])
    owned = (cell for cell, owner in railway.owners.items() if owner.attributes)
    marked = (cell.index for cell in railway.cells_in_use() if cell.attributes)
    refresh(railway, [cell for cell in (*owned, *marked, *railway.failures) if cell in cells])
