"""What a controller or a learner of rescuers needs: the team's percept, a batch's state, and the discrete actions."""

from emurail.envs.backends.rescue import RescueState
from emurail.laws.rescue.briefing import Briefing
from emurail.laws.rescue.kernel.records import NOBODY, PUSHES, WAYS

__all__ = ["NOBODY", "PUSHES", "WAYS", "Briefing", "RescueState"]
