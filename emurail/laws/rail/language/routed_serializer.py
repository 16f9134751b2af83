"""Writing the resources and the trains of a routed railway as world-file text."""

from collections.abc import Iterator, Sequence

from emurail.language.value_formatting import active_rows, block, couple, part_block, row
from emurail.laws.arrays import NEVER
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.language.schema import STATES
from emurail.laws.rail.language.serializer import log_rows, standing_rows, totals_row, waiting_rows
from emurail.laws.rail.model.routed_layout import Cost, Operation
from emurail.laws.rail.model.routed_railway import Resource, RoutedRailway, RoutedTrain
from emurail.laws.rail.model.timetable import DEFAULT_CONTROL
from emurail.world.parts import Part, Zone


def operation_lines(route: Sequence[Operation], resources: Sequence[str]) -> Iterator[str]:
    """A line with the block of each operation. `resources` are the references to the resources, by index."""
    for number, operation in enumerate(route):
        releases = [release for _, release in operation.uses]
        is_usual = list(operation.successors) in ([], [number + 1])
        couples = row(
            couple("USES", [resources[index] for index, _ in operation.uses], []),
            couple("DURATION", operation.duration, 0),
            couple("EARLIEST", operation.earliest, 0),
            couple("LATEST", operation.latest, NEVER),
            *(couple("RELEASE", each) for each in (releases if len({*releases}) > 1 else {*releases} - {0})),
            "" if is_usual else couple("NEXT", [route[each].label for each in operation.successors]),
            *map(_cost_block, operation.costs),
        )
        yield " ".join(filter(None, ["OPERATION", operation.label, "{", couples, "}"]))


def _cost_block(cost: Cost) -> str:
    rate, once = (int(amount) if amount == int(amount) else amount for amount in (cost.rate, cost.once))
    return block("COST", couple("FROM", cost.threshold), couple("RATE", rate, 0), couple("ONCE", once, 0))


def definitions(railway: RoutedRailway) -> Iterator[tuple[Zone, str, str]]:
    """Yield the zone, the file section and the text of each resource and train."""
    parts, unreleased = railway.world.parts, railway.unreleased()
    references: dict[Zone, list[str]] = {}
    for resource in parts.of_type(Resource):
        yield parts.zone(resource), "spaces", _resource(resource, unreleased)
    for train in railway.fleet:
        if (zone := parts.zone(train)) not in references:
            references[zone] = _references(railway, zone)
        yield zone, "elements", _train(train, references[zone])


def definition(railway: RoutedRailway, part: Part) -> str:
    """The text that defines one resource or train. It is empty for any other part."""
    if isinstance(part, Resource):
        return _resource(part, railway.unreleased())
    return _train(part, _references(railway, railway.world.parts.zone(part))) if isinstance(part, RoutedTrain) else ""


def _references(railway: RoutedRailway, home: Zone) -> list[str]:
    return [railway.world.parts.reference(railway.cell(index), home) for index in range(len(railway.layout.ids))]


def _resource(resource: Resource, unreleased: dict[int, tuple[int, int]]) -> str:
    railway, parts = resource.railway, resource.railway.world.parts
    time, handle = unreleased.get(resource.index, (None, NOWHERE))
    user = None if handle == NOWHERE else parts.reference(railway.fleet[handle], parts.zone(resource))
    failure = couple("FAILED-UNTIL", railway.failures.get(resource.index))
    return part_block("RESOURCE", resource, row(failure, couple("RELEASED-AT", time), couple("RELEASED-BY", user)))


def _train(train: RoutedTrain, resources: Sequence[str]) -> str:
    world = train.railway.world
    return part_block(
        "TRAIN",
        train,
        couple("HANDLE", train.handle),
        *operation_lines(train.railway.layout.routes[train.handle], resources),
        *active_rows(world, train, DEFAULT_CONTROL),
        block("NOW", *_now(train, world.parts.zone(train))),
    )


def _now(train: RoutedTrain, zone: Zone) -> Iterator[str]:
    """Yield the rows of a train's `NOW` block, which holds its current state."""
    railway, starts = train.railway, train.starts()
    yield row(couple("STATE", list(STATES)[train["state"]]), couple("RUN", train["progress"], 0))
    yield couple("ROUTE", [railway.layout.numbers[start.place] + 1 for start in starts], [])
    yield couple("STARTED", [start.time for start in starts], [])
    yield couple("TURNS", [start.turn for start in starts], [])
    yield from waiting_rows(train, zone)
    if train.wanted is not None:
        exits = railway.network.successors[train["place"]].tolist() if starts else [train["start"]]
        yield block("REFUSED", couple("EXIT", exits.index(train.wanted)), couple("TIMES", train["refusals"]))
    yield from standing_rows(train, zone)
    yield from log_rows(train)
    yield totals_row(train)
