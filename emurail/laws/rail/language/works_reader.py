"""Reading `WORKS` blocks, on drawn maps and on described lines."""

from emurail.language.load_context import Reading
from emurail.language.schema import Entry, Item
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE
from emurail.laws.rail.language.state_reader import FindCells
from emurail.laws.rail.model.line_layout import speed_in_ticks
from emurail.laws.rail.model.line_railway import LineRailway
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.model.works import Works
from emurail.world.parts import Zone


def read_works(reading: Reading, railway: Railway, find_cells: FindCells) -> None:
    """Give a railway its planned works."""
    reading.labelled("WORKS")
    works = []
    for zone, entry in reading.definitions["WORKS"]:
        if entry.flawed:
            continue
        cells = [cell for item in entry.all("ON") for cell in _cells(reading, railway, find_cells, item, zone)]
        start, end = entry.get("FROM", 0), entry["TO"]
        if end <= start:
            hint = "A time after midnight is written past 24:00, as in 25:10." if reading.world.clock else ""
            reading.problems.add(entry.where("TO"), "these WORKS end before they begin", hint)
        limit = speed_in_ticks(entry["SPEED"].value, railway.settings.tick_seconds) if "SPEED" in entry else 0
        if isinstance(railway, LineRailway):
            cells = _chosen(reading, railway, entry, cells)
        else:
            for name in filter(entry.__contains__, ("SPEED", "TRACK", "PLATFORM")):
                hint = "Write SLOWNESS 3 for a third of the speed." if name == "SPEED" else "Name the cells with ON."
                reading.problems.add(
                    entry.where(name), f"{name} is for described lines, and this railway is drawn", hint
                )
        works.append(Works(tuple(sorted(set(cells))), start, end, limit, entry.get("SLOWNESS", 0)))
    railway.plan_works(works)


def _cells(reading: Reading, railway: Railway, find_cells: FindCells, item: Item, zone: Zone) -> list[int]:
    """The cells that one ON names. A block stands for the shortest run from one cell or station to another.

    Between stations on described lines, that is every track of the lines on the way.
    """
    if not isinstance(item.value, Entry):
        return list(find_cells(item, zone))
    network, ends = railway.network, [find_cells(item.value.item(name), zone) for name in ("FROM", "TO")]
    if not all(ends):
        return []
    origins, goal = ([place for cell in cells for place in network.places_in(cell)] for cells in ends)
    distances = network.distances([goal])[0]
    way = [min(origins, key=distances.item)]
    if distances[way[0]] == UNREACHABLE:
        reading.problems.add(item.spot, "no track leads from the one end of this run to the other")
        return []
    while distances[way[-1]] and (after := network.next_place(distances, way[-1])) != NOWHERE:
        way.append(after)
    cells: list[int] = network.cells_of(way).tolist()
    if isinstance(railway, LineRailway) and all(end == railway.owners[end[0]].cells for end in ends):
        lines = {railway.layout.owners[cell].line for cell in cells} - {NOWHERE}
        return [cell for line in lines for cell in railway.lines[line].cells]
    return cells


def _chosen(reading: Reading, railway: LineRailway, entry: Entry, cells: list[int]) -> list[int]:
    """Narrow the cells of lines to one TRACK, and those of stations to one PLATFORM."""
    owners = railway.layout.owners
    for name, is_platform in (("TRACK", False), ("PLATFORM", True)):
        if name in entry and cells:
            numbers = {cell: owners[cell].track + 1 for cell in cells if (owners[cell].line == NOWHERE) == is_platform}
            if entry[name] not in numbers.values():
                hint = (
                    f"They go from 1 to {max(numbers.values())}."
                    if numbers
                    else "Only a line has tracks, and only a station platforms."
                )
                reading.problems.add(entry.where(name), f"there is no {name.lower()} {entry[name]} there", hint)
            cells = [cell for cell in cells if numbers.get(cell, entry[name]) == entry[name]]
    return cells
