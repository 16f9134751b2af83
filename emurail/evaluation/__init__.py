"""Scoring a controller or a Flatland policy beside the planner, on Flatland's ladder of tests or on given worlds."""

from emurail.evaluation.results import Evaluation
from emurail.evaluation.runner import evaluate

__all__ = ["Evaluation", "evaluate"]
