"""Scoring a controller or a Flatland policy beside the planner, and a language model on a fixed set of tasks."""

from emurail.evaluation.model_results import EvaluationStopped, ModelEvaluation
from emurail.evaluation.model_runner import evaluate_model
from emurail.evaluation.results import Evaluation
from emurail.evaluation.runner import evaluate

__all__ = ["Evaluation", "EvaluationStopped", "ModelEvaluation", "evaluate", "evaluate_model"]
