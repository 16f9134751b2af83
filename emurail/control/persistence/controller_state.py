"""Controllers' states and histories in saves: JSON in the file language, and arrays in files beside it."""

import json
from collections.abc import Callable, Sequence
from enum import Enum
from fractions import Fraction
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from emurail.control.controller import Percept
from emurail.control.controller_bindings import ControllerBinding, ElementBinding
from emurail.control.persistence.learned_state import UNSAVABLE, split_state
from emurail.errors import ControllerError, EmurailError
from emurail.language.blueprint import Blueprint
from emurail.language.diagnostics import Problems
from emurail.language.schema import Entry
from emurail.language.source_files import STATES
from emurail.language.value_formatting import block, couple, quoted, row, text_block
from emurail.world.perception import Event

PERCEPT_FIELDS = ("tick", "element", "events", "commands", "senses", "score", "reward", "finished")


def history_text(binding: ElementBinding) -> str:
    percepts = [{name: getattr(percept, name) for name in PERCEPT_FIELDS} for percept in binding.history.percepts]
    return json.dumps({"percepts": percepts, "actions": list(binding.history.actions)}, default=_plain)


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def restore_history(binding: ElementBinding, text: bytes) -> None:
    """Fill a controller's history from what `history_text` wrote.

    Raises `ValueError`, `TypeError`, `LookupError` or `AttributeError` if the text is damaged.
    """
    saved = json.loads(text)
    # JSON loses enums and fractions. The current values show which senses have those types.
    kinds: dict[str, Any] = {
        name: type(now) for name, now in binding.senses().items() if isinstance(now, Enum | Fraction)
    }
    for fields in saved["percepts"]:
        senses = {
            name: kinds[name](value) if name in kinds else _as_tuples(value) for name, value in fields["senses"].items()
        }
        fields |= {"events": tuple(Event(*event) for event in fields["events"]), "senses": senses}
        fields |= {"commands": tuple(fields["commands"]), "_rng_key": (binding.world.seed, binding.element.id)}
        binding.history.percepts.append(Percept(**fields, _unsteady=binding.unsteady, action_axes=binding.axes))
    binding.history.actions.extend(saved["actions"])


def _as_tuples(value: object) -> object:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


REPAIR_HINT = "Mend it, or remove this CONTROLLER block to let the controller start afresh."


def state_files(
    bindings: Sequence[ControllerBinding], on_fault: Callable[[ControllerError], None] | None
) -> dict[str, bytes]:
    """Return the files of a save that hold controllers' states. With `on_fault`, one that fails is left out."""
    files: dict[str, bytes] = {}
    blocks = []
    for binding in bindings:
        try:
            rows = _state_rows(binding, files)
        except ControllerError as fault:
            if on_fault is None:
                raise
            on_fault(fault)
            continue
        if any(rows):
            element = binding.world.parts.reference(binding.elements[0])
            blocks.append(
                block("CONTROLLER", row(couple("CONTROL", quoted(binding.name)), couple("OF", element)), *rows)
            )
    if blocks:
        files[STATES] = "".join(f"{each}\n" for each in blocks).encode()
    return files


def _state_rows(binding: ControllerBinding, files: dict[str, bytes]) -> list[str]:
    """Return the rows of one CONTROLLER block, and add the attachments that they name to `files`."""

    def attach(name: str, suffix: str, data: bytes) -> str:
        path = f"controller-{binding.elements[0].id}.{suffix}"
        files[path] = data
        return couple(name, quoted(path))

    state = binding.call(binding.controller.save_state)
    try:
        plain, arrays = split_state(state)
    except UNSAVABLE as error:
        raise binding.fault(f"its state cannot be saved: {error}") from error
    # A quote inside a string is spelt as an escape, so that three in a row cannot end the block.
    plain = plain.replace("\\\\", "\\u005c").replace('\\"', "\\u0022")
    rows = [couple("STATE", text_block([plain]))] if plain else []
    if arrays:
        rows.append(attach("ARRAYS", "safetensors", safetensors.numpy.save(arrays)))
    if isinstance(binding, ElementBinding):
        known, score = (str(each).removesuffix(".0") for each in (binding.known_score, binding.element.score))
        rows.append(couple("KNOWN-SCORE", known, score))
        if binding.history.percepts:
            rows.append(attach("HISTORY", "json", history_text(binding).encode()))
    return rows


def restore_states(blueprint: Blueprint, bindings: Sequence[ControllerBinding]) -> None:
    """Give each controller the state that a save holds for it. One that replaces another starts afresh."""
    saved = {(entry["CONTROL"], entry["OF"]): entry for entry in blueprint.blocks("CONTROLLER")}
    if not saved:
        return
    for binding in bindings:
        first, parts = binding.elements[0], binding.world.parts
        spellings = (parts.reference(first), f"{parts.zone(first).label}.{first.label}", first.label, str(first.id))
        if entry := next(filter(None, (saved.get((binding.name, spelling)) for spelling in spellings)), None):
            _restore(blueprint, binding, entry)


def _restore(blueprint: Blueprint, binding: ControllerBinding, entry: Entry) -> None:
    problems = Problems()
    state: dict[str, Any] = {}
    try:
        state |= json.loads(entry.get("STATE", "{}"))
    except (ValueError, TypeError, RecursionError) as error:
        problems.add(entry.where("STATE"), f"STATE is not a JSON object: {error}", REPAIR_HINT)
    if "ARRAYS" in entry:
        try:
            state |= safetensors.numpy.load(blueprint.attachment(entry["ARRAYS"]))
        except (EmurailError, SafetensorError, KeyError) as error:
            problems.add(entry.where("ARRAYS"), f"the arrays cannot be read: {error}", REPAIR_HINT)
    if isinstance(binding, ElementBinding):
        binding.known_score = entry.get("KNOWN-SCORE", binding.known_score)
        try:
            if "HISTORY" in entry:
                restore_history(binding, blueprint.attachment(entry["HISTORY"]))
        except (EmurailError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            problems.add(entry.where("HISTORY"), f"the history cannot be read: {error}", REPAIR_HINT)
    problems.raise_any()
    if state:
        binding.load_state(state)
