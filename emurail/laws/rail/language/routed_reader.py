"""Reading a routed railway: its `RESOURCE` blocks, and the `OPERATION` blocks and the state of each train."""

from collections.abc import Iterable, Sequence

from emurail.errors import suggestion
from emurail.language.load_context import MOST_HINTS, Reading
from emurail.language.schema import Entry, Item
from emurail.laws.arrays import NEVER
from emurail.laws.rail.kernel.records import NOWHERE, TrainState
from emurail.laws.rail.kernel.routed_running import operation_cost
from emurail.laws.rail.language.schema import STATES
from emurail.laws.rail.language.state_reader import StateReader
from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.model.routed_layout import LONGEST_ROUTE, MOST_SUCCESSORS, Cost, Operation, RoutedLayout
from emurail.laws.rail.model.routed_railway import Resource, RoutedRailway, RoutedTrain
from emurail.laws.rail.model.timetable import DEFAULT_CONTROL, RULES, RailSettings
from emurail.world.clock import DAY
from emurail.world.parts import Zone

WHY = "does not apply to a railway whose trains have OPERATION blocks"
OTHER_SETTINGS = (
    *("ALLOW", "DEPARTURE-DELAYS", "DWELL", "REVERSING", "ACCELERATION", "BRAKING", "SCORING", "REWARDS"),
    *("MARGIN", "IN-TURN", "INTERLOCK", "KEEP-RIGHT", "LIMIT-BY-SIZE", "RUN-TO-TIME", "STRANDED"),
)
OTHER_BLOCKS = ("CELL", "STATION", "LINE", "STOCK", "SERVICE", "TRIP", "WORKS", "DEMAND", "CONNECTION", "PASSENGERS")
OTHER_TRAIN_COUPLES = (
    *("START", "HEADING", "TARGET", "STOP", "DEADLINE", "DEPART", "SPEED", "PERIOD", "RETURN"),
    *("LENGTH", "CAPACITY", "BOARDING"),
)
HINTS = {"WORKS": "To close a resource for a time, SCHEDULE a failure ON it."}
OVERTIME = 2 * DAY  # The most ticks that the default limit allows for trains to wait for each other.
SPARE_TICKS = 3_600  # It adds these for breakdowns.
BEFORE_ALL = -1  # The turn of an operation that a train is in when the world begins.


def is_routed(reading: Reading) -> bool:
    """Whether a world's railway is one of resources and operations."""
    has_operations = any("OPERATION" in entry for _, entry in reading.definitions["TRAIN"])
    return has_operations or bool(reading.definitions["RESOURCE"])


class RoutedReader:
    """Makes a world's resources and trains. Raises `WorldError` if they have errors, as nothing else can then load.

    Attributes:
        trains: Each train in order of handle, with its zone and its block.
    """

    def __init__(self, reading: Reading, settings: RailSettings) -> None:
        self._reading, self._problems = reading, reading.problems
        self._refuse_other_kinds()
        resources = [reading.declare(Resource, zone, entry) for zone, entry in reading.definitions["RESOURCE"]]
        self._indices = {resource: index for index, resource in enumerate(sorted(resources, key=lambda it: it.id))}
        self._kept_for_good: dict[int, Entry] = {}  # By resource: a train whose last operation uses it.
        self._found: dict[tuple[Zone, str], int] = {}
        self.trains = [(self._declare_train(zone, entry), zone, entry) for zone, entry in reading.definitions["TRAIN"]]
        self.trains.sort(key=lambda declared: declared[2].get("HANDLE", NEVER))
        routes = [self._route(zone, entry) for _, zone, entry in self.trains]
        if not resources:
            self._problems.add(reading.settings.spot, "this railway has no RESOURCE", "Add one: RESOURCE main { }.")
        self._problems.raise_any()
        layout = RoutedLayout([resource.id for resource in self._indices], routes)
        self.railway = RoutedRailway(reading.world, settings, layout, [train for train, _, _ in self.trains])
        if reading.world.limit is None:
            reading.world.limit = reading.world.tick + _ample_time(routes)

    def _refuse_other_kinds(self) -> None:
        reading, problems, settings = self._reading, self._problems, self._reading.settings
        for name in filter(settings.__contains__, OTHER_SETTINGS):
            problems.add(settings.where(name), f"{name} {WHY}", "Remove it.")
        if settings.get("RULES", RULES) != RULES:
            problems.add(settings.where("RULES"), f"RULES {settings['RULES']} {WHY}", "Remove it.")
        if settings.get("REPEAT") and "REPEAT" not in problems.preferred:
            problems.add(settings.where("REPEAT"), f"REPEAT {WHY}", "Remove it.")
        for name in OTHER_BLOCKS:
            for _, entry in reading.definitions[name]:
                problems.add(entry.spot, f"{name} {WHY}", HINTS.get(name, "A world has one kind of railway."))
        for entry in reading.zones.values():
            if "MAP" in entry:
                problems.add(entry.where("MAP"), f"a MAP of track {WHY}", "A world has one kind of railway.")
        if reading.world.clock is None:
            hint = "Add CLOCK { START 00:00  TICK 1s } to the WORLD block."
            problems.add(settings.spot, "a railway whose trains have OPERATION blocks needs a CLOCK", hint)

    def _declare_train(self, zone: Zone, entry: Entry) -> RoutedTrain:
        train = self._reading.declare(RoutedTrain, zone, entry)
        train.make_cab()
        self._reading.activate(train, entry, DEFAULT_CONTROL)
        for name in filter(entry.__contains__, OTHER_TRAIN_COUPLES):
            self._problems.add(entry.where(name), f"{name} {WHY}", "Remove it.")
        if "OPERATION" not in entry and not entry.flawed:
            self._problems.add(entry.spot, f"TRAIN {entry.label}".strip() + " has no OPERATION", "Add one.")
        return train

    def _route(self, zone: Zone, train: Entry) -> list[Operation]:
        entries: list[Entry] = [item.value for item in train.all("OPERATION")]
        numbers: dict[str, int] = {}
        for number, entry in enumerate(entries):
            if entry.label and numbers.setdefault(entry.label, number) != number:
                self._problems.add(entry.spot, f"this train has two operations called {entry.label}", "Rename one.")
        route = [
            Operation(
                entry.label,
                entry.get("DURATION", 0),
                entry.get("EARLIEST", 0),
                entry.get("LATEST", NEVER),
                self._uses(zone, entry),
                self._successors(entry, number, numbers, len(entries)),
                [_cost(item.value) for item in entry.all("COST")],
            )
            for number, entry in enumerate(entries)
        ]
        for entry, operation in zip(entries, route, strict=True):
            if operation.latest < operation.earliest:
                self._problems.warn(entry.where("LATEST"), "LATEST is before EARLIEST, so it cannot be kept")
            for item in entry.all("COST"):
                if "RATE" not in item.value and "ONCE" not in item.value:
                    self._problems.warn(item.spot, "this COST charges nothing", "Give it a RATE or a ONCE.")
        for resource, _ in route[-1].uses if route else ():
            if self._kept_for_good.setdefault(resource, train) is not train:
                message = "another train ends on this resource too, and a last operation keeps its resources for good"
                self._problems.warn(entries[-1].where("USES"), message, "End with an OPERATION that USES nothing.")
        if sum(operation.duration for operation in route) > LONGEST_ROUTE:
            self._problems.add(train.spot, f"a train's operations may last at most {LONGEST_ROUTE:,} ticks in all")
        return route

    def _uses(self, zone: Zone, entry: Entry) -> list[tuple[int, int]]:
        names, releases = entry.get("USES", []), [item.value for item in entry.all("RELEASE")] or [0]
        if len(releases) not in (1, len(names)):
            hint = "Give one RELEASE for all of them, or one for each, in their order."
            self._problems.add(entry.where("RELEASE"), f"this operation USES {len(names)} resources", hint)
        uses: dict[int, int] = {}
        for position, name in enumerate(names):
            if (zone, name) not in self._found:
                if not (resource := self._reading.resolve(Item(name, entry.where("USES")), zone, Resource)):
                    continue
                self._found[zone, name] = self._indices[resource]
            index = self._found[zone, name]
            uses[index] = max(uses.get(index, 0), releases[position % len(releases)])
        return list(uses.items())

    def _successors(self, entry: Entry, number: int, numbers: dict[str, int], count: int) -> list[int]:
        if "NEXT" not in entry:
            return [number + 1] if number + 1 < count else []
        labels, spot = list(dict.fromkeys(entry["NEXT"])), entry.where("NEXT")
        if len(labels) > MOST_SUCCESSORS:
            self._problems.add(spot, f"NEXT may name at most {MOST_SUCCESSORS} operations")
        for label in labels:
            if label not in numbers:
                hint = suggestion(label, numbers) if len(self._problems.errors) < MOST_HINTS else ""
                self._problems.add(spot, f"this train has no operation called {label}", hint)
            elif numbers[label] <= number:
                self._problems.add(spot, f"{label} does not come after this operation", "Write them in their order.")
        return [numbers.get(label, 0) for label in labels]


def _cost(entry: Entry) -> Cost:
    return Cost(entry.get("FROM", 0), float(entry.get("RATE", 0)), float(entry.get("ONCE", 0)))


def _ample_time(routes: Sequence[Sequence[Operation]]) -> int:
    """The default limit: time for the trains to run one after another, or else for the longest and `OVERTIME`."""
    longest = []
    for route in routes:
        to_end = [0] * len(route)
        for number, operation in reversed(list(enumerate(route))):
            after = max((to_end[each] for each in operation.successors), default=0)
            to_end[number] = operation.duration + max((release for _, release in operation.uses), default=0) + after
        longest.append(to_end[0])
    last = max((operation.earliest for route in routes for operation in route), default=0)
    return last + min(sum(longest), 2 * max(longest, default=0) + OVERTIME) + SPARE_TICKS


class RoutedStateReader(StateReader):
    """Reads the `NOW` of a train that has operations, and the state of the resources."""

    railway: RoutedRailway

    def __init__(self, reading: Reading, railway: RoutedRailway) -> None:
        def find_cells(item: Item, zone: Zone) -> tuple[int, ...]:
            resource = reading.resolve(item, zone, Resource)
            return resource.cells if resource else ()

        super().__init__(reading, railway, find_cells)

    def begin(self, trains: Iterable[Train]) -> None:
        """Put each of some new trains into its first operation, if that has to start now and its resources are free."""
        railway, time = self.railway, self.railway.world.tick
        for train in trains:
            operation = railway.layout.operation_at(place := train["start"])
            if operation.earliest <= operation.latest == time and operation.successors and not railway.holder(place):
                railway.put(train, TrainState.STOPPED if operation.uses else TrainState.WAITING, place)
                railway.starts[place], train["entered"] = (time, BEFORE_ALL), time
                railway.log.starts[train.handle] = time if operation.uses else NOWHERE
                if operation.costs:
                    train.score -= operation_cost(railway.operations[place], railway.costs, time)

    def _restore_motion(self, train: Train, now: Entry) -> None:
        train["speed"] = 0

    def _restore_place(self, train: Train, zone: Zone, now: Entry) -> None:
        railway, place = self.railway, NOWHERE
        route, places = railway.layout.routes[train.handle], railway.layout.places_of[train.handle]
        numbers, times, turns = (now.get(name, []) for name in ("ROUTE", "STARTED", "TURNS"))
        allowed: Sequence[int] = [0]
        for number in numbers:
            if number - 1 not in allowed or not len(numbers) == len(times) == len(turns):
                self.problems.add(now.where("ROUTE"), f"this is no route of {train.title}", "Remove its NOW.")
                return
            allowed = route[number - 1].successors
        for number, time, turn in zip(numbers, times, turns, strict=True):
            place = places[number - 1]
            railway.starts[place] = time, turn
        state = TrainState.DONE if numbers and not allowed else STATES[now.get("STATE", "waiting")]
        uses = railway.layout.operation_at(place).uses if numbers else ()
        is_cancelled = state == TrainState.DONE and bool(allowed)
        if (state >= TrainState.MOVING and not numbers) or (state < TrainState.MOVING and uses):
            self.problems.add(now.spot, "this STATE does not fit this ROUTE", "Remove the NOW.")
        elif numbers and not is_cancelled and (other := railway.holder(place)):
            self.problems.add(now.where("ROUTE"), f"{other.title} stands there already", "Remove the NOW of one.")
        else:
            railway.put(train, state, place)
            if not is_cancelled:
                railway.resources["holder"][[cell for cell, _ in uses]] = train.handle
            train["progress"] = min(now.get("RUN", 0), route[numbers[-1] - 1].duration) if numbers else 0

    def _restore_visits(self, train: Train, zone: Zone, now: Entry) -> None:
        pass

    def _refused_place(self, train: Train, refused: Entry) -> int:
        exits = [train["start"]] if train["place"] == NOWHERE else self.railway.network.successors[train["place"]]
        return int(exits[refused.get("EXIT", 0)]) if refused.get("EXIT", 0) < len(exits) else NOWHERE

    def restore_failures(self) -> None:
        railway, parts = self.railway, self.reading.world.parts
        for zone, entry in self.reading.definitions["RESOURCE"]:
            resource = parts.labelled(entry.label, zone)
            assert isinstance(resource, Resource)
            if entry.get("FAILED-UNTIL", 0) > railway.world.tick:
                railway.failures[resource.index] = railway.failed_until[resource.index] = entry["FAILED-UNTIL"]
            train = self.reading.resolve(entry.item("RELEASED-BY"), zone, Train) if "RELEASED-BY" in entry else None
            restriction = railway.restrictions[resource.index]
            restriction["free_from"] = entry.get("RELEASED-AT", 0)
            restriction["released_by"] = train.handle if train else NOWHERE
        super().restore_failures()
