"""Controllers' states in saves: JSON in the file language, and arrays beside it as safetensors."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from emurail.control.seats import Seat
from emurail.errors import ControllerError, EmurailError
from emurail.language.blueprint import Blueprint
from emurail.language.problems import Problems
from emurail.language.schema import Entry
from emurail.language.sources import STATES
from emurail.language.writing import block, couple, quoted, row, text_block


def state_files(seats: Sequence[Seat], on_fault: Callable[[ControllerError], None] | None) -> dict[str, bytes]:
    files, blocks = {}, []
    for seat in seats:
        try:
            plain, arrays = _encode(seat)
        except ControllerError as fault:
            if on_fault is None:
                raise
            on_fault(fault)
            continue
        name = f"controller-{seat.elements[0].id}.safetensors"
        if arrays:
            files[name] = arrays
        if plain or arrays:
            whose = row(
                couple("CONTROL", quoted(seat.name)), couple("OF", seat.world.parts.reference(seat.elements[0]))
            )
            state = couple("STATE", text_block([plain]) if plain else None)
            blocks.append(block("CONTROLLER", whose, state, couple("ARRAYS", quoted(name) if arrays else None)) + "\n")
    return files | ({STATES: "".join(blocks).encode()} if blocks else {})


def _encode(seat: Seat) -> tuple[str, bytes]:
    state = seat.call(seat.controller.save_state) or {}
    if not isinstance(state, Mapping):
        raise seat.fault(f"save_state must return a dict, not a {type(state).__name__}")
    arrays = {key: np.array(value, order="C") for key, value in state.items() if isinstance(value, np.ndarray)}
    plain = {key: value for key, value in state.items() if key not in arrays}
    try:
        # A quote inside a string is spelt as an escape, so that three in a row cannot end the block.
        text = json.dumps(plain, default=_plain).replace("\\\\", "\\u005c").replace('\\"', "\\u0022")
        _check_keys(plain)
        return text if plain else "", safetensors.numpy.save(arrays) if arrays else b""
    except (TypeError, ValueError, KeyError, RecursionError, SafetensorError) as error:
        raise seat.fault(f"its state cannot be saved: {error}") from error


def _plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"a {type(value).__name__} is neither something that JSON can hold nor an array at the top level")


def _check_keys(value: object) -> None:
    """JSON would turn other keys into text, and the resumed controller would silently miss them."""
    if isinstance(value, dict) and not all(isinstance(key, str) for key in value):
        raise TypeError("the keys of its dicts must be strings")
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ():
        _check_keys(inner)


def restore_states(blueprint: Blueprint, seats: Sequence[Seat]) -> None:
    """Give each controller the state that a save holds for it. One that replaces another starts afresh."""
    saved = {(entry["CONTROL"], entry["OF"]): entry for entry in blueprint.blocks("CONTROLLER")}
    for seat in seats if saved else ():
        first, parts = seat.elements[0], seat.world.parts
        spellings = (parts.reference(first), f"{parts.zone(first).label}.{first.label}", first.label, str(first.id))
        if entry := next(filter(None, (saved.get((seat.name, spelling)) for spelling in spellings)), None):
            seat.call(seat.controller.load_state, _decode(blueprint, entry))


def _decode(blueprint: Blueprint, entry: Entry) -> dict[str, Any]:
    problems = Problems()
    hint = "Mend it, or remove this CONTROLLER block to let the controller start afresh."
    state: dict[str, Any] = {}
    try:
        state |= json.loads(entry.get("STATE", "{}"))
    except (ValueError, TypeError, RecursionError) as error:
        problems.add(entry.where("STATE"), f"STATE is not a JSON object: {error}", hint)
    if "ARRAYS" in entry:
        try:
            state |= safetensors.numpy.load(blueprint.attachment(entry["ARRAYS"]))
        except (EmurailError, SafetensorError, KeyError) as error:
            problems.add(entry.where("ARRAYS"), f"the arrays cannot be read: {error}", hint)
    problems.raise_any()
    return state
