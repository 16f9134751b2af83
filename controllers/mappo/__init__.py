"""A controller that runs a policy trained by `emurail train` (multi-agent PPO)."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from emurail import Controller, ControllerError, TeamController
from emurail.learn import Policy
from emurail.rail import Panel
from emurail.rescue import Briefing


class Mappo(Controller, TeamController):
    """Acts by a policy from emurail train. It comes with one for railways and one for rescue."""

    history_length = 0

    def __init__(self) -> None:
        self.policy: Policy | None = None
        self._state: Mapping[str, Any] | None = {}  # Encoder state to load once there is a policy.

    def reset(self) -> None:
        self._state = {}

    def process(self, percept: Any) -> object:
        self.policy = self.policy or _bundled(percept)
        if self._state is not None:
            self.policy.encoder.load_state(self._state)
            self._state = None
        return self.policy.answer(percept)

    def save_state(self) -> Mapping[str, Any]:
        return self.policy.encoder.save_state() if self.policy and self._state is None else self._state or {}

    def load_state(self, state: Mapping[str, Any]) -> None:
        self._state = state

    def save_learning(self) -> Mapping[str, Any]:
        return self.policy.as_learning() if self.policy else {}

    def load_learning(self, learning: Mapping[str, Any]) -> None:
        self.policy = Policy.from_learning(learning) if learning else None

    @staticmethod
    def describe_learning(learning: Mapping[str, Any]) -> list[dict[str, Any]]:
        return Policy.from_learning(learning).described() if learning else []


def _bundled(percept: object) -> Policy:
    if not isinstance(percept, Panel | Briefing):
        raise ControllerError("no policy is bundled for this world. Run emurail train, and give --load-learning")
    return Policy.read(Path(__file__).with_name(f"{'rail' if isinstance(percept, Panel) else 'rescue'}.safetensors"))
