"""What stands between a policy and its worlds."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

from numpy.typing import NDArray

from emurail.envs import Batch
from emurail.laws.arrays import Flags, Floats

Choices = NDArray[Any]  # [world, agent]: a code each. If continuous, [world, agent, axis], from -1 to 1.


class EncodedStep(NamedTuple):
    """Arrays by world and agent. An agent's features and mask count only if it is asked."""

    asked: Flags
    features: Floats
    masks: Flags | None  # None where the choices are continuous.
    overviews: Floats | None = None  # By world alone: what only the critic sees.

    def asked_rows(self) -> tuple[Floats, Flags | None]:
        return self.features[self.asked], None if self.masks is None else self.masks[self.asked]


class Encoder:
    """A training looks through it at a batch, and the controller at a percept."""

    name: ClassVar[str]
    headline: ClassVar[str] = "score"  # The metric that says how well a policy does.
    features: int
    choices: int  # Or axes.
    is_continuous = False

    @property
    def outputs(self) -> int:
        """Of the actor: a logit for each choice, or a mean and a spread for each axis."""
        return 2 * self.choices if self.is_continuous else self.choices

    @property
    def overview(self) -> int:
        """How many values the critic has beside an agent's own. By default: the time, and the mean of all agents'."""
        return 1 + self.features

    def layout(self) -> dict[str, Any]:
        """The arguments that make it again, as JSON can hold them."""
        return {}

    def begin(self, batch: Batch) -> None:
        """The batch has been reset."""

    def look(self, batch: Batch, active: Flags) -> EncodedStep:
        raise NotImplementedError

    def actions(self, choices: Choices) -> NDArray[Any]:
        """For the batch, after a look. Agents that were not asked have zeros."""
        return choices

    def rewards(self, batch: Batch, given: Floats) -> Floats:
        """What is learnt from, after a step."""
        return given

    def metrics(self, metrics: Mapping[str, Floats]) -> dict[str, Floats]:
        """Those of a batch's episodes, by world, with any that it adds."""
        return dict(metrics)

    def perceive(self, percept: Any) -> EncodedStep:
        """As `look`, for one world. Raises `ControllerError` if the policy cannot serve there."""
        raise NotImplementedError

    def answer(self, percept: Any, choices: Choices) -> object:
        """What the controller returns."""
        return self.actions(choices)[0]

    def save_state(self) -> dict[str, Any]:
        return {}

    def load_state(self, state: Mapping[str, Any]) -> None:
        """Take up what `save_state` gave."""
