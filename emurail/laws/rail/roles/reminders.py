"""Reminders that come less and less often, so that a player who ignores them has few turns."""

from typing import NamedTuple


class Reminder(NamedTuple):
    """A reminder that is due `interval` ticks after the tick `since`."""

    since: int
    interval: int

    def is_due(self, tick: int) -> bool:
        return tick >= self.since + self.interval

    def next(self, tick: int) -> "Reminder":
        """The reminder that follows one given at this tick, after twice as long."""
        return Reminder(tick, 2 * self.interval)
