"""What only saves and recordings of format 1 need.

Format 2 corrected some rules. A recording of format 1 has to replay with the digests that it was made with, so a world
that follows one keeps the old rules. Every other world has today's, whatever `FORMAT` its files declare.
"""

from enum import Enum

from emurail.language.schema import Entry
from emurail.world.world import World


class OldRule(Enum):
    """A rule of format 1 that has since been corrected. Search for a member to find the line that it switches."""

    INSTANT_TURNAROUND = "A train starts its next journey without waiting for DWELL and REVERSING."

    def holds_in(self, world: World) -> bool:
        return world.recorded_format == 1


def lists_whole_squares(settings: Entry, grid: Entry) -> bool:
    """Whether a GRID is from a save of format 1, where a SQUARE's attributes replace those of its legend."""
    return bool(settings.get("FORMAT") == 1 and grid.get("FILLED"))
