"""Conflict resolution. A train *claims* the resource that it is about to enter, and the claim is granted or refused."""

from emurail.laws.arrays import Integers, Record, Records
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.array_bundles import RailwayView
from emurail.laws.rail.kernel.bodies import turns_back, vacated_resource
from emurail.laws.rail.kernel.records import NOWHERE, at


@lean
def grant_together(view: RailwayView, claimants: Integers, followers: Integers) -> None:
    """Grant claims as Flatland does, with all trains moving at once.

    The lowest handle wins a resource. It is still refused if the resource is closed, if it would swap places with the
    holder, or if the holder stays. `followers` is scratch space.
    """
    trains, resources, count = view.trains, view.resources, 0
    for handle in claimants:
        train = trains[handle]
        resource = at(resources, train.claim)
        ahead = at(trains, max(0, resource.holder)).claim  # It counts only if there is a holder.
        is_held = resource.holder != NOWHERE
        is_barred = resource.closed | (is_held & ((ahead == NOWHERE) | (ahead == vacated_resource(view, handle))))
        train.granted = (resource.winner == NOWHERE) & (not is_barred)
        resource.winner = handle if resource.winner == NOWHERE else resource.winner
        followers[count] = handle
        count += train.granted & is_held

    for handle in followers[:count]:
        stayer = resources[trains[handle].claim].holder
        while vacated_resource(view, stayer) != NOWHERE and not trains[stayer].granted:
            stayer = resources[vacated_resource(view, stayer)].winner
            if stayer == NOWHERE or not trains[stayer].granted:
                break
            trains[stayer].granted = False
    _forget_winners(trains, claimants, resources)


@lean
def grant_in_turn(trains: Records, claimants: Integers, resources: Records) -> None:
    """Grant claims one train at a time, in order of handle: each gets its resource if that is empty by then."""
    for handle in claimants:
        train = trains[handle]
        resource = resources[train.claim]
        is_empty = resource.winner == NOWHERE and (resource.holder == NOWHERE or trains[resource.holder].granted)
        train.granted = is_empty and not resource.closed
        if train.granted:
            resource.winner = handle
    _forget_winners(trains, claimants, resources)


@lean
def _forget_winners(trains: Records, claimants: Integers, resources: Records) -> None:
    for handle in claimants:
        at(resources, trains[handle].claim).winner = NOWHERE


@lean
def opposed_section(places: Records, place: int, wanted: int) -> int:
    """Return the directed section that the interlock needs empty before a train moves from `place` to `wanted`.

    That is the section of `wanted` in the opposite direction, or that section itself if it takes one train at a time.
    The result is `NOWHERE` if `wanted` is in no section, or if the train is in that section already. For a train that
    is departing, pass `NOWHERE` as `place`.
    """
    section, own = places[wanted].section, NOWHERE if place == NOWHERE else places[place].section
    if section == NOWHERE or section >> 1 == own >> 1:
        return NOWHERE
    return int(section if places[wanted].is_exclusive else section ^ 1)


@lean
def claimed_place(train: Record, rules: Record) -> int:
    """The place that a train's claim is for. On a drawn map, one that is departing claims its start."""
    return int(train.start if train.held == NOWHERE and not rules.is_described else train.next_place)


@lean
def is_open(resources: Records, restrictions: Records, held: int, wanted: int, tick: int) -> bool:
    """Whether a resource is released and not closed, for a train that holds `held`.

    A train that works have caught may run on through track that was closed no earlier than its own.
    """
    since = restrictions[wanted].closed_since
    is_passable = since == NOWHERE or (held != NOWHERE and 0 <= restrictions[held].closed_since <= since)
    return bool(tick >= restrictions[wanted].free_from and is_passable and not resources[wanted].closed)


@lean
def check_signals(view: RailwayView, claimants: Integers, tick: int) -> int:
    """Remove from `claimants` the trains whose resource is not open. Returns how many are left.

    On described lines it has to be empty too, so no train follows another into a block in the tick that it leaves. A
    long train that leaves a platform over its own tail is granted that at once, if it is alone in the section.
    """
    count = 0
    for handle in claimants:
        train = view.trains[handle]
        is_occupied = view.rules[0].is_described and view.resources[train.claim].holder != NOWHERE
        if is_occupied and len(view.bodies) and turns_back(view, handle, train.next_place):
            opposed = opposed_section(view.places, train.place, train.next_place)
            train.granted = other_in_section(view, handle, opposed) == NOWHERE
        elif not is_occupied and is_open(view.resources, view.restrictions, train.held, train.claim, tick):
            claimants[count] = handle
            count += 1
    return count


@lean
def other_in_section(view: RailwayView, handle: int, section: int) -> int:
    """The first train other than `handle` with any part in a directed section, or NOWHERE. It needs `bodies`."""
    for other in range(len(view.trains)):
        if other != handle and is_in_section(view, other, section):
            return other
    return NOWHERE


@lean
def is_in_section(view: RailwayView, handle: int, section: int) -> bool:
    """Whether any part of a train is in a directed section. It needs `bodies`."""
    train, body = view.trains[handle], view.bodies[handle]
    if train.held == NOWHERE or section == NOWHERE:
        return False
    is_there = view.places[train.place].section == section
    for place in body.places[: body.count]:
        is_there |= view.places[place].section == section
    return bool(is_there)


@lean
def interlock(view: RailwayView, claimants: Integers) -> int:
    """Remove from `claimants` the trains that would enter a section against another. Returns how many are left."""
    trains, places, resources, rules = view.trains, view.places, view.resources, view.rules[0]
    _lock_occupied(view, True)
    count = 0
    for handle in claimants:
        train = trains[handle]
        wanted = claimed_place(train, rules)
        opposed = opposed_section(places, train.place, wanted)
        if opposed == NOWHERE or not resources[opposed >> 1].locks[opposed & 1]:
            _lock(places, resources, wanted, True)
            claimants[count] = handle
            count += 1
    _lock_occupied(view, False)
    return count


@lean
def _lock_occupied(view: RailwayView, locked: bool) -> None:
    """Lock the sections that trains are in or have been granted, or unlock all that trains are in or claim."""
    for handle in range(len(view.trains)):
        train = view.trains[handle]
        if train.held != NOWHERE:
            _lock(view.places, view.resources, train.place, locked)
        if train.claim != NOWHERE and (train.granted or not locked):
            _lock(view.places, view.resources, claimed_place(train, view.rules[0]), locked)
    for handle in range(min(len(view.bodies), len(view.trains))):
        for index in range(view.bodies[handle].count if view.trains[handle].held != NOWHERE else 0):
            _lock(view.places, view.resources, view.bodies[handle].places[index], locked)


@lean
def _lock(places: Records, resources: Records, place: int, locked: bool) -> None:
    section = places[place].section
    if section != NOWHERE:
        resources[section >> 1].locks[section & 1] = locked
