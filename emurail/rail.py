"""What a controller of trains needs: the panel, its codes, and helpers that compiled code can call too."""

from emurail.laws.compiling import compiled
from emurail.laws.rail.kernel.movement import is_on_map, place_after
from emurail.laws.rail.kernel.records import NEVER, NOWHERE, UNREACHABLE, Integers, Move, Record, Records, TrainState
from emurail.laws.rail.kernel.routes import shortest_move
from emurail.laws.rail.panel import Panel

__all__ = [
    "NEVER",
    "NOWHERE",
    "UNREACHABLE",
    "Integers",
    "Move",
    "Panel",
    "Record",
    "Records",
    "TrainState",
    "compiled",
    "is_on_map",
    "place_after",
    "shortest_move",
]
