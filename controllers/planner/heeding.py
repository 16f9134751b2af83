"""What a plan has to give way to: the state of the track, others' orders, and the interlock."""

import numpy as np

from emurail.rail import NEVER, NOWHERE, Panel, TrainState, opposed_section

from .records import Plan

YIELDING = 20  # Ticks for which a train that the interlock holds lets others go first.
CLOSURE = 200  # For how long track that is closed without an end is expected to stay so, at least.


def heed_interlock(plan: Plan, panel: Panel) -> None:
    for train in _locked_out(plan, panel) if panel.settings.interlock else ():
        plan.routes["ready"][train] += YIELDING
        plan.routes["astray"][train] = True


def _locked_out(plan: Plan, panel: Panel) -> list[int]:
    """The trains whose turn it is, but that the interlock keeps out for one that is waiting too.

    A plan keeps trains from meeting. It does not keep them out of one section where they start or end within it.
    """
    routes, standing = plan.routes, panel.trains["state"] == TrainState.STOPPED
    taken = set(plan.places["section"][panel.trains["place"][standing]].tolist()) - {NOWHERE}
    nexts = routes["first"] + routes["on_map"]
    found = []
    for train in np.flatnonzero(routes["mine"] & (nexts < routes["end"])).tolist() if taken else ():
        visit, place = plan.visits[nexts[train]], int(panel.trains["place"][train])
        is_due = plan.slots["visit"][plan.books["first"][visit["resource"]]] == nexts[train]
        if (
            is_due
            and visit["enter"] <= panel.tick + 1
            and opposed_section(plan.places, place, int(visit["place"])) in taken
        ):
            found.append(train)
    return found


def heed_halts(plan: Plan, panel: Panel) -> None:
    """Keep out of the places in which others have ordered trains to stand."""
    routes, books = plan.routes, plan.books
    books["shuts"], routes["halted"] = NEVER, False
    for train, (place, cells) in panel.halts().items():
        book = books[plan.places["resource"][place]]
        book["shuts"] = min(book["shuts"], max(routes["ready"][train], panel.tick) + cells * routes["pace"][train])
        routes["halted"][train] = routes["on_map"][train] and not cells
        routes["astray"][train] |= routes["halted"][train] and not routes["parked"][train]
        visits = plan.visits[plan.slots["visit"][book["first"] : book["end"]]]
        shut_out = visits["train"][visits["enter"] > book["shuts"]]
        routes["astray"][shut_out] |= routes["mine"][shut_out]


def heed_track(plan: Plan, panel: Panel) -> bool:
    """Returns whether it has changed."""
    opens = np.where(panel.reopening == NEVER, (panel.tick // CLOSURE + 2) * CLOSURE, panel.reopening)
    slowness = np.maximum(1, panel.resources["slowness"])
    if np.array_equal(opens, plan.books["opens"]) and np.array_equal(slowness, plan.books["slowness"]):
        return False
    plan.books["opens"], plan.books["slowness"] = opens, slowness
    return True
