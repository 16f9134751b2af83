"""A railway's passengers on its page: the trains' loads, who waits at each station, and endangered connections."""

from collections.abc import Iterator

import numpy as np

from emurail.laws.arrays import Record, Records
from emurail.laws.rail.display.passenger_text import aboard_text, carries_passengers, load_cell, time_lost
from emurail.laws.rail.display.train_tables import short_name
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.model.parts import Station, Train
from emurail.laws.rail.model.passengers import Passengers
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.operations.endangered_connections import Connection, endangered, has_connections
from emurail.laws.text import counted
from emurail.world.view import AMBER, GREY, TEAL, Board, Details, Figure, Key, Row

MOST_ROWS = 8
COUNTER_SIZE = 0.5
LEGEND = (Key("halo", TEAL, "full"), Key("counter", TEAL, "passengers waiting", "7"))


def is_full(train: Train) -> bool:
    passengers, capacity = train.railway.passengers, train.service.capacity
    return bool(passengers and capacity and passengers.loads["aboard"].item(train.handle) >= capacity)


def load_text(train: Train) -> str:
    """A train's load, as `85/90` or `90 full`. It is empty unless the train is under way and takes passengers."""
    load = load_cell(train)
    return f"{train.service.capacity:,} full" if load and is_full(train) else load


def _short_count(count: int) -> str:
    """A number in at most four characters."""
    return str(count) if count < 10**4 else f"{count // 10**3}k" if count < 10**6 else f"{count // 10**6}M"


def _with_rest(rows: list[Row], count: int) -> list[Row]:
    """The first rows of a table that has `count`, and one that tells of the others."""
    return [*rows, Row([f"And {count - len(rows):,} more"], colour=GREY)] if count > len(rows) else rows


class PassengerDisplay:
    """Makes the figures, tables and details that show passengers. Only details look at single groups."""

    def __init__(self, railway: Railway, passengers: Passengers) -> None:
        self._railway, self._world, self._passengers = railway, railway.world, passengers

    def counters(self, spots: dict[Station, tuple[float, float]]) -> Iterator[tuple[str, Figure]]:
        """Yield the key and the figure of each station's count, given where those go."""
        waiting = self._passengers.stations["waiting"].tolist()
        for station, (x, y) in spots.items():
            count = _short_count(waiting[self._passengers.index_of[station]])
            yield str(station.id), Figure(x, y, 0, "counter", COUNTER_SIZE, TEAL, count, station.title, station.id)

    def totals(self) -> Board:
        passengers, tally = self._passengers, self._passengers.tally
        counts = {
            "Waiting": passengers.stations["waiting"].sum(),
            "On trains": passengers.loads["aboard"].sum(),
            "Delivered": tally["delivered"],
            "Stranded": tally["stranded"],
            "Left behind": tally["left_behind"],
            "Missed connections": tally["missed_connections"],
        }
        delay = time_lost(self._world, int(tally["delay"]))
        rows = [Row([name, f"{count:,}"]) for name, count in counts.items()]
        return Board("Passengers", (), [*rows, Row(["Delay of ended journeys", delay])])

    def connections(self) -> list[Board]:
        """The table of endangered connections, if the world has any connections."""
        return [self._connection_board(endangered(self._railway))] if has_connections(self._railway) else []

    def _connection_board(self, connections: list[Connection]) -> Board:
        rows = []
        for each in connections[:MOST_ROWS]:
            feeder = f"{short_name(each.feeder)} to " if each.feeder else ""
            text = f"{feeder}{short_name(each.train)} at {each.station.title}: needs {self._world.span(each.must_wait)}"
            text += "" if each.can_be_kept else ", which is too long"
            text += f". Ordered: {each.decision}" if each.decision else ""
            rows.append(Row([f"{each.changing:,}", text], each.train.id, AMBER if each.changing else ""))
        return Board("Endangered connections", ("People", "Change"), _with_rest(rows, len(connections)))

    def _groups(self, owner: Record) -> Records:
        return self._passengers.groups[np.fromiter(self._passengers.queue(owner), np.intp)]

    def train_details(self, train: Train) -> tuple[str, list[Board]]:
        """A sentence on a train's load, and tables of where its passengers alight and of its connections."""
        own = [each for each in endangered(self._railway) if train in (each.train, each.feeder)]
        boards, load = [self._connection_board(own)] if own else [], self._passengers.loads[train.handle]
        if not self._passengers.has_demand or train.has_arrived:
            return "", boards
        if not carries_passengers(train):
            return "It carries no passengers.", boards
        if load["aboard"]:
            boards.append(self._alighting(self._groups(load)))
        return f"Passengers: {aboard_text(train, self._passengers)}.", boards

    def _alighting(self, groups: Records) -> Board:
        passengers, rows = self._passengers, []
        stops, indices = np.unique(groups["stop"], return_inverse=True)
        stations = passengers.stop_times["station"][stops]
        counts = np.bincount(indices, groups["count"])
        changing = np.bincount(indices, groups["count"] * (groups["destination"] != stations[indices]))
        for index, count, change in zip(stations[:MOST_ROWS], counts, changing, strict=False):
            station = passengers.station_parts[index]
            rows.append(Row([station.title, f"{count:,.0f}", f"{change:,.0f}" if change else ""], station.id))
        return Board("Passengers", ("To", "Alight", "Of them change"), _with_rest(rows, len(stops)))

    def station_details(self, station: Station) -> Details:
        groups = self._groups(self._passengers.stations[self._passengers.index_of[station]])
        own = [each for each in endangered(self._railway) if each.station is station]
        counts = groups["count"]
        lines = [station.description, f"{counted(int(counts.sum()), 'passenger')} waiting."]
        if left := int(counts @ groups["is_left_behind"].astype(np.int64)):
            lines.append(f"{left:,} left behind by a full train.")
        if changing := int(counts @ groups["is_changing"].astype(np.int64)):
            lines.append(f"{changing:,} changing trains.")
        if station.transfer:
            lines.append(f"A change of trains takes {self._world.span(station.transfer)}.")
        boards = [self._connection_board(own)] if own else []
        if len(groups):
            boards += [self._awaited_trains(groups[groups["stop"] != NOWHERE]), self._destinations(groups)]
        return Details([line for line in lines if line], boards)

    def _awaited_trains(self, groups: Records) -> Board:
        stops, indices = np.unique(groups["stop"], return_inverse=True)
        calls, counts, rows = self._passengers.stop_times[stops], np.bincount(indices, groups["count"]), []
        for each in np.argsort(calls["departure"], kind="stable")[:MOST_ROWS]:
            train, booked = self._railway.fleet[calls["train"][each]], int(calls["departure"][each])
            rows.append(Row([self._world.timestamp(booked), short_name(train), f"{counts[each]:,.0f}"], train.id))
        return Board("Waiting for", ("Booked", "Train", "People"), _with_rest(rows, len(stops)))

    def _destinations(self, groups: Records) -> Board:
        counts, stations = np.bincount(groups["destination"], groups["count"]), self._passengers.station_parts
        most = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        rows = [Row([stations[each].title, f"{counts[each]:,.0f}"], stations[each].id) for each in most[:MOST_ROWS]]
        return Board("Going to", (), _with_rest(rows, len(most)))
