"""Flatland's module paths below this package, so that porting an import is putting `emurail.` before it."""

import sys
from collections.abc import Mapping
from types import ModuleType

PATHS = {
    "core": "env env_observation_builder env_prediction_builder transition_map grid",
    "core.grid": "grid4 grid4_utils grid_utils",
    "env_generation": "env_generator",
    "envs": """agent_utils distance_map fast_methods line_generators malfunction_generators observations persistence
        predictions rail_env rail_env_action rail_generators rail_grid_transition_map rail_trainrun_data_structures
        rewards timetable_generators timetable_utils step_utils grid""",
    "envs.grid": "distance_map",
    "envs.step_utils": "malfunction_handler speed_counter states",
    "utils": "rendertools",
}


def add_paths(package: str, names: Mapping[str, object]) -> None:
    """Register Flatland's module paths under `package`.

    Each module gets all of `names`, since Flatland's releases keep them in different modules.
    """
    for folder, modules in PATHS.items():
        for path in (folder, *(f"{folder}.{module}" for module in modules.split())):
            if (name := f"{package}.{path}") not in sys.modules:
                module = sys.modules[name] = ModuleType(name)
                vars(module).update(names, __path__=[])
                parent, _, own = name.rpartition(".")
                setattr(sys.modules[parent], own, module)
