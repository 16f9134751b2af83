"""What controllers have learnt, as one safetensors file that holds no code."""

import json
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from emurail.control.bindings import ControllerKey
from emurail.control.controller import BaseController
from emurail.control.registry import as_file
from emurail.errors import ControllerError, EmurailError
from emurail.failures import describe_failure
from emurail.language.blueprint import Blueprint

UNSAVABLE = (TypeError, ValueError, KeyError, RecursionError, SafetensorError)


def split_state(state: object) -> tuple[str, dict[str, Any]]:
    """The JSON is empty if there are only arrays. Raises one of `UNSAVABLE`."""
    state = {} if state is None else state
    if not isinstance(state, Mapping):
        raise TypeError(f"it must be a dict, not a {type(state).__name__}")
    arrays = {key: np.array(value, order="C") for key, value in state.items() if isinstance(value, np.ndarray)}
    plain = {key: value for key, value in state.items() if key not in arrays}
    _check_keys(dict(state))
    text = json.dumps(plain, default=_plain)
    safetensors.numpy.save({key: array.reshape(-1)[:1] for key, array in arrays.items()})  # Are their types known?
    return text if plain else "", arrays


def _plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"a {type(value).__name__} is neither something that JSON can hold nor an array at the top level")


def _check_keys(value: object) -> None:
    """JSON would turn other keys into text, and the resumed controller would silently miss them."""
    for key in value if isinstance(value, dict) else ():
        if not isinstance(key, str):
            raise TypeError(f"the keys of its dicts must be strings, and one is {reprlib.repr(key)}")
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ():
        _check_keys(inner)


LEARNING = "learning.safetensors"  # Its name in a save.
POLICY = "policy.safetensors"  # And in the folder of a training.
INDEX = "learners"  # JSON, as an array of bytes. Each learner's arrays are under its number, a slash and their names.
FORMAT = 1


class LearnedState(NamedTuple):
    post: ControllerKey
    plain: str  # As JSON, so that no two pupils share what they go on to change.
    arrays: dict[str, Any]

    def contents(self) -> dict[str, Any]:
        """A copy of what `save_learning` gave."""
        return {**json.loads(self.plain or "{}"), **{name: array.copy() for name, array in self.arrays.items()}}


class LearningFile(NamedTuple):
    """The contents of an export, or of the learning file in a save."""

    lessons: list[LearnedState]
    frozen: bool | None  # Whether the learners were frozen. None if the file does not say.


def learns(controller: BaseController) -> bool:
    return type(controller).save_learning is not BaseController.save_learning


def whose(post: ControllerKey) -> str:
    return f"controller {post.controller} of {post.label or post.id}"


def learned_state_of(post: ControllerKey, controller: BaseController) -> LearnedState:
    try:
        learning = controller.save_learning()
    except Exception as error:
        raise ControllerError(f"{whose(post)}: {describe_failure(error)}") from error
    try:
        return LearnedState(post, *split_state(learning))
    except UNSAVABLE as error:
        raise ControllerError(f"{whose(post)}: what it has learnt cannot be saved: {error}") from error


def load_learned(post: ControllerKey, controller: BaseController, lesson: LearnedState) -> None:
    if type(controller).load_learning is BaseController.load_learning:
        raise ControllerError(f"{whose(post)} cannot take up what was learnt: it has no load_learning method")
    try:
        controller.load_learning(lesson.contents())
    except Exception as error:
        raise ControllerError(f"{whose(post)} cannot take up what was learnt: {describe_failure(error)}") from error


def learned_states_of(name: str, lessons: Sequence[LearnedState]) -> list[LearnedState]:
    """Those learnt under that name, or else by the same class, given as a file or registered."""
    named = [lesson for lesson in lessons if lesson.post.controller == name]
    return named or [lesson for lesson in lessons if as_file(lesson.post.controller) == as_file(name)]


def learned_state_for(post: ControllerKey, lessons: Sequence[LearnedState]) -> LearnedState | None:
    """That of the same controller at the same post, or else of an element with that label, or else its only one."""
    own = learned_states_of(post.controller, lessons)
    for fitting in (
        [lesson for lesson in own if lesson.post == post],
        [lesson for lesson in own if post.label and lesson.post.label == post.label],
        own,
    ):
        if len(fitting) == 1:
            return fitting[0]
    if own:
        labels = ", ".join(lesson.post.label or str(lesson.post.id) for lesson in own[:8])
        raise ControllerError(f"{whose(post)}: several have learnt ({labels}), and none has this element's label")
    return None


def packed(lessons: Iterable[LearnedState], frozen: bool | None = None) -> bytes:
    """The bytes of a learning file. Only a save gives `frozen`: an export freezes nobody who loads it."""
    learners, arrays = [], dict[str, Any]()
    for number, lesson in enumerate(lessons):
        learners.append({**lesson.post._asdict(), "learning": lesson.plain})
        arrays |= {f"{number}/{name}": array for name, array in lesson.arrays.items()}
    index: dict[str, object] = {"format": FORMAT, "learners": learners}
    if frozen is not None:
        index["frozen"] = frozen
    return safetensors.numpy.save({INDEX: np.frombuffer(json.dumps(index).encode(), np.uint8), **arrays})


def saved_in(blueprint: Blueprint) -> LearningFile:
    """The learning in a save. It is empty for any other world."""
    data = blueprint.optional_attachment(LEARNING)
    return LearningFile([], None) if data is None else unpacked(data, f"{blueprint.path}/{LEARNING}")


def read_learned_states(path: Path) -> list[LearnedState]:
    """From a file that was exported, from a save, or from the folder of a training."""
    file = next((path / name for name in (LEARNING, POLICY) if (path / name).is_file()), path)
    if not file.is_file():
        raise EmurailError(f"{path}: {'nothing learnt is saved here' if path.is_dir() else 'there is no such file'}")
    return unpacked(file.read_bytes(), str(file)).lessons


def unpacked(data: bytes, name: str) -> LearningFile:
    try:
        arrays = safetensors.numpy.load(data)
        index = json.loads(arrays.pop(INDEX).tobytes())
        if index["format"] > FORMAT:
            raise EmurailError(f"{name} is in format {index['format']}, which is newer than this emurail. Upgrade it.")
        lessons = [
            LearnedState(
                ControllerKey(str(each["controller"]), str(each["label"]), int(each["id"])), str(each["learning"]), {}
            )
            for each in index["learners"]
        ]
        for lesson in lessons:
            dict(json.loads(lesson.plain or "{}").items())  # So that damage is laid to the file, not the controller.
        for key, array in arrays.items():
            number, _, own_name = key.partition("/")
            lessons[int(number)].arrays[own_name] = array
    except (SafetensorError, LookupError, ValueError, TypeError, AttributeError, RecursionError):
        raise EmurailError(f"{name} is damaged, or is not what a controller has learnt") from None
    return LearningFile(lessons, bool(index["frozen"]) if "frozen" in index else None)
