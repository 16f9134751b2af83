"""Telling a dispatcher when a train that they hold could go on, or is in another's way."""

from dataclasses import dataclass

from emurail.laws.rail.model.parts import DispatchOrder, Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.operations.lookahead import is_free_to_go, stands_as_ordered
from emurail.laws.rail.operations.wait_graph import awaited_trains
from emurail.laws.rail.roles.conflict_watch import ConflictWatch
from emurail.laws.rail.roles.forecast import STRIDE
from emurail.laws.rail.roles.reminders import Reminder
from emurail.laws.rail.roles.shared import ticks_of
from emurail.laws.text import some

MOST_TRIED = 4  # Trains in one tick, as each takes a forecast.


def is_held(railway: Railway, train: Train) -> bool:
    """Whether a train has an order to stand, here or further on."""
    order = railway.orders.get(train)
    return order is not None and order.verb in ("hold", "siding")


@dataclass
class Hold:
    """One order to stand, and what is known of it."""

    order: DispatchOrder
    given_at: int
    reminder: Reminder | None = None  # None until the train stands and is otherwise free to go.
    must_stay: bool = False  # Whether running on would have led to a conflict, when that was last tried.
    tried_at: int = -1


class HeldTrains:
    """Watches the trains that stand under one dispatcher's `hold` or `siding`."""

    def __init__(self, railway: Railway, conflicts: ConflictWatch) -> None:
        self._railway, self._conflicts = railway, conflicts
        self._holds: dict[Train, Hold] = {}
        self._told: dict[tuple[Train, Train], int] = {}  # By held and waiting train: the tick of that report.

    def note_order(self, train: Train) -> None:
        # A report stands until the train has moved, or `run` and `hold` in turn would repeat it without end.
        moved_at = min(train["entered"], self._railway.world.tick - 1)  # The last tick before its move.
        self._told = {pair: at for pair, at in self._told.items() if pair[0] is not train or at > moved_at}
        if not is_held(self._railway, train):
            self._holds.pop(train, None)
            return
        order = self._railway.orders[train]
        if train not in self._holds or self._holds[train].order != order:
            self._holds[train] = Hold(order, self._railway.world.tick)

    def reasons(self) -> list[str]:
        ready = {
            train: hold for train, hold in self._holds.items() if stands_as_ordered(train) and is_free_to_go(train)
        }
        if not ready:
            return []
        now, name = self._railway.world.tick, self._railway.world.parts.reference
        due = [train for train, hold in ready.items() if self._is_worth_trying(hold)]
        freed = [
            train for train in sorted(due, key=lambda each: ready[each].tried_at)[:MOST_TRIED] if self._is_freed(train)
        ]
        reasons = [
            f'{name(train)} could go on from {self._railway.place_name(train.viewpoint)}: type "run {name(train)}".'
            for train in freed
        ]
        others = {train: hold for train, hold in ready.items() if train not in freed}
        if any(hold.reminder and hold.reminder.is_due(now) for hold in ready.values()):
            # All are reminded of together, so that many held trains make no more turns than one.
            for hold in ready.values():
                hold.reminder = hold.reminder and hold.reminder.next(now)
            reasons += self._reminders(others)
        return reasons + self._in_the_way(others)

    def _reminders(self, ready: dict[Train, Hold]) -> list[str]:
        name = self._railway.world.parts.reference
        free = [name(train) for train, hold in ready.items() if not hold.must_stay]
        kept = [name(train) for train, hold in ready.items() if hold.must_stay]
        return [
            *([f"Still standing as ordered: {some(free)}. Type run TRAIN to end that."] if free else []),
            *([f"Still standing as ordered, and not yet clear of conflicts: {some(kept)}."] if kept else []),
        ]

    def _is_worth_trying(self, hold: Hold) -> bool:
        railway = self._railway
        return hold.reminder is None or (hold.must_stay and bool((railway.columns["entered"] > hold.tried_at).any()))

    def _is_freed(self, train: Train) -> bool:
        """Try whether a train could run on. True if that is news: not if it was so when the order was given."""
        hold, now = self._holds[train], self._railway.world.tick
        is_news = hold.must_stay or now > hold.given_at + STRIDE
        hold.must_stay, hold.tried_at = not self._conflicts.can_run(train), now
        if hold.reminder is None or not hold.must_stay:
            minutes, ticks = (30, 90) if hold.must_stay else (5, 15)
            hold.reminder = Reminder(now, ticks_of(self._railway, minutes=minutes, ticks=ticks))
        return is_news and not hold.must_stay

    def _in_the_way(self, ready: dict[Train, Hold]) -> list[str]:
        railway, name, reasons = self._railway, self._railway.world.parts.reference, []
        for handle, other in awaited_trains(railway).items():
            held, waiting = railway.fleet[other], railway.fleet[handle]
            if (
                held in ready
                and not ready[held].must_stay
                and waiting.wanted is not None
                and (held, waiting) not in self._told
            ):
                self._told[held, waiting] = railway.world.tick
                reasons.append(
                    f"{name(waiting)} waits {railway.where(waiting.viewpoint)} for {name(held)}, which you hold."
                )
        return reasons
