"""Controllers' states and histories in saves: JSON in the file language, and arrays in files beside it."""

import json
from collections.abc import Callable, Sequence
from enum import Enum
from fractions import Fraction
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from emurail.control.bindings import ControllerBinding, ElementBinding
from emurail.control.controller import Percept
from emurail.control.persistence.learned_state import UNSAVABLE, split_state
from emurail.errors import ControllerError, EmurailError
from emurail.language.blueprint import Blueprint
from emurail.language.diagnostics import Problems
from emurail.language.formatting import block, couple, quoted, row, text_block
from emurail.language.schema import Entry
from emurail.language.sources import STATES
from emurail.world.perception import Event

FIELDS = ("tick", "element", "events", "commands", "senses", "score", "reward", "finished")


def history_text(seat: ElementBinding) -> str:
    percepts = [{name: getattr(percept, name) for name in FIELDS} for percept in seat.history.percepts]
    return json.dumps({"percepts": percepts, "actions": list(seat.history.actions)}, default=_plain)


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def restore_history(seat: ElementBinding, text: bytes) -> None:
    """Raises `ValueError`, `TypeError`, `LookupError` or `AttributeError` if the text is damaged."""
    saved = json.loads(text)
    # JSON loses these types, and the present senses show which have them.
    kinds: dict[str, Any] = {name: type(now) for name, now in seat.senses().items() if isinstance(now, Enum | Fraction)}
    for fields in saved["percepts"]:
        senses = {
            name: kinds[name](value) if name in kinds else _frozen(value) for name, value in fields["senses"].items()
        }
        fields |= {"events": tuple(Event(*event) for event in fields["events"]), "senses": senses}
        fields |= {"commands": tuple(fields["commands"]), "_luck": (seat.world.seed, seat.element.id)}
        seat.history.percepts.append(Percept(**fields, _unsteady=seat.unsteady, action_axes=seat.axes))
    seat.history.actions.extend(saved["actions"])


def _frozen(value: object) -> object:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


MEND = "Mend it, or remove this CONTROLLER block to let the controller start afresh."


def state_files(
    seats: Sequence[ControllerBinding], on_fault: Callable[[ControllerError], None] | None
) -> dict[str, bytes]:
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


def _state_rows(seat: ControllerBinding, files: dict[str, bytes]) -> list[str]:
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
    if isinstance(seat, ElementBinding):
        known, score = (str(each).removesuffix(".0") for each in (seat.known_score, seat.element.score))
        rows.append(couple("KNOWN-SCORE", known, score))
        if seat.history.percepts:
            rows.append(attach("HISTORY", "json", history_text(seat).encode()))
    return rows


def restore_states(blueprint: Blueprint, seats: Sequence[ControllerBinding]) -> None:
    """Give each controller the state that a save holds for it. One that replaces another starts afresh."""
    saved = {(entry["CONTROL"], entry["OF"]): entry for entry in blueprint.blocks("CONTROLLER")}
    for seat in seats if saved else ():
        first, parts = seat.elements[0], seat.world.parts
        spellings = (parts.reference(first), f"{parts.zone(first).label}.{first.label}", first.label, str(first.id))
        if entry := next(filter(None, (saved.get((seat.name, spelling)) for spelling in spellings)), None):
            _restore(blueprint, seat, entry)


def _restore(blueprint: Blueprint, seat: ControllerBinding, entry: Entry) -> None:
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
    if isinstance(seat, ElementBinding):
        seat.known_score = entry.get("KNOWN-SCORE", seat.known_score)
        try:
            if "HISTORY" in entry:
                restore_history(seat, blueprint.attachment(entry["HISTORY"]))
        except (EmurailError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            problems.add(entry.where("HISTORY"), f"the history cannot be read: {error}", MEND)
    problems.raise_any()
    if state:
        seat.call(seat.controller.load_state, state)
