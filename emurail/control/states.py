"""Controllers' states in saves: JSON in the file language, and arrays and histories in files beside it."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import safetensors.numpy
from safetensors import SafetensorError

from emurail.control.encoding import UNSAVABLE, split_state
from emurail.control.histories import history_text, restore_history
from emurail.control.seats import Seat, SoloSeat
from emurail.errors import ControllerError, EmurailError
from emurail.language.blueprint import Blueprint
from emurail.language.diagnostics import Problems
from emurail.language.formatting import block, couple, quoted, row, text_block
from emurail.language.schema import Entry
from emurail.language.sources import STATES

MEND = "Mend it, or remove this CONTROLLER block to let the controller start afresh."


def state_files(seats: Sequence[Seat], on_fault: Callable[[ControllerError], None] | None) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    blocks = []
    for seat in seats:
        try:
            rows = _state_rows(seat, files)
        except ControllerError as fault:
            if on_fault is None:
                raise
            on_fault(fault)
            continue
        if any(rows):
            element = seat.world.parts.reference(seat.elements[0])
            blocks.append(block("CONTROLLER", row(couple("CONTROL", quoted(seat.name)), couple("OF", element)), *rows))
    return files | ({STATES: "".join(f"{each}\n" for each in blocks).encode()} if blocks else {})


def _state_rows(seat: Seat, files: dict[str, bytes]) -> list[str]:
    """Adds to `files` those that the rows name."""

    def attach(name: str, suffix: str, data: bytes) -> str:
        path = f"controller-{seat.elements[0].id}.{suffix}"
        files[path] = data
        return couple(name, quoted(path))

    state = seat.call(seat.controller.save_state)
    try:
        plain, arrays = split_state(state)
    except UNSAVABLE as error:
        raise seat.fault(f"its state cannot be saved: {error}") from error
    # A quote inside a string is spelt as an escape, so that three in a row cannot end the block.
    plain = plain.replace("\\\\", "\\u005c").replace('\\"', "\\u0022")
    rows = [couple("STATE", text_block([plain]))] if plain else []
    if arrays:
        rows.append(attach("ARRAYS", "safetensors", safetensors.numpy.save(arrays)))
    if isinstance(seat, SoloSeat):
        known, score = (str(each).removesuffix(".0") for each in (seat.known_score, seat.element.score))
        rows.append(couple("KNOWN-SCORE", known, score))
        if seat.history.percepts:
            rows.append(attach("HISTORY", "json", history_text(seat).encode()))
    return rows


def restore_states(blueprint: Blueprint, seats: Sequence[Seat]) -> None:
    """Give each controller the state that a save holds for it. One that replaces another starts afresh."""
    saved = {(entry["CONTROL"], entry["OF"]): entry for entry in blueprint.blocks("CONTROLLER")}
    for seat in seats if saved else ():
        first, parts = seat.elements[0], seat.world.parts
        spellings = (parts.reference(first), f"{parts.zone(first).label}.{first.label}", first.label, str(first.id))
        if entry := next(filter(None, (saved.get((seat.name, spelling)) for spelling in spellings)), None):
            _restore(blueprint, seat, entry)


def _restore(blueprint: Blueprint, seat: Seat, entry: Entry) -> None:
    problems = Problems()
    state: dict[str, Any] = {}
    try:
        state |= json.loads(entry.get("STATE", "{}"))
    except (ValueError, TypeError, RecursionError) as error:
        problems.add(entry.where("STATE"), f"STATE is not a JSON object: {error}", MEND)
    if "ARRAYS" in entry:
        try:
            state |= safetensors.numpy.load(blueprint.attachment(entry["ARRAYS"]))
        except (EmurailError, SafetensorError, KeyError) as error:
            problems.add(entry.where("ARRAYS"), f"the arrays cannot be read: {error}", MEND)
    if isinstance(seat, SoloSeat):
        seat.known_score = entry.get("KNOWN-SCORE", seat.known_score)
        try:
            if "HISTORY" in entry:
                restore_history(seat, blueprint.attachment(entry["HISTORY"]))
        except (EmurailError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            problems.add(entry.where("HISTORY"), f"the history cannot be read: {error}", MEND)
    problems.raise_any()
    if state:
        seat.call(seat.controller.load_state, state)
