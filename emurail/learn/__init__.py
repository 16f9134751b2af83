"""Multi-agent PPO (MAPPO): training a policy, and acting with it.

`train` runs a training, whose settings are a `Training`, and writes a `Policy`. Only training needs PyTorch: a policy
runs with NumPy alone.
"""

from emurail.learn.policy import Policy
from emurail.learn.settings import Training, read_training
from emurail.learn.training_run import train

__all__ = ["Policy", "Training", "read_training", "train"]
