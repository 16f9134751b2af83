"""Users' observation and reward functions, in a form that can be pickled."""

import pickle
from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

Function = Callable[[Any], ArrayLike]  # Takes a batch's state.


def picklable(value: Any) -> Any:
    """The value itself, unless it is a lambda or a nested function, which pickle cannot find by its name."""
    return _PickledByValue(value) if "<" in getattr(value, "__qualname__", "") else value


class _PickledByValue:
    """A function whose code goes into the pickle."""

    def __init__(self, function: Function) -> None:
        self._function = function

    def __call__(self, state: Any) -> ArrayLike:
        return self._function(state)

    def __deepcopy__(self, memo: object) -> "_PickledByValue":
        return self  # As `copy` treats any function.

    def __reduce__(self) -> tuple[object, ...]:
        import cloudpickle

        return _unpickled, (cloudpickle.dumps(self._function),)


def _unpickled(data: bytes) -> _PickledByValue:
    return _PickledByValue(pickle.loads(data))
