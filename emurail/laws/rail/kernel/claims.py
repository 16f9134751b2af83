"""Conflict resolution. A train *claims* the resource that it is about to enter, and the claim is granted or refused."""

from emurail.laws.arrays import Integers, Record, Records
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.records import NOWHERE, at


@lean
def grant_together(trains: Records, claimants: Integers, followers: Integers, resources: Records) -> None:
    """Grant claims as Flatland does, with all trains moving at once.

    The lowest handle wins a resource. It is still refused if the resource is closed, if it would swap places with the
    holder, or if the holder stays. `followers` is scratch space.
    """
    count = 0
    for handle in claimants:
        train = trains[handle]
        resource = at(resources, train.claim)
        ahead = at(trains, max(0, resource.holder)).claim  # It counts only if there is a holder.
        is_held = resource.holder != NOWHERE
        is_barred = resource.closed | (is_held & ((ahead == NOWHERE) | (ahead == train.held)))
        train.granted = (resource.winner == NOWHERE) & (not is_barred)
        resource.winner = handle if resource.winner == NOWHERE else resource.winner
        followers[count] = handle
        count += train.granted & is_held

    for handle in followers[:count]:
        stayer = trains[resources[trains[handle].claim].holder]
        while stayer.held != NOWHERE and not stayer.granted:
            follower = resources[stayer.held].winner
            if follower == NOWHERE or not trains[follower].granted:
                break
            stayer = trains[follower]
            stayer.granted = False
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
def check_signals(
    trains: Records, claimants: Integers, resources: Records, restrictions: Records, rules: Record, tick: int
) -> int:
    """Remove from `claimants` the trains whose resource is not open. Returns how many are left.

    On described lines it has to be empty too, so no train follows another into a block in the tick that it leaves.
    """
    count = 0
    for handle in claimants:
        train = trains[handle]
        is_occupied = rules.is_described and resources[train.claim].holder != NOWHERE
        if not is_occupied and is_open(resources, restrictions, train.held, train.claim, tick):
            claimants[count] = handle
            count += 1
    return count


@lean
def interlock(trains: Records, claimants: Integers, places: Records, resources: Records, rules: Record) -> int:
    """Remove from `claimants` the trains that would enter a section against another. Returns how many are left."""
    for train in trains:
        if train.held != NOWHERE:
            _lock(places, resources, train.place, True)
    count = 0
    for handle in claimants:
        train = trains[handle]
        wanted = claimed_place(train, rules)
        opposed = opposed_section(places, train.place, wanted)
        if opposed == NOWHERE or not resources[opposed >> 1].locks[opposed & 1]:
            _lock(places, resources, wanted, True)
            claimants[count] = handle
            count += 1
    for train in trains:
        if train.held != NOWHERE:
            _lock(places, resources, train.place, False)
        if train.claim != NOWHERE:
            _lock(places, resources, claimed_place(train, rules), False)
    return count


@lean
def _lock(places: Records, resources: Records, place: int, locked: bool) -> None:
    section = places[place].section
    if section != NOWHERE:
        resources[section >> 1].locks[section & 1] = locked
