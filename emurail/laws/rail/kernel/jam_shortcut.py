"""An optimisation for batches: marking trains that can never move again, so that their moves need not be tried.

Under an untrained policy most trains are jammed. This finds only the simplest cases, cheaply, and changes no result.
Only `step_worlds` marks them, since under the scheduler a train can be withdrawn from the line.
"""

from emurail.laws.arrays import Integers, Record, Records
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.records import NOWHERE, TrainState


@lean
def mark_jams(trains: Records, handles: Integers, places: Records, resources: Records) -> None:
    """Mark as jammed the trains at the end of a cell whose exits are all blocked for good.

    A long queue is marked over several calls.
    """
    for handle in handles:
        train = trains[handle]
        if not train.jammed and _stands_at_exit(train, resources):
            here, jammed = places[train.place], True
            for place in (here.left, here.forward, here.right):
                jammed = jammed and (place == NOWHERE or _is_blocked(place, handle, trains, places, resources))
            train.jammed = jammed


@lean
def _stands_at_exit(train: Record, resources: Records) -> bool:
    if train.state != TrainState.STOPPED:
        return False
    is_slowed = max(train.slowness, resources[train.held].slowness) > 1
    return bool(train.progress + min(train.acceleration, train.top_speed) >= train.unit and not is_slowed)


@lean
def _is_blocked(place: int, handle: int, trains: Records, places: Records, resources: Records) -> bool:
    """Whether a place is held by a train that is jammed, or whose only way out is through the train `handle`."""
    holder = resources[places[place].resource].holder
    if holder == NOWHERE:
        return False
    there, is_shut_in = places[trains[holder].place], _stands_at_exit(trains[holder], resources)
    for after in (there.left, there.forward, there.right):
        if after != NOWHERE:
            beyond = resources[places[after].resource].holder
            is_shut_in &= beyond == handle or (beyond != NOWHERE and trains[beyond].jammed)
    return bool(is_shut_in or trains[holder].jammed)
