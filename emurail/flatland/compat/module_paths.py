"""Flatland's module paths below this package, so that porting an import is putting `emurail.` before it."""

import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from emurail.flatland.compat import left_out

PATHS = {
    "callbacks": "callbacks generate_movie_callbacks",
    "core": """effects_generator env env_observation_builder env_prediction_builder policy transition_map transitions
        grid""",
    "core.grid": "grid4 grid4_utils grid_utils",
    "env_generation": "env_generator",
    "envs": """agent_utils distance_map fast_methods line_generators
        malfunction_effects_generators malfunction_generators observations persistence predictions rail_env
        rail_env_action rail_env_policies rail_env_policy rail_env_shortest_paths rail_env_utils rail_generators
        rail_grid_transition_map rail_trainrun_data_structures rewards stations_links timetable_generators
        timetable_utils step_utils grid RailEnvPolicy""",
    "envs.grid": "distance_map rail_env_grid",
    "envs.step_utils": "action_saver env_utils malfunction_handler speed_counter state_machine states",
    "evaluators": "evaluator_callback trajectory_evaluator",
    "trajectories": "policy_runner trajectories trajectory_snapshot_callbacks",
    "utils": "misc ordered_set rendertools seeding simple_rail",
}

# Flatland's names for annotations alone.
TYPE_NAMES = """AgentPosition ConfigurationType EnvType HashableRandomState IntVector2D IntVector2DArray
    IntVector2DDistance LineGenerator MalfunctionGenerator ObservationType PredictionType RailGenerator
    RailGeneratorProduct RewardType T_act T_env T_obs Trainrun TrainrunDict Vector2D Vector2DArray Vector2DArrayArray"""


def add_paths(package: str, names: Mapping[str, object]) -> None:
    """Register Flatland's module paths under `package`.

    Each module gets all of `names`, since Flatland's releases keep them in different modules.
    """
    stand_ins = {name: left_out.stand_in(name, advice) for name, advice in left_out.NAMES.items()}
    contents = {**dict.fromkeys(TYPE_NAMES.split(), Any), **stand_ins, **names}
    for folder, modules in PATHS.items():
        for path in (folder, *(f"{folder}.{module}" for module in modules.split())):
            if (name := f"{package}.{path}") not in sys.modules:
                module = sys.modules[name] = ModuleType(name)
                vars(module).update(contents, __path__=[])
                parent, _, own = name.rpartition(".")
                setattr(sys.modules[parent], own, module)
    sys.meta_path.append(_LeftOutModules(package, names))


class _LeftOutModules(MetaPathFinder, Loader):
    """Makes the modules that emurail leaves out as they are imported. Each has a stand-in for any name."""

    def __init__(self, package: str, names: Mapping[str, object]) -> None:
        self._prefix, self._names = f"{package}.", {name: names[name] for name in ("AgentHandle", "RailEnv")}

    def _advice(self, module: str) -> str | None:
        path = f"{module.removeprefix(self._prefix)}."
        found = (advice for name, advice in left_out.MODULES.items() if path.startswith(f"{name}."))
        return next(found, None) if module.startswith(self._prefix) else None

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if self._advice(fullname):
            return ModuleSpec(fullname, self, is_package=True)
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(self._names, __getattr__=_stand_ins(self._advice(module.__name__) or ""))


def _stand_ins(advice: str) -> Callable[[str], type]:
    def attribute(name: str) -> type:
        if name.startswith("__"):
            raise AttributeError(name)
        return left_out.stand_in(name, advice)

    return attribute
