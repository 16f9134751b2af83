"""The answers to the commands `passengers` and `connections`, and what summaries and reports say of passengers."""

from collections import Counter

import numpy as np

from emurail.errors import suggestion
from emurail.laws.arrays import Integers
from emurail.laws.name_matching import pick, referenced
from emurail.laws.rail.display import passenger_text, status_text
from emurail.laws.rail.display.passenger_text import boarding_sentence, load_cell, station_of, tally_by_stop, time_lost
from emurail.laws.rail.kernel.passenger_records import ANY_NUMBER, GroupState
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.model.parts import Station, Train
from emurail.laws.rail.model.passengers import Passengers
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.operations.endangered_connections import Connection, endangered
from emurail.laws.rail.operations.name_lookup import find_train
from emurail.laws.rail.operations.passenger_reports import delays_of, passenger_metrics
from emurail.laws.text import counted, listed, sentence, table
from emurail.world.actions import Refusal, Screen
from emurail.world.clock import MINUTE
from emurail.world.parts import Element
from emurail.world.perception import printable

MOST_LISTED, MOST_ROWS = 5, 30  # Of the busiest or the worst, and in any other list.


def passengers_answer(railway: Railway, passengers: Passengers, asker: Element, said: str, screen: Screen) -> str:
    if not said:
        return railway.world.recall("passengers", lambda: "\n".join(_overview(railway, passengers)))
    part = _find_subject(railway, passengers, said)
    if isinstance(part, Station):
        return "\n".join(passenger_text.waiting_lines(railway, part, MOST_ROWS))
    return "\n".join(_on_train(part, passengers))


def _find_subject(railway: Railway, passengers: Passengers, said: str) -> Station | Train:
    part = referenced(railway.world.parts, said)
    if subject := part if isinstance(part, Station | Train) else pick(said, passengers.station_parts):
        return subject
    try:
        return find_train(railway, said)
    except Refusal as refusal:
        if not str(refusal).startswith("There is no"):  # Several fit.
            raise
    hint = suggestion(said, map(railway.world.parts.reference, (*passengers.station_parts, *railway.fleet)), most=0)
    raise Refusal(f"There is no station or train called {printable(said)}. {hint}".strip())


def _highest(values: Integers) -> list[int]:
    """The indices of the few highest of some values, leaving out those that are 0."""
    return [index for index in np.argsort(-values, kind="stable")[:MOST_LISTED].tolist() if values[index]]


def _overview(railway: Railway, passengers: Passengers) -> list[str]:
    world, tally, loads, waiting = railway.world, passengers.tally, passengers.loads, passengers.stations["waiting"]
    delay = passenger_metrics(railway.settings, tally, passengers.groups, world.tick)["passenger_delay"]
    lost = time_lost(world, round(delay * MINUTE / world.clock.tick if world.clock else delay))
    lines = [
        f"{sentence(world.when())}. Passengers so far: {tally['passengers']:,}.",
        f"Waiting: {waiting.sum():,}. Aboard: {loads['aboard'].sum():,}. "
        f"Delivered: {tally['delivered']:,}. Stranded: {tally['stranded']:,}.",
        f"Left behind: {tally['left_behind']:,}. Missed connections: {tally['missed_connections']:,}. Delay: {lost}.",
    ]
    if busiest := _highest(waiting):
        rows = ([passengers.station_parts[index].title, f"{waiting[index]:,}"] for index in busiest)
        lines += ["", *table([["Busiest stations", "Waiting"], *rows])]
    largest = max(1, loads["aboard"].max(initial=0))  # A train of any capacity is compared with the most crowded.
    fullness = loads["aboard"] / np.where(loads["capacity"] == ANY_NUMBER, largest, np.maximum(1, loads["capacity"]))
    if fullest := [railway.fleet[handle] for handle in _highest(fullness)]:
        rows = ([world.parts.reference(each), load_cell(each), status_text.whereabouts(each)] for each in fullest)
        lines += ["", *table([["Fullest trains", "Aboard", "Now"], *rows])]
    return lines


def _on_train(train: Train, passengers: Passengers) -> list[str]:
    """A train's load, with who alights, changes and waits at each station that it has not left."""
    name, load = sentence(train.title), passengers.loads[train.handle]
    if train.service.capacity == 0:
        return [f"{name} takes no passengers."]
    if train.has_arrived:
        return [f"{name} has finished its journey."]
    riding, rows = tally_by_stop(passengers, load), []
    for stop in range(load["stop"], load["target"] + 1):
        if (station := passengers.stop_times["station"].item(stop)) != NOWHERE:
            leaving = riding.get(stop, Counter())
            counts = leaving.total(), leaving.total() - leaving[station], passenger_text.waiting_for(passengers, stop)
            rows.append([station_of(passengers, stop).title, *(f"{count:,}" for count in counts)])
    heading = f"{name} has {passenger_text.aboard_text(train, passengers)}."
    return [heading, *table([["Station", "Alighting", "Changing", "Waiting"], *rows])] if rows else [heading]


def connections_answer(railway: Railway, asker: Element, said: str, screen: Screen) -> str:
    world = railway.world
    train = find_train(railway, said) if said else None
    found = [each for each in endangered(railway) if train in (None, each.train, each.feeder)]
    if not found:
        return f"{sentence(world.when())}. No connection{f' of {train.title}' if train else ''} is endangered."
    shown = sorted(found, key=lambda each: not each.changing)[:MOST_ROWS]
    more = [f"And {len(found) - len(shown):,} more."] if len(found) > len(shown) else []
    lines = [line for each in shown for line in _connection_lines(each)]
    hint = "Type keep TRAIN to make one wait, waive TRAIN to let it go, or auto TRAIN."
    return "\n".join([f"{sentence(world.when())}. Endangered connections:", *lines, *more, hint])


def _connection_lines(connection: Connection) -> list[str]:
    """Three short lines, since a table of these facts is too wide for a terminal."""
    train, railway = connection.train, connection.train.railway
    world, name = railway.world, railway.world.parts.reference
    source = f", from {name(connection.feeder)}" if connection.feeder else ""
    aboard = railway.passengers.loads["aboard"].item(train.handle) if railway.passengers else 0
    limit = "and may wait" if connection.can_be_kept else "but may wait only"
    loss = f", who would lose {time_lost(world, connection.lost)} in all" if connection.changing else ""
    return [
        f"{name(train)} at {connection.station.title}{source}: {connection.decision or 'undecided'}",
        f"  It would have to wait {world.span(connection.must_wait)}, {limit} {world.span(connection.may_wait)}."
        + boarding_sentence(connection),
        f"  Aboard: {aboard:,}. Changing: {connection.changing:,}{loss}.",
    ]


def summary(railway: Railway, passengers: Passengers) -> list[str]:
    """How many passengers the demand brings, and how many connections the timetable has."""
    demand, counts = passengers.demand, []
    is_flow = demand["rate"] > 0
    if railway.settings.repeat and not railway.is_described and len(demand):  # There a flow may never end.
        counts.append(f"{counted(len(demand), 'source')} of passengers")
    elif len(demand):
        expected = (demand["rate"] * (demand["last"] - demand["first"])).sum() + demand["count"][~is_flow].sum()
        counts.append(("about " if is_flow.any() else "") + counted(round(expected), "passenger"))
    if passengers.timetable.rules:
        made = passengers.connections[: passengers.stop_times["end_connection"].max(initial=0)]
        counts.append(counted(int((made["onward"] < passengers.timetable.size).sum()), "connection"))
    return counts


def worst_journeys(railway: Railway, passengers: Passengers) -> list[str]:
    """A line for each of the few pairs of origin and destination between which passengers have lost most time."""
    if not passengers.keeps_journeys:
        return []
    groups, stations = passengers.groups[: passengers.tally["groups"]], passengers.station_parts
    lost = delays_of(groups, railway.settings.stranded_ticks, railway.world.tick) * groups["count"]
    groups, lost = groups[lost > 0], lost[lost > 0]
    pairs, members = np.unique(groups["origin"].astype(np.int64) * len(stations) + groups["destination"], False, True)
    lines = []
    for index in _highest(np.bincount(members, lost).astype(np.int64)):
        own, (origin, destination) = groups[members == index], divmod(pairs.item(index), len(stations))
        mishaps = {
            "missed a connection": own["missed"] > 0,
            "left behind": own["is_left_behind"],
            "stranded": own["state"] == GroupState.STRANDED.value,
        }
        told = [f"{own['count'][flags].sum():,} {what}" for what, flags in mishaps.items() if flags.any()]
        total, late = time_lost(railway.world, int(lost[members == index].sum())), int(own["count"].sum())
        lines.append(
            f"{stations[origin].title} to {stations[destination].title}: {total}, by {counted(late, 'passenger')}"
            f"{f' ({listed(told)})' if told else ''}."
        )
    return lines
