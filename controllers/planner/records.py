"""The arrays that make up a plan. They are NumPy records, so that compiled code can work on them.

- A route is a sequence of visits. There is one for each train, indexed by handle. If journeys repeat, as many again
  follow, for the trains' next journeys. On described lines, a trip's route goes on through all the trips that its
  train will form, and is handed on to each in turn.
- A visit reserves the resource of one place from the tick `enter` up to the tick `leave`. The next train may come in
  `release` ticks after that. A long train keeps the resource until its tail has left: see `long_trains`.
  On a routed railway a place is an operation, and a visit reserves all of its resources, each with its own release.
- A timeline is one resource's row of the reservation table. It has a slot for each visit, in order of time.
- A gap is the free time between two slots: a safe interval. It is identified by the index of the later slot.

On a routed railway several things happen in one tick, in an order that matters. All of a plan's times there are in
`SUBTICKS`, so that each is later than all that it waits for.
"""

from typing import NamedTuple

import numpy as np

from emurail.rail import MOST_CHANGES, Floats, Integers, Records, by_reference, record_of

VISIT = record_of(
    enter=np.int64,
    leave=np.int64,
    release=np.int32,
    place=np.int32,
    resource=np.int32,
    stop=np.int32,  # The leg whose stop is made here, or NOWHERE.
    reverses=np.bool_,  # The train leaves the way it came.
    holds=np.int16,  # For how many more visits a long train keeps this place,
    trail=np.int16,  # and how many visits back lies the earliest that it keeps during this one.
    train=np.int32,
    leg=np.int32,  # The leg that the train is on when it leaves.
    progress=np.int64,  # The train's progress as it enters.
    # For pushing.
    latest=np.int64,  # How late it can begin at no cost,
    rate=np.float32,  # and what each tick beyond that costs.
    measured=np.int64,  # The search for which those two were worked out, times `DEPTHS`, plus the depth.
    is_pending=np.bool_,  # Its time is to be worked out again.
    least=np.int64,  # While it is pending: the first tick at which the interlock allows it.
    order=np.int64,  # Its time before the propagation that is under way, if that is number `propagation`.
    propagation=np.int64,
    change=np.int64,  # The number of the last change that logged it.
)

# A visit as it was before a change moved it.
MOVED = record_of(enter=np.int64, leave=np.int64, progress=np.int64, visit=np.int32, train=np.int32)

# A charge that a search has met for pushing a train. Those along one route are linked, from the last.
PUSH = record_of(cost=np.float64, train=np.int32, previous=np.int32)

SLOT = record_of(enter=np.int64, leave=np.int64, visit=np.int32, onward=np.int32)  # Its train goes on to `onward`.

TIMELINE = record_of(
    first=np.int32,  # The range of its slots in the plan's `slots`.
    end=np.int32,
    room=np.int32,  # The last index that it may use, which is for the gap after all slots.
    slowness=np.int32,
    opens=np.int64,  # No train can enter before this tick.
    released=np.int64,  # Nor before this one, because of the headway behind a train that has left.
    released_by=np.int32,  # On a routed railway that train need not wait.
    shuts=np.int64,  # From this tick on, a train that is ordered to stand here may block it indefinitely.
    first_works=np.int32,  # Its range in the plan's `works`.
    end_works=np.int32,
)

ROUTE = record_of(
    first=np.int32,  # The visit under way, or else the first to come.
    end=np.int32,
    base=np.int32,  # Its allocation in the plan's `visits`: the first index, and the capacity.
    room=np.int32,
    way_first=np.int32,  # The places in `ways` that it is ordered to take, if any.
    way_end=np.int32,
    origin=np.int32,  # Where the train is, or starts.
    leg=np.int32,  # The leg from which it is planned.
    last_leg=np.int32,
    slowness=np.int32,
    pace=np.float64,  # Ticks to a cell, on average.
    # Exactly, a cell is `whole_ticks` x `speed` + `remainder` long. What a train overshoots counts for the next cell.
    whole_ticks=np.int64,
    speed=np.int64,
    remainder=np.int64,
    progress=np.int64,  # How far into its next cell it will come. On described lines this is a time, in `SUBTICKS`.
    ready=np.int64,  # The first tick at which it can enter another place.
    committed=np.int32,  # How many cells it will enter even if it brakes now. It cannot wait for a turn in those.
    waited=np.int64,  # Ticks for which it has stood in its cell, or been overdue at its start.
    cost=np.float64,
    least_cost=np.float64,  # Its cost if there were no other trains.
    old_cost=np.float64,  # Its cost before the change with the number `change`.
    change=np.int64,
    reached=np.int32,  # Scratch, on a routed railway: the visit that it will be in after this tick's requests.
    tries=np.int32,  # LNS attempts to improve it. Halved by a revision that follows a delay or a lost route.
    mine=np.bool_,
    is_long=np.bool_,  # Its train may cover several places while it stands.
    active=np.bool_,  # It needs a route.
    on_map=np.bool_,  # Whether the first visit is under way, even if that is an operation without resources.
    halted=np.bool_,  # Others have ordered it to stand where it is.
    parked=np.bool_,  # It has no way to its target, and holds its place for good.
    off_route=np.bool_,  # The train has left the route, or gone out of turn.
    marked=np.bool_,  # Scratch: it conflicts with the route that was last checked.
    changed=np.bool_,  # It has changed in this revision, so the trace describes it.
    is_rerouted=np.bool_,  # The change that is under way gives it a new route.
    is_moved=np.bool_,  # Its times have changed since its cost was worked out.
    in_focus=np.bool_,  # The round of annealing that is under way tries to improve it.
    is_best=np.bool_,  # It is as in the best plan that annealing has met.
)

# A state of the search: a place, reached within a gap.
NODE = record_of(
    enter=np.int64,
    until=np.int64,  # The last tick at which it may leave its section. On a routed railway: the end of its gaps.
    progress=np.int64,  # The train's progress as it enters.
    order=np.int64,  # The time of the last event that the train waits for, which gives its place in each timeline.
    cost=np.float64,  # Of pushing other trains so far. On a routed railway, its own cost too.
    push=np.int32,  # The last `PUSH` so far, or NOWHERE.
    toll=np.float32,  # The sum of the tolls so far.
    step=np.int32,  # How many cells it has come.
    place=np.int32,
    gap=np.int32,
    leg=np.int32,  # The leg that the train is on when it leaves.
    stop=np.int32,
    parent=np.int32,
    sibling=np.int32,  # The previous node in the same gap.
    reversed=np.bool_,  # The train reversed at the parent node.
    arrives=np.bool_,  # The route ends here.
    body=np.int16,  # How many places a long train holds behind this one.
)

# A place that a long train holds behind its head.
HELD = record_of(
    until=np.int64,  # In the search: the last tick at which the tail may leave its section.
    place=np.int32,
    key=np.int32,  # Its gap in the search, and else its visit.
)

# What the passengers have at stake at the end of a leg.
STAKE = record_of(
    due=np.int64,  # Its booked arrival.
    ending=np.float32,  # How many arrive at their destination,
    alighting=np.float32,  # and how many alight in all.
    own_share=np.float64,  # Of the leg's `weight`: what is the train's own priority.
    dwell=np.int64,  # The ticks that alighting and boarding take.
    onward=(np.int32, MOST_CHANGES),  # The stop times to which they change, or NOWHERE;
    latest=(np.int64, MOST_CHANGES),  # the last arrival from which they reach each,
    lost=(np.float32, MOST_CHANGES),  # and the ticks that they lose if they do not.
)

SECTION = record_of(
    first=np.int32,  # Its resources, in `section_resources`.
    end=np.int32,
    opposite=np.int32,  # The section whose trains it excludes: its other direction, or itself if it takes one train.
    is_used=np.bool_,  # Whether any route has ever run in it. If not, searching its timelines is a waste of time.
    cleared=np.int64,  # Scratch for retiming: the first tick at which the trains so far have left it,
    entered=np.int64,  # and the first after they have all come in.
)

LEG_BOUND = record_of(
    rest=np.int64,  # The fewest ticks from the leg's end to the target.
    floor=np.int64,  # The earliest arrival that the stops from there on allow. On described lines: at its own end.
)


HEADER = record_of(
    tick=np.int64,
    limit=np.int64,
    headway=np.int64,  # Ticks for which a cell stays empty after a train: 1 where trains move in turn, or keep clear.
    keeps_clear=np.bool_,  # No train asks for a cell that is occupied, because being halted costs more than waiting.
    # The world's REWARDS.
    stop_late=np.float64,
    stop_missed=np.float64,  # Infinite if no stop is to be skipped.
    not_reached=np.float64,
    cancellation=np.float64,
    cancellation_buffer=np.float64,
    passenger_weight=np.float64,  # The cost of a tick of one passenger's delay.
    reversing=np.int64,  # The ticks that reversing takes, or NOWHERE if trains cannot reverse.
    interlock=np.bool_,
    is_described=np.bool_,
    is_routed=np.bool_,
    missed_bound=np.float64,  # On a routed railway: the least cost of starting an operation too late.
    has_closures=np.bool_,  # Some track is closed now, or will be for works.
    visits_used=np.int64,
    slots_used=np.int64,
    steps=np.int64,  # Search steps used so far.
    rng_state=np.uint64,
    # For pushing.
    change=np.int64,  # The numbers of the change, the propagation and the search that are under way.
    propagation=np.int64,
    search=np.int64,
    pending=np.int64,  # How many entries the arrays of these names have.
    deferred=np.int64,
    moved=np.int64,
    touched=np.int64,
    pushes=np.int64,
)


@by_reference
class Plan(NamedTuple):
    """Conflict-free routes for all trains, the railway that they run on, and scratch arrays for the search."""

    header: Records  # One record, with the plan's scalars.
    routes: Records
    visits: Records
    timelines: Records
    slots: Records
    sections: Records
    section_resources: Integers
    places: Records
    blocks: Records
    exits: Integers
    works: Records
    operations: Records
    uses: Records
    costs: Records
    legs: Records  # The railway's; under repetition, followed by those of the next journeys.
    stakes: Records  # Indexed like `legs`. Empty without passengers.
    calls: Records
    distances: Integers
    tolls: Floats  # By place.
    heuristics: Floats  # Indexed like `distances`: the distance to each goal, plus the tolls. Empty on lines.
    ways: Integers
    forced: Integers  # On a routed railway, by place: the only operation that a search may take next, or NOWHERE.
    nodes: Records
    queue: Records
    newest: Integers  # By gap or, on a routed railway, by place: the last node made there, in this search or before.
    leg_bounds: Records  # By leg, for the train that is being routed.
    found: Records  # The route that the last search found.
    bodies: Records  # By route: the places that its train holds behind its head until it enters another.
    node_bodies: Records  # [node, part]
    laid: Records  # Scratch: a route with its train's body before it,
    laid_bodies: Records  # and three bodies.
    slot_hints: Integers  # By visit or, on a routed railway, by use: about where in its timeline its slot is.
    pushes: Records
    pending: Records  # A priority queue of visits.
    deferred: Integers  # Visits that will be pending again later in the change.
    moved: Records  # The visits that the change under way has moved, as they were,
    touched: Integers  # and the trains that it has rerouted or moved.
