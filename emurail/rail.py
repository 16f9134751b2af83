"""The public interface for writing controllers of trains.

A team controller receives a `Panel` each tick and answers with a `Move` for each train. The functions here work on the
panel's records and arrays, and can be called from plain Python and from `@compiled` or `@lean` code.

Terms used throughout:

- A *handle* is a train's index in `Panel.trains`.
- A *place* is a cell of track with a direction of travel, given as an index into `Panel.places`.
- A *resource* is what a train occupies and no other train may enter: a cell, or one level of a bridge.
- A long train's *body* is the places that it covers behind its head, which is at its `place`.
- A *leg* is the part of a journey up to the next stop or the target.

Constants:

- `NOWHERE` (-1) stands for no place, no resource or no train.
- `UNREACHABLE` is the distance to a goal that no route leads to.
- `NEVER` is a tick that never comes, such as the deadline of a leg that has none.
- `REVERSE` (5) is the action that turns a standing train round, in a world with `REVERSING`.
- `FIRST_EXIT` (6) plus n is the action that takes exit number n, on described lines.
- `METRE` is a train's `unit` there, and `AT_ONCE` the acceleration or braking of one that takes no time over it.
- `DEFAULT_FACTORS` are the values that `Panel.settings.factors` has unless a world changes its rewards.
- `MOST_TURNS` is the number of cells that the `turns` mask of `cells_run` and `move_within` can describe.
- `MICROTICKS` make a tick, in a load's `boarding`. `MOST_CHANGES` is the number of `onward` stop times in a forecast.
- `QUEUED` is the record type of the priority queue that `push` and `pop` work on.
"""

from emurail.laws.arrays import NEVER, Flags, Floats, Integers, Record, Records, record_of, scramble
from emurail.laws.jit import by_reference, compiled, lean, subroutine
from emurail.laws.rail.kernel.bodies import lasting_count, room_at, turned
from emurail.laws.rail.kernel.braking import MOST_TURNS, cells_run, halts_at_once, move_within, next_speed
from emurail.laws.rail.kernel.claims import opposed_section
from emurail.laws.rail.kernel.line_running import paced_exit, release_ticks
from emurail.laws.rail.kernel.movement import cells_to_halt, place_after
from emurail.laws.rail.kernel.passenger_records import MICROTICKS, MOST_CHANGES, Decision
from emurail.laws.rail.kernel.priority_queue import QUEUED, pop, push
from emurail.laws.rail.kernel.records import (
    AT_ONCE,
    FIRST_EXIT,
    METRE,
    NOWHERE,
    REVERSE,
    UNREACHABLE,
    Move,
    TrainState,
    at,
    is_on_map,
    viewpoint,
)
from emurail.laws.rail.kernel.route_setting import is_too_short, running_leg
from emurail.laws.rail.kernel.routed_running import earliest_end, operation_cost
from emurail.laws.rail.kernel.routes import shortest_move
from emurail.laws.rail.kernel.stops import halt_ticks, is_served
from emurail.laws.rail.kernel.works import is_closure
from emurail.laws.rail.model.timetable import DEFAULT_FACTORS
from emurail.laws.rail.operations.team_interface import Panel

__all__ = [
    "AT_ONCE",
    "DEFAULT_FACTORS",
    "FIRST_EXIT",
    "METRE",
    "MICROTICKS",
    "MOST_CHANGES",
    "MOST_TURNS",
    "NEVER",
    "NOWHERE",
    "QUEUED",
    "REVERSE",
    "UNREACHABLE",
    "Decision",
    "Flags",
    "Floats",
    "Integers",
    "Move",
    "Panel",
    "Record",
    "Records",
    "TrainState",
    "at",
    "by_reference",
    "cells_run",
    "cells_to_halt",
    "compiled",
    "earliest_end",
    "halt_ticks",
    "halts_at_once",
    "is_closure",
    "is_on_map",
    "is_served",
    "is_too_short",
    "lasting_count",
    "lean",
    "move_within",
    "next_speed",
    "operation_cost",
    "opposed_section",
    "paced_exit",
    "place_after",
    "pop",
    "push",
    "record_of",
    "release_ticks",
    "room_at",
    "running_leg",
    "scramble",
    "shortest_move",
    "subroutine",
    "turned",
    "viewpoint",
]
