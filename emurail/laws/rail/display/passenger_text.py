"""Passengers in prose: a train's load, who waits at a station, and the endangered connections."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from emurail.laws.arrays import Record
from emurail.laws.rail.kernel.passenger_records import Decision
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.model.parts import Station, Train
from emurail.laws.rail.model.passengers import Passengers
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.operations.endangered_connections import (
    VERB_OF,
    Connection,
    endangered_at,
    endangered_for,
    stop_to_decide,
)
from emurail.laws.rail.operations.passenger_waits import PassengerWait, present_wait
from emurail.laws.text import counted, sentence, some
from emurail.world.clock import MINUTE
from emurail.world.world import World

BOARD_TRAINS, MOST_DESTINATIONS = 6, 4  # Of those that passengers wait for.


def station_of(passengers: Passengers, stop: int) -> Station:
    """The station of a stop time that is at one."""
    return passengers.station_parts[int(passengers.stop_times["station"][stop])]


def time_lost(world: World, ticks: int) -> str:
    """A sum of passengers' delays: in whole minutes with a clock, and else in ticks."""
    return f"{round(ticks * world.clock.tick / MINUTE):,} min" if world.clock else world.span(ticks)


def carries_passengers(train: Train) -> bool:
    passengers = train.railway.passengers
    return bool(passengers and passengers.has_demand and train.service.capacity != 0)


def load_cell(train: Train) -> str:
    """A train's load for a table, as `120/340`. It is empty unless it is under way and takes passengers."""
    passengers, capacity = train.railway.passengers, train.service.capacity
    if not (passengers and train.is_on_map and carries_passengers(train)):
        return ""
    return f"{passengers.loads['aboard'].item(train.handle):,}" + ("" if capacity is None else f"/{capacity:,}")


def aboard_text(train: Train, passengers: Passengers) -> str:
    """How many are aboard and how full a train is, as in "120 aboard, with room for 220 more"."""
    aboard, capacity = passengers.loads["aboard"].item(train.handle), train.service.capacity
    if capacity is None:
        return f"{aboard:,} aboard"
    return f"{aboard:,} aboard, " + (f"with room for {capacity - aboard:,} more" if aboard < capacity else "and full")


def tally_by_stop(passengers: Passengers, owner: Record) -> dict[int, Counter[int]]:
    """The passengers in the queue of a station or a train: by the stop time that they await, and by destination."""
    found = defaultdict[int, Counter[int]](Counter)
    groups = passengers.groups[list(passengers.queue(owner))]
    for stop, destination, count in groups[["stop", "destination", "count"]].tolist():
        found[stop][destination] += count
    return dict(found)


def waiting_for(passengers: Passengers, stop: int) -> int:
    """How many passengers wait for a stop time."""
    station = passengers.stop_times["station"].item(stop)
    if station == NOWHERE:
        return 0
    return tally_by_stop(passengers, passengers.stations[station]).get(stop, Counter()).total()


def destinations_text(passengers: Passengers, counts: Mapping[int, int]) -> str:
    """Where some passengers are going, as in "15 to Wick and 8 to Thornby"."""
    ranked = sorted(counts.items(), key=lambda each: (-each[1], each[0]))
    shown = ranked if len(ranked) <= MOST_DESTINATIONS else ranked[: MOST_DESTINATIONS - 1]
    rest = sum(count for _, count in ranked[len(shown) :])
    told = [f"{count:,} to {passengers.station_parts[index].title}" for index, count in shown]
    return some([*told, *([f"{rest:,} elsewhere"] if rest else [])])


def waiting_lines(railway: Railway, station: Station, most: int = BOARD_TRAINS) -> list[str]:
    """Who waits at a station, for which trains and for where. It is empty in a world without demand."""
    passengers, world = railway.passengers, railway.world
    if not (passengers and passengers.has_demand):
        return []
    waiting = tally_by_stop(passengers, passengers.stations[passengers.index_of[station]])
    if not waiting:
        return [f"No passengers wait at {station.title}."]
    departures, lines = passengers.stop_times["departure"], []
    stops = sorted(waiting, key=lambda stop: (stop == NOWHERE, departures[stop], stop))
    for stop in stops[:most]:
        awaited = "with no train chosen yet"
        if stop != NOWHERE:
            train = railway.fleet[passengers.stop_times["train"].item(stop)]
            awaited = f"for {world.parts.reference(train)} at {world.when(departures[stop])}"
        lines.append(f"- {waiting[stop].total():,} {awaited}: {destinations_text(passengers, waiting[stop])}")
    if later := sum(waiting[stop].total() for stop in stops[most:]):
        lines.append(f"- {later:,} for later trains")
    total = sum(each.total() for each in waiting.values())
    return [f"Waiting at {station.title}: {counted(total, 'passenger')}.", *lines]


def load_lines(train: Train) -> list[str]:
    """What `status` says of a train's passengers and connections."""
    passengers = train.railway.passengers
    if not passengers:
        return []
    load, lines = passengers.loads[train.handle], []
    if carries_passengers(train):
        lines.append(f"Passengers: {aboard_text(train, passengers)}.{_at_next_stop(passengers, load)}")
    if wait := present_wait(train):
        lines.append(f"It {wait_text(train, wait)}")
    connections = [each for each in endangered_for(train) if each.changing or not passengers.has_demand]
    lines += map(endangered_text, connections)
    if load["decision"]:
        station = station_of(passengers, int(load["decided_stop"]))
        lines.append(f"It is ordered to {VERB_OF[load['decision']]} its connections at {station.title}.")
    return lines


def _at_next_stop(passengers: Passengers, load: Record) -> str:
    """A sentence on who alights and waits at a train's next station, after a space. It is empty if nobody does."""
    stop = int(load["stop"] + load["is_open"])
    if stop > load["target"]:
        return ""
    alighting, waiting = tally_by_stop(passengers, load).get(stop, Counter()).total(), waiting_for(passengers, stop)
    facts = [f"{count:,} {verb}" for count, verb in ((alighting, "to alight"), (waiting, "waiting")) if count]
    return f" At {station_of(passengers, stop).title}: {', '.join(facts)}." if facts else ""


def connection_name(feeder: Train | None) -> str:
    return f"the connection from {feeder.title}" if feeder else "a connection"


def wait_text(train: Train, wait: PassengerWait) -> str:
    """Say why a train stands for its passengers, in words that follow its name."""
    where, when, risk = train.railway.where(train.viewpoint), train.railway.world.when, wait.connection
    if wait.is_boarding:
        free = train["held_until"] - train.railway.is_described  # There, a train sets off as the tick before ends.
        return f"stands {where} while passengers alight and board, and may leave at {when(free)}."
    cause = "as ordered" if wait.is_kept else f"by the choice of {train.control}"
    opening = f"waits {where} for {connection_name(wait.feeder)}, {cause}."
    if risk is None:
        return opening
    if not risk.can_be_kept:
        return f"{opening} It leaves at {when(risk.latest)}, which is as long as it may wait."
    return f"{opening} It can leave at {when(risk.ready)} at the earliest."


def needs_decision(connection: Connection) -> bool:
    """Whether a connection is undecided, can still be kept, and matters to anyone."""
    passengers = connection.train.railway.passengers
    matters = connection.changing or not (passengers and passengers.has_demand)
    return bool(matters and connection.can_be_kept and not connection.decision)


def endangered_text(connection: Connection) -> str:
    """The facts of an endangered connection."""
    train, world = connection.train, connection.train.railway.world
    source = f" from {connection.feeder.title}" if connection.feeder else ""
    limit = f"and may wait {world.span(connection.may_wait)}" if connection.may_wait else "and may wait no longer"
    if connection.may_wait and not connection.can_be_kept:
        limit = f"but may wait only {world.span(connection.may_wait)}"
    loss = ""
    if connection.changing:
        who = counted(connection.changing, "passenger")
        loss = f" Otherwise {who} would lose {time_lost(world, connection.lost)} in all."
    return (
        f"The connection{source} to {train.title} at {connection.station.title} is endangered. "
        f"{sentence(train.title)} would have to wait {world.span(connection.must_wait)}, {limit}."
        f"{boarding_sentence(connection)}{loss}"
    )


def boarding_sentence(connection: Connection) -> str:
    """A sentence, after a space, on how much longer the train would stand while those who change board; or nothing."""
    span = connection.train.railway.world.span
    return f" Boarding would take {span(connection.boarding)} more." if connection.boarding else ""


def how_to_decide(connection: Connection, passengers: Passengers) -> str:
    """The sentence that gives the two commands for a connection."""
    train, name = connection.train, connection.train.railway.world.parts.reference
    words = name(train)
    if stop_to_decide(train, passengers) != connection.stop:
        words += f" at {name(connection.station)}"
    return f"Type keep {words} or waive {words}."


def decided(train: Train, passengers: Passengers, stop: int) -> str:
    """The reply to a decision about a train's connections at a stop time."""
    railway, name, station = train.railway, sentence(train.title), station_of(passengers, stop).title
    risks = endangered_at(railway, passengers, stop)
    if passengers.loads["decision"][train.handle] == Decision.WAIVE:
        missing = sum(each.changing for each in risks)
        loss = f" {counted(missing, 'passenger')} will miss it." if missing else ""
        return f"{name} will not wait for connections at {station}.{loss}"
    latest = passengers.stop_times["departure"][stop] + passengers.stop_times["wait"][stop]
    reply = f"{name} will wait for its connections at {station}, until {railway.world.when(latest)} at the latest."
    reply += " Then it stays until they have boarded." * any(each.boarding for each in risks)
    too_late = [each.feeder.title for each in risks if each.feeder and not each.can_be_kept]
    return reply + (f" That is not long enough for {some(too_late)}." if too_late else "")
