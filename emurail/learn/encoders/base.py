"""The interface between a policy and its worlds."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

from numpy.typing import NDArray

from emurail.envs import Batch
from emurail.laws.arrays import Flags, Floats

Choices = NDArray[Any]  # [world, agent]: a code each. If continuous, [world, agent, axis], from -1 to 1.


class EncodedStep(NamedTuple):
    """A policy's inputs for one tick, as arrays indexed by world and agent.

    `asked` marks the agents that must choose now. The features and masks of the others are meaningless.
    """

    asked: Flags
    features: Floats
    masks: Flags | None  # None where the choices are continuous.
    overviews: Floats | None = None  # Indexed by world only: the critic's extra input.

    def asked_rows(self) -> tuple[Floats, Flags | None]:
        """Return the features and masks of the agents that are asked, one row each."""
        return self.features[self.asked], None if self.masks is None else self.masks[self.asked]


class Encoder:
    """Turns observations into features and action masks, and a policy's choices into actions.

    Training calls `begin`, `look` and `actions` on a batch. A controller calls `perceive` and `answer` on one world.
    """

    name: ClassVar[str]
    headline: ClassVar[str] = "score"  # The metric that says how well a policy does.
    features: int
    choices: int  # The number of discrete choices, or of continuous axes.
    is_continuous = False

    @property
    def outputs(self) -> int:
        """The number of actor outputs: a logit for each choice, or a mean and a log deviation for each axis."""
        return 2 * self.choices if self.is_continuous else self.choices

    @property
    def overview(self) -> int:
        """The number of extra inputs to the critic. By default they are the time and the mean of agents' features."""
        return 1 + self.features

    def layout(self) -> dict[str, Any]:
        """Return the constructor's arguments as JSON-ready data. They are stored with the policy."""
        return {}

    def begin(self, batch: Batch) -> None:
        """Prepare for new episodes. Called after the batch is reset."""

    def look(self, batch: Batch, active: Flags) -> EncodedStep:
        """Encode the batch's current tick. `active` marks the agents that can act."""
        raise NotImplementedError

    def actions(self, choices: Choices) -> NDArray[Any]:
        """Convert the choices for the last `look` to the batch's actions. Agents that were not asked have zeros."""
        return choices

    def rewards(self, batch: Batch, given: Floats) -> Floats:
        """Return the rewards to learn from after a step. By default they are the world's own, `given`."""
        return given

    def metrics(self, metrics: Mapping[str, Floats]) -> dict[str, Floats]:
        """Return the final metrics of a batch's episodes, by world, with any that this encoder adds."""
        return dict(metrics)

    def perceive(self, percept: Any) -> EncodedStep:
        """Encode a controller's percept as a batch of one. Raises `ControllerError` if it does not suit the policy."""
        raise NotImplementedError

    def answer(self, percept: Any, choices: Choices) -> object:
        """Convert the policy's choices, made after the last `perceive`, into the controller's return value."""
        return self.actions(choices)[0]

    def save_state(self) -> dict[str, Any]:
        """Return what the encoder remembers between ticks, for a save."""
        return {}

    def load_state(self, state: Mapping[str, Any]) -> None:
        """Restore the result of `save_state`."""
