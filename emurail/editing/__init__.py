"""Building on a running world. A tool never changes the world: it gives the texts of a revised one."""

from emurail.editing.commands import tools
from emurail.editing.context import EditContext, Revision, Tool
from emurail.editing.lookup import definition, find_part

__all__ = ["EditContext", "Revision", "Tool", "definition", "find_part", "tools"]
