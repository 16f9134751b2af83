"""Restoring the state of trains and failed track from a save."""

from fractions import Fraction

from emurail.language.schema import Entry
from emurail.language.values import LAST_TICK
from emurail.laws.rail.kernel.records import LARGEST_UNIT, MOST_REFUSALS, NOWHERE, Move, TrainState
from emurail.laws.rail.language.schema import ORDERS, STATES
from emurail.laws.rail.language.service_reader import ServiceReader
from emurail.laws.rail.model import closures
from emurail.laws.rail.model.railway import VERBS_WITH_PLACE, DispatchOrder, Railway, Train
from emurail.world.parts import Element, Zone


def restore(reader: ServiceReader, train: Train, zone: Zone, now: Entry) -> None:
    """Put a train into the state that its `NOW` block describes."""
    railway, problems = train.railway, reader.problems
    if now.get("RETURNING") and len(train.service.trips) == 1:
        problems.add(now.where("RETURNING"), f"{train.title} has no RETURN")
        return
    for name in ("WAITED", "JOURNEYS", "ON-TIME"):  # They can rise with every tick, and must still fit a save.
        if now.get(name, 0) > LAST_TICK + railway.world.tick:
            problems.add(now.where(name), f"{name} must be at most {LAST_TICK + railway.world.tick}")
    railway.assign(train, int(now.get("RETURNING", False)), now.get("SHIFT", 0))
    _restore_motion(reader, train, now)
    _restore_place(reader, train, zone, now)
    _restore_visits(reader, train, zone, now)
    _restore_driver(reader, train, zone, now)
    train["entered"], train["waited"] = now.get("ENTERED", 0), now.get("WAITED", 0)
    train["order"], train["points"] = ORDERS[now.get("ORDER", "none")], Move[now.get("POINTS", "nothing").upper()]
    train["held_until"] = now.get("HELD-UNTIL", 0)
    _restore_waiting(reader, train, zone, now)
    if "DISPATCHED" in now and not now["DISPATCHED"].flawed:
        _restore_order(reader, train, zone, now["DISPATCHED"])
    train["journeys"], train["on_time"] = now.get("JOURNEYS", 0), now.get("ON-TIME", 0)
    train.record["score"], train.record["reward"] = float(now.get("SCORE", 0)), float(now.get("LAST-REWARD", 0))
    if now.get("BROKEN-UNTIL", 0) > railway.world.tick:
        train["broken_until"] = now["BROKEN-UNTIL"]


def _restore_motion(reader: ServiceReader, train: Train, now: Entry) -> None:
    speed, progress = now.get("SPEED", train.service.speed), now.get("PROGRESS", Fraction(0))
    if progress == 1:
        reader.problems.add(now.where("PROGRESS"), "PROGRESS must be below 1", "Move the train to the next CELL.")
    elif train.railway.settings.unit(train.service.speed, speed, progress) > LARGEST_UNIT:
        reader.problems.add(now.spot, "this SPEED and PROGRESS have too many digits", "Round them.")
    else:
        train.railway.set_motion(train.handle, speed, progress)


def _place(reader: ServiceReader, zone: Zone, entry: Entry) -> int:
    places = reader.places(entry.item("CELL"), zone, entry.item("HEADING"))
    return places[0] if places else NOWHERE


def _restore_place(reader: ServiceReader, train: Train, zone: Zone, now: Entry) -> None:
    state = STATES[now.get("STATE", "stopped" if "CELL" in now else "waiting")]
    if state < TrainState.MOVING:
        if "CELL" in now:
            reader.problems.add(now.where("CELL"), f"a train that is {now['STATE']} is on no CELL", "Remove one.")
        train.railway.put(train, state, NOWHERE)
    elif "CELL" not in now or "HEADING" not in now:
        reader.problems.add(now.spot, "a train that has departed needs a CELL and a HEADING", "Add what is missing.")
    elif (place := _place(reader, zone, now)) != NOWHERE:
        if state != TrainState.DONE and (other := train.railway.holder(place)):
            reader.problems.add(now.where("CELL"), f"{other.title} stands there already", "Move one of the two.")
        else:
            train.railway.put(train, state, place)


def _restore_visits(reader: ServiceReader, train: Train, zone: Zone, now: Entry) -> None:
    train["leg"] = min(train["first_leg"] + now.get("STOPS-PASSED", 0), train["last_leg"])
    for visit, spot in now.all("VISIT"):
        leg, place = train["first_leg"] + visit["STOP"] - 1, _place(reader, zone, visit)
        calls = train.railway.calls_in(leg) if leg < train["last_leg"] else ()
        if call := [call for call in calls if call["place"] == place]:
            call[0]["served"], call[0]["visited"] = visit.get("SERVED", False), visit.get("LEFT", False)
            call[0]["late"], call[0]["early"] = visit.get("LATE", 0), visit.get("EARLY", 0)
        elif place != NOWHERE:
            reader.problems.add(spot, f"this is no place of stop {visit['STOP']} of {train.title}", "Remove the VISIT.")


def _restore_waiting(reader: ServiceReader, train: Train, zone: Zone, now: Entry) -> None:
    railway = train.railway
    if "WAITS-FOR" in now and (other := reader.map_index.reading.resolve(now.item("WAITS-FOR"), zone, Train)):
        railway.waits_for[train.handle] = other.handle if other in railway.fleet else NOWHERE
    if "REFUSED" in now and not now["REFUSED"].flawed:
        # A side, and not a cell, so that the save still loads when the train or the track is edited.
        side = now["REFUSED"].get("WAY")
        wanted = train["start"] if side is None else int(railway.track.exits[train.viewpoint, side])
        if wanted != NOWHERE and train.is_on_map == (side is not None):
            train["wanted"], train["refusals"] = wanted, min(now["REFUSED"]["TIMES"], MOST_REFUSALS)


def _restore_driver(reader: ServiceReader, train: Train, zone: Zone, now: Entry) -> None:
    reading = reader.map_index.reading
    if "BOARDED-AT" in now:
        train.boarded_at = reading.resolve_locus(now.item("BOARDED-AT"), zone)
    if "DRIVER" in now and (driver := reading.resolve(now.item("DRIVER"), zone, Element)):
        if driver in train.contents:
            reading.world.drivers[train] = driver
        else:
            hint = "Make the train their LOCATION, or remove DRIVER."
            reader.problems.add(now.where("DRIVER"), f"{driver.title} is not in the cab of {train.title}", hint)


def _restore_order(reader: ServiceReader, train: Train, zone: Zone, entry: Entry) -> None:
    railway, verb = train.railway, entry["ORDER"]
    if ("AT" in entry) != (verb in VERBS_WITH_PLACE):
        reader.problems.add(entry.spot, f"the order {verb} {'takes no' if 'AT' in entry else 'needs an'} AT")
    elif "AT" not in entry:
        railway.give_order(train, DispatchOrder(verb))
    elif cells := reader.map_index.cells(entry.item("AT"), zone):
        station = railway.stations.get(cells[0])
        is_station = station and station.cells == cells and isinstance(entry["AT"], str)
        railway.give_order(train, DispatchOrder(verb, station if is_station else railway.cell(cells[0])))


def restore_failures(reader: ServiceReader, railway: Railway) -> None:
    """Close the cells that have a `FAILED-UNTIL` in the future."""
    for zone, entry in reader.map_index.reading.definitions["CELL"]:
        if entry.get("FAILED-UNTIL", 0) > railway.world.tick and not entry.flawed:
            for cell in reader.map_index.cells(entry.item("AT"), zone):
                railway.failures[cell] = railway.failed_until[cell] = entry["FAILED-UNTIL"]
    closures.refresh(railway, railway.failures)
