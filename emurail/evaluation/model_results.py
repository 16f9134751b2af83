"""The results of a model's evaluation, and their summary."""

import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emurail.errors import EmurailError
from emurail.sweeps.results import estimate

SCORES = ("score", "idle", "random", "best")
COUNTS = ("hit_limit", "turns", "invalid", "prompt_tokens", "reply_tokens")


@dataclass(frozen=True)
class ModelEvaluation:
    """The results of `evaluate_model`.

    Attributes:
        folder: Where the transcripts and recordings are.
        settings: The model, the version of the tasks, the temperature and the limits.
        episodes: A dict for each finished episode: `task`, `seed`, the model's `score`, the scores of doing nothing
            (`idle`), of `random` and of the `best` player, which is `best_player`; why it `ended`, and whether it
            `hit_limit`; `turns`, `invalid`, `prompt_tokens`, `reply_tokens`, `tokens_estimated` and `temperature`.
        planned: How many episodes were asked for.
    """

    folder: Path
    settings: dict[str, Any]
    episodes: list[dict[str, Any]]
    planned: int

    @property
    def summary(self) -> list[dict[str, Any]]:
        """A dict for each task, with the means of the scores and the sums of the counts.

        `normalised` is an estimate, with a 95% confidence interval, on the scale where the mean of `random` is 0 and
        that of the best player is 1. `idle_normalised` is where doing nothing lies on that scale.
        """
        rows = []
        for task in dict.fromkeys(row["task"] for row in self.episodes):
            own = [row for row in self.episodes if row["task"] == task]
            means = {name: statistics.fmean(row[name] for row in own) for name in SCORES}
            # Of the means, since on a single seed random may be as lucky as the best player.
            zero, span = means["random"], means["best"] - means["random"]
            rows.append(
                {"task": task, "episodes": len(own), **means, "best_player": own[0]["best_player"]}
                | {"normalised": estimate([(row["score"] - zero) / span for row in own]) if span > 0 else None}
                | {"idle_normalised": (means["idle"] - zero) / span if span > 0 else None}
                | {name: sum(row[name] for row in own) for name in COUNTS}
            )
        return rows

    @property
    def score(self) -> float | None:
        """The mean of the tasks' normalised scores, or None while an episode is unfinished or a task has none."""
        scores = [row["normalised"] for row in self.summary]
        if len(self.episodes) < self.planned or None in scores:
            return None
        return statistics.fmean(score["mean"] for score in scores)

    def as_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        unfinished = self.planned - len(self.episodes)
        figures = {"score": self.score, "unfinished": unfinished, "summary": self.summary, "episodes": self.episodes}
        return self.settings | figures


class EvaluationStopped(EmurailError):
    """The server has failed, or the tokens are used up. The same call resumes the evaluation.

    Attributes:
        results: Those of the episodes that were finished.
    """

    def __init__(self, message: str, results: ModelEvaluation) -> None:
        super().__init__(message)
        self.results = results
