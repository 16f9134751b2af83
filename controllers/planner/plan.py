"""Making a plan, and the Python side of its arrays."""

import numpy as np

from emurail.rail import NEVER, NOWHERE, QUEUED, UNREACHABLE, Integers, Panel, Records

from . import reservations, timing
from .records import BOOK, NODE, ROUTE, SECTION, SLOT, STAGE, TERMS, VISIT, Plan

DETOUR = 100  # How many cells a route may be longer than a journey and the longest way round, there and back.
LEAST_NODES = 200_000
CLOSURE = 200  # For how long track that is closed without an end is expected to stay so, at least.


def empty_plan(panel: Panel) -> Plan:
    journeys = 2 if panel.settings.repeat else 1
    terms, reversing = np.zeros(1, TERMS), panel.settings.reversing
    terms["headway"], terms["interlock"] = panel.settings.in_turn, panel.settings.interlock
    terms["reversing"] = NOWHERE if reversing is None else reversing
    sections, section_resources = _sections(panel)
    nodes, legs = max(LEAST_NODES, 4 * len(panel.places)), np.tile(panel.legs, journeys)
    plan = Plan(
        terms=terms,
        routes=np.zeros(journeys * len(panel), ROUTE),
        visits=np.zeros(0, VISIT),
        books=np.zeros(len(panel.resources), BOOK),
        slots=np.zeros(0, SLOT),
        sections=sections,
        section_resources=section_resources,
        places=panel.places,
        legs=legs.astype(panel.legs.dtype),
        calls=panel.calls,
        distances=panel.distances,
        tolls=np.zeros(len(panel.places), np.float32),
        guides=np.zeros(panel.distances.shape, np.float32),
        ways=np.zeros(0, np.int32),
        nodes=np.zeros(nodes, NODE),
        queue=np.zeros(nodes, QUEUED),
        newest=np.zeros(0, np.int32),
        stages=np.zeros(len(legs), STAGE),
        found=np.zeros(_longest_route(panel), VISIT),
    )
    return without_routes(plan)


def without_routes(plan: Plan) -> Plan:
    """A plan for the same railway in which nothing is booked. The two share their room to search in."""
    terms, books = plan.terms.copy(), np.zeros(len(plan.books), BOOK)
    terms["visits_used"], terms["slots_used"] = 0, len(books)
    books["first"] = books["end"] = books["room"] = np.arange(len(books))
    empty = plan._replace(terms=terms, routes=np.zeros(len(plan.routes), ROUTE), books=books)
    return with_room(empty._replace(visits=np.zeros(0, VISIT), slots=np.zeros(0, SLOT)))


def with_room(plan: Plan) -> Plan:
    """The plan itself if it has room for more routes, or else one with larger arrays, which replaces it."""
    if reservations.has_room(plan):
        return plan
    visits, slots = (count + count // 4 for count in reservations.room_needed(plan))
    return plan._replace(
        visits=_enlarged(plan.visits[: plan.terms["visits_used"][0]], visits),
        slots=_enlarged(plan.slots[: plan.terms["slots_used"][0]], slots),
        newest=np.zeros(slots, np.int32),
    )


def _enlarged(records: Records, count: int) -> Records:
    larger = np.zeros(count, records.dtype)
    larger[: len(records)].view(np.uint8)[:] = records.view(np.uint8)
    return larger


def _sections(panel: Panel) -> tuple[Records, Integers]:
    places = panel.places[panel.places["section"] != NOWHERE]
    places = places[np.argsort(places["section"], kind="stable")]
    sections = np.zeros(2 * len(panel.resources) * panel.settings.interlock, SECTION)
    bounds = np.searchsorted(places["section"], np.arange(len(sections) + 1))
    sections["first"], sections["end"] = bounds[:-1], bounds[1:]
    return sections, np.ascontiguousarray(places["resource"])


def _longest_route(panel: Panel) -> int:
    """The most visits that a route may have."""
    goals, is_reachable = panel.legs["goal"], panel.distances < UNREACHABLE
    farthest = np.max(panel.distances, axis=1, initial=0, where=is_reachable)[goals]
    origins = np.append(panel.calls["place"], 0)[np.roll(panel.legs["first_call"], 1)]  # Where the leg before ends.
    lengths = np.minimum(panel.distances[goals, origins], farthest) + 1
    # A train's legs, those of its return included, lie together. Two trains' worth covers any one working.
    bounds = np.concatenate([[0], panel.trains["last_leg"] + 1, [len(lengths)]])
    totals = np.concatenate([[0], np.cumsum(lengths)])[bounds]
    return int((totals[2:] - totals[:-2]).max()) + 2 * int(farthest.max()) + DETOUR


def read_railway(plan: Plan, panel: Panel) -> bool:
    """Copy in the timetable and the state of the track. Returns whether the track has changed."""
    plan.terms["tick"], plan.routes["mine"][: len(panel)] = panel.tick, panel.mine
    plan.legs[: len(panel.legs)].view(np.uint8)[:] = panel.legs.view(np.uint8)
    opens = np.where(panel.reopening == NEVER, (panel.tick // CLOSURE + 2) * CLOSURE, panel.reopening)
    slowness = np.maximum(1, panel.resources["slowness"])
    if np.array_equal(opens, plan.books["opens"]) and np.array_equal(slowness, plan.books["slowness"]):
        return False
    plan.books["opens"], plan.books["slowness"] = opens, slowness
    return True


def route_of(plan: Plan, train: int) -> Records:
    return plan.visits[plan.routes["first"][train] : plan.routes["end"][train]]


def foothold_of(plan: Plan, train: int, parked: bool = False) -> Records:
    return plan.found[: reservations.foothold(plan, train, NEVER if parked else 0)].copy()


def conflicts(plan: Plan, route: Records) -> list[int]:
    """The other trains whose routes clash with this one."""
    reservations.mark_conflicts(plan, route, 0)
    return [int(other) for other in np.flatnonzero(plan.routes["marked"])]


def booked(plan: Plan) -> Integers:
    """The indices of all visits, train by train."""
    lengths = plan.routes["end"] - plan.routes["first"]
    offsets = plan.routes["first"] - (np.cumsum(lengths) - lengths)
    indices: Integers = np.arange(lengths.sum()) + np.repeat(offsets, lengths)
    return indices


def retime(plan: Plan) -> None:
    indices = booked(plan)
    timing.retime(plan, indices[np.argsort(plan.visits["enter"][indices])])
