"""emurail: a world server with a railway simulator.

Worlds are text files. Programs, or people on telnet, control their elements. `load` runs a world under `Controller` and
`TeamController` classes, and `batch_env`, `parallel_env` and `gym_env` make it an environment for reinforcement
learning. `text_env` and `parallel_text_env` do so for language models. `search_problem` gives its states to a search
algorithm.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from emurail.control.controller import Controller, Percept, TeamController
    from emurail.control.simulation import Simulation, load
    from emurail.envs.batch import batch_env
    from emurail.envs.parallel import parallel_env
    from emurail.envs.single import gym_env
    from emurail.errors import ControllerError, EmurailError
    from emurail.evaluation import evaluate
    from emurail.generator.railway import generate
    from emurail.language.diagnostics import WorldError
    from emurail.laws.jit import compiled, lean
    from emurail.search.problem import SearchProblem, SearchState, search_problem
    from emurail.sweeps.runner import sweep
    from emurail.text.parallel import parallel_text_env
    from emurail.text.single import text_env

__all__ = [
    "Controller",
    "ControllerError",
    "EmurailError",
    "Percept",
    "SearchProblem",
    "SearchState",
    "Simulation",
    "TeamController",
    "WorldError",
    "batch_env",
    "compiled",
    "evaluate",
    "generate",
    "gym_env",
    "lean",
    "load",
    "parallel_env",
    "parallel_text_env",
    "search_problem",
    "sweep",
    "text_env",
]

_NAMES_BY_MODULE = {
    "errors": ("ControllerError", "EmurailError"),
    "language.diagnostics": ("WorldError",),
    "laws.jit": ("compiled", "lean"),
    "control.controller": ("Controller", "Percept", "TeamController"),
    "control.simulation": ("Simulation", "load"),
    "envs.batch": ("batch_env",),
    "envs.parallel": ("parallel_env",),
    "envs.single": ("gym_env",),
    "evaluation": ("evaluate",),
    "generator.railway": ("generate",),
    "search.problem": ("SearchProblem", "SearchState", "search_problem"),
    "sweeps.runner": ("sweep",),
    "text.parallel": ("parallel_text_env",),
    "text.single": ("text_env",),
}


def __getattr__(name: str) -> object:
    """Import a name when it is first used, so that the command line starts quickly."""
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"emurail.{module}"), name)
    raise AttributeError(f"module 'emurail' has no attribute {name!r}")
