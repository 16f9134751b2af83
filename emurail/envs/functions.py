"""Users' own functions in an environment: finding out what they take, and keeping them picklable."""

import inspect
import pickle
from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

Function = Callable[..., ArrayLike]  # Takes a batch's state. A reward function may take the previous state too.


def takes_previous_state(reward: Function) -> bool:
    """Whether a reward function has a second argument that must be given, or that is called `previous`."""
    try:
        second = list(inspect.signature(reward).parameters.values())[1]
    except (IndexError, TypeError, ValueError):  # Some built-in functions have no signature.
        return False
    is_positional = second.kind in (second.POSITIONAL_ONLY, second.POSITIONAL_OR_KEYWORD)
    return is_positional and (second.default is second.empty or second.name == "previous")


def picklable(value: Any) -> Any:
    """Wrap a lambda or nested function so that it can be pickled. Any other value is returned as it is."""
    return _PickledByValue(value) if "<" in getattr(value, "__qualname__", "") else value


class _PickledByValue:
    """A function whose code goes into the pickle."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.__wrapped__ = function  # Under this name `inspect.signature` finds it.

    def __call__(self, *arguments: Any) -> Any:
        return self.__wrapped__(*arguments)

    def __deepcopy__(self, memo: object) -> "_PickledByValue":
        return self  # As `copy` treats any function.

    def __reduce__(self) -> tuple[object, ...]:
        import cloudpickle

        return _unpickled, (cloudpickle.dumps(self.__wrapped__),)


def _unpickled(data: bytes) -> _PickledByValue:
    return _PickledByValue(pickle.loads(data))
