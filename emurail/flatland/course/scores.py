"""The course's scores, and the table that shows them."""

from collections.abc import Sequence
from typing import TypedDict

from emurail.flatland.course.cases import Case
from emurail.laws.text import padded, width


class Row(TypedDict):
    """The scores of one case.

    A train's cost is its arrival timestep, or the limit if it does not arrive. `sic` is the sum of the costs, `penalty`
    counts the timesteps past deadlines, `final_sic` is their sum, and `p_score` is that per train, rounded down. Lower
    is better.
    """

    question: int
    case: str
    agents: int
    agents_done: int
    deadlines_met: int
    sic: int  # Sum of individual costs.
    makespan: int
    penalty: int
    final_sic: int
    p_score: int
    replan_calls: int


HEADINGS = {
    "agents": "agents",
    "agents_done": "done",
    "deadlines_met": "deadlines met",
    "sic": "sum of costs",
    "makespan": "makespan",
    "penalty": "penalty",
    "final_sic": "final cost",
    "p_score": "score",
    "replan_calls": "replans",
}


def score(case: Case, arrivals: Sequence[int | None], makespan: int, replan_calls: int) -> Row:
    """Score a run from each train's arrival timestep, which is None if it did not arrive."""
    costs = met = penalty = 0
    for arrival, deadline in zip(arrivals, case.deadlines, strict=True):
        costs += case.limit if arrival is None else arrival
        # The evaluator takes a deadline of 0 for one that is met.
        met += arrival is not None and (not deadline or arrival <= deadline)
        if deadline is not None:  # A point for each later timestep that ends with the train unfinished.
            penalty += max(0, (makespan if arrival is None else arrival - 1) - deadline)
    return Row(
        question=case.question,
        case=case.name,
        agents=len(arrivals),
        agents_done=sum(arrival is not None for arrival in arrivals),
        deadlines_met=met,
        sic=costs,
        makespan=makespan,
        penalty=penalty,
        final_sic=costs + penalty,
        p_score=(costs + penalty) // len(arrivals),
        replan_calls=replan_calls,
    )


def worst_score(case: Case) -> Row:
    """Return the score of a run that reaches the limit with no train arrived."""
    return score(case, [None] * len(case.journeys), case.limit - 1, 0)


def totals(rows: Sequence[Row]) -> dict[str, int]:
    return {column: sum(row[column] for row in rows) for column in HEADINGS}  # type: ignore[literal-required]


class Table:
    """Formats scores as a table. The column widths are fixed in advance, so a line can be printed as each case ends."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self._width = max(width(name) for name in ("total", *(case.name for case in cases)))

    def heading(self) -> str:
        return self._line("case", list(HEADINGS.values()), "seconds")

    def line(self, name: str, rows: Sequence[Row], seconds: float) -> str:
        """Return the line for one row, or for the sum of several."""
        return self._line(name, [str(total) for total in totals(rows).values()], f"{seconds:.2f}")

    def _line(self, name: str, cells: Sequence[str], seconds: str) -> str:
        figures = (cell.rjust(max(len(heading), 5)) for cell, heading in zip(cells, HEADINGS.values(), strict=True))
        return "  ".join([padded(name, self._width), *figures, seconds.rjust(len("seconds"))])
