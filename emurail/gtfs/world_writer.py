"""Writing an imported railway as world files that a person can read and edit."""

import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from emurail.gtfs.capacity_inference import Capacity
from emurail.gtfs.line_inference import KMH
from emurail.gtfs.service_grouping import TICK, FeedService, Timetable
from emurail.gtfs.stations import Stations
from emurail.gtfs.transfers import FeedConnection, Transfers
from emurail.gtfs.trips import FeedCall
from emurail.language.value_formatting import WIDTH, block, couple, quoted, row
from emurail.laws.rail.language.passenger_reader import USUAL_WAIT
from emurail.laws.rail.language.service_patterns import trip_label
from emurail.laws.rail.model.line_layout import LineTrack
from emurail.laws.text import letters
from emurail.world.clock import MINUTE, clock_text, duration_text
from emurail.world.perception import printable

INFERRED = (
    "A GTFS feed has no track. The lines, speeds, tracks, blocks and platforms are inferred: they are the fewest on "
    "which the timetable can be kept, and the real railway may have more."
)
WAIT = duration_text(USUAL_WAIT, gap="")
WAIT_ASSUMED = f"A GTFS feed does not say how long a train may wait for a timed transfer. {WAIT} is assumed."
LONGEST_LABEL = 30
LEAD_IN = 5 * MINUTE  # The clock starts at least so long before the first departure.


def comment(text: str) -> str:
    """A text as the lines of a comment in a world file."""
    return textwrap.fill(text, WIDTH, initial_indent="# ", subsequent_indent="# ")


def _text(text: str) -> str | None:
    """A feed's text as a value in quotes. A world file may hold no control characters."""
    return quoted(printable(text))


def _words(name: str) -> list[str]:
    """A name's words in lower case, without the accents of Latin letters."""
    plain = re.sub("[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", name.casefold().replace("ł", "l")))
    return re.findall(r"[^\W_\u115f\u1160]+", unicodedata.normalize("NFC", plain).casefold())


def _offset(seconds: int) -> str:
    return f"+{duration_text(seconds, gap='')}"


class WorldWriter:
    """Makes the texts of `world.emud`, `track.emud`, `services.emud` and, if there are any, `connections.emud`.

    `labels` has the label of each station that is written.
    """

    def __init__(self, stations: Stations, capacity: Capacity, timetable: Timetable, transfers: Transfers) -> None:
        self._timetable, self._transfers = timetable, transfers
        self._stations, self._capacity, self._services = stations, capacity, timetable.services
        self._turnarounds = timetable.turnarounds
        self._taken = {"void", "track", "services", "me", "here", "all", "control"}
        self._serials = Counter[object]()
        used = {station: _words(stations.names[station]) for line in capacity.lines for station in line.ends}
        counts = Counter(word for words in used.values() for word in set(words))
        common = {word for word, count in counts.items() if count > max(3, len(used) / 2)}  # Such as "station".
        self.labels = {
            station: self._unique(_stem([word for word in words if word not in common] or words, "station"))
            for station, words in used.items()
        }
        self._service_labels = {service: self._service_label(service) for service in self._services}

    def _unique(self, stem: str) -> str:
        label = stem
        while label in self._taken:
            self._serials[stem] += 1
            label = f"{stem}-{self._serials[stem] + 1}"
        self._taken.add(label)
        return label

    def _service_label(self, service: FeedService) -> str:
        """Its route, and then its train number if it is one trip that has one, or else letters."""
        stem, number = _stem(_words(service.route.name), "route"), "".join(_words(service.trips[0].row.number))[:20]
        label = f"{stem}-{number}" if number and len(service.trips) == 1 else ""
        while True:
            labels = {label, *(trip_label(label, trip.departure) for trip in service.trips)}
            if label and not labels & self._taken:
                self._taken |= labels
                return label
            label = f"{stem}-{letters(self._serials[stem, 'letters']).lower()}"
            self._serials[stem, "letters"] += 1

    def texts(self, name: str, description: str, train_capacity: int | None) -> dict[str, str]:
        """The texts by file name. `train_capacity` is how many passengers a train holds, or None for any number."""
        first = min(service.trips[0].departure for service in self._services)
        clock = row(couple("START", clock_text(max(0, first // LEAD_IN - 1) * LEAD_IN)), f"TICK {TICK}s")
        world = block(
            "WORLD",
            couple("NAME", _text(name)),
            couple("DESCRIPTION", quoted(description)),
            "LAWS rail",
            block("CLOCK", clock),
            "RUN-TO-TIME yes  # Trains use all of their booked time, and go faster only when they are late.",
            tall=True,
        )
        stock = [
            block(
                "STOCK", f"TURNAROUND {duration_text(seconds, gap='')}", couple("CAPACITY", train_capacity), label=mode
            )
            for mode, seconds in sorted(self._turnarounds.items())
        ]
        about_stock = comment(
            "A feed says nothing of the trains. You can set SPEED, LENGTH, ACCELERATION, BRAKING and CAPACITY."
        )
        definitions = ["SEAT control { TRAINS all }  # For a dispatcher.", *map(self._service, self._services)]
        services = block("ZONE", "\n\n".join(definitions), label="services", tall=True)
        texts = {
            "world.emud": "\n".join([comment(INFERRED), world, "", about_stock, *stock, ""]),
            "track.emud": "\n".join([comment(INFERRED), self._track_zone(), ""]),
            "services.emud": f"{services}\n",
        }
        if connections := [*map(self._connection, self._transfers.connections)]:
            texts["connections.emud"] = "\n".join([comment(WAIT_ASSUMED), *connections, ""])
        return texts

    def _track_zone(self) -> str:
        stations, lines = map(self._station, self.labels), map(self._line, self._capacity.lines)
        return block("ZONE", "\n".join([*stations, "", *lines]), label="track", tall=True)

    def _station(self, station: int) -> str:
        latitude, longitude = self._stations.point(station)
        name, platforms = _text(self._stations.names[station]), self._capacity.platforms[station]
        couples = row(couple("NAME", name), couple("PLATFORMS", platforms), f"AT {latitude:.5f},{longitude:.5f}")
        transfer = couple("TRANSFER", duration_text(self._transfers.times.get(station, 0), gap=""), "0s")
        return block("STATION", row(couples, transfer), label=self.labels[station])

    def _line(self, line: LineTrack) -> str:
        origin, destination = (self.labels[station] for station in line.ends)
        size = row(f"LENGTH {line.metres / 1000:g}km", f"SPEED {line.speed / KMH}km/h")
        capacity = row(couple("TRACKS", line.tracks), couple("BLOCKS", line.blocks))
        label = self._unique(f"{origin}-to-{destination}")
        return block("LINE", row(couple("FROM", origin), couple("TO", destination)), row(size, capacity), label=label)

    def _service(self, service: FeedService) -> str:
        (start, *stops, target), trips = service.calls, service.trips
        times = [couple("FIRST", clock_text(trips[0].departure))]
        if len(trips) > 1:
            every = duration_text(trips[1].departure - trips[0].departure, gap="")
            times += [couple("EVERY", every), couple("LAST", clock_text(trips[-1].departure))]
        numbers = ", ".join(dict.fromkeys(trip.row.number for trip in trips if trip.row.number))
        about = f"{service.route.name} to {self._stations.names[target.station]}{f' ({numbers})' if numbers else ''}."
        return block(
            "SERVICE",
            couple("DESCRIPTION", _text(textwrap.shorten(about, 300))),
            row(couple("STOCK", service.route.mode), *times),
            couple("START", self.labels[start.station]),
            *map(self._stop, stops),
            row(couple("TARGET", self.labels[target.station]), couple("ARRIVE", _offset(target.arrival))),
            couple("FORMS", [self._service_labels[each] for each in service.forms], []),
            label=self._service_labels[service],
            tall=True,
        )

    def _stop(self, call: FeedCall) -> str:
        arrival = couple("ARRIVE", _offset(call.arrival), _offset(call.departure))
        departure = f"DEPART {_offset(call.departure)}"
        barred = couple("PICK-UP", call.picks_up, True), couple("SET-DOWN", call.sets_down, True)
        return block("STOP", couple("AT", self.labels[call.station]), arrival, departure, *barred)

    def _connection(self, connection: FeedConnection) -> str:
        place = row(couple("AT", self.labels[connection.station]), couple("WAIT", WAIT))
        return block("CONNECTION", place, self._trips("FROM", connection.feeders), self._trips("TO", connection.onward))

    def _trips(self, name: str, indices: Collection[int]) -> str:
        """A couple that lists some trips. A service stands for all of its own."""
        service_of, labels = self._timetable.service_of, dict[str, None]()
        counts = Counter(service_of[index] for index in indices)
        for index in sorted(indices, key=lambda index: (service_of[index].route, index)):
            label = self._service_labels[service := service_of[index]]
            is_whole = counts[service] == len(service.trips)
            labels[label if is_whole else trip_label(label, self._timetable.trips[index].departure)] = None
        return textwrap.fill(couple(name, [*labels]), WIDTH - 2, subsequent_indent="  ", break_on_hyphens=False)


def _stem(words: Sequence[str], kind: str) -> str:
    """A short label of some words. One that would be empty or read as a number is put after the word `kind`."""
    stem = words[0][:LONGEST_LABEL] if words else ""
    for word in words[1:]:
        if len(stem) + len(word) >= LONGEST_LABEL:
            break
        stem += f"-{word}"
    return f"{kind}-{stem}".rstrip("-") if re.fullmatch(r"[\d-]*|\d+e\d+", stem) else stem
