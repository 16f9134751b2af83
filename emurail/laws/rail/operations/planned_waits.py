"""Reading from the plans that controllers have offered until when a train is held, and for which other train."""

import numpy as np

from emurail.laws.arrays import Integers
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.model.railway import Railway


def next_move(train: Train) -> int | None:
    """The tick at which a train is planned to enter its next place, or None if no plan says."""
    plan, index = train.railway.plan_of(train), int(train["place"] != NOWHERE)
    return None if plan is None or index >= len(plan) else max(plan["tick"].item(index), train.railway.world.tick)


def _resources(railway: Railway, places: Integers) -> Integers:
    """The resource of each of some places, or NOWHERE for an operation that holds none."""
    resources: Integers = railway.network.places["resource"][places]
    if railway.settings.is_routed:
        operations = railway.operations[places]
        return np.where(operations["first_use"] < operations["end_use"], resources, NOWHERE)
    return resources


def first_in_the_way(train: Train) -> tuple[Train, int] | None:
    """The other train that a train would meet first if it set off now, and the place. None if the plans show none."""
    railway, plan, start = train.railway, train.railway.plan_of(train), next_move(train)
    if plan is None or start is None:
        return None
    visits = np.concatenate([each for each in map(railway.plan_of, railway.fleet) if each is not None])
    is_last = np.append(visits["train"][1:] != visits["train"][:-1], True)
    leaves = np.where(is_last, visits["tick"] + 1, np.roll(visits["tick"], -1))
    resources, wait = _resources(railway, visits["place"]), start - railway.world.tick
    for (_, place, tick), resource in zip(plan.tolist(), _resources(railway, plan["place"]).tolist(), strict=True):
        is_before = (resources == resource) & (visits["tick"] < tick) & (leaves > tick - wait)
        others = visits[is_before & (visits["train"] != train.handle)]
        if resource != NOWHERE and place != train["place"] and len(others):
            return railway.fleet[others["train"][others["tick"].argmax()]], place
    return None
