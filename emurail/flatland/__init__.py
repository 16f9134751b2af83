"""Flatland's files, and its `RailEnv` interface over emurail's rail laws."""

from emurail.flatland.rail_env import RailEnv, RailEnvActions
from emurail.laws.rail.kernel.records import TrainState

__all__ = ["RailEnv", "RailEnvActions", "TrainState"]
