"""What a controller of trains needs: the panel, its codes, and helpers that compiled code can call too."""

from emurail.laws.arrays import NEVER, Floats, Integers, Record, Records, record_of, scramble
from emurail.laws.jit import compiled, lean
from emurail.laws.rail.kernel.braking import MOST_TURNS, cells_run, halts_at_once, move_within, next_speed
from emurail.laws.rail.kernel.claims import opposed_section
from emurail.laws.rail.kernel.heap import QUEUED, pop, push
from emurail.laws.rail.kernel.movement import cells_to_halt, place_after
from emurail.laws.rail.kernel.records import NOWHERE, REVERSE, UNREACHABLE, Move, TrainState, at, is_on_map, viewpoint
from emurail.laws.rail.kernel.routes import shortest_move
from emurail.laws.rail.kernel.stops import halt_ticks, is_served
from emurail.laws.rail.operations.panel import Panel

__all__ = [
    "MOST_TURNS",
    "NEVER",
    "NOWHERE",
    "QUEUED",
    "REVERSE",
    "UNREACHABLE",
    "Floats",
    "Integers",
    "Move",
    "Panel",
    "Record",
    "Records",
    "TrainState",
    "at",
    "cells_run",
    "cells_to_halt",
    "compiled",
    "halt_ticks",
    "halts_at_once",
    "is_on_map",
    "is_served",
    "lean",
    "move_within",
    "next_speed",
    "opposed_section",
    "place_after",
    "pop",
    "push",
    "record_of",
    "scramble",
    "shortest_move",
    "viewpoint",
]
