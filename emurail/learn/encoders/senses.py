"""The general encoder, for the agents of any world."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from emurail.control.controller import Percept
from emurail.envs import Batch
from emurail.envs.spaces import Senses, Skills, forms_of, lines_in
from emurail.envs.worlds import EnvWorld
from emurail.errors import ControllerError, EmurailError
from emurail.laws.arrays import Flags, Floats
from emurail.learn.encoders.base import Choices, EncodedStep, Encoder
from emurail.world.laws import Form


def _frozen(value: Any) -> Any:
    """Turn lists back into the tuples that they were before being stored as JSON."""
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def _encode_step(active: Flags, senses: Floats, masks: Flags) -> EncodedStep:
    """Compress the senses with a signed logarithm, as they are unbounded.

    An agent needs a decision only if it has a legal choice besides choice 0.
    """
    return EncodedStep(active & masks[..., 1:].any(axis=-1), np.sign(senses) * np.log1p(np.abs(senses)), masks)


class SenseEncoder(Encoder):
    """Uses an agent's senses as its features, and its skills as its choices."""

    name = "senses"

    def __init__(self, forms: Mapping[str, Sequence[Any]], slots: Sequence[Any]) -> None:
        self._forms, self._slots = {name: Form(*_frozen(form)) for name, form in forms.items()}, _frozen(slots)
        self._senses = Senses(self._forms)
        self.features, self.choices = len(self._senses.names), len(slots)

    @classmethod
    def of(cls, env_world: EnvWorld) -> "SenseEncoder":
        """Build the encoder for a world's agents. Raises `EmurailError` if their senses or skills differ."""
        world, (first, *others) = env_world.world, env_world.agents
        world.set_up()
        encoder = cls(forms_of(world, first), Skills(world, first).slots)
        for other in others:
            if cls(forms_of(world, other), Skills(world, other).slots).layout() != encoder.layout():
                raise EmurailError(
                    f"{first.title} and {other.title} differ in their senses or skills, so they cannot share a policy. "
                    f"Name some that are alike, as in: agents: [{world.parts.reference(first)}]"
                )
        return encoder

    def layout(self) -> dict[str, Any]:
        return {"forms": self._forms, "slots": self._slots}

    def look(self, batch: Batch, active: Flags) -> EncodedStep:
        return _encode_step(active, batch.observations, batch.action_masks())

    def perceive(self, percept: object) -> EncodedStep:
        if not isinstance(percept, Percept) or not percept.senses.keys() >= self._forms.keys():
            raise ControllerError(
                f"this policy is for an element with the senses {', '.join(self._forms) or 'of another'}"
            )
        senses = np.array([[self._senses.encode(percept.senses) or [0]]], np.float32)
        masks = np.array([[[line is not None for line in lines_in(self._slots, percept.commands)]]])
        return _encode_step(np.ones((1, 1), bool), senses, masks)

    def answer(self, percept: Percept, choices: Choices) -> str | None:
        return lines_in(self._slots, percept.commands)[choices.item()] or None
