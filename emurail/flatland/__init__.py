"""Flatland's `RailEnv` interface, running on emurail's railway simulator.

To port a script, put `emurail.` before its Flatland imports: `from emurail.flatland.envs.rail_env import RailEnv`.
Every name can also be imported from this package directly.

- `compat`: Flatland's classes and functions.
- `io`: reading and writing Flatland's files, and converting between them and worlds.
- `course`: the path-planning interface of the FIT5222 course.
"""

from emurail.flatland.compat.actions import (
    Grid4TransitionsEnum,
    RailEnvActions,
    coordinate_to_position,
    fast_argmax,
    fast_count_nonzero,
    fast_position_equal,
    get_direction,
    get_new_position,
    mirror,
)
from emurail.flatland.compat.agents import EnvAgent, MalfunctionHandler, SpeedCounter, virtual_configuration
from emurail.flatland.compat.controller_as_policy import ControllerPolicy
from emurail.flatland.compat.factories import AgentRenderVariant, RailEnvPersister, RenderTool, env_generator, world_of
from emurail.flatland.compat.generators import (
    BaseLineGen,
    Line,
    SparseLineGen,
    SparseRailGen,
    Timetable,
    line_from_file,
    rail_from_file,
    rail_from_grid_transition_map,
    sparse_line_generator,
    sparse_rail_generator,
    timetable_from_file,
    timetable_generator,
    ttgen_flatland2,
)
from emurail.flatland.compat.malfunctions import (
    FileMalfunctionGen,
    NoMalfunctionGen,
    ParamMalfunctionGen,
    malfunction_from_params,
    no_malfunction_generator,
)
from emurail.flatland.compat.module_paths import add_paths
from emurail.flatland.compat.observations import (
    DummyObservationBuilder,
    GlobalObsForRailEnv,
    Node,
    ObservationBuilder,
    PredictionBuilder,
    ShortestPathPredictorForRailEnv,
    TreeObsForRailEnv,
)
from emurail.flatland.compat.rail_env import RailEnv
from emurail.flatland.compat.rewards import DefaultRewards, ECML2026Rewards
from emurail.flatland.compat.transition_maps import DistanceMap, RailGridTransitionMap
from emurail.flatland.io.scenario import MalfunctionParameters, Waypoint
from emurail.laws.rail.kernel.records import TrainState

Environment = RailEnv
GridTransitionMap = RailGridTransitionMap
MalfunctionProcessData = MalfunctionParameters

__all__ = [
    "AgentRenderVariant",
    "BaseLineGen",
    "ControllerPolicy",
    "DefaultRewards",
    "DistanceMap",
    "DummyObservationBuilder",
    "ECML2026Rewards",
    "EnvAgent",
    "Environment",
    "FileMalfunctionGen",
    "GlobalObsForRailEnv",
    "Grid4TransitionsEnum",
    "GridTransitionMap",
    "Line",
    "MalfunctionHandler",
    "MalfunctionParameters",
    "MalfunctionProcessData",
    "NoMalfunctionGen",
    "Node",
    "ObservationBuilder",
    "ParamMalfunctionGen",
    "PredictionBuilder",
    "RailEnv",
    "RailEnvActions",
    "RailEnvPersister",
    "RailGridTransitionMap",
    "RenderTool",
    "ShortestPathPredictorForRailEnv",
    "SparseLineGen",
    "SparseRailGen",
    "SpeedCounter",
    "Timetable",
    "TrainState",
    "TreeObsForRailEnv",
    "Waypoint",
    "coordinate_to_position",
    "env_generator",
    "fast_argmax",
    "fast_count_nonzero",
    "fast_position_equal",
    "get_direction",
    "get_new_position",
    "line_from_file",
    "malfunction_from_params",
    "mirror",
    "no_malfunction_generator",
    "rail_from_file",
    "rail_from_grid_transition_map",
    "sparse_line_generator",
    "sparse_rail_generator",
    "timetable_from_file",
    "timetable_generator",
    "ttgen_flatland2",
    "virtual_configuration",
    "world_of",
]

add_paths(__name__, {name: globals()[name] for name in __all__})
