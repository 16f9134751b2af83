"""Deadlock detection: finding the trains that can never move again.

A train is *stuck* if every way that it may take is blocked by a stuck train, or if its controller makes it wait for a
stuck train. The search first assumes that all standing trains are stuck, and then removes those that do not fit the
rule until nothing changes. What remains are *rings*, which are cycles of trains that wait for each other, and the
queues behind them.
"""

import numpy as np

from emurail.laws.arrays import Flags, Integers, Record, Records, record_of
from emurail.laws.jit import lean
from emurail.laws.rail.kernel.array_bundles import Railways, RailwayView, view_of
from emurail.laws.rail.kernel.bodies import keeps_holding, lasting_count, reversed_head, turns_back, vacated_resource
from emurail.laws.rail.kernel.claims import is_in_section, opposed_section
from emurail.laws.rail.kernel.records import NOWHERE, TrainState, is_on_map, viewpoint
from emurail.laws.rail.kernel.route_setting import least_distance, running_leg
from emurail.laws.rail.kernel.routed_running import exit_count, exit_place, other_holder

ALARM = 3  # Ticks for which a ring must stand before it is announced.
PERSISTENT_REFUSALS = 10  # A train that has been refused one way so often in a row is not expected to try another.
MOST_WAYS = 12  # A train that has more ways to go is never taken to be stuck.
OCCUPANT, CLAIMANT = 0, 1  # The rows of `sections`: the lowest handle in a section, and that claims it.

# What one train waits for.
WAIT = record_of(
    held_for=np.int32,  # Given by the caller: the train for which its controller holds it, or NOWHERE.
    # The result.
    is_deadlocked=np.bool_,  # It is in a ring, or queues for one on the map.
    in_ring=np.bool_,
    awaited=np.int32,  # The stuck train that it waits for. At the end of the track, that is itself.
    ring=np.int32,  # The lowest handle in the ring that it is in or waits for.
    age=np.int64,  # Of that ring: for how many ticks none of its trains has come into another cell.
    # Working fields of the search.
    is_stuck=np.bool_,
    is_certain=np.bool_,  # Whether its ring counts yet.
    always_claims=np.bool_,  # It will claim one and the same place in every tick.
    locks_section=np.bool_,  # Its claim locks a section, though it is refused the cell itself.
    is_followed=np.bool_,
    seen_from=np.int32,
    ways=np.int32,  # How many it may yet try. The next fields are by way, with the one that it wants first.
    place=(np.int32, MOST_WAYS),
    blocker=(np.int32, MOST_WAYS),  # The train on that place, or oncoming.
    opposed=(np.int32, MOST_WAYS),  # The section that has to be empty.
    followed=(np.int32, MOST_WAYS),  # The train whose cell it could enter as that one leaves.
)


@lean
def find_deadlocks(railways: Railways, world: int, waits: Records, sections: Integers) -> int:
    """Fill in a `WAIT` for each train of one world. Returns how many trains are deadlocked.

    `sections` is scratch space: two rows by directed section, which are all NOWHERE before and after.
    """
    view = view_of(railways, world)
    waits = waits[: len(view.trains)]
    for handle in range(len(waits)):
        _list_ways(view, handle, waits[handle])
    _index_sections(view, waits, sections)
    for wait in waits:
        if wait.always_claims:
            wait.locks_section = wait.opposed[0] == NOWHERE or sections[OCCUPANT, wait.opposed[0]] == NOWHERE
    _index_sections(view, waits, sections)
    for handle in range(len(waits)):
        _find_blockers(view, handle, waits[handle], sections)

    _mark_free_trains(view, waits, sections)
    can_rotate = not (view.rules[0].in_turn or view.rules[0].is_described)
    while can_rotate and _mark_free_rotations(view, waits, sections):
        _mark_free_trains(view, waits, sections)
    count = _label_rings(view, waits, sections)
    _clear_sections(view, sections)
    return count


@lean
def may_be_deadlocked(view: RailwayView, standing: Integers, known: Flags, waits: Records, sections: Integers) -> bool:
    """Whether `find_deadlocks` could find more than the trains that are `known` to be deadlocked.

    `standing` lists the other trains on the map that stand or have been refused. Only those are looked at, so this is
    far quicker.
    """
    if view.rules[0].is_described and not view.rules[0].is_routed:
        return len(standing) > 0 and _is_any_barred_on_lines(view, standing, known, waits, sections)
    if view.rules[0].interlock or view.rules[0].is_routed:  # There, a train that is off the map may block others.
        return len(standing) > 0
    is_any_known = False
    for flag in known:
        is_any_known |= flag
    candidates = len(standing)  # That have not been found to be free.
    for handle in standing:
        wait = waits[handle]
        _list_ways(view, handle, wait)
        if wait.ways and candidates == 1 and not (is_any_known or len(view.bodies)):  # A short train needs another.
            wait.is_stuck = False
        else:
            _find_blockers(view, handle, wait, sections)
        for blocker in wait.blocker[: wait.ways * wait.is_stuck]:
            wait.is_stuck &= blocker != NOWHERE and (known[blocker] or may_be_stuck(view.trains[blocker]))
        candidates -= not wait.is_stuck
    has_changed, is_any_stuck = True, False
    while has_changed:
        has_changed = is_any_stuck = False
        for handle in standing:
            wait = waits[handle]
            for blocker in wait.blocker[: wait.ways * wait.is_stuck]:
                if blocker == NOWHERE or not (known[blocker] or _is_listed_as_stuck(view, waits, blocker)):
                    wait.is_stuck, has_changed = False, True
            is_any_stuck |= wait.is_stuck
    return is_any_stuck


@lean
def _is_any_barred_on_lines(
    view: RailwayView, standing: Integers, known: Flags, waits: Records, sections: Integers
) -> bool:
    """Whether every way of one of the `standing` trains is barred by a train that stands, or is `known` to be stuck."""
    for handle in range(len(view.trains)):
        if (known[handle] and is_on_map(view.trains[handle])) or may_be_stuck(view.trains[handle]):
            _note_occupant(view, sections, handle, handle)
    is_any_barred = False
    for handle in standing:
        wait = waits[handle]
        _list_ways(view, handle, wait)
        _find_blockers(view, handle, wait, sections)
        for way in range(wait.ways * wait.is_stuck):
            blocker = wait.blocker[way]
            is_taken = blocker != NOWHERE and (known[blocker] or may_be_stuck(view.trains[blocker]))
            wait.is_stuck &= is_taken or _section_blocker(sections, wait.opposed[way], handle) != NOWHERE
        is_any_barred |= wait.is_stuck
    _clear_sections(view, sections)
    return is_any_barred


@lean
def may_be_stuck(train: Record) -> bool:
    """Whether a train is on the map, and stands or has been refused."""
    return bool(is_on_map(train) & ((train.state != TrainState.MOVING) | (train.refusals > 0)))


@lean
def _is_listed_as_stuck(view: RailwayView, waits: Records, handle: int) -> bool:
    return may_be_stuck(view.trains[handle]) and bool(waits[handle].is_stuck)


@lean
def _list_ways(view: RailwayView, handle: int, wait: Record) -> None:
    """Start a train's record, with the places that it may yet try to enter."""
    train = view.trains[handle]
    wait.ways, wait.is_stuck, wait.locks_section = 0, True, False
    if train.refusals:
        _add_way(view, train, wait, train.wanted)
    if view.rules[0].is_described:
        wait.always_claims = False  # A claim that the signals refuse locks nothing.
        _list_exits(view, handle, wait)
        return
    if is_on_map(train) and train.refusals < PERSISTENT_REFUSALS:
        here = view.places[train.place]
        for place in (here.forward, here.left, here.right):
            _add_way(view, train, wait, place)
    # One that is slowed, or may break down, lets others by at times.
    is_slowed = is_on_map(train) and max(train.slowness, view.resources[train.held].slowness) > 1
    wait.always_claims = train.refusals > 0 and wait.ways == 1 and not (is_slowed or view.rules[0].breakdowns.odds)


@lean
def _list_exits(view: RailwayView, handle: int, wait: Record) -> None:
    """On described lines, add the exits that lead towards a train's next stop. One that insists keeps to usual ones."""
    train = view.trains[handle]
    if not (is_on_map(train) or train.refusals):
        return
    if view.rules[0].is_routed:
        for number in range(exit_count(view, train)):
            if wait.ways < MOST_WAYS:
                _add_way(view, train, wait, exit_place(view, train, number))
        return
    distances = view.distances[view.legs[running_leg(train, view.legs, view.blocks)].goal]
    block, least = view.blocks[viewpoint(train)], least_distance(view, viewpoint(train), distances)
    end = block.end_exit if train.refusals < PERSISTENT_REFUSALS else block.unusual_exit
    for place in view.exits[block.first_exit : end]:
        # A long train may leave over its own tail even against the direction of the track.
        is_allowed = not view.places[place].no_entry or (len(view.bodies) > 0 and turns_back(view, handle, place))
        if distances[place] == least and is_allowed and wait.ways < MOST_WAYS:
            _add_way(view, train, wait, place)


@lean
def _add_way(view: RailwayView, train: Record, wait: Record, place: int) -> None:
    for way in range(wait.ways):
        if wait.place[way] == place:
            return
    if place != NOWHERE:
        wait.place[wait.ways], wait.opposed[wait.ways] = place, opposed_section(view.places, train.place, place)
        wait.ways += 1


@lean
def _find_blockers(view: RailwayView, handle: int, wait: Record, sections: Integers) -> None:
    """Record which train blocks each of a train's ways, and mark it free if it can move whatever the others do."""
    train = view.trains[handle]
    if wait.held_for != NOWHERE:
        wait.ways, wait.blocker[0], wait.opposed[0] = 1, wait.held_for, NOWHERE
        return
    is_standing = is_on_map(train) and train.state != TrainState.MOVING
    # Where trains can reverse, one that asks for no cell may be about to.
    wait.is_stuck = train.refusals > 0 or (is_standing and not view.rules[0].reversing)
    wait.is_stuck &= wait.ways < MOST_WAYS
    if wait.is_stuck:
        for way in range(wait.ways):
            if len(view.bodies) and turns_back(view, handle, wait.place[way]):
                wait.blocker[way], wait.opposed[way] = _blocker_of_turn(view, handle, wait.opposed[way]), NOWHERE
                continue
            wait.blocker[way] = _holder(view, wait.place[way])
            if wait.blocker[way] == NOWHERE and _section_blocker(sections, wait.opposed[way], handle) == NOWHERE:
                wait.blocker[way] = _oncoming(view, handle, wait.place[way])


@lean
def _holder(view: RailwayView, place: int) -> int:
    """The train that holds a place and has to enter another to release it, or NOWHERE."""
    if view.rules[0].is_routed:
        return other_holder(view, place)
    resource = view.places[place].resource
    holder = view.resources[resource].holder
    return (
        int(holder) if holder == NOWHERE or not len(view.bodies) or keeps_holding(view, holder, resource) else NOWHERE
    )


@lean
def _blocker_of_turn(view: RailwayView, handle: int, opposed: int) -> int:
    """The standing train that keeps a long one from going back the way it came, or NOWHERE."""
    if view.rules[0].is_described:
        for other in range(len(view.trains)):
            if other != handle and may_be_stuck(view.trains[other]) and is_in_section(view, other, opposed):
                return other
        return NOWHERE
    return handle + 0 if reversed_head(view, handle) == NOWHERE else NOWHERE


@lean
def _oncoming(view: RailwayView, handle: int, place: int) -> int:
    """For a train that has stopped by choice, the oncoming train that it cannot get past, or NOWHERE."""
    train, places, tick = view.trains[handle], view.places, view.episodes[0].tick
    if train.refusals or train.waited < ALARM or train.held_until >= tick or view.rules[0].is_described:
        return NOWHERE
    leg = view.legs[train.leg]
    if train.leg < train.last_leg and view.distances[leg.goal, train.place] == 0 and leg.departure >= tick:
        return NOWHERE
    to_target, last_cell = view.distances[view.legs[train.last_leg].goal], places[train.place].cell
    for _ in range(len(places)):
        if place == NOWHERE:
            break
        other = _holder(view, place)
        if other != NOWHERE:
            return other if other != handle and _leads_into(places, view.trains[other].place, last_cell) else NOWHERE
        if places[place].switch or to_target[place] == 0:
            break
        last_cell, place = places[place].cell, places[place].forward
    return NOWHERE


@lean
def _leads_into(places: Records, place: int, cell: int) -> bool:
    found = False
    for after in (places[place].forward, places[place].left, places[place].right):
        found |= after != NOWHERE and places[after].cell == cell
    return found


@lean
def _index_sections(view: RailwayView, waits: Records, sections: Integers) -> None:
    """Note the first of the stuck trains that is in each section, and the first that locks it by a claim."""
    if not view.rules[0].interlock:
        return
    _clear_sections(view, sections)
    for handle in range(len(waits) - 1, -1, -1):
        train, wait = view.trains[handle], waits[handle]
        if wait.is_stuck and is_on_map(train):
            _note_occupant(view, sections, handle, handle)
        if wait.is_stuck and wait.locks_section:
            _note_section(sections[CLAIMANT], view.places[train.wanted], handle)


@lean
def _clear_sections(view: RailwayView, sections: Integers) -> None:
    for handle in range(len(view.trains)):
        train = view.trains[handle]
        if is_on_map(train):
            _note_occupant(view, sections, handle, NOWHERE)
        if train.refusals:
            _note_section(sections[CLAIMANT], view.places[train.wanted], NOWHERE)


@lean
def _note_occupant(view: RailwayView, sections: Integers, handle: int, value: int) -> None:
    """Write a value for each section that a train cannot leave without entering another place."""
    train = view.trains[handle]
    _note_section(sections[OCCUPANT], view.places[train.place], value)
    for index in range(lasting_count(train, view.bodies[handle], view.legs, view.blocks) if len(view.bodies) else 0):
        _note_section(sections[OCCUPANT], view.places[view.bodies[handle].places[index]], value)


@lean
def _note_section(by_section: Integers, place: Record, handle: int) -> None:
    if place.section != NOWHERE:
        by_section[place.section] = handle


@lean
def _section_blocker(sections: Integers, opposed: int, handle: int) -> int:
    """The train that keeps another out through the interlock. Claims are granted in order of handle."""
    if opposed == NOWHERE:
        return NOWHERE
    if sections[OCCUPANT, opposed] != NOWHERE:
        return int(sections[OCCUPANT, opposed])
    return int(sections[CLAIMANT, opposed]) if sections[CLAIMANT, opposed] < handle else NOWHERE


@lean
def _stuck_blocker(waits: Records, sections: Integers, handle: int, way: int) -> int:
    """The stuck train that bars one of a train's ways, or NOWHERE."""
    blocker = waits[handle].blocker[way]
    if blocker != NOWHERE and waits[blocker].is_stuck:
        return int(blocker)
    return _section_blocker(sections, waits[handle].opposed[way], handle)


@lean
def _mark_free_trains(view: RailwayView, waits: Records, sections: Integers) -> None:
    """Mark as free each train with a way that no stuck train blocks, then those that it blocked, and so on."""
    has_changed, is_backwards = True, False
    while has_changed:
        _index_sections(view, waits, sections)
        has_changed = False
        for index in range(len(waits)):
            handle = len(waits) - 1 - index if is_backwards else index
            for way in range(waits[handle].ways):
                if waits[handle].is_stuck and _stuck_blocker(waits, sections, handle, way) == NOWHERE:
                    waits[handle].is_stuck, has_changed = False, True
        is_backwards = not is_backwards  # A queue in either order of handles is then cleared in two rounds.


@lean
def _mark_free_rotations(view: RailwayView, waits: Records, sections: Integers) -> bool:
    """Mark as free the trains that stand nose to tail in a circle, and so can all move at once.

    Returns whether there were any.
    """
    for wait in waits:
        wait.is_followed = False
    for handle in range(len(waits)):
        wait = waits[handle]
        wait.followed[: wait.ways] = NOWHERE
        if not wait.is_stuck or wait.held_for != NOWHERE:
            continue
        for way in range(wait.ways):
            holder = _holder(view, wait.place[way])
            is_tail = holder != NOWHERE and vacated_resource(view, holder) == view.places[wait.place[way]].resource
            if is_tail and holder != handle and _section_blocker(sections, wait.opposed[way], handle) == NOWHERE:
                # A cell goes to the lowest handle that claims it, even if that train then cannot move.
                wait.followed[way] = NOWHERE if waits[holder].is_followed else holder
                waits[holder].is_followed |= wait.always_claims

    has_changed = True
    while has_changed:  # Two trains cannot swap, so the one ahead has to be able to follow a third.
        has_changed = False
        for handle in range(len(waits)):
            followed = waits[handle].followed
            for way in range(waits[handle].ways):
                if followed[way] != NOWHERE and not _follows_any_but(waits[followed[way]], handle):
                    followed[way], has_changed = NOWHERE, True

    found = False
    for wait in waits:
        if _follows_any_but(wait, NOWHERE):
            wait.is_stuck, found = False, True
    return found


@lean
def _follows_any_but(wait: Record, handle: int) -> bool:
    found = False
    for way in range(wait.ways):
        found |= wait.followed[way] != NOWHERE and wait.followed[way] != handle
    return found


@lean
def _label_rings(view: RailwayView, waits: Records, sections: Integers) -> int:
    """Give each stuck train the ring that it waits for. Returns how many trains are deadlocked."""
    for handle in range(len(waits)):
        wait = waits[handle]
        wait.ring, wait.seen_from, wait.in_ring, wait.is_deadlocked = NOWHERE, NOWHERE, False, False
        wait.awaited = _stuck_blocker(waits, sections, handle, 0) if wait.is_stuck and wait.ways else handle
    count = 0
    for first in range(len(waits)):
        if not waits[first].is_stuck:
            continue
        last = first
        while waits[last].ring == NOWHERE and waits[last].seen_from != first:
            waits[last].seen_from, last = first, waits[last].awaited
        if waits[last].ring == NOWHERE:
            _label_ring(view, waits, last)
        handle, label = first, waits[last]
        while waits[handle].ring == NOWHERE:
            wait = waits[handle]
            wait.ring, wait.age, wait.is_certain, handle = label.ring, label.age, label.is_certain, wait.awaited
        wait = waits[first]
        wait.is_deadlocked = wait.is_certain and (wait.in_ring or is_on_map(view.trains[first]))
        count += wait.is_deadlocked
    return count


@lean
def _label_ring(view: RailwayView, waits: Records, member: int) -> None:
    """Give each train in a cycle of waits the cycle's age, and its lowest handle as an identifier.

    The cycle is a deadlock at once, or after `ALARM` ticks if a controller is making one of its trains wait.
    """
    handle, lowest, since, is_held = member, member, 0, False
    while not waits[handle].in_ring:
        train, wait = view.trains[handle], waits[handle]
        lowest, since = min(lowest, handle), max(since, train.entered if is_on_map(train) else train.departure)
        is_held |= wait.held_for != NOWHERE
        wait.in_ring, handle = True, wait.awaited
    age = view.episodes[0].tick - since
    while waits[handle].ring == NOWHERE:
        wait = waits[handle]
        wait.ring, wait.age, wait.is_certain, handle = lowest, age, age >= ALARM or not is_held, wait.awaited
