"""The discrete clock and its queue of delayed actions."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from emurail.world.actions import Action

LAST_TICK = 10**12


class Queued(NamedTuple):
    """An action in the queue. These sort as they run: by tick, then by phase, then in the order of scheduling."""

    due: int
    phase: int
    serial: int
    action: Action


class Scheduler:
    """The clock, and the actions that are due at later ticks.

    Attributes:
        tick: The tick under way, or the last one that has passed. Only `advance` may change it.
    """

    def __init__(self, tick: int = 0) -> None:
        self.tick = tick
        self._slots: dict[int, list[Queued]] = {}  # By tick.
        self._serial = 0
        self._waiting = 0

    def __len__(self) -> int:
        return self._waiting

    def schedule(self, action: Action, delay: int, phase: int) -> None:
        if delay < 1:
            raise ValueError(f"{action.verb} needs a delay of at least one tick, not {delay}")
        self._serial += 1
        self._waiting += 1
        due = self.tick + delay
        self._slots.setdefault(due, []).append(Queued(due, phase, self._serial, action))

    def pending(self) -> list[Queued]:
        """All waiting actions, in the order in which they will run, unless `advance` is given another."""
        return sorted(queued for slot in self._slots.values() for queued in slot)

    def cancel(self, unwanted: Callable[[Action], bool], due: int | None = None) -> None:
        """Remove the actions for which `unwanted` holds. With `due`, only that tick is searched."""
        for slot in self._slots.values() if due is None else [self._slots.get(due, [])]:
            kept = [queued for queued in slot if not unwanted(queued.action)]
            self._waiting -= len(slot) - len(kept)
            slot[:] = kept

    def cancel_one(self, action: Action, due: int) -> None:
        """Remove the first action due at a tick that equals this one, if there is any."""
        slot = self._slots.get(due, [])
        if twins := [queued for queued in slot if queued.action == action]:
            slot.remove(min(twins))
            self._waiting -= 1

    def advance(self, order: Callable[[Action], float] | None = None) -> Iterator[Action]:
        """Advance the clock by one tick, and yield that tick's actions in order.

        With `order`, the actions of one phase are sorted by that before the order of their scheduling.
        """
        self.tick += 1
        if self.tick in self._slots:
            slot = self._slots[self.tick]
            if order:
                slot.sort(key=lambda each: (each.phase, order(each.action), each.serial), reverse=True)
            else:
                slot.sort(reverse=True)
            while slot:
                self._waiting -= 1
                yield slot.pop().action
            del self._slots[self.tick]
