"""The results of an evaluation, and their summary."""

import statistics
from dataclasses import dataclass
from typing import Any

from emurail.sweeps.results import Estimate, estimate

METRICS = ("arrived", "reward", "deadlocked", "seconds")
ALL = "all"  # The group of all episodes.


@dataclass(frozen=True)
class Evaluation:
    """The results of `evaluate`.

    Attributes:
        episodes: A dict for each episode and player: `group`, `world`, `seed`, `player`, `trains`, and the metrics.
            `arrived` and `deadlocked` are shares of the trains, `reward` is Flatland's normalised reward, and `seconds`
            is the CPU time of the episode.
    """

    episodes: list[dict[str, Any]]

    @property
    def summary(self) -> list[dict[str, Any]]:
        """A dict for each group and player, with each metric's mean and 95% confidence interval.

        With several groups, the group "all" follows. With two players, "difference" is the first minus the second,
        episode by episode.
        """
        players = list(dict.fromkeys(row["player"] for row in self.episodes))
        groups = list(dict.fromkeys(row["group"] for row in self.episodes))
        rows = []
        for group in [*groups, ALL] if len(groups) > 1 else groups:
            own = [row for row in self.episodes if group in (row["group"], ALL)]
            values = {
                player: {name: [row[name] for row in own if row["player"] == player] for name in METRICS}
                for player in players
            }
            if len(players) == 2:
                first, second = values.values()
                values["difference"] = {name: [*map(float.__sub__, first[name], second[name])] for name in METRICS}
            for player, columns in values.items():
                figures: dict[str, Estimate] = {name: estimate(column) for name, column in columns.items()}
                rows.append({"group": group, "player": player, "episodes": len(own) // len(players), **figures})
        return rows

    def mean(self, metric: str = "arrived") -> float:
        """Return the first player's mean over all episodes."""
        return statistics.fmean(row[metric] for row in self.episodes if row["player"] == self.episodes[0]["player"])
