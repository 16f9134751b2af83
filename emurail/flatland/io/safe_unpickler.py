"""Reading Flatland's pickles, MessagePack and JSON files as plain data, without running anything that they name."""

import io
import json
import pickle
import pickletools
import re
import struct
from fractions import Fraction
from pathlib import Path
from typing import Any

import msgpack

from emurail.errors import EmurailError

LARGEST_FILE = 256 * 2**20


class Inert:
    """Stands in for an object of one of Flatland's classes. It only keeps what the pickle gives it."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __new__(cls, *arguments: Any) -> "Inert":
        made = super().__new__(cls)
        made.arguments = arguments
        return made

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        pass  # An OrderedSet is filled this way, and nothing reads one.


def _number(type_code: str, data: bytes) -> int | float:
    """Decode a NumPy scalar from a type code such as `<i8` and its bytes."""
    order, kind = (">" if type_code[0] == ">" else "<"), type_code[1]
    if kind == "f":
        return float(struct.unpack(order + {2: "e", 4: "f", 8: "d"}[len(data)], data)[0])
    if kind not in "iub" or len(data) > 8:
        raise ValueError(f"a NumPy value of the type {type_code}")
    return int.from_bytes(data, "big" if order == ">" else "little", signed=kind == "i")


def _scalar(dtype: Inert, data: bytes) -> int | float:
    return _number(dtype.state[1] + dtype.arguments[0], data)


def _fraction(*arguments: Any) -> Fraction:
    if not re.fullmatch("-?[0-9]{1,40}(/[0-9]{1,40})?", text := "/".join(map(str, arguments))):
        raise ValueError("a fraction that is not two whole numbers")
    return Fraction(text)


def _code(value: int) -> int:
    return value


_CLASSES = {
    "flatland.envs.agent_utils": ["Agent"],
    "flatland.envs.malfunction_generators": ["MalfunctionProcessData"],
    "flatland.envs.rail_trainrun_data_structures": ["Waypoint"],
    "flatland.envs.stations_links": ["StationsLinks", "Station", "Gate", "Pin", "StoppingPoint", "Link", "Fibre"],
    "flatland.envs.step_utils.action_saver": ["ActionSaver"],
    "flatland.envs.step_utils.malfunction_handler": ["MalfunctionHandler"],
    "flatland.envs.step_utils.speed_counter": ["SpeedCounter"],
    "flatland.envs.step_utils.state_machine": ["TrainStateMachine"],
    "flatland.envs.step_utils.states": ["StateTransitionSignals"],
    "flatland.utils.ordered_set": ["OrderedSet"],
    "numpy": ["dtype", "ndarray"],
    "numpy.core.multiarray": ["_reconstruct"],
}
_BUILDERS = {
    "flatland.core.grid.grid4.Grid4TransitionsEnum": _code,
    "flatland.envs.agent_utils.RailAgentStatus": _code,
    "flatland.envs.rail_env.RailEnvActions": _code,
    "flatland.envs.rail_env_action.RailEnvActions": _code,
    "flatland.envs.step_utils.states.TrainState": _code,
    "fractions.Fraction": _fraction,
    "numpy.core.multiarray.scalar": _scalar,
}


class _Sealed:
    """A function that a pickle can call but not alter."""

    def __init__(self, function: Any) -> None:
        self._function = function

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    def __setstate__(self, state: Any) -> None:
        raise ValueError("it tries to alter a function")


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        known = module.replace("numpy._core", "numpy.core")
        if name in _CLASSES.get(known, ()):
            return Inert
        if builder := _BUILDERS.get(f"{known}.{name}"):
            return _Sealed(builder)
        raise EmurailError(f"it names {f'{module}.{name}'[:200]!r}, which no Flatland file needs, so it is refused")


def _check_memo(data: bytes) -> None:
    """Reject huge memo indices. The unpickler sizes a table by them, so a few bytes could claim gigabytes."""
    for opcode, argument, _ in pickletools.genops(data):
        if opcode.name.endswith("PUT") and isinstance(argument, int) and argument > len(data):
            raise ValueError("an index is larger than the file")


def _numpy_value(packed: dict[Any, Any]) -> Any:
    return _number(packed[b"type"], packed[b"data"]) if packed.get(b"nd") is False else packed


def is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def read_file(path: Path) -> Any:
    if path.stat().st_size > LARGEST_FILE:
        raise EmurailError(f"it is larger than {LARGEST_FILE // 2**20} MB")
    if not is_json(path):
        return unpack(path.read_bytes())
    try:
        return json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise EmurailError(f"line {error.lineno}, column {error.colno} is not JSON: {error.msg}") from None


def unpack(data: bytes) -> Any:
    """Decode a pickle or MessagePack.

    The format is detected from the data, since many old `.pkl` files are MessagePack.
    """
    if data.startswith(pickle.PROTO):
        _check_memo(data)
        return _Unpickler(io.BytesIO(data)).load()
    return msgpack.unpackb(data, object_hook=_numpy_value, strict_map_key=False)
