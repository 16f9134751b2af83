"""Flatland's `RailEnv` interface, running on emurail's railway simulator.

To port a script, put `emurail.` before its Flatland imports: `from emurail.flatland.envs.rail_env import RailEnv`.
Every name can also be imported from this package directly.

- `compat`: Flatland's classes and functions.
- `io`: reading and writing Flatland's files, and converting between them and worlds.
- `course`: the path-planning interface of the FIT5222 course.
"""

from emurail.flatland.compat.actions import Grid4TransitionsEnum, RailEnvActions
from emurail.flatland.compat.agent_parts import ActionSaver, MalfunctionHandler, SpeedCounter, TrainStateMachine
from emurail.flatland.compat.agents import AgentHandle, EnvAgent, virtual_configuration, with_direction
from emurail.flatland.compat.controller_as_policy import ControllerPolicy
from emurail.flatland.compat.effects import (
    ConditionalMalfunctionEffectsGenerator,
    EffectsGenerator,
    IntermediateStopMalfunctionEffectsGenerator,
    MalfunctionCondition,
    MalfunctionEffectsGenerator,
    MultiEffectsGeneratorWrapped,
    condition_stopped_cells_and_range,
    condition_stopped_intermediate_and_range,
    find_all_effects_generators,
    find_effects_generator,
    make_multi_effects_generator,
    make_multi_malfunction_condition,
    on_map_state_condition,
)
from emurail.flatland.compat.env_generation import env_generator, env_generator_legacy
from emurail.flatland.compat.env_to_world import world_of
from emurail.flatland.compat.fast_methods import (
    fast_argmax,
    fast_clip,
    fast_count_nonzero,
    fast_delete,
    fast_isclose,
    fast_position_equal,
    fast_where,
)
from emurail.flatland.compat.generators import (
    BaseLineGen,
    EmptyRailGen,
    Line,
    RailGen,
    SparseLineGen,
    SparseRailGen,
    Timetable,
    empty_rail_generator,
    line_from_file,
    rail_from_file,
    rail_from_grid_transition_map,
    sparse_line_generator,
    sparse_rail_generator,
    speed_initialization_helper,
    timetable_from_file,
    timetable_generator,
    ttgen_flatland2,
)
from emurail.flatland.compat.grid_utils import (
    MOVEMENT_ARRAY,
    Vec2dOperations,
    coordinate_to_position,
    direction_to_point,
    distance_on_rail,
    get_direction,
    get_new_position,
    get_old_position,
    is_neighbor_cell,
    mirror,
    position_to_coordinate,
)
from emurail.flatland.compat.malfunctions import (
    FileMalfunctionGen,
    Malfunction,
    NoMalfunctionGen,
    ParamMalfunctionGen,
    malfunction_from_file,
    malfunction_from_params,
    no_malfunction_generator,
)
from emurail.flatland.compat.module_paths import add_paths
from emurail.flatland.compat.observations import (
    DummyObservationBuilder,
    DummyPredictorForRailEnv,
    FullEnvObservation,
    GlobalObsForRailEnv,
    Node,
    ObservationBuilder,
    PredictionBuilder,
    ShortestPathPredictorForRailEnv,
    TreeObsForRailEnv,
)
from emurail.flatland.compat.paths import DistanceMap, get_k_shortest_paths, get_shortest_paths
from emurail.flatland.compat.persistence import RailEnvPersister, load_flatland_environment_from_file
from emurail.flatland.compat.policies import (
    FlatlandCallbacks,
    FlatlandEvaluatorCallbacks,
    Policy,
    ShortestPathPolicy,
    make_multi_callbacks,
)
from emurail.flatland.compat.rail_env import RailEnv
from emurail.flatland.compat.rendering import AgentRenderVariant, GenerateMovieCallbacks, RenderTool
from emurail.flatland.compat.rewards import (
    AgentTransitionData,
    BaseDefaultRewards,
    BaseECML2026Rewards,
    BasicMultiObjectiveRewards,
    DefaultPenalties,
    DefaultRewards,
    DelayRewards,
    ECML2026Rewards,
    PunctualityRewards,
    Rewards,
    StateTransitionSignals,
)
from emurail.flatland.compat.runners import PolicyRunner, TrajectoryEvaluator, TrajectorySnapshotCallbacks
from emurail.flatland.compat.simple_rails import (
    make_diamond_crossing_rail,
    make_disconnected_simple_rail,
    make_invalid_simple_rail,
    make_oval_rail,
    make_simple_rail,
    make_simple_rail2,
    make_simple_rail_unconnected,
    make_simple_rail_with_alternatives,
)
from emurail.flatland.compat.stations import Fibre, Gate, Link, Pin, Station, StationsLinks, StoppingPoint
from emurail.flatland.compat.trajectories import (
    DISCRETE_ACTION_FNAME,
    EVENT_LOGS_SUBDIR,
    OUTPUTS_SUBDIR,
    SERIALISED_STATE_SUBDIR,
    TRAINS_ARRIVED_FNAME,
    TRAINS_POSITIONS_FNAME,
    TRAINS_REWARDS_DONES_INFOS_FNAME,
    Trajectory,
)
from emurail.flatland.compat.transition_maps import RailGridTransitionMap, find_connected_cells
from emurail.flatland.compat.transitions import Grid4Transitions, RailEnvTransitions, RailEnvTransitionsEnum
from emurail.flatland.compat.utils import (
    OrderedSet,
    np_random,
    random_state_from_hashablestate,
    random_state_to_hashablestate,
    str2bool,
)
from emurail.flatland.io.scenario import MalfunctionParameters, TrainrunWaypoint, Waypoint
from emurail.laws.rail.kernel.records import TrainState

# Flatland's other names for the same things.
Environment = AbstractRailEnv = RailEnv
GridTransitionMap = TransitionMap = RailGridTransitionMap
MalfunctionProcessData = MalfunctionParameters
RailEnvPolicy = Policy
RailFromGridGen = rail_from_grid_transition_map
RenderLocal = RenderBase = RenderTool
Transitions = Grid4Transitions

__all__ = [
    "DISCRETE_ACTION_FNAME",
    "EVENT_LOGS_SUBDIR",
    "MOVEMENT_ARRAY",
    "OUTPUTS_SUBDIR",
    "SERIALISED_STATE_SUBDIR",
    "TRAINS_ARRIVED_FNAME",
    "TRAINS_POSITIONS_FNAME",
    "TRAINS_REWARDS_DONES_INFOS_FNAME",
    "AbstractRailEnv",
    "ActionSaver",
    "AgentHandle",
    "AgentRenderVariant",
    "AgentTransitionData",
    "BaseDefaultRewards",
    "BaseECML2026Rewards",
    "BaseLineGen",
    "BasicMultiObjectiveRewards",
    "ConditionalMalfunctionEffectsGenerator",
    "ControllerPolicy",
    "DefaultPenalties",
    "DefaultRewards",
    "DelayRewards",
    "DistanceMap",
    "DummyObservationBuilder",
    "DummyPredictorForRailEnv",
    "ECML2026Rewards",
    "EffectsGenerator",
    "EmptyRailGen",
    "EnvAgent",
    "Environment",
    "Fibre",
    "FileMalfunctionGen",
    "FlatlandCallbacks",
    "FlatlandEvaluatorCallbacks",
    "FullEnvObservation",
    "Gate",
    "GenerateMovieCallbacks",
    "GlobalObsForRailEnv",
    "Grid4Transitions",
    "Grid4TransitionsEnum",
    "GridTransitionMap",
    "IntermediateStopMalfunctionEffectsGenerator",
    "Line",
    "Link",
    "Malfunction",
    "MalfunctionCondition",
    "MalfunctionEffectsGenerator",
    "MalfunctionHandler",
    "MalfunctionParameters",
    "MalfunctionProcessData",
    "MultiEffectsGeneratorWrapped",
    "NoMalfunctionGen",
    "Node",
    "ObservationBuilder",
    "OrderedSet",
    "ParamMalfunctionGen",
    "Pin",
    "Policy",
    "PolicyRunner",
    "PredictionBuilder",
    "PunctualityRewards",
    "RailEnv",
    "RailEnvActions",
    "RailEnvPersister",
    "RailEnvPolicy",
    "RailEnvTransitions",
    "RailEnvTransitionsEnum",
    "RailFromGridGen",
    "RailGen",
    "RailGridTransitionMap",
    "RenderBase",
    "RenderLocal",
    "RenderTool",
    "Rewards",
    "ShortestPathPolicy",
    "ShortestPathPredictorForRailEnv",
    "SparseLineGen",
    "SparseRailGen",
    "SpeedCounter",
    "StateTransitionSignals",
    "Station",
    "StationsLinks",
    "StoppingPoint",
    "Timetable",
    "TrainState",
    "TrainStateMachine",
    "TrainrunWaypoint",
    "Trajectory",
    "TrajectoryEvaluator",
    "TrajectorySnapshotCallbacks",
    "TransitionMap",
    "Transitions",
    "TreeObsForRailEnv",
    "Vec2dOperations",
    "Waypoint",
    "condition_stopped_cells_and_range",
    "condition_stopped_intermediate_and_range",
    "coordinate_to_position",
    "direction_to_point",
    "distance_on_rail",
    "empty_rail_generator",
    "env_generator",
    "env_generator_legacy",
    "fast_argmax",
    "fast_clip",
    "fast_count_nonzero",
    "fast_delete",
    "fast_isclose",
    "fast_position_equal",
    "fast_where",
    "find_all_effects_generators",
    "find_connected_cells",
    "find_effects_generator",
    "get_direction",
    "get_k_shortest_paths",
    "get_new_position",
    "get_old_position",
    "get_shortest_paths",
    "is_neighbor_cell",
    "line_from_file",
    "load_flatland_environment_from_file",
    "make_diamond_crossing_rail",
    "make_disconnected_simple_rail",
    "make_invalid_simple_rail",
    "make_multi_callbacks",
    "make_multi_effects_generator",
    "make_multi_malfunction_condition",
    "make_oval_rail",
    "make_simple_rail",
    "make_simple_rail2",
    "make_simple_rail_unconnected",
    "make_simple_rail_with_alternatives",
    "malfunction_from_file",
    "malfunction_from_params",
    "mirror",
    "no_malfunction_generator",
    "np_random",
    "on_map_state_condition",
    "position_to_coordinate",
    "rail_from_file",
    "rail_from_grid_transition_map",
    "random_state_from_hashablestate",
    "random_state_to_hashablestate",
    "sparse_line_generator",
    "sparse_rail_generator",
    "speed_initialization_helper",
    "str2bool",
    "timetable_from_file",
    "timetable_generator",
    "ttgen_flatland2",
    "virtual_configuration",
    "with_direction",
    "world_of",
]

add_paths(__name__, {name: globals()[name] for name in __all__})
