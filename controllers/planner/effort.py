"""How many search steps an effort allows, and when in a run they may be used."""

from typing import NamedTuple

from emurail.rail import Panel

OPENING = 20  # Ticks over which the first plan is improved.
USEFUL_SHARE = 0.85  # The share of a run over which the rest is spent. Later there is little left to decide.
UNLIMITED_RUN_TICKS = 100_000  # Ticks over which the effort is spread in a world without a limit.
STEPS_A_TRY = 2.5e6  # A train's patience is the whole budget divided by this, times the number of active trains.
# For the first plan of a routed railway, by unit of effort: the steps for each operation, and the most steps.
STEPS_AN_OPERATION, MOST_FIRST_STEPS = 1_000, 1.6e6
CACHED_OPERATIONS = 40_000  # With so many operations a step takes twice as long, and so there are half as many.


class Budget(NamedTuple):
    """The search steps of a run on one kind of railway, and how they are spread over it."""

    steps: float  # For a whole run, by unit of effort.
    opening_share: float  # For the first `OPENING` ticks.
    largest_share: float  # The most for one tick.


DRAWN = Budget(2.5e6, 0.35, 0.02)  # Most is decided before the trains leave.
DESCRIBED = Budget(1e6, 0.12, 0.03)  # A timetable fits until something goes wrong.
UNLIMITED = Budget(1e6, 0.12, 0.004)  # The clock may be a server's.


def _budget(panel: Panel) -> Budget:
    return UNLIMITED if not panel.limit else DESCRIBED if panel.is_described else DRAWN


def patience(effort: float, panel: Panel, trains: int) -> int:
    """Return the number of failed tries after which LNS gives a train up."""
    return int(effort * _budget(panel).steps / STEPS_A_TRY * trains)


def first_steps(effort: float, panel: Panel) -> int:
    """Return the steps for the first plan of a routed railway. They are not taken from the rest."""
    operations = len(panel.operations)
    return int(effort * min(STEPS_AN_OPERATION * operations, MOST_FIRST_STEPS / (1 + operations / CACHED_OPERATIONS)))


def revision_steps(effort: float, panel: Panel, began: int, spent: int) -> int:
    """Return how many steps a revision may use: those accrued since the tick `began` and not yet spent, up to a cap."""
    budget, age = _budget(panel), panel.tick - began
    later = min(1, age / (USEFUL_SHARE * max(1, panel.limit - began))) if panel.limit else age / UNLIMITED_RUN_TICKS
    earned = budget.opening_share * min(1, (age + 0.1) / OPENING) + (1 - budget.opening_share) * later
    whole = effort * budget.steps
    return int(min(whole * earned - spent, whole * budget.largest_share))
