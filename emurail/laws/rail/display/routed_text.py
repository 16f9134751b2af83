"""A routed railway in text: the cab's messages, the operations ahead, the overview, and what the costs came from."""

from collections import Counter

from emurail.laws.arrays import NEVER
from emurail.laws.rail.display import status_text
from emurail.laws.rail.kernel.records import Order, TrainEvent
from emurail.laws.rail.model.routed_railway import RoutedRailway, RoutedTrain
from emurail.laws.rail.operations.lookahead import way_ahead
from emurail.laws.text import counted, listed, sentence, table
from emurail.world.actions import Screen

MARGIN = 5  # Rows of the screen that a table leaves free.
MOST_TRAINS, MOST_CAUSES = 10, 3  # In the report of the costs.


def own_train_lines(train: RoutedTrain) -> list[str]:
    """The cab's messages about what its own train did in this tick."""
    railway, world = train.railway, train.railway.world
    if train["event"] == TrainEvent.BLOCKED:
        return [status_text.why(train)]
    if train["event"] in (TrainEvent.DEPARTED, TrainEvent.ADVANCED) and train.operation.uses:
        duration = f" It takes {world.span(train.operation.duration)}." if train.operation.duration else ""
        return [f"You enter {railway.place_name(train['place'])}.{duration}"]
    if train["event"] == TrainEvent.HALTED:
        hint = " Type forward to go on." if railway.driver(train) and train["order"] in (Order.NONE, Order.STOP) else ""
        return [f"You stand at the end of {railway.place_name(train['place'])}.{hint}"]
    return []


def operations_ahead(train: RoutedTrain, screen: Screen) -> list[str]:
    """A table of the next operations on a train's planned or quickest route, with who holds their resources."""
    railway, world, rows = train.railway, train.railway.world, []
    for place in railway.planned_way(train) or way_ahead(train):
        operation, holder = railway.layout.operation_at(place), railway.holder(place)
        note = "you are here" if place == train["place"] else f"held by {holder.title}" if holder else ""
        if operation.uses:
            earliest = world.timestamp(operation.earliest) if operation.earliest > world.tick else ""
            names = ", ".join(railway.cell_name(cell) for cell, _ in operation.uses[:3])
            note = note or ("" if railway.closed_cell(place) is None else "closed")
            rows.append(
                [names + (", ..." if len(operation.uses) > 3 else ""), world.span(operation.duration), earliest, note]
            )
    heading = f"The way ahead of {train.title}, at {world.when()}:"
    return [heading, *table([["Resources", "Takes", "Not before", ""], *rows[: max(3, screen.rows - MARGIN)]])]


def overview(railway: RoutedRailway) -> list[str]:
    """A table of the trains."""
    world = railway.world

    def row(train: RoutedTrain) -> list[str]:
        ends = railway.place_name(train["start"]), railway.leg_name(train["last_leg"])
        times = world.timestamp(train["departure"]), "" if train.deadline == NEVER else world.timestamp(train.deadline)
        return [world.parts.reference(train), *ends, *times, str(len(railway.layout.routes[train.handle]))]

    return table([["Train", "From", "To", "Leaves", "Due", "Operations"], *map(row, railway.fleet)])


def summary(railway: RoutedRailway) -> list[str]:
    counts = {"resource": len(railway.layout.ids), "train": len(railway.fleet)}
    counts["operation"] = sum(map(len, railway.layout.routes))
    return [counted(count, noun) for noun, count in counts.items()]


def _detour(railway: RoutedRailway, origin: int, place: int) -> int:
    """The ticks by which going on to an operation makes a journey longer than the quickest choice would."""
    left, taken = railway.operations[origin], railway.operations[place]
    return int(left["duration"] + taken["rest"] - left["rest"])


def _waits(railway: RoutedRailway) -> dict[int, Counter[str]]:
    """By handle: the ticks that a train has lost against its quickest run, by cause."""
    waits: dict[int, Counter[str]] = {train.handle: Counter() for train in railway.fleet}
    released: dict[int, tuple[int, int]] = {}  # By resource: when it was last released, and by whom.
    before: dict[int, tuple[int, int]] = {}  # By handle: the time and the place of its last start.
    for time, _, handle, place in railway.all_starts():
        operation, ready = railway.layout.operation_at(place), 0
        if handle in before:
            left = railway.layout.operation_at(before[handle][1])
            ready = before[handle][0] + left.duration
        if (wait := time - max(ready, operation.earliest)) > 0:
            others = ((cell, *released[cell]) for cell, _ in operation.uses if cell in released)
            blame = next(((cell, by) for cell, at, by in others if by != handle and at >= time - 1), None)
            cause = (
                f"waited for {railway.fleet[blame[1]].title} to clear {railway.cell_name(blame[0])}" if blame else ""
            )
            waits[handle][cause or f"lost time to a fault or an order before {railway.place_name(place)}"] += wait
        if handle in before and (detour := _detour(railway, before[handle][1], place)):
            waits[handle][f"took the slower way by {railway.place_name(place)}"] += detour
        if handle in before:
            released |= {cell: (time + release, handle) for cell, release in left.uses}
        before[handle] = time, place
    return waits


def _operation_name(railway: RoutedRailway, place: int) -> str:
    """An operation's label, or else its number from 1."""
    return railway.layout.operation_at(place).label or str(railway.layout.numbers[place] + 1)


def missed_bounds(railway: RoutedRailway) -> list[str]:
    """A line for each of the first few operations that were started after their LATEST time."""
    latest, when = railway.operations["latest"], railway.world.when
    late = [start for start in railway.all_starts() if start.time > latest.item(start.place)]
    return [
        sentence(
            f"{railway.fleet[handle].title} started its operation {_operation_name(railway, place)} at {when(time)}, "
            f"and had to by {when(latest.item(place))}."
        )
        for time, _, handle, place in late[:MOST_CAUSES]
    ]


def highest_costs(railway: RoutedRailway) -> list[str]:
    """A line for each of the trains that have cost most so far, with its longest waits."""
    costly = sorted((train for train in railway.fleet if train.score < 0), key=lambda train: train.score)
    waits, lines = _waits(railway) if costly else {}, []
    for train in costly[:MOST_TRAINS]:
        longest = waits[train.handle].most_common(MOST_CAUSES)
        told = listed(f"{cause} ({railway.world.span(ticks)})" for cause, ticks in longest) if longest else ""
        lines.append(
            sentence(f"{train.title} costs {-train.score:,g}: {f'it {told}' if told else 'nothing held it up'}.")
        )
    return [*lines, f"And {len(costly) - MOST_TRAINS:,} more."] if len(costly) > MOST_TRAINS else lines
