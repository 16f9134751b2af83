"""What has happened that concerns some trains: breakdowns, failures, repairs, deadlocks and endangered connections."""

from collections.abc import Sequence

from emurail.laws.rail.display import status_text
from emurail.laws.rail.display.passenger_text import boarding_sentence
from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.operations.endangered_connections import Connection, endangered
from emurail.laws.rail.operations.wait_graph import Deadlock, alarming_deadlocks, current_waits
from emurail.laws.rail.roles.forecast import long_wait
from emurail.laws.rail.roles.shared import ticks_of
from emurail.laws.text import listed


class Incidents:
    """Reports each incident once, as a sentence."""

    def __init__(self, railway: Railway, trains: Sequence[Train]) -> None:
        self._railway, self._world, self._trains = railway, railway.world, set(trains)
        self._broken_until = 0 * railway.columns["broken_until"]
        self._reported_broken: set[Train] = set()
        self._failures: dict[int, int] = {}
        self._rings: set[frozenset[Train]] = set()
        self._standing_off: set[frozenset[Train]] = set()
        self._stuck: set[Train] = set()
        self._connections: set[tuple[Train, int]] = set()  # By train and stop time.

    def faults(self) -> tuple[list[str], bool]:
        """The new breakdowns, failures and repairs that matter to the trains; and whether there were any at all."""
        railway, when = self._railway, self._world.when
        broken_until = railway.columns["broken_until"]
        changed = [railway.fleet[handle] for handle in (broken_until != self._broken_until).nonzero()[0].tolist()]
        if not changed and self._failures == railway.failures:
            return [], False
        lines = [line for train in changed if (line := self._breakdown_or_repair(train))]
        for cell, until in railway.failures.items():
            if cell not in self._failures:
                lines.append(f"The track has failed at {railway.cell_reference(cell)}, until {when(until)}.")
        repaired = sorted(self._failures.keys() - railway.failures.keys())
        lines += [f"The track at {railway.cell_reference(cell)} is repaired." for cell in repaired]
        self._broken_until, self._failures = broken_until.copy(), dict(railway.failures)
        return lines, True

    def _breakdown_or_repair(self, train: Train) -> str | None:
        name, until = self._world.parts.reference(train), train["broken_until"]
        if not until:
            was_reported = train in self._reported_broken
            self._reported_broken.discard(train)
            return f"{name} is repaired." if was_reported and not train.has_arrived else None
        delays_it = not train.has_arrived and (train.is_on_map or until > train["departure"])
        if not (delays_it and train in self._trains and train not in self._stuck):
            return None
        self._reported_broken.add(train)
        return f"{name} has broken down {self._railway.where(train.viewpoint)}, until {self._world.when(until)}."

    def present_deadlocks(self) -> list[Deadlock]:
        """The deadlocks that any of the trains is in or behind."""
        found = alarming_deadlocks(self._railway)
        return [each for each in found if not self._trains.isdisjoint((*each.ring, *each.behind))]

    def deadlocks(self) -> list[str]:
        """The alarms for new deadlocks, and the like."""
        present = {frozenset(each.ring): each for each in self.present_deadlocks()}
        new = [each for ring, each in present.items() if ring not in self._rings]
        self._rings = set(present)
        self._stuck = {train for each in present.values() for train in (*each.ring, *each.behind)}
        return [*map(status_text.alarm, new), *self._standoffs()]

    def _standoffs(self) -> list[str]:
        """Trains that have long waited for each other. That sounds no alarm while one of them has another way."""
        railway, lines = self._railway, list[str]()
        self._standing_off = set(filter(self._still_stands_off, self._standing_off))
        for handle in (railway.columns["refusals"] == long_wait(railway)).nonzero()[0].tolist():
            waiting, train = current_waits(railway), railway.fleet[handle]
            ring = waiting.queue_from(train)
            is_new = frozenset(ring) not in self._standing_off and train not in self._stuck
            if is_new and waiting.awaited_by(ring[-1]) is train and not self._trains.isdisjoint(ring):
                self._standing_off.add(frozenset(ring))
                names = listed(map(self._world.parts.reference, ring))
                lines.append(f"{names} wait for each other, and will until one is sent another way.")
                for name in (self._world.parts.reference(each) for each in ring if self._is_ordered_to_a_place(each)):
                    lines[-1] += f' To lift the order of {name}, type "run {name}".'
        return lines

    def _is_ordered_to_a_place(self, train: Train) -> bool:
        order = self._railway.orders.get(train)
        return train in self._trains and order is not None and order.place is not None

    def _still_stands_off(self, ring: frozenset[Train]) -> bool:
        waiting = current_waits(self._railway)
        return all(waiting.awaited_by(train) in ring for train in ring)

    def connections(self) -> list[str]:
        """The undecided connections that passengers will miss, shortly before their trains leave."""
        soon, lines = self._world.tick + ticks_of(self._railway, minutes=1, ticks=3), []
        found = [each for each in endangered(self._railway) if each.train in self._trains and each.departure <= soon]
        for each in found:
            if (
                each.changing
                and each.can_be_kept
                and not each.decision
                and (each.train, each.stop) not in self._connections
            ):
                lines.append(self._connection_text(each))
        self._connections |= {(each.train, each.stop) for each in found if each.changing and each.can_be_kept}
        return lines

    def _connection_text(self, connection: Connection) -> str:
        world, name = self._world, self._world.parts.reference
        train, feeder = name(connection.train), f" from {name(connection.feeder)}" if connection.feeder else ""
        return (
            f"Connection endangered at {connection.station.title}: {train} would have to wait "
            f"{world.span(connection.must_wait)} for {connection.changing} changing{feeder}, who would otherwise lose "
            f"{world.span(connection.lost)} in all.{boarding_sentence(connection)} "
            f'Type "keep {train}" or "waive {train}".'
        )
