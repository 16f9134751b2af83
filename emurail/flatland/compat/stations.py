"""Flatland's description of a generated map as stations and the links between them, as in `env.stations_links`."""

from dataclasses import dataclass

from emurail.flatland.io.scenario import Cell
from emurail.generator.sparse_track import SparseCity, SparseTrack
from emurail.laws.text import letters


@dataclass(frozen=True)
class Pin:
    """A cell at which a line leaves a station."""

    name: str
    node: Cell


@dataclass(frozen=True)
class Gate:
    """The pins on one side of a station, by number."""

    name: str
    pins: dict[int, Pin]


@dataclass(frozen=True)
class StoppingPoint:
    """A platform."""

    name: str
    node: Cell


@dataclass(frozen=True)
class Station:
    """A city: its gates by side ("N", "E", "S" or "W"), its platforms, and all the cells of its track."""

    name: str
    gates: dict[str, Gate]
    stopping_points: list[StoppingPoint]
    edges: list[Cell]


@dataclass(frozen=True)
class Fibre:
    """The cells of one line, from a pin to a pin."""

    edges: list[Cell]
    from_pin: str
    to_pin: str


@dataclass(frozen=True)
class Link:
    """The lines from one gate to another."""

    from_gate: str
    to_gate: str
    fibres: list[Fibre]


@dataclass(frozen=True)
class StationsLinks:
    """A map's stations by name, and its links."""

    stations: dict[str, Station]
    links: list[Link]


def links_of(network: SparseTrack) -> StationsLinks:
    """Describe a generated network. Its stations are named A, B and so on."""
    stations = [_station(letters(number), city, network) for number, city in enumerate(network.cities)]
    gates = [gate for station in stations for gate in station.gates.values()]
    names = {pin.node: (gate.name, pin.name) for gate in gates for pin in gate.pins.values()}
    links: dict[tuple[str, str], Link] = {}
    for line in network.lines:
        (from_gate, from_pin), (to_gate, to_pin) = names[line[0]], names[line[-1]]
        link = links.setdefault((from_gate, to_gate), Link(from_gate, to_gate, []))
        link.fibres.append(Fibre(line, from_pin, to_pin))
    return StationsLinks({station.name: station for station in stations}, list(links.values()))


def _station(name: str, city: SparseCity, network: SparseTrack) -> Station:
    gates = {}
    for side in city.ends:
        gate = f"{name}.{'NESW'[side]}"
        pins = {number: Pin(f"{gate}.{number}", square) for number, square in enumerate(city.gates(side))}
        gates["NESW"[side]] = Gate(gate, pins)
    platforms = [StoppingPoint(f"{name}.{road}", square) for road, square in enumerate(city.platforms())]
    return Station(name, gates, platforms, sorted(square for square in city.squares() if network.grid[square]))
