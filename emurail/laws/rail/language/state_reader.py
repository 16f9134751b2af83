"""Restoring the state of trains and failed track from a save."""

from collections.abc import Callable
from fractions import Fraction

from emurail.language.load_context import Reading
from emurail.language.schema import Entry, Item
from emurail.language.values import LAST_TICK
from emurail.laws.arrays import NEVER
from emurail.laws.rail.kernel.records import LARGEST_UNIT, MOST_COVERED, MOST_REFUSALS, NOWHERE, Move, TrainState
from emurail.laws.rail.language.schema import ORDERS, STATES
from emurail.laws.rail.language.train_reader import ServiceReader
from emurail.laws.rail.model import closed_and_slow_attributes
from emurail.laws.rail.model.line_layout import DIRECTIONS, place_of
from emurail.laws.rail.model.line_railway import LineTrain
from emurail.laws.rail.model.parts import VERBS_WITH_PLACE, DispatchOrder, Station, Train
from emurail.laws.rail.model.railway import Railway
from emurail.world.parts import Element, Zone

FindCells = Callable[[Item, Zone], tuple[int, ...]]  # Gives the cells that a value names, or notes a problem.


class StateReader:
    """Puts trains into the states that their `NOW` blocks describe. Subclasses read what depends on the layout."""

    def __init__(self, reading: Reading, railway: Railway, find_cells: FindCells) -> None:
        self.reading, self.problems, self.railway, self.find_cells = reading, reading.problems, railway, find_cells

    def _place(self, zone: Zone, entry: Entry) -> int:
        """The place that a block's CELL and HEADING name, or NOWHERE with a problem noted."""
        raise NotImplementedError

    def _restore_motion(self, train: Train, now: Entry) -> None:
        raise NotImplementedError

    def _restore_visits(self, train: Train, zone: Zone, now: Entry) -> None:
        raise NotImplementedError

    def _refused_place(self, train: Train, refused: Entry) -> int:
        """The place that a REFUSED block says a train keeps trying to enter, or NOWHERE if an edit has taken it."""
        raise NotImplementedError

    def restore(self, train: Train, zone: Zone, now: Entry) -> None:
        railway = self.railway
        if now.get("RETURNING") and len(train.service.trips) == 1:
            self.problems.add(now.where("RETURNING"), f"{train.title} has no RETURN")
            return
        for name in ("WAITED", "JOURNEYS", "ON-TIME"):  # They can rise with every tick, and must still fit a save.
            if now.get(name, 0) > LAST_TICK + railway.world.tick:
                self.problems.add(now.where(name), f"{name} must be at most {LAST_TICK + railway.world.tick}")
        railway.assign(train, int(now.get("RETURNING", False)), now.get("SHIFT", 0))
        self._restore_motion(train, now)
        self._restore_place(train, zone, now)
        if "TIMES" in now:
            railway.log.set_times(train.handle, train["first_leg"], train["last_leg"], now["TIMES"])
        for loss, _ in now.all("LOST"):
            if not loss.flawed:
                railway.log.losses[train.handle][loss["CAUSE"]] += loss["TICKS"]
        self._restore_visits(train, zone, now)
        self._restore_driver(train, zone, now)
        train["entered"], train["waited"] = now.get("ENTERED", 0), now.get("WAITED", 0)
        train["order"], train["points"] = ORDERS[now.get("ORDER", "none")], Move[now.get("POINTS", "nothing").upper()]
        train["held_until"] = now.get("HELD-UNTIL", 0)
        self._restore_waiting(train, zone, now)
        if "DISPATCHED" in now and not now["DISPATCHED"].flawed:
            self._restore_order(train, zone, now["DISPATCHED"])
        train["journeys"], train["on_time"] = now.get("JOURNEYS", 0), now.get("ON-TIME", 0)
        train.record["score"], train.record["reward"] = float(now.get("SCORE", 0)), float(now.get("LAST-REWARD", 0))
        if now.get("BROKEN-UNTIL", 0) > railway.world.tick:
            train["broken_until"] = now["BROKEN-UNTIL"]

    def _restore_place(self, train: Train, zone: Zone, now: Entry) -> None:
        state = STATES[now.get("STATE", "stopped" if "CELL" in now else "waiting")]
        if state < TrainState.MOVING:
            if "CELL" in now:
                self.problems.add(now.where("CELL"), f"a train that is {now['STATE']} is on no CELL", "Remove one.")
            self.railway.put(train, state, NOWHERE)
        elif "CELL" not in now or "HEADING" not in now:
            self.problems.add(now.spot, "a train that has departed needs a CELL and a HEADING", "Add what is missing.")
        elif (place := self._place(zone, now)) != NOWHERE:
            if state != TrainState.DONE and (other := self.railway.holder(place)):
                self.problems.add(now.where("CELL"), f"{other.title} stands there already", "Move one of the two.")
            else:
                self.railway.put(train, state, place)

    def restore_body(self, train: Train, zone: Zone, now: Entry) -> None:
        """Lay a long train's body behind it. An edit may have shortened the train, or removed track from under it."""
        railway, body = self.railway, list[int]()
        resources = railway.network.places["resource"]
        for part, _ in now.all("BODY") if train.is_on_map else ():
            place = NOWHERE if part.flawed else self._place(zone, part)
            if place == NOWHERE or resources[place] in resources[[train["place"], *body]]:
                break
            body.append(place)
        body = railway.needed_body(train.handle, body, 0 if railway.is_described else 1)[:MOST_COVERED]
        if other := next(filter(None, map(railway.holder, body)), None):
            self.problems.add(now.where("BODY"), f"{other.title} stands there already", "Move one of the two.")
        elif body:
            railway.lay_body(train.handle, body)

    def _restore_waiting(self, train: Train, zone: Zone, now: Entry) -> None:
        if "WAITS-FOR" in now and (other := self.reading.resolve(now.item("WAITS-FOR"), zone, Train)):
            self.railway.waits_for[train.handle] = other.handle if hasattr(other, "railway") else NOWHERE
        if "REFUSED" in now and not now["REFUSED"].flawed:
            wanted = self._refused_place(train, now["REFUSED"])
            if wanted != NOWHERE:
                train["wanted"], train["refusals"] = wanted, min(now["REFUSED"]["TIMES"], MOST_REFUSALS)

    def _restore_driver(self, train: Train, zone: Zone, now: Entry) -> None:
        if "BOARDED-AT" in now:
            train.boarded_at = self.reading.resolve_locus(now.item("BOARDED-AT"), zone)
        if "DRIVER" in now and (driver := self.reading.resolve(now.item("DRIVER"), zone, Element)):
            if driver in train.contents:
                self.reading.world.drivers[train] = driver
            else:
                hint = "Make the train their LOCATION, or remove DRIVER."
                self.problems.add(now.where("DRIVER"), f"{driver.title} is not in the cab of {train.title}", hint)

    def _restore_order(self, train: Train, zone: Zone, entry: Entry) -> None:
        railway, verb = self.railway, entry["ORDER"]
        if ("AT" in entry) != (verb in VERBS_WITH_PLACE):
            self.problems.add(entry.spot, f"the order {verb} {'takes no' if 'AT' in entry else 'needs an'} AT")
        elif "AT" not in entry:
            railway.give_order(train, DispatchOrder(verb))
        elif cells := self.find_cells(entry.item("AT"), zone):
            owner = railway.owners.get(cells[0])
            is_whole = owner and owner.cells == cells and isinstance(entry["AT"], str) and "/" not in entry["AT"]
            railway.give_order(train, DispatchOrder(verb, owner if is_whole else railway.cell(cells[0])))

    def restore_failures(self) -> None:
        """Close the cells that have a `FAILED-UNTIL` in the future."""
        railway = self.railway
        for zone, entry in self.reading.definitions["CELL"]:
            if entry.get("FAILED-UNTIL", 0) > railway.world.tick and not entry.flawed:
                for cell in self.find_cells(entry.item("AT"), zone):
                    railway.failures[cell] = railway.failed_until[cell] = entry["FAILED-UNTIL"]
        closed_and_slow_attributes.refresh(railway, railway.failures)


class DrawnStateReader(StateReader):
    """Reads the `NOW` of a `TRAIN`."""

    def __init__(self, railway: Railway, services: ServiceReader) -> None:
        super().__init__(services.map_index.reading, railway, services.map_index.cells)
        self._services = services

    def _place(self, zone: Zone, entry: Entry) -> int:
        places = self._services.places(entry.item("CELL"), zone, entry.item("HEADING"))
        return places[0] if places else NOWHERE

    def _restore_motion(self, train: Train, now: Entry) -> None:
        speed, progress = now.get("SPEED", train.service.speed), now.get("PROGRESS", Fraction(0))
        if progress == 1:
            self.problems.add(now.where("PROGRESS"), "PROGRESS must be below 1", "Move the train to the next CELL.")
        elif self.railway.settings.unit(train.service.speed, speed, progress) > LARGEST_UNIT:
            self.problems.add(now.spot, "this SPEED and PROGRESS have too many digits", "Round them.")
        else:
            self.railway.set_motion(train.handle, speed, progress)

    def _restore_visits(self, train: Train, zone: Zone, now: Entry) -> None:
        train["leg"] = min(train["first_leg"] + now.get("STOPS-PASSED", 0), train["last_leg"])
        for visit, spot in now.all("VISIT"):
            leg, place = train["first_leg"] + visit["STOP"] - 1, self._place(zone, visit)
            calls = self.railway.calls_in(leg) if leg < train["last_leg"] else ()
            if call := [call for call in calls if call["place"] == place]:
                call[0]["served"], call[0]["visited"] = visit.get("SERVED", False), visit.get("LEFT", False)
                call[0]["late"], call[0]["early"] = visit.get("LATE", 0), visit.get("EARLY", 0)
            elif place != NOWHERE:
                self.problems.add(
                    spot, f"this is no place of stop {visit['STOP']} of {train.title}", "Remove the VISIT."
                )

    def _refused_place(self, train: Train, refused: Entry) -> int:
        # A side, and not a cell, so that the save still loads when the train or the track is edited.
        side = refused.get("WAY")
        if train.is_on_map != (side is not None):
            return NOWHERE
        return train["start"] if side is None else int(self.railway.track.exits[train.viewpoint, side])


class TripStateReader(StateReader):
    """Reads the `NOW` of a `TRIP`."""

    def _place(self, zone: Zone, entry: Entry) -> int:
        cells = self.find_cells(entry.item("CELL"), zone)
        if len(cells) > 1:
            hint = f"Name one, such as {self.railway.cell_reference(cells[0])}."
            self.problems.add(entry.where("CELL"), f"{entry['CELL']} has several blocks or platforms", hint)
        return place_of(cells[0], DIRECTIONS.index(entry["HEADING"])) if len(cells) == 1 else NOWHERE

    def _restore_motion(self, train: Train, now: Entry) -> None:
        speed = min(now.get("SPEED", Fraction(0)), train.service.speed)
        self.railway.set_motion(train.handle, speed, now.get("PROGRESS", Fraction(0)))

    def _restore_visits(self, train: Train, zone: Zone, now: Entry) -> None:
        """Find the leg that a trip is on. An edit may have added or removed stops, so its NEXT station decides."""
        assert isinstance(train, LineTrain)
        railway, first, last = train.railway, train["first_leg"], train["last_leg"]
        leg = min(first + now.get("STOPS-PASSED", 0), last)
        if "NEXT" in now and (station := self.reading.resolve(now.item("NEXT"), zone, Station)):
            ends = railway.legs["station"][first : last + 1].tolist()
            alike = [first + index for index, end in enumerate(ends) if railway.stations_by_index[end] is station]
            leg = min(alike, key=lambda other: abs(other - leg), default=leg)
        while leg > first and _is_new_stop_ahead(train, leg - 1):
            leg -= 1
        train["leg"] = leg
        calls, arrivals = railway.calls_of(train.handle), railway.log.stops[first:last, 0]
        calls["served"] = calls["visited"] = arrivals != NOWHERE
        deadlines = railway.legs["deadline"][first:last]
        calls["late"] = (arrivals - deadlines).clip(0, NEVER)

    def _refused_place(self, train: Train, refused: Entry) -> int:
        exits, number = self.railway.network.successors[train.viewpoint], refused.get("EXIT", 0)
        return int(exits[number]) if number < len(exits) else NOWHERE


def _is_new_stop_ahead(train: Train, leg: int) -> bool:
    """Whether a leg ends at a stop that a trip has not made, and that lies on its way to the end of the next leg."""
    railway, place = train.railway, train.viewpoint
    to_stop, beyond = railway.distance(leg, place), railway.distance(leg + 1, place)
    is_on_the_way = 0 < to_stop <= beyond - railway.legs["distance"][leg + 1]
    return bool(is_on_the_way and not train.has_arrived and railway.log.stops[leg, 0] == NOWHERE)
