"""The parts of Flatland that emurail leaves out, each with what to use instead.

They can be imported, since many scripts import more than they use. Using one raises `EmurailError`.
"""

from typing import Any, NoReturn

from emurail.errors import EmurailError

EVALUATE = "Score a policy with: emurail evaluate FILE.py:Class"
DRAWN = "Write the track as a world's MAP, export it with emurail export, and load that with RailEnvPersister.load_new."
ENVIRONMENTS = 'Use emurail.parallel_env(world, observation="tree") for PettingZoo, or emurail.batch_env.'
RENDERER = "Use RenderTool, or emurail run --watch."
KERNEL = "The simulator does this itself. Read the agents, or the infos of emurail.parallel_env."
FILES = "Use rail_from_file, line_from_file and timetable_from_file, which read what RailEnvPersister.save writes."
GENERAL = "The manual's page Flatland lists what is covered, and what to use in place of the rest."

# Modules, with all below them.
MODULES = {
    "cli": "Use the emurail command.",
    "evaluators": f"There is no evaluation server. {EVALUATE}",
    "trajectories.policy_grid_runner": f"{EVALUATE}. To keep trajectories, call PolicyRunner.create_from_policy.",
    "trajectories.trajectory_observation_callbacks": "Save env.obs_dict in a subclass of FlatlandCallbacks.",
    "ml": ENVIRONMENTS,
    "contrib": ENVIRONMENTS,
    "envs.agent_chains": KERNEL,
    "envs.graph": "For a railway without a grid, describe it by stations and lines in a world.",
    "envs.graph_rail_env": "For a railway without a grid, describe it by stations and lines in a world.",
    "envs.grid4_generators_utils": f"Use rail.set_transitions. Or: {DRAWN}",
    "envs.observations_perturbed": "Wrap the builder in an ObservationBuilder of your own.",
    "envs.record_steps_effects_generator": "Give RailEnv record_steps=True, and read env.cur_episode.",
    "envs.schedule_generators": "These are Flatland 2's. Use sparse_line_generator.",
    "envs.flatland_envs_rail_env_utils": "Use RailEnvPersister.load_new.",
    "core.grid.grid4_astar": "Use get_k_shortest_paths.",
    "core.grid.grid8": "Trains have four headings. Use Grid4Transitions.",
    **dict.fromkeys(("core.graph", "core.resource_map", "core.grid.grid_resource_map"), KERNEL),
    **dict.fromkeys(
        ("core.distance_map", "core.distance_map_walker", "core.configuration_distance_map"), "Use DistanceMap."
    ),
    **{f"utils.{name}": DRAWN for name in ("editor", "editor_model", "editor_view", "editor_controller")},
    **{f"utils.{name}": DRAWN for name in ("editor_interfaces", "env_edit_utils")},
    **{
        f"utils.{name}": RENDERER for name in ("graphics_layer", "graphics_pgl", "graphics_pil", "jupyter_utils", "svg")
    },
    **dict.fromkeys(("integrations", "utils.cli_utils", "utils.Timer"), GENERAL),
}

# Names in the modules that are covered.
_NAMES = {
    "Use a batch's Window observation.": "LocalObsForRailEnv",
    "Use sparse_rail_generator. These were Flatland 2's.": "complex_rail_generator random_rail_generator",
    FILES: "FileRailFromGridGen FileLineGenerator FileTimetableGenerator load_env_agent Agent",
    "Add noise in an ObservationBuilder of your own.": "gauss_perturbation_observation_builder_wrapper",
    "Use an EffectsGenerator that sets malfunction_down_counter.": "single_malfunction_generator",
    "Draw env.distance_map.get()[handle].min(axis=2) with Matplotlib.": "visualize_distance_map",
    "Use the command emurail trajectory, or PolicyRunner.create_from_policy.": "generate_trajectory_from_policy",
    "Use TrajectoryEvaluator.": "evaluate_trajectory normalize_position_read",
    "Use the methods of Grid4Transitions.": """fast_grid4_get_transitions fast_grid4_get_transition
        fast_grid4_set_transitions fast_grid4_remove_deadends fast_grid4_rotate_transition""",
    "Read each agent's waypoints, waypoints_earliest_departure and waypoints_latest_arrival.": "TimetableUtils",
    "Use np_random.": "hash_seed create_seed",
    KERNEL: """cached_cap_speed cached_cell_exit cached_distance_update get_number_of_steps_to_break len_handle_none
        defaultdict_set defaultdict_list""",
}
NAMES = {name: advice for advice, names in _NAMES.items() for name in names.split()}


def stand_in(name: str, advice: str) -> type:
    """Return a class that can be imported, subclassed and caught, and raises `EmurailError` when it is used."""

    def refuse(*arguments: Any, **named: Any) -> NoReturn:
        raise EmurailError(f"emurail leaves out Flatland's {name}. {advice}")

    class Refusing(type):
        __call__ = refuse

        def __getattr__(cls, attribute: str) -> Any:
            if attribute.startswith("_"):
                raise AttributeError(attribute)
            refuse()

    return Refusing(name, (Exception,), {})
