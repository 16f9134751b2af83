"""The public API for writing laws: plug-ins that give a world its commands, rules and senses.

The bundled laws are subpackages of this one, and are registered in the same way as any other.
"""

from emurail.language import values
from emurail.language.dialect import Dialect
from emurail.language.load_context import Reading
from emurail.language.schema import Field
from emurail.language.value_formatting import block, couple, quoted
from emurail.world import chance, view
from emurail.world.actions import Action, Command, Phase, Question, Refusal, Rule, Screen
from emurail.world.laws import Form, Laws, Property
from emurail.world.parts import Element, Exit, Locus, Part, Zone
from emurail.world.roles import Role
from emurail.world.world import World

__all__ = [
    "Action",
    "Command",
    "Dialect",
    "Element",
    "Exit",
    "Field",
    "Form",
    "Laws",
    "Locus",
    "Part",
    "Phase",
    "Property",
    "Question",
    "Reading",
    "Refusal",
    "Role",
    "Rule",
    "Screen",
    "World",
    "Zone",
    "block",
    "chance",
    "couple",
    "quoted",
    "values",
    "view",
]
