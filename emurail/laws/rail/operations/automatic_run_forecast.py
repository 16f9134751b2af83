"""A forecast of how described lines would run if every train went on as soon as the signalling let it."""

import numpy as np

from emurail.laws.arrays import NEVER, Records, record_of
from emurail.laws.jit import specialized
from emurail.laws.rail.kernel.array_bundles import TRAFFIC, Railways
from emurail.laws.rail.kernel.records import Dispatch, Move, Order, TrainEvent, TrainState
from emurail.laws.rail.kernel.tick import tick_railway
from emurail.laws.rail.model.batch import workspace_for
from emurail.laws.rail.model.railway import Railway

ENTRY = record_of(train=np.int32, place=np.int32, tick=np.int64)
MOST_TICKS, OVERTIME = 200_000, 2_000  # In all, and after the last time that the timetable or a repair gives.


def copy_without_faults(railway: Railway) -> Railways:
    """Copy a railway's arrays for the kernel to run. The copy has no passengers, and nothing new breaks in it."""
    live = railway.as_batch()
    copies = {name: getattr(live, name).copy() for name in ("episodes", "rules", *TRAFFIC)}
    railways = live._replace(tallies=live.tallies[:, :0].copy(), **copies)
    railways.episodes["is_scheduled"] = False  # The kernel then makes the repairs that are due.
    for name in ("breakdowns", "departure_delays", "failures", "switch_failures"):
        railways.rules[name]["odds"] = 0
    return railways


def automatic_run(railway: Railway) -> Records:
    """Run a copy of a railway without new faults, orders or passengers. Returns an `ENTRY` for each move."""
    railways = copy_without_faults(railway)
    trains, workspace = railways.trains[0], workspace_for(railways, keeps_events=True)
    trains["dispatch"], trains["order"] = Dispatch.NONE, Order.NONE
    tick_kernel, moves, events = specialized(tick_railway, railways, 0, workspace), trains["move"], trains["event"]
    places, before, entries = trains["place"], trains["place"].copy(), []
    ends = railway.legs["deadline"], trains["departure"], trains["broken_until"], railway.failed_until
    last = max(int(times[times != NEVER].max(initial=0)) for times in (*ends, railway.works["end"]))
    for tick in range(
        railway.world.tick + 1, min(max(last, railway.world.tick) + OVERTIME, railway.world.tick + MOST_TICKS)
    ):
        moves[:] = Move.FORWARD
        tick_kernel(railways, 0, workspace)
        moved = np.flatnonzero(places != before)
        before[moved] = places[moved]
        entries += [(each, places.item(each), tick) for each in moved[events[moved] != TrainEvent.FORMED].tolist()]
        if not len(moved) and tick > last and (trains["state"] == TrainState.DONE.value).all():
            break
    return np.array(entries, ENTRY)
