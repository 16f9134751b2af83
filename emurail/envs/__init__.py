"""Worlds as environments for learners: batches, PettingZoo and Gymnasium."""

from emurail.envs.backends.base import ActionError, SlowEpisode
from emurail.envs.backends.generic import SenseState
from emurail.envs.backends.rail_state import RailState
from emurail.envs.backends.rescue import RescueState
from emurail.envs.batch import Batch, Snapshot
from emurail.envs.experts import Expert
from emurail.envs.rail_observations import Global, Tree, Window
from emurail.envs.sense_observations import DiscreteSenses

__all__ = [
    "ActionError",
    "Batch",
    "DiscreteSenses",
    "Expert",
    "Global",
    "RailState",
    "RescueState",
    "SenseState",
    "SlowEpisode",
    "Snapshot",
    "Tree",
    "Window",
]
