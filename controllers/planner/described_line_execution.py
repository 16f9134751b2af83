"""Executing a plan on described lines, where trains call by themselves and a route goes on through several trips."""

from emurail.rail import (
    FIRST_EXIT,
    METRE,
    NOWHERE,
    Move,
    Record,
    Records,
    TrainState,
    is_on_map,
    lean,
    running_leg,
)

from .records import Plan
from .travel_times import run_to_end, starting_progress


@lean
def hand_on_routes(plan: Plan, trains: Records) -> None:
    """Give the rest of each arrived trip's route to the trip that its train has become."""
    for handle in range(len(trains)):
        old = plan.routes[handle]
        if trains[handle].state != TrainState.DONE or old.first == old.end:
            continue
        formed = plan.legs[trains[handle].last_leg].forms
        if formed == NOWHERE or not is_on_map(trains[formed]) or plan.routes[formed].first < plan.routes[formed].end:
            continue
        new = plan.routes[formed]
        old.base, old.room, new.base, new.room = new.base, new.room, old.base, old.room
        new.first, new.end, new.on_map, new.tries = old.first, old.end, old.on_map, old.tries
        old.first = old.end = old.base
        for visit in plan.visits[new.base : new.end]:
            visit.train = formed


@lean
def read_trip(plan: Plan, route: Record, trains: Records, handle: int) -> None:
    """Set the legs of a trip's route, and when and with what progress it can enter its next place."""
    train = trains[handle]
    route.leg, route.last_leg = train.leg, train.last_leg
    if train.state == TrainState.DONE or train.awaits_train:
        return
    while plan.legs[route.last_leg].forms != NOWHERE:
        route.last_leg = trains[plan.legs[route.last_leg].forms].last_leg
    start = max(plan.header[0].tick + 1, train.broken_until, train.held_until)
    leg = running_leg(train, plan.legs, plan.blocks)
    if not is_on_map(train):
        route.ready, route.progress = max(start, train.departure + 1), starting_progress(plan.legs[leg])
        return
    left = plan.blocks[train.place].length * METRE - train.progress
    if train.speed == 0 and left <= 0:
        route.ready, route.progress = start, starting_progress(plan.legs[leg])
    else:
        route.ready, route.progress = run_to_end(plan, route, train.place, leg, start - 1, left, 0)


@lean
def move_on_line(plan: Plan, route: Record, train: Record, has_turn: bool) -> int:
    """Return the action that takes a train along its route, or stops it if it would enter a place out of turn."""
    block = plan.blocks[route.origin]
    speed = min(train.speed + train.acceleration, train.top_speed, block.limit)
    if has_turn or (route.on_map and train.progress + speed < block.length * METRE):
        for way in range(block.first_exit, block.end_exit):
            if plan.exits[way] == plan.visits[route.first + route.on_map].place:
                return int(FIRST_EXIT + way - block.first_exit)
    return Move.STOP.value if route.on_map else Move.NOTHING.value
