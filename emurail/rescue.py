"""The public interface for writing controllers and learners for search and rescue.

A team controller receives a `Briefing` each tick. A batch environment shows its worlds as a `RescueState`.

Constants:

- `WAYS` names the discrete actions 0 to 4: wait, up, down, left and right.
- `PUSHES` gives the `(x, y)` push that each discrete action stands for, with y up.
- `NOBODY` (-1) is the `leader` of a victim that follows no rescuer.
"""

from emurail.envs.backends.rescue import RescueState
from emurail.laws.rescue.kernel.records import NOBODY, PUSHES, WAYS
from emurail.laws.rescue.team_interface import Briefing

__all__ = ["NOBODY", "PUSHES", "WAYS", "Briefing", "RescueState"]
