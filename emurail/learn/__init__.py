"""Training policies by MAPPO, and acting by them. Only a training needs PyTorch."""

from emurail.learn.policy import Policy
from emurail.learn.settings import Training, read_training
from emurail.learn.training_run import train

__all__ = ["Policy", "Training", "read_training", "train"]
