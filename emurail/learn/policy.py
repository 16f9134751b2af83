"""A trained policy, its file format, and its network: a perceptron that runs under NumPy and PyTorch alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from emurail.control.controller_bindings import ControllerKey
from emurail.control.persistence import learned_state
from emurail.control.persistence.learned_state import split_state
from emurail.errors import EmurailError
from emurail.language.atomic_writes import write_file
from emurail.laws.arrays import Flags, Floats
from emurail.learn.encoders import ENCODERS
from emurail.learn.encoders.base import Choices, EncodedStep, Encoder

Weights = Mapping[str, Any]  # `weight0`, `bias0`, `weight1` and so on.


def new_weights(sizes: Sequence[int], gain: float, rng: np.random.Generator) -> dict[str, Any]:
    """Return He-initialised weights for layers of the given sizes. The last layer is scaled by `gain` instead."""
    weights = {}
    for layer, (inputs, outputs) in enumerate(pairwise(sizes)):
        spread = (gain if layer == len(sizes) - 2 else 2**0.5) / inputs**0.5
        weights[f"weight{layer}"] = rng.normal(0, spread, (inputs, outputs)).astype(np.float32)
        weights[f"bias{layer}"] = np.zeros(outputs, np.float32)
    return weights


def forward(weights: Weights, values: Any) -> Any:
    """Apply the layers, with ReLU between them."""
    for layer in range(len(weights) // 2):
        if layer:
            values = values.relu() if hasattr(values, "relu") else np.maximum(values, 0)
        values = values @ weights[f"weight{layer}"] + weights[f"bias{layer}"]
    return values


def mean_and_log_std(outputs: Any) -> tuple[Any, Any]:
    """Split the actor's outputs into the mean and the log standard deviation of each continuous axis."""
    axes = outputs.shape[-1] // 2
    return outputs[..., :axes], (outputs[..., axes:] - 0.5).clip(-3, 0.5)


def sizes_of(weights: Weights) -> tuple[int, int]:
    """Return a network's numbers of inputs and outputs. Raises `ValueError` if the weights are not a valid network."""
    try:
        inputs = len(weights["weight0"])
        if len(weights) % 2 == 0 and all(np.isfinite(array).all() for array in weights.values()):
            (outputs,) = forward(weights, np.zeros(inputs, np.float32)).shape
            return inputs, outputs
    except (KeyError, TypeError, ValueError):
        pass
    raise ValueError("its weights are damaged")


CONTROLLER = ControllerKey("mappo", "", 0)
FORMAT = 1


@dataclass(frozen=True)
class Policy:
    """An actor network and the encoder that feeds it: everything needed to act.

    Load one with `Policy.read`, and call `answer` from a controller. All agents share the one network.

    Attributes:
        lens: The `Encoder` that turns observations into features, and choices into actions.
        weights: The actor's layers, as NumPy arrays named `weight0`, `bias0`, `weight1` and so on.
        greedy: Whether it takes the most likely choice instead of sampling one.
        settings: The settings of the training that made it, as YAML.
    """

    encoder: Encoder
    weights: Weights
    greedy: bool = False
    settings: str = ""

    def draw(self, features: Floats, masks: Flags | None, rng: np.random.Generator) -> Choices:
        """Sample a choice for each row of features, or take the most likely if the policy is greedy.

        `masks` says which discrete choices are allowed. With None the choices are continuous, and are returned before
        tanh is applied.
        """
        outputs = forward(self.weights, features)
        if masks is None:
            mean, log_std = mean_and_log_std(outputs)
            choices: Choices = mean if self.greedy else mean + np.exp(log_std) * rng.standard_normal(mean.shape)
            return choices.astype(np.float32)
        noise = 0 if self.greedy else rng.gumbel(size=outputs.shape)
        return np.asarray(np.where(masks, outputs + noise, -np.inf).argmax(axis=-1))

    def scatter(self, asked: Flags, drawn: Choices) -> Choices:
        """Arrange the results of `draw` as an array by world and agent, with zeros for agents that were not asked.

        Continuous choices are squashed by tanh.
        """
        choices = np.zeros(asked.shape + drawn.shape[1:], drawn.dtype)
        choices[asked] = np.tanh(drawn) if self.encoder.is_continuous else drawn
        return choices

    def answer(self, percept: Any) -> object:
        """Decide one tick, and return what a controller should return.

        `percept` is a `Percept`, a railway's `Panel` or a rescue world's `Briefing`, and its `random` seeds the
        sampling. Raises `ControllerError` if the policy was trained for another kind of world.
        """
        encoded: EncodedStep = self.encoder.perceive(percept)
        rng = np.random.default_rng(percept.random.getrandbits(64))
        return self.encoder.answer(percept, self.scatter(encoded.asked, self.draw(*encoded.asked_rows(), rng)))

    def described(self) -> list[dict[str, Any]]:
        """Return the rows that `emurail learnt` shows: the encoder, the layer sizes and the training's settings."""
        sizes = [self.encoder.features, *(len(self.weights[f"bias{layer}"]) for layer in range(len(self.weights) // 2))]
        lines = [f"lens: {self.encoder.name}", f"network: {'-'.join(map(str, sizes))}", *self.settings.splitlines()]
        return [{"the policy and its training": line} for line in lines]

    def as_learning(self) -> dict[str, Any]:
        """Return the policy as a controller's learned state: a dict of arrays and JSON values."""
        about = {"format": FORMAT, "lens": self.encoder.name, "layout": self.encoder.layout()}
        return {**about, "greedy": self.greedy, "settings": self.settings, **self.weights}

    @classmethod
    def from_learning(cls, learnt: Mapping[str, Any]) -> "Policy":
        """Rebuild a policy from the result of `as_learning`. Raises `ValueError` if it is damaged or too new."""
        weights = {name: value for name, value in learnt.items() if isinstance(value, np.ndarray)}
        try:
            if learnt["format"] > FORMAT:
                raise ValueError(f"its format, {learnt['format']}, is newer than this emurail. Upgrade it.")
            encoder = ENCODERS[learnt["lens"]](**learnt["layout"])
            policy = cls(encoder, weights, bool(learnt["greedy"]), str(learnt["settings"]))
        except (KeyError, TypeError, AttributeError):
            raise ValueError("the policy is damaged") from None
        if sizes_of(weights) != (encoder.features, encoder.outputs):
            raise ValueError("the policy's weights do not fit its lens")
        return policy

    def write(self, file: Path) -> None:
        """Write the policy as a safetensors file that `--load-learning` accepts."""
        write_file(
            file, learned_state.packed([learned_state.LearnedState(CONTROLLER, *split_state(self.as_learning()))])
        )

    @classmethod
    def read(cls, file: Path) -> "Policy":
        """Read a policy from a file or a training's folder. Raises `EmurailError` if it holds no valid policy."""
        state = learned_state.learned_state_for(CONTROLLER, learned_state.read_learned_states(Path(file)))
        if state is None:
            raise EmurailError(f"{file} holds no mappo policy")
        try:
            return cls.from_learning(state.contents())
        except ValueError as error:
            raise EmurailError(f"{file}: {error}") from None
