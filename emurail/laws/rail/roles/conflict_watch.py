"""Warning a dispatcher of each conflict that is forecast, once, and just in time to avoid it."""

from collections.abc import Callable

from emurail.laws.rail.model.parts import RUN, Train
from emurail.laws.rail.operations.orders import Orders
from emurail.laws.rail.roles.forecast import STRIDE, Conflict, ConflictKey, Forecast, TentativeOrder, horizon
from emurail.laws.rail.roles.remedies import HOLD, Remedy, find_remedy
from emurail.laws.text import listed

MOST_CONFLICTS = 6  # Of one forecast, for which remedies are looked for. So many deadlocks always are.
MOST_YIELDING = 4  # The trains of one ring for which they are.


def _most_urgent(conflicts: list[Conflict]) -> list[Conflict]:
    """The earliest few conflicts, and the earliest few deadlocks, which waits without a remedy must not hide."""
    deadlocks = [each for each in conflicts if each.is_deadlock][:MOST_CONFLICTS]
    return [each for rank, each in enumerate(conflicts) if rank < MOST_CONFLICTS or each in deadlocks]


class ConflictWatch:
    """Keeps a forecast up to date, and decides when a dispatcher is warned.

    `is_theirs` says whether a train runs only as the dispatcher orders, so that no controller keeps it out of trouble.
    """

    def __init__(self, orders: Orders, is_theirs: Callable[[Train], bool]) -> None:
        self._orders, self._railway, self._is_theirs = orders, orders.railway, is_theirs
        self._forecast: Forecast | None = None
        self._told: set[ConflictKey] = set()
        self._deadlines: dict[ConflictKey, int | None] = {}  # By conflict: when to warn of it, if at all.

    def forget_forecast(self) -> None:
        """Take note that something has broken or been repaired, or that an order has changed."""
        self._forecast = None

    def reconsider(self, train: Train) -> None:
        """Take note of a new order for a train. If that leaves it heading for a deadlock, the warning is repeated."""
        self._told = {key for key in self._told if not (key.is_deadlock and train in key.trains)}
        self.forget_forecast()

    @property
    def forecast(self) -> Forecast:
        now, ahead, known = self._railway.world.tick, horizon(self._railway), self._forecast
        age = now - known.made_at if known else 0
        if known is None or age >= ahead // 4 or (age >= STRIDE and not known.holds()):
            known = self._forecast = Forecast(self._railway, now + ahead)
            self._deadlines.clear()
        return known

    def warnings(self) -> list[str]:
        """The warnings that are due now."""
        forecast, now, found = self.forecast, self._railway.world.tick, []
        open_conflicts = [each for each in forecast.conflicts if self._concerns_them(each)]
        for conflict in _most_urgent(open_conflicts):
            if conflict.key not in self._deadlines:
                self._deadlines[conflict.key] = self._deadline(conflict)
            deadline = self._deadlines[conflict.key]
            if deadline is not None and deadline <= now and conflict.key not in self._told:
                remedies = self._remedies(conflict, forecast)
                self._told.add(conflict.key)
                if remedies or conflict.is_deadlock:
                    found.append(self._warning(conflict, remedies))
        return found

    def _concerns_them(self, conflict: Conflict) -> bool:
        # Another controller's train that has not set out will be routed around theirs.
        is_likely = all(train.is_on_map or self._is_theirs(train) for train in conflict.trains)
        is_to_come = conflict.tick > self.forecast.made_at + STRIDE or not all(t.is_standing for t in conflict.trains)
        return (
            conflict.key not in self._told and is_likely and is_to_come and any(map(self._is_theirs, conflict.causes))
        )

    def _remedies(self, conflict: Conflict, forecast: Forecast) -> list[Remedy]:
        trains = [train for train in conflict.causes if self._is_theirs(train)][:MOST_YIELDING]
        found = (find_remedy(self._orders, forecast, conflict, train) for train in trains)
        return sorted((each for each in found if each and self._is_theirs(each.train)), key=lambda each: -each.deadline)

    def _deadline(self, conflict: Conflict) -> int | None:
        """The last tick at which the dispatcher has all the choices. Without a remedy, a deadlock is told at once."""
        if remedies := self._remedies(conflict, self.forecast):
            return remedies[-1].deadline
        is_first = conflict is next((each for each in self.forecast.conflicts if each.is_deadlock), None)
        return self._railway.world.tick if is_first else None

    def _warning(self, conflict: Conflict, remedies: list[Remedy]) -> str:
        railway, world = self._railway, self._railway.world
        name = world.parts.reference
        placed = [
            f"{name(train)} {railway.where(at)}" for train, at in zip(conflict.trains, conflict.places, strict=True)
        ]
        when = world.when(conflict.tick)
        if conflict.wait is not None:
            opening = f"Conflict ahead: from {when}, {placed[0]} would wait {world.span(conflict.wait)}"
            opening += f" for {name(conflict.trains[1])}."
        elif len(placed) == 1:
            opening = f"Deadlock ahead: by {when}, {placed[0]} would be stuck."
        else:
            opening = f"Deadlock ahead: by {when}, {listed(placed)} would block each other for good."
        if not remedies:
            return f"{opening} No place has been found where one of them could wait."
        return f"{opening} To avoid that, type {listed(map(self._command, remedies), 'or')}."

    def _command(self, remedy: Remedy) -> str:
        railway, place = self._railway, remedy.order.place
        command = f"{remedy.order.verb} {railway.world.parts.reference(remedy.train)}"
        if place:
            command += (
                f" {railway.world.parts.reference(place) if place.label else railway.cell_reference(place.cells[0])}"
            )
        return f'"{command}"'

    def can_run(self, train: Train) -> bool:
        """Whether a train that is held could run on, without a new conflict that it could not avoid further on."""
        railway, known = self._railway, {each.key for each in self.forecast.conflicts}
        tried = Forecast(railway, railway.world.tick + horizon(railway), TentativeOrder(train, RUN, railway.world.tick))
        for conflict in (each for each in tried.conflicts if each.key not in known):
            if train in conflict.causes:
                remedy = find_remedy(self._orders, tried, conflict, train)
                # A wait that cannot be avoided by standing here is no reason to go on standing.
                if conflict.is_deadlock if remedy is None else remedy.order == HOLD:
                    return False
            elif conflict.is_deadlock and self._concerns_them(conflict) and not self._remedies(conflict, tried):
                return False
        return True
