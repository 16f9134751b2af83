"""The baseline controller for railways: shortest paths, with no coordination."""

from emurail import TeamController
from emurail.rail import Integers, Panel


class Greedy(TeamController):
    """Sends each train by its shortest route, heedless of stops and of other trains."""

    def process(self, percept: Panel) -> Integers:
        return percept.shortest_moves()
