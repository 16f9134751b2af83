"""Creating a plan, growing its arrays, and reading it from Python."""

import numpy as np

from emurail.rail import (
    DEFAULT_FACTORS,
    NEVER,
    NOWHERE,
    QUEUED,
    UNREACHABLE,
    Flags,
    Integers,
    Panel,
    Records,
    TrainState,
)

from . import reservations, retiming
from .passenger_costs import weigh_legs
from .records import HEADER, HELD, LEG_BOUND, MOVED, NODE, PUSH, ROUTE, SECTION, SLOT, STAKE, TIMELINE, VISIT, Plan
from .travel_times import FAR_OFF, SUBTICKS

DETOUR = 100  # How many cells a route may be longer than a journey and the longest way round, there and back.
LEAST_NODES, NODES_A_VISIT = 200_000, 20
MISSED_BOUND = 10**9  # Times the highest of the world's costs.
CLOSURE = 200  # Track that is closed indefinitely is assumed to stay closed for at least this many ticks.


def empty_plan(panel: Panel) -> Plan:
    journeys = 2 if panel.settings.repeat and not panel.is_described else 1
    header, reversing = np.zeros(1, HEADER), panel.settings.reversing
    factors = panel.settings.factors
    for name in ("stop_late", "not_reached", "cancellation", "cancellation_buffer"):
        header[name] = float(factors[name])
    # By default a missed stop costs no more than five ticks of lateness, but nobody who lists a stop means that.
    weighs_stops = any(factors[name] != DEFAULT_FACTORS[name] for name in ("stop_missed", "stop_late"))
    header["stop_missed"] = float(factors["stop_missed"]) if weighs_stops else np.inf
    # A train that follows closely is halted if the one ahead breaks down. Keeping clear makes it a tick later at most.
    keeps_clear = factors["collision"] > 1 and not panel.is_described
    header["keeps_clear"], header["headway"] = keeps_clear, keeps_clear or panel.settings.in_turn
    header["interlock"] = panel.settings.interlock
    header["reversing"], header["is_described"] = NOWHERE if reversing is None else reversing, panel.is_described
    if panel.is_routed:
        dearest = max(panel.costs["rate"].max(initial=1), panel.costs["once"].max(initial=0))
        header["is_routed"], header["missed_bound"] = True, MISSED_BOUND * dearest
        longest = int(np.bincount(panel.operations["train"] + 1)[1:].max())
    else:
        longest = _longest_route_on_lines(panel) if panel.is_described else _longest_route(panel)
    sections, section_resources = _sections(panel)
    nodes, legs = (
        max(LEAST_NODES, 4 * len(panel.places), NODES_A_VISIT * longest if panel.is_described else 0),
        np.tile(panel.legs, journeys),
    )
    are_long, parts = _long_trains(panel)
    plan = Plan(
        header=header,
        routes=np.zeros(journeys * len(panel), ROUTE),
        visits=np.zeros(0, VISIT),
        timelines=np.zeros(len(panel.resources), TIMELINE),
        slots=np.zeros(0, SLOT),
        sections=sections,
        section_resources=section_resources,
        places=panel.places,
        blocks=panel.blocks,
        exits=panel.exits,
        works=panel.works,
        operations=panel.operations,
        uses=panel.uses,
        costs=panel.costs,
        legs=legs.astype(panel.legs.dtype),
        stakes=_no_stakes(len(legs) if len(panel.stop_times) else 0),
        calls=panel.calls,
        distances=panel.distances,
        tolls=np.zeros(len(panel.places), np.float32),
        heuristics=np.zeros((0, 0) if panel.is_described else panel.distances.shape, np.float32),
        ways=np.zeros(0, np.int32),
        forced=np.full(len(panel.operations), NOWHERE, np.int32),
        nodes=np.zeros(nodes, NODE),
        queue=np.zeros(nodes, QUEUED),
        newest=np.zeros(0, np.int32),
        leg_bounds=np.zeros(len(legs), LEG_BOUND),
        found=np.zeros(longest, VISIT),
        bodies=np.zeros(journeys * len(panel.bodies), panel.bodies.dtype),
        node_bodies=np.zeros((nodes, parts), HELD),
        laid=np.zeros(longest + parts, VISIT),
        laid_bodies=np.zeros((3, parts + 1), HELD),
        slot_hints=np.zeros(0, np.int32),
        pushes=np.zeros(nodes, PUSH),
        pending=np.zeros(0, QUEUED),
        deferred=np.zeros(0, np.int32),
        moved=np.zeros(0, MOVED),
        touched=np.zeros(journeys * len(panel), np.int32),
    )
    plan.routes["is_long"] = np.tile(are_long, journeys)
    return without_routes(plan)


def _long_trains(panel: Panel) -> tuple[Flags, int]:
    """Return by handle whether a train may cover several places while it stands, and the most parts of any body."""
    lengths = panel.legs["train_length"][panel.trains["last_leg"]]
    if not len(panel.bodies) or not panel.is_described:
        return lengths > 1, max(0, int(lengths.max(initial=1)) - 1)
    rooms = np.sort(panel.blocks["room"][np.unique(panel.places["resource"], return_index=True)[1]])
    parts = int(np.searchsorted(np.cumsum(rooms, dtype=np.int64), lengths.max()))
    # A route goes on through the trips that its train forms, and those may be of other stock.
    by_leg = np.argsort(panel.trains["last_leg"])
    trains = np.cumsum(np.roll(panel.legs["forms"][panel.trains["last_leg"][by_leg]] == NOWHERE, 1))
    are_long = np.zeros(len(panel), bool)
    are_long[by_leg] = np.isin(trains, trains[lengths[by_leg] > rooms[0]])
    return are_long, parts


def _no_stakes(count: int) -> Records:
    stakes = np.zeros(count, STAKE)
    stakes["own_share"], stakes["onward"] = 1, NOWHERE
    return stakes


def without_routes(plan: Plan) -> Plan:
    """Return a plan for the same railway with no reservations. The two plans share the search's scratch arrays."""
    header, timelines = plan.header.copy(), np.zeros(len(plan.timelines), TIMELINE)
    header["visits_used"], header["slots_used"] = 0, len(timelines)
    timelines["first"] = timelines["end"] = timelines["room"] = np.arange(len(timelines))
    bounds = np.searchsorted(plan.works["resource"], np.arange(len(timelines) + 1))
    timelines["first_works"], timelines["end_works"] = bounds[:-1], bounds[1:]
    empty = plan._replace(header=header, routes=np.zeros(len(plan.routes), ROUTE), timelines=timelines)
    empty.routes["is_long"] = plan.routes["is_long"]
    return with_room(empty._replace(visits=np.zeros(0, VISIT), slots=np.zeros(0, SLOT)))


def with_room(plan: Plan) -> Plan:
    """Return the plan itself if it has room for more routes, or else a plan with larger arrays to use in its place."""
    if reservations.has_room(plan):
        return plan
    visits, slots = (count + count // 4 for count in reservations.room_needed(plan))
    return plan._replace(
        visits=_enlarged(plan.visits[: plan.header["visits_used"][0]], visits),
        slots=_enlarged(plan.slots[: plan.header["slots_used"][0]], slots),
        newest=np.zeros(max(slots, len(plan.operations)), np.int32),
        slot_hints=np.zeros(max(visits, len(plan.uses)), np.int32),
        pending=np.zeros(2 * visits, QUEUED),
        deferred=np.zeros(2 * visits, np.int32),
        moved=np.zeros(2 * visits, MOVED),
    )


def _enlarged(records: Records, count: int) -> Records:
    larger = np.zeros(count, records.dtype)
    larger[: len(records)].view(np.uint8)[:] = records.view(np.uint8)
    return larger


def _sections(panel: Panel) -> tuple[Records, Integers]:
    places = panel.places[panel.places["section"] != NOWHERE]
    places = places[np.argsort(places["section"], kind="stable")]
    sections = np.zeros(2 * len(panel.resources) if panel.settings.interlock else 0, SECTION)
    bounds = np.searchsorted(places["section"], np.arange(len(sections) + 1))
    sections["first"], sections["end"], sections["opposite"] = bounds[:-1], bounds[1:], np.arange(len(sections)) ^ 1
    exclusive = places["section"][places["is_exclusive"]]
    sections["opposite"][exclusive] = exclusive
    return sections, np.ascontiguousarray(places["resource"])


def _longest_route(panel: Panel) -> int:
    """Return an upper bound on the number of visits in a route."""
    goals, is_reachable = panel.legs["goal"], panel.distances < UNREACHABLE
    farthest = np.max(panel.distances, axis=1, initial=0, where=is_reachable)[goals]
    origins = np.append(panel.calls["place"], 0)[np.roll(panel.legs["first_call"], 1)]  # Where the leg before ends.
    lengths = np.minimum(panel.distances[goals, origins], farthest) + 1
    # A train's legs, including its return, are contiguous. The legs of two neighbouring trains bound any one trip.
    bounds = np.concatenate([[0], panel.trains["last_leg"] + 1, [len(lengths)]])
    totals = np.concatenate([[0], np.cumsum(lengths)])[bounds]
    return int((totals[2:] - totals[:-2]).max()) + 2 * int(farthest.max()) + DETOUR


def _longest_route_on_lines(panel: Panel) -> int:
    """Return a bound on the visits in the route of all of one train's trips. It allows for long detours."""
    ends = np.sort(panel.trains["last_leg"])
    ends = ends[panel.legs["forms"][ends] == NOWHERE]  # The legs of the trips that one train makes are contiguous.
    totals = np.diff(np.cumsum(panel.legs["places"])[ends], prepend=0)
    return 2 * int(totals.max(initial=0)) + len(panel.resources) + DETOUR


def time_unit(plan: Plan) -> int:
    """Return how many of a plan's units of time make a tick."""
    return SUBTICKS if plan.header["is_routed"][0] else 1


def read_timetable(plan: Plan, panel: Panel) -> None:
    plan.legs[: len(panel.legs)].view(np.uint8)[:] = panel.legs.view(np.uint8)
    if len(plan.stakes):
        weigh_legs(plan, panel)


def read_railway(plan: Plan, panel: Panel) -> bool:
    """Copy the tick and the state of the track into the plan. Return whether the track has changed."""
    unit = time_unit(plan)
    plan.header["tick"], plan.routes["mine"][: len(panel)] = panel.tick * unit, panel.mine
    if panel.is_described:
        plan.timelines["released"], plan.timelines["released_by"] = panel.free_from * unit, panel.released_by
    opens = np.where(panel.reopening == NEVER, (panel.tick // CLOSURE + 2) * CLOSURE, panel.reopening)
    if panel.is_routed:  # An operation has the time at which its tick begins. A train's last one never ends.
        holders = panel.resources["holder"]
        is_taken = (holders != NOWHERE) & (panel.trains["state"][holders] == TrainState.DONE.value)
        opens = np.where(is_taken, FAR_OFF, np.maximum(0, opens - 1) * unit)
    slowness = np.maximum(1, panel.resources["slowness"])
    if np.array_equal(opens, plan.timelines["opens"]) and np.array_equal(slowness, plan.timelines["slowness"]):
        return False
    plan.timelines["opens"], plan.timelines["slowness"] = opens, slowness
    return True


def route_of(plan: Plan, train: int) -> Records:
    return plan.visits[plan.routes["first"][train] : plan.routes["end"][train]]


def minimal_route_of(plan: Plan, train: int, parked: bool = False) -> Records:
    """Return a route that only holds a train's present place: until it can leave, or for ever if `parked`."""
    return plan.found[: reservations.minimal_route(plan, train, NEVER if parked else 0)].copy()


def conflicts(plan: Plan, route: Records) -> list[int]:
    """Return the other trains whose routes conflict with this one."""
    reservations.mark_conflicts(plan, route, 0)
    return [int(other) for other in np.flatnonzero(plan.routes["marked"])]


def reserved_visits(plan: Plan) -> Integers:
    """Return the indices of all reserved visits, train by train."""
    lengths = plan.routes["end"] - plan.routes["first"]
    offsets = plan.routes["first"] - (np.cumsum(lengths) - lengths)
    indices: Integers = np.arange(lengths.sum()) + np.repeat(offsets, lengths)
    return indices


def retime(plan: Plan) -> None:
    """Give every visit the earliest time that the planned order allows."""
    indices = reserved_visits(plan)
    retiming.retime(plan, indices[np.argsort(plan.visits["enter"][indices])])
