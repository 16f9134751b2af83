"""A heuristic controller for rescue worlds. Positions, offsets and velocities are complex numbers, x + iy."""

from collections.abc import Mapping
from typing import Any

from emurail import Controller, EmurailError, Percept

CRUISE_SPEED = 0.05  # The speed that it aims at.
MOST_PUSH = 0.3  # Not counting the push that offsets the edge.
NEAR = 0.2  # Victims follow within this.
RESCUER_SPACING = 0.22
CLEARANCE = 0.11  # The distance to keep from a tree's centre.
ROAMING, EDGE, EDGE_PUSH = 0.8, 0.85, 0.2


class Rescuer(Controller):
    """Leads the victims that are nearest to it to their zones, and else roams. It goes by its own senses alone."""

    history_length = 0

    def reset(self) -> None:
        self.zones: dict[int, complex] = {}  # By type. Trees can crowd a zone out of the observation.
        self.waypoint: complex | None = None

    def process(self, percept: Percept) -> tuple[float, float] | str:
        here, velocity = complex(percept.x, percept.y), complex(percept.vx, percept.vy)
        self.zones |= {kind: here + complex(dx, dy) for dx, dy, kind in percept.zones}
        others = [complex(*offset) for offset in percept.rescuers]
        way = _unit(self._goal(percept, here, others) - here)
        way = _avoid_trees(way, [complex(*offset) for offset in percept.trees])
        way -= sum(_unit(other) for other in others if abs(other) < RESCUER_SPACING)
        # A tick keeps 0.8 of the velocity, and adds 0.1 of the push.
        push = (CRUISE_SPEED * _unit(way) - 0.8 * velocity) / 0.1
        if not percept.action_axes:
            return _nearest_command(push)
        push = _unit(push) * min(abs(push), MOST_PUSH)
        return push.real + _against_edge(here.real, way.real), push.imag + _against_edge(here.imag, way.imag)

    def _goal(self, percept: Percept, here: complex, others: list[complex]) -> complex:
        seen = [(complex(dx, dy), kind) for dx, dy, kind in percept.victims]  # Nearest first.
        mine = [(offset, kind) for offset, kind in seen if all(abs(offset) <= abs(offset - each) for each in others)]
        if zones := [self.zones[kind] for offset, kind in mine if abs(offset) < NEAR and kind in self.zones]:
            return min(zones, key=lambda zone: abs(zone - here))
        if ahead := [offset for offset, _ in mine if abs(offset) >= NEAR]:
            return here + ahead[0]
        if self.waypoint is None or abs(self.waypoint - here) < NEAR:
            self.waypoint = complex(*(percept.random.uniform(-ROAMING, ROAMING) for _ in "xy"))
        return self.waypoint

    def save_state(self) -> Mapping[str, Any]:
        return {
            "zones": [[kind, zone.real, zone.imag] for kind, zone in self.zones.items()],
            "waypoint": None if self.waypoint is None else [self.waypoint.real, self.waypoint.imag],
        }

    def load_state(self, state: Mapping[str, Any]) -> None:
        try:
            self.zones = {kind: complex(x, y) for kind, x, y in state["zones"]}
            self.waypoint = None if state["waypoint"] is None else complex(*state["waypoint"])
        except (KeyError, TypeError, ValueError, OverflowError):
            raise EmurailError("its STATE in the save is damaged: it needs zones and a waypoint") from None


def _unit(offset: complex) -> complex:
    return offset / abs(offset) if offset else 0j


def _avoid_trees(way: complex, trees: list[complex]) -> complex:
    """Turn aside from the nearest tree that is in the way."""
    for tree in trees:
        ahead = tree * way.conjugate()  # With the way as the x axis.
        if ahead.real > 0 and abs(ahead) < NEAR and abs(ahead.imag) < CLEARANCE:
            return _unit(way + _unit(tree) * (-2j if ahead.imag > 0 else 2j))
    return way


def _against_edge(position: float, way: float) -> float:
    if abs(position) <= EDGE or position * way <= 0:
        return 0
    return EDGE_PUSH if position > 0 else -EDGE_PUSH


def _nearest_command(push: complex) -> str:
    """Return the discrete command nearest to a push.

    Discrete pushes are strong and costly, so small ones give "stop".
    """
    needs = {"right": push.real, "left": -push.real, "up": push.imag, "down": -push.imag}
    way = max(needs, key=needs.__getitem__)
    return f"push {way}" if needs[way] > MOST_PUSH else "stop"
