"""The commands with which builders edit a running world.

An edit never changes the world itself. The world is written out as a draft, the command changes the draft, and the
draft is loaded and repaired until it builds. The result is a revised world, for the server to switch to.
"""

from emurail.editing.command_context import EditContext, Revision, Tool
from emurail.editing.command_table import tools
from emurail.editing.part_lookup import definition, find_part

__all__ = ["EditContext", "Revision", "Tool", "definition", "find_part", "tools"]
