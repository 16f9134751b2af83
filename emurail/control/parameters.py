"""Turning an element's PARAMETERS, and those from `--param`, into arguments for a controller's constructor."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from emurail.control.controller_registry import Plugin
from emurail.errors import ControllerError, suggestion
from emurail.laws.written.values import named, revived, shown
from emurail.world.part_registry import folded
from emurail.world.parts import Element, Stored
from emurail.world.world import World

ANY_NAME = "**"
NO_DEFAULT = inspect.Parameter.empty


def file_spelling(name: str) -> str:
    """Return a parameter's name as world files spell it: case-folded, with `-` for `_`."""
    return folded(name).replace("_", "-")


def _accepted(plugin: Plugin) -> dict[str, Any]:
    """Return the default of each parameter that a controller takes, by the controller's own name for it."""
    if plugin.memory is not None:
        return dict(plugin.memory)
    if plugin.instance is not None:
        return {}
    return {
        ANY_NAME if each.kind is each.VAR_KEYWORD else each.name: each.default
        for each in inspect.signature(plugin.kind).parameters.values()
        if each.kind not in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL)
    }


def _hint(plugin: Plugin, name: str) -> str:
    if plugin.instance is not None:
        return "It was given as an object, and so is made already."
    return suggestion(name, [file_spelling(each) for each in _accepted(plugin)], most=20) or "It takes none."


def set_where_accepted(name: str, value: Stored, assigned: Mapping[Element, Plugin]) -> bool:
    """Set a parameter on each element whose controller takes it, and return whether there was any."""
    accepting = {
        plugin
        for plugin in set(assigned.values())
        if {file_spelling(name), ANY_NAME} & {*map(file_spelling, _accepted(plugin))}
    }
    for element, plugin in assigned.items():
        if plugin in accepting:
            others = {
                other: kept for other, kept in element.parameters.items() if file_spelling(other) != file_spelling(name)
            }
            element.parameters = others if value is None else others | {file_spelling(name): value}
    return bool(accepting)


def unaccepted_error(key: str, assigned: Mapping[Element, Plugin]) -> ControllerError:
    """Make the error for a parameter that none of these controllers takes."""
    reference, _, name = key.rpartition(".")
    if not assigned:
        return ControllerError(f"the parameter {key} is for nobody: {reference or 'this world'} has no controller")
    plugin = max(dict.fromkeys(assigned.values()), key=lambda each: len(_accepted(each)))
    return ControllerError(f"the controller {plugin.name} has no parameter {name}. {_hint(plugin, name)}")


def arguments(world: World, plugin: Plugin, elements: Sequence[Element], is_complete: bool = True) -> dict[str, Any]:
    """Return the checked keyword arguments for the constructor of these elements' controller.

    A missing required parameter is an error only if `is_complete`.
    """
    accepted = _accepted(plugin)
    own_names, found = {file_spelling(name): name for name in accepted}, dict[str, Any]()
    for element in elements:
        whose = f"the controller {plugin.name} of {world.parts.reference(element)}"
        for written, value in element.parameters.items():
            name = own_names.get(file_spelling(written), written.replace("-", "_"))
            if name not in accepted and ANY_NAME not in accepted:
                raise ControllerError(f"{whose} has no parameter {written}. {_hint(plugin, written)}")
            value = named(revived(value, world.parts), world.parts)
            if plugin.memory is None and (wanted := _expected_type(value, accepted.get(name))):
                raise ControllerError(f"{whose} takes {wanted} for {written}, not {shown(value)}")
            if found.setdefault(name, value) != value:
                raise ControllerError(f"{whose} drives a team, whose members give different values for {written}")
    for name, default in accepted.items():
        if is_complete and default is NO_DEFAULT and name not in (*found, ANY_NAME):
            raise ControllerError(
                f"the controller {plugin.name} needs a parameter. Give --param {file_spelling(name)}=VALUE"
            )
    return {**(plugin.memory or {}), **found}


def _expected_type(value: Stored, default: object) -> str:
    """Name the default's type if the value has another, and otherwise return an empty string."""
    for kinds, sort in (((bool,), "yes or no"), ((int, float), "a number"), ((str,), "a text")):
        if type(default) in kinds:
            return "" if type(value) in kinds else sort
    return ""
