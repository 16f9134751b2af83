"""What controllers have learnt, as one safetensors file that holds no code."""

import json
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from emurail.control.controller import BaseController
from emurail.control.controller_bindings import ControllerKey
from emurail.control.controller_registry import as_file
from emurail.errors import ControllerError, EmurailError
from emurail.failures import describe_failure
from emurail.language.blueprint import Blueprint

UNSAVABLE = (TypeError, ValueError, KeyError, RecursionError, SafetensorError)


def split_state(state: object) -> tuple[str, dict[str, Any]]:
    """Split a controller's state into JSON text and NumPy arrays. The text is empty if there are only arrays.

    Raises one of `UNSAVABLE` if the state cannot be saved.
    """
    state = {} if state is None else state
    if not isinstance(state, Mapping):
        raise TypeError(f"it must be a dict, not a {type(state).__name__}")
    arrays = {key: np.array(value, order="C") for key, value in state.items() if isinstance(value, np.ndarray)}
    plain = {key: value for key, value in state.items() if key not in arrays}
    _check_keys(dict(state))
    text = json.dumps(plain, default=_plain)
    safetensors.numpy.save({key: array.reshape(-1)[:1] for key, array in arrays.items()})  # Check the dtypes.
    return text if plain else "", arrays


def _plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"a {type(value).__name__} is neither something that JSON can hold nor an array at the top level")


def _check_keys(value: object) -> None:
    """Reject keys that are not strings. JSON would convert them, and the resumed controller would miss them."""
    if isinstance(value, dict):
        for key in value:
            if not isinstance(key, str):
                raise TypeError(f"the keys of its dicts must be strings, and one is {reprlib.repr(key)}")
        value = list(value.values())
    if isinstance(value, list | tuple):
        for inner in value:
            _check_keys(inner)


LEARNING = "learning.safetensors"  # The learning file's name in a save.
POLICY = "policy.safetensors"  # Its name in the folder of a training run.
INDEX = "learners"  # JSON, as an array of bytes. Each learner's arrays are under its number, a slash and their names.
FORMAT = 1


class LearnedState(NamedTuple):
    """What one controller has learnt, in serialisable form."""

    key: ControllerKey
    plain: str  # The values that are not arrays, as JSON, so that each controller that loads them gets a copy.
    arrays: dict[str, Any]

    def contents(self) -> dict[str, Any]:
        """A copy of what `save_learning` gave."""
        return {**json.loads(self.plain or "{}"), **{name: array.copy() for name, array in self.arrays.items()}}


class LearningFile(NamedTuple):
    """The contents of an export, or of the learning file in a save."""

    learned_states: list[LearnedState]
    frozen: bool | None  # Whether the learners were frozen. None if the file does not say.


def learns(controller: BaseController) -> bool:
    """Whether a controller is a learner, which means that it overrides `save_learning`."""
    return type(controller).save_learning is not BaseController.save_learning


def controller_title(key: ControllerKey) -> str:
    return f"controller {key.controller} of {key.label or key.id}"


def learned_state_of(key: ControllerKey, controller: BaseController) -> LearnedState:
    try:
        learning = controller.save_learning()
    except Exception as error:
        raise ControllerError(f"{controller_title(key)}: {describe_failure(error)}") from error
    try:
        return LearnedState(key, *split_state(learning))
    except UNSAVABLE as error:
        raise ControllerError(f"{controller_title(key)}: what it has learnt cannot be saved: {error}") from error


def load_learned(key: ControllerKey, controller: BaseController, learned: LearnedState) -> None:
    if type(controller).load_learning is BaseController.load_learning:
        raise ControllerError(f"{controller_title(key)} cannot take up what was learnt: it has no load_learning method")
    try:
        controller.load_learning(learned.contents())
    except Exception as error:
        raise ControllerError(
            f"{controller_title(key)} cannot take up what was learnt: {describe_failure(error)}"
        ) from error


def learned_states_of(name: str, learned_states: Sequence[LearnedState]) -> list[LearnedState]:
    """Return the states learnt under this controller name, or else by the same class under its other name.

    A class has two names if it has been both registered and given as `FILE.py:Class`.
    """
    named = [learned for learned in learned_states if learned.key.controller == name]
    return named or [learned for learned in learned_states if as_file(learned.key.controller) == as_file(name)]


def learned_state_for(key: ControllerKey, learned_states: Sequence[LearnedState]) -> LearnedState | None:
    """Choose the state to load into a controller, or None if its class has none.

    In order of preference: the one with the same key, the one with the same element label, or the only one. Raises
    `ControllerError` if there are several and none fits.
    """
    own = learned_states_of(key.controller, learned_states)
    for fitting in (
        [learned for learned in own if learned.key == key],
        [learned for learned in own if key.label and learned.key.label == key.label],
        own,
    ):
        if len(fitting) == 1:
            return fitting[0]
    if own:
        labels = ", ".join(learned.key.label or str(learned.key.id) for learned in own[:8])
        raise ControllerError(
            f"{controller_title(key)}: several have learnt ({labels}), and none has this element's label"
        )
    return None


def packed(learned_states: Iterable[LearnedState], frozen: bool | None = None) -> bytes:
    """Return the bytes of a learning file. Only a save gives `frozen`, since loading an export never freezes."""
    learners, arrays = [], dict[str, Any]()
    for number, learned in enumerate(learned_states):
        learners.append({**learned.key._asdict(), "learning": learned.plain})
        arrays |= {f"{number}/{name}": array for name, array in learned.arrays.items()}
    index: dict[str, object] = {"format": FORMAT, "learners": learners}
    if frozen is not None:
        index["frozen"] = frozen
    return safetensors.numpy.save({INDEX: np.frombuffer(json.dumps(index).encode(), np.uint8), **arrays})


def saved_in(blueprint: Blueprint) -> LearningFile:
    """The learning in a save. It is empty for any other world."""
    data = blueprint.optional_attachment(LEARNING)
    return LearningFile([], None) if data is None else unpacked(data, f"{blueprint.path}/{LEARNING}")


def read_learned_states(path: Path) -> list[LearnedState]:
    """Read the learned states in an export, a save, or the folder of a training run."""
    file = next((path / name for name in (LEARNING, POLICY) if (path / name).is_file()), path)
    if not file.is_file():
        raise EmurailError(f"{path}: {'nothing learnt is saved here' if path.is_dir() else 'there is no such file'}")
    return unpacked(file.read_bytes(), str(file)).learned_states


def unpacked(data: bytes, name: str) -> LearningFile:
    """Parse the bytes of a learning file. `name` names the file in an error."""
    try:
        arrays = safetensors.numpy.load(data)
        index = json.loads(arrays.pop(INDEX).tobytes())
        if index["format"] > FORMAT:
            raise EmurailError(f"{name} is in format {index['format']}, which is newer than this emurail. Upgrade it.")
        learned_states = [
            LearnedState(
                ControllerKey(str(each["controller"]), str(each["label"]), int(each["id"])), str(each["learning"]), {}
            )
            for each in index["learners"]
        ]
        for learned in learned_states:
            dict(json.loads(learned.plain or "{}").items())  # Blame damage on the file, not on the controller.
        for key, array in arrays.items():
            number, _, own_name = key.partition("/")
            learned_states[int(number)].arrays[own_name] = array
    except (SafetensorError, LookupError, ValueError, TypeError, AttributeError, RecursionError):
        raise EmurailError(f"{name} is damaged, or is not what a controller has learnt") from None
    return LearningFile(learned_states, bool(index["frozen"]) if "frozen" in index else None)
