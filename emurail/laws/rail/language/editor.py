"""Editing a railway: the commands for builders, and the repair of trains, seats and stations that an edit breaks."""

from collections.abc import Collection
from typing import ClassVar

from emurail.errors import EmurailError
from emurail.language.editable_world import Clause, DraftProblem, WorldDraft
from emurail.language.editing_hooks import Editor, ReloadPolicy
from emurail.laws.rail.kernel.records import UNREACHABLE
from emurail.laws.rail.language import track_editor
from emurail.laws.rail.language.schema import ADDITIONS, position_or_part
from emurail.laws.rail.language.trip_reader import INHERITED
from emurail.laws.rail.laws import RailLaws, railway_of
from emurail.laws.rail.model.line_railway import LineRailway
from emurail.laws.rail.model.parts import ALL, Cell, Train
from emurail.laws.text import counted
from emurail.world.clock import clock_text
from emurail.world.parts import Part
from emurail.world.world import World

# What a train keeps of its NOW when it goes back to its start.
KEPT_STATE = ("DRIVER", "BOARDED-AT", "BROKEN-UNTIL", "SHIFT", "JOURNEYS", "ON-TIME", "SCORE")
_SEAT = next(form for form in ADDITIONS["PARTS"] if form.name == "SEAT")
_TRAINS = [each.reader for each in _SEAT.fields or () if each.name == "TRAINS" and each.reader]
_ACTIVE = ("BUSY-UNTIL", "PERCEIVED")


class RailEditor(Editor):
    """Tells the world editor which rail parts can be made, and how to repair those that no longer load."""

    edits = track_editor.EDITS
    kinds: ClassVar = {
        "WORLD": ReloadPolicy(always_kept=("REPEAT",)),
        "CELL": ReloadPolicy(state=("FAILED-UNTIL", "RELEASED-AT"), is_view=True),
        "RESOURCE": ReloadPolicy(state=("FAILED-UNTIL", "RELEASED-AT", "RELEASED-BY")),
        "STATION": ReloadPolicy(match_keys=(("NAME", "PLATFORM"), ("PLATFORM",), ("NAME",))),
        "SEAT": ReloadPolicy(state=("HELD-BY", *_ACTIVE), always_kept=("CONTROL",)),
        "LINE": ReloadPolicy(match_keys=(("NAME", "FROM", "TO"), ("FROM", "TO"))),
        "WORKS": ReloadPolicy(match_keys=(("ON", "FROM", "TO"), ("ON",))),
        "DEMAND": ReloadPolicy(match_keys=(("FROM", "TO", "AT", "FIRST"), ("FROM", "TO"))),
        "CONNECTION": ReloadPolicy(match_keys=(("FROM", "TO", "AT"),)),
        "PASSENGERS": ReloadPolicy(is_state=True),
        "TRIP": ReloadPolicy(match_keys=(), state=("NOW", *_ACTIVE), always_kept=("HANDLE", "CONTROL")),
        "TRAIN": ReloadPolicy(
            match_keys=(("NAME", "START", "DEPART", "TARGET"), ("NAME", "START", "TARGET"), ("NAME", "START")),
            state=("NOW", *_ACTIVE),
            always_kept=("HANDLE", "CONTROL"),
        ),
    }
    references = (position_or_part, *_TRAINS)
    reserved = ("HANDLE", "DRIVER", "HELD-BY", "CLOCK", "GROUPS")

    def define(self, draft: WorldDraft, part: Part) -> Clause | None:
        if not (isinstance(part, Cell) and part.is_view):
            return None
        zone, railway = draft.zone_of(part), part.railway
        at = railway.cell_reference(part.index, railway.world.parts.zone(part))
        if not (found := [cell for cell in zone.all("CELL") if cell.value("AT") == at]):
            found = [Clause("CELL", children=[Clause("AT", [at])])]
            zone.add(*found)
        return found[0]

    def changing(self, definition: Clause, names: Collection[str]) -> None:
        """Remove the couples that depend on those about to change.

        A save spells out the heading at the start, and where a return trip starts and ends, and these would go stale.
        """
        if definition.name == "TRAIN" and "START" in names:
            definition.unset("HEADING")
            for back in definition.all("RETURN"):
                back.unset("TARGET")
        if definition.name == "TRAIN" and "TARGET" in names:
            for back in definition.all("RETURN"):
                back.unset("START", "HEADING")
        if definition.name == "RETURN" and "START" in names:
            definition.unset("HEADING")

    def prepare(self, draft: WorldDraft) -> None:
        track_editor.open_ends(draft)
        if isinstance(railway := railway_of(draft.world), LineRailway):
            _align_trips(draft, railway)

    def repair_definition(self, draft: WorldDraft, error: DraftProblem) -> bool:
        definition, why = error.definition, f"as {error.problem.message}"
        match error.names:
            case ("ZONE", "MAP"):
                return track_editor.close_ends(draft, error.zone)
            case ("LINE", "FROM" | "TO") | ("SERVICE", "START" | "TARGET") | ("WORKS", "ON" | "TRACK" | "PLATFORM", *_):
                draft.drop(error.zone, definition, why)
            case ("DEMAND", "FROM" | "TO") | ("CONNECTION", "FROM" | "TO" | "AT"):
                draft.drop(error.zone, definition, why)
            case ("SERVICE", "STOP" | "FORMS" | "STOCK" as name, *_):
                _remove_clause(draft, definition, definition, error.path[0], f"a {name}, {why}")
            case ("TRAIN", "NOW" | "SKILLS" | "PERCEIVES" | "CONTROL", *_):
                return False
            case ("TRAIN", "RETURN", "STOP", *_):
                _remove_clause(draft, definition, error.path[0], error.path[1], f"a stop on its return, {why}")
            case ("TRAIN", "STOP" | "RETURN" as name, *_):
                _remove_clause(
                    draft,
                    definition,
                    definition,
                    error.path[0],
                    f"{'a stop' if name == 'STOP' else 'its return'}, {why}",
                )
            case ("TRAIN", "TARGET") | ("STATION", "PLATFORM") if len(definition.all(error.names[1])) > 1:
                _remove_clause(draft, definition, definition, error.path[0], f"a {error.names[1].lower()}, {why}")
            case ("TRAIN", "START" | "HEADING" | "TARGET", *_) | ("STATION", "PLATFORM"):
                draft.drop(error.zone, definition, why)
            case ("SEAT", "TRAINS"):
                return _repair_seat(draft, error)
            case _:
                return False
        return True

    def repair_state(self, draft: WorldDraft, error: DraftProblem) -> bool:
        definition = error.definition
        match ("TRAIN", *error.names[1:]) if error.names[:2] == ("TRIP", "NOW") else error.names:
            case ("TRIP",):
                _drop_trip(draft, error.zone, definition)
            case ("SEAT", "TRAINS") if railway_of(draft.world).is_described:
                return _repair_seat(draft, error)
            case ("TRAIN", "NOW", "WAITS-FOR" | "NEXT"):
                error.path[0].remove(error.path[1])
            case ("CONNECTION", "FROM" | "TO"):
                draft.drop(error.zone, definition, "as its trains are gone")
            case ("CELL", "AT"):
                draft.drop(error.zone, definition, "as its track is gone")
            case ("SEAT", "HELD-BY"):
                _remove_clause(draft, definition, definition, error.path[0], "its holder")
            case ("TRAIN", "NOW", "VISIT", *_):
                _remove_clause(
                    draft, definition, error.path[0], error.path[1], "the record of a stop that it no longer makes"
                )
            case ("TRAIN", "NOW", "DISPATCHED", *_):
                _remove_clause(draft, definition, error.path[0], error.path[1], "its dispatcher's order")
            case ("TRAIN", "NOW", "DRIVER"):
                _remove_clause(draft, definition, error.path[0], error.path[1], "its driver")
            case ("TRAIN", "NOW", "BOARDED-AT"):
                _remove_clause(draft, definition, error.path[0], error.path[1], "its driver's way back")
            case ("TRAIN", "NOW", "RETURNING"):
                _send_back(draft, definition, "it has no return any more")
            case ("TRAIN", "NOW", *_):
                if not draft.may_drop and error.path[0].value("STATE") != "done":
                    where = error.path[0].value("CELL")
                    raise EmurailError(f"That would take the track from under {draft.called(definition)}, at {where}.")
                _send_back(draft, definition, "the track under it is gone")
            case _:
                return False
        return True

    def review(self, draft: WorldDraft, built: World) -> bool:
        """Send back to their starts the trains that the edit has cut off from their goals.

        Returns whether there were any.
        """
        if not any(isinstance(laws, RailLaws) for laws in built.laws.values()):
            return False
        lost = [
            train
            for train in railway_of(built).fleet
            if _has_no_route(train)
            and not (isinstance(was := draft.world.parts.get(train.id), Train) and _has_no_route(was))
        ]
        for train in lost:
            definition = draft.find(str(train.id))
            if definition is None or not draft.may_drop:
                goal = train.railway.leg_name(train["leg"])
                raise EmurailError(f"From where it is now, {train.title} would have no way to {goal}.")
            _send_back(draft, definition, "it has lost its way")
        if not lost and (passengers := railway_of(built).passengers) and passengers.displaced:
            count = counted(passengers.displaced, "passenger")
            draft.notes.append(f"Put {count} back to where they boarded, or stranded them if their station is gone.")
        return bool(lost)


def _align_trips(draft: WorldDraft, railway: LineRailway) -> None:
    """Give a service's trips what a builder has typed for it, and except from it the trips that were destroyed."""
    trips = {clause.label: clause for _, clause in draft.definitions("TRIP")}
    for _, service in draft.definitions("SERVICE"):
        typed = [clause for clause in service.children or () if clause.spots]
        for train in railway.trips_of.get(service.label, ()):
            if trip := trips.get(train.label):
                for name in {clause.name for clause in typed}.intersection(INHERITED):
                    trip.put(name, service.all(name))
            elif not (typed or service.is_requested):
                times = service.value("EXCEPT").split(",") if service.get("EXCEPT") else []
                service.put("EXCEPT", [Clause("EXCEPT", [*dict.fromkeys([*times, clock_text(int(train.booked))])])])


def _drop_trip(draft: WorldDraft, zone: Clause, trip: Clause) -> None:
    """Remove a trip that belongs to no service. The report names it only if it is under way: there may be hundreds."""
    if any(now.get("NEXT") for now in trip.all("NOW")):
        draft.drop(zone, trip, "as no service has it any more")
    elif trip in (zone.children or ()):
        zone.remove(trip)
        draft.notes.append("Dropped a trip that no service has any more.")


def _has_no_route(train: Train) -> bool:
    railway = train.railway
    goals = railway.legs["goal"][[train["leg"], train["last_leg"]]]
    return train.is_on_map and bool((railway.distances[goals, train["place"]] == UNREACHABLE).any())


def _remove_clause(draft: WorldDraft, definition: Clause, holder: Clause, clause: Clause, what: str) -> None:
    """Remove a clause from its `holder`, and tell the builder that `definition` has lost `what`."""
    if clause in (holder.children or ()):
        holder.remove(clause)
        draft.notes.append(f"Took from {draft.called(definition)} {what}.")


def _send_back(draft: WorldDraft, train: Clause, why: str) -> None:
    """Reset a train to wait at its start, keeping only the `KEPT_STATE` part of its state."""
    for now in train.all("NOW"):
        if now.get("STATE"):
            draft.notes.append(f"Sent {draft.called(train)} back to wait at its start, as {why}.")
        now.children = now.all(*KEPT_STATE)


def _repair_seat(draft: WorldDraft, error: DraftProblem) -> bool:
    """Remove the trains that no longer exist from a seat, or the seat if none is left. Returns whether any had gone."""
    trains = error.path[0]
    services = {ALL, *(service.label for _, service in draft.definitions("SERVICE"))}
    named = (name for name in trains.atoms if name not in services)
    gone = [name for name in named if not (found := draft.find(name)) or found.name not in ("TRAIN", "TRIP")]
    trains.atoms = [name for name in trains.atoms if name not in gone]
    if gone and trains.atoms:
        draft.notes.append(f"Took {', '.join(map(draft.place, gone))} from {draft.called(error.definition)}.")
    elif gone:
        draft.drop(error.zone, error.definition, "as its trains are gone")
    return bool(gone)
