"""An actor and its lens: all that it takes to act, under NumPy alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from emurail.control.bindings import ControllerKey
from emurail.control.persistence import learned_state
from emurail.control.persistence.learned_state import split_state
from emurail.errors import EmurailError
from emurail.language.save_folder import write_file
from emurail.laws.arrays import Flags, Floats
from emurail.learn.encoders import ENCODERS
from emurail.learn.encoders.base import Choices, EncodedStep, Encoder
from emurail.learn.network import Weights, forward, normal_of, sizes_of

CONTROLLER = ControllerKey("mappo", "", 0)
FORMAT = 1


@dataclass(frozen=True)
class Policy:
    lens: Encoder
    weights: Weights
    greedy: bool = False  # Whether it takes its likeliest choice, and draws none.
    settings: str = ""  # The YAML of the training that made it.

    def draw(self, features: Floats, masks: Flags | None, rng: np.random.Generator) -> Choices:
        """A choice for each row of features. One that is continuous is not yet squashed."""
        outputs = forward(self.weights, features)
        if masks is None:
            mean, log_std = normal_of(outputs)
            choices: Choices = mean if self.greedy else mean + np.exp(log_std) * rng.standard_normal(mean.shape)
            return choices.astype(np.float32)
        noise = 0 if self.greedy else rng.gumbel(size=outputs.shape)
        return np.asarray(np.where(masks, outputs + noise, -np.inf).argmax(axis=-1))

    def scatter(self, asked: Flags, drawn: Choices) -> Choices:
        """By world and agent."""
        choices = np.zeros(asked.shape + drawn.shape[1:], drawn.dtype)
        choices[asked] = np.tanh(drawn) if self.lens.is_continuous else drawn
        return choices

    def answer(self, percept: Any) -> object:
        """What a controller returns for a percept, a panel or a briefing."""
        encoded: EncodedStep = self.lens.perceive(percept)
        rng = np.random.default_rng(percept.random.getrandbits(64))
        return self.lens.answer(percept, self.scatter(encoded.asked, self.draw(*encoded.asked_rows(), rng)))

    def described(self) -> list[dict[str, Any]]:
        """Its make, and the settings of its training."""
        sizes = [self.lens.features, *(len(self.weights[f"bias{layer}"]) for layer in range(len(self.weights) // 2))]
        lines = [f"lens: {self.lens.name}", f"network: {'-'.join(map(str, sizes))}", *self.settings.splitlines()]
        return [{"the policy and its training": line} for line in lines]

    def as_learning(self) -> dict[str, Any]:
        about = {"format": FORMAT, "lens": self.lens.name, "layout": self.lens.layout()}
        return {**about, "greedy": self.greedy, "settings": self.settings, **self.weights}

    @classmethod
    def from_learning(cls, learnt: Mapping[str, Any]) -> "Policy":
        """Raises `ValueError` if it is none."""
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
        """As `--load-learning` takes it."""
        write_file(
            file, learned_state.packed([learned_state.LearnedState(CONTROLLER, *split_state(self.as_learning()))])
        )

    @classmethod
    def read(cls, file: Path) -> "Policy":
        state = learned_state.learned_state_for(CONTROLLER, learned_state.read_learned_states(Path(file)))
        try:
            return cls.from_learning(state.contents() if state else {})
        except ValueError as error:
            raise EmurailError(f"{file}: {error}") from None
