"""emurail: a world server. Worlds are text; programs, or people on telnet, control their elements."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from emurail.control.controller import Controller, Percept, TeamController
    from emurail.control.simulation import Simulation, load
    from emurail.errors import ControllerError, EmurailError
    from emurail.language.problems import WorldError

__all__ = [
    "Controller",
    "ControllerError",
    "EmurailError",
    "Percept",
    "Simulation",
    "TeamController",
    "WorldError",
    "load",
]

_HOMES = ("errors", "language.problems", "control.controller", "control.simulation")


def __getattr__(name: str) -> object:
    """Import a name when it is first used, so that the command line starts quickly."""
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"emurail.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'emurail' has no attribute {name!r}")
