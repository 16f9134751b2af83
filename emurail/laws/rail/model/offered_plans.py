"""The routes and times that controllers plan for their trains, as they offer them to people."""

import numpy as np

from emurail.laws.arrays import Flags, Records, record_of
from emurail.laws.rail.kernel.records import NOWHERE

PLANNED = record_of(train=np.int32, place=np.int32, tick=np.int64)  # When a train is to enter a place.


class OfferedPlans:
    """The latest plan for each train. Nothing in the world depends on one, so saves and digests leave them out."""

    def __init__(self, trains: int) -> None:
        self._plans: list[Records] = []
        self._plan_of = np.full(trains, NOWHERE)  # By handle: an index into `_plans`.
        self.recorded: dict[int, Records] = {}  # In a replay, by handle: the plan with which a train has set out.

    def offer(self, trains: Flags, plan: Records) -> None:
        """Replace the plans of some trains. `plan` is sorted by train. A server's other thread may be reading."""
        plan_of = np.where(trains, NOWHERE, self._plan_of)
        index = min(set(range(len(self._plans) + 1)) - set(np.unique(plan_of).tolist()))
        self._plans[index : index + 1] = [plan]
        self._plan_of = np.where(trains, index, plan_of)

    def withdraw(self, handle: int) -> None:
        self._plan_of[handle] = NOWHERE

    def ahead(self, handle: int, place: int, tick: int) -> Records | None:
        """A train's plan from its place on, or all of it for NOWHERE. None if it has none, or is not on its route."""
        if (index := self._plan_of.item(handle)) == NOWHERE:
            return None
        plan = self._plans[index]
        own: Records = plan[slice(*np.searchsorted(plan["train"], [handle, handle + 1]))]
        if place == NOWHERE or not len(own):
            return own
        passes = np.flatnonzero(own["place"] == place)
        due = passes[own["tick"][passes] <= tick]
        return own[due[-1] if len(due) else passes[0] :] if len(passes) else None
