"""What a controller is made with: an element's PARAMETERS, and those given from outside."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from emurail.control.registry import Plugin
from emurail.errors import ControllerError, suggestion
from emurail.laws.written.values import named, revived, shown
from emurail.world.part_registry import folded
from emurail.world.parts import Element, Stored
from emurail.world.world import World

ANY_NAME = "**"
NO_DEFAULT = inspect.Parameter.empty


def spelt(name: str) -> str:
    """As files have it."""
    return folded(name).replace("_", "-")


def _accepted(plugin: Plugin) -> dict[str, Any]:
    """Each parameter's default, by the name that the controller has for it."""
    if plugin.memory is not None:
        return dict(plugin.memory)
    if plugin.instance is not None:
        return {}
    return {
        ANY_NAME if each.kind is each.VAR_KEYWORD else each.name: each.default
        for each in inspect.signature(plugin.kind).parameters.values()
        if each.kind not in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL)
    }


def _choices(plugin: Plugin, name: str) -> str:
    if plugin.instance is not None:
        return "It was given as an object, and so is made already."
    return suggestion(name, [spelt(each) for each in _accepted(plugin)], most=20) or "It takes none."


def offer(name: str, value: Stored, cast: Mapping[Element, Plugin]) -> bool:
    """Give a parameter to each element whose controller takes it, and say whether any does."""
    takers = {plugin for plugin in set(cast.values()) if {spelt(name), ANY_NAME} & {*map(spelt, _accepted(plugin))}}
    for element, plugin in cast.items():
        if plugin in takers:
            others = {other: kept for other, kept in element.parameters.items() if spelt(other) != spelt(name)}
            element.parameters = others if value is None else others | {spelt(name): value}
    return bool(takers)


def untaken(key: str, cast: Mapping[Element, Plugin]) -> ControllerError:
    reference, _, name = key.rpartition(".")
    if not cast:
        return ControllerError(f"the parameter {key} is for nobody: {reference or 'this world'} has no controller")
    plugin = max(dict.fromkeys(cast.values()), key=lambda each: len(_accepted(each)))
    return ControllerError(f"the controller {plugin.name} has no parameter {name}. {_choices(plugin, name)}")


def arguments(world: World, plugin: Plugin, elements: Sequence[Element], is_complete: bool = True) -> dict[str, Any]:
    """For the constructor of the controller of these elements. Unless `is_complete`, some may be yet to come."""
    accepted = _accepted(plugin)
    own_names, found = {spelt(name): name for name in accepted}, dict[str, Any]()
    for element in elements:
        whose = f"the controller {plugin.name} of {world.parts.reference(element)}"
        for written, value in element.parameters.items():
            name = own_names.get(spelt(written), written.replace("-", "_"))
            if name not in accepted and ANY_NAME not in accepted:
                raise ControllerError(f"{whose} has no parameter {written}. {_choices(plugin, written)}")
            value = named(revived(value, world.parts), world.parts)
            if plugin.memory is None and (wanted := _misfit(value, accepted.get(name))):
                raise ControllerError(f"{whose} takes {wanted} for {written}, not {shown(value)}")
            if found.setdefault(name, value) != value:
                raise ControllerError(f"{whose} drives a team, whose members give different values for {written}")
    for name, default in accepted.items():
        if is_complete and default is NO_DEFAULT and name not in (*found, ANY_NAME):
            raise ControllerError(f"the controller {plugin.name} needs a parameter. Give --param {spelt(name)}=VALUE")
    return {**(plugin.memory or {}), **found}


def _misfit(value: Stored, default: object) -> str:
    """What was wanted, if the value is of another sort than the default."""
    for kinds, sort in (((bool,), "yes or no"), ((int, float), "a number"), ((str,), "a text")):
        if type(default) in kinds:
            return "" if type(value) in kinds else sort
    return ""
