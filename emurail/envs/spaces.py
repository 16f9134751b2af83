"""An element's senses as a vector of numbers, and its skills as a fixed list of actions."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TypeVar

import numpy as np

from emurail.compiler.agents import Slot
from emurail.compiler.kernel.layout import ABSENT, HASH_BITS
from emurail.envs.backends.base import Bounds
from emurail.errors import EmurailError
from emurail.language.expressions import LARGEST_NUMBER
from emurail.laws.arrays import Floats
from emurail.laws.text import counted
from emurail.laws.written.laws import written_laws
from emurail.world.actions import Action, Command, unlisted
from emurail.world.laws import Form
from emurail.world.part_registry import fingerprint
from emurail.world.parts import Element
from emurail.world.world import World

T = TypeVar("T")

MOST_KNOWN = 2**20  # Features that `Senses.features` keeps, roughly.
MOST_WORDS = 1_000  # A sense with more is given as bits.


class _Encoder:
    names: list[str]
    low, high = 0, 1

    def encode(self, value: object) -> Sequence[float] | None:
        """None for a value that does not fit."""
        raise NotImplementedError


class _Numbers(_Encoder):
    """A number or a truth, a list of them, or a text of digits."""

    low, high = -LARGEST_NUMBER, LARGEST_NUMBER

    def __init__(self, name: str, length: int) -> None:
        self.names = [name] if length == 1 else [f"{name}[{index}]" for index in range(length)]

    def encode(self, value: object) -> Sequence[float] | None:
        numbers = _numbers(value)
        if numbers is None or len(numbers) > len(self.names):
            return None
        return [*numbers, *[ABSENT] * (len(self.names) - len(numbers))]


class _OneHot(_Encoder):
    """A one-hot vector over the known words, with one more slot for any other. A list sets several slots."""

    def __init__(self, name: str, words: Sequence[object]) -> None:
        self._places = {word: place for place, word in enumerate(dict.fromkeys(words))}
        self.names = [f"{name}={word}" for word in (*self._places, "?")]

    def encode(self, value: object) -> Sequence[float]:
        slots = [0] * len(self.names)
        if not isinstance(value, tuple):
            value = () if value in (None, "") else (value,)
        for word in value:
            slots[self._places.get(word, -1)] = 1
        return slots


class _HashBits(_Encoder):
    """The bits of a hash, for any other value. They only tell values apart."""

    def __init__(self, name: str) -> None:
        self.names = [f"{name}#{bit}" for bit in range(HASH_BITS)]

    def encode(self, value: object) -> Sequence[float]:
        bits = hash_bits(value)
        return [bits >> bit & 1 for bit in range(HASH_BITS)]


def hash_bits(value: object) -> int:
    return 0 if value is None else fingerprint(repr(value)) % 2**HASH_BITS


def _numbers(value: object) -> list[float] | None:
    if isinstance(value, str):
        return list(map(float, value)) if not value.strip("0123456789") else None
    items = value if isinstance(value, tuple) else (value,)
    if not all(item is None or isinstance(item, Real) for item in items):
        return None
    return [ABSENT if item is None else float(item) for item in items]


def _resolved_form(value: object, form: Form) -> Form:
    if form.words is not None and len(form.words) <= MOST_WORDS:
        return Form(form.words)
    return Form(length=form.length or (0 if value is None or form.words is not None else len(_numbers(value) or ())))


def _encoder(name: str, form: Form) -> _Encoder:
    if form.words is not None:
        return _OneHot(name, form.words)
    return _Numbers(name, form.length) if form.length else _HashBits(name)


def forms_of(world: World, element: Element) -> dict[str, Form]:
    """Decide how each of an element's senses is encoded, from its declaration or else its current value."""
    forms = {name: form for laws in world.laws.values() for name, form in laws.forms().items()}
    return {name: _resolved_form(value, forms.get(name, Form())) for name, value in world.senses(element).items()}


def among_of(world: World, element: Element) -> dict[str, Sequence[object] | None]:
    """All the values of each sense that an element PERCEIVES, or None for one that does not list them."""
    forms = (each for laws in world.laws.values() for each in laws.forms().items())
    return {name: form.words for name, form in forms if name in element.channels}


class Senses:
    """Encodes an element's senses as one vector of a fixed length."""

    def __init__(self, forms: Mapping[str, Form]) -> None:
        self.forms, self._known = forms, dict[str, Floats]()
        self._encoders = {name: _encoder(name, form) for name, form in forms.items()}
        codes = list(self._encoders.values())
        # A space cannot be empty.
        self.names = tuple(name for code in codes for name in code.names) or ("nothing",)
        limits = [(code.low, code.high) for code in codes for _ in code.names] or [(0, 1)]
        self.bounds = Bounds(*np.array(limits, np.float32).T)

    def features(self, sensed: Mapping[str, object]) -> Floats:
        """What `encode` gives, as an array that must not be changed. Those that are met again are not encoded again."""
        if (known := self._known.get(key := repr(sensed))) is None:
            if len(self._known) * (len(self.names) + 100) > MOST_KNOWN:
                self._known.clear()
            known = self._known[key] = np.array(self.encode(sensed), np.float32)
        return known

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_known": {}}

    def is_hashed(self, name: str) -> bool:
        return isinstance(self._encoders[name], _HashBits)

    def encode(self, sensed: Mapping[str, object]) -> list[float]:
        vector: list[float] = []
        for name, code in self._encoders.items():
            if (numbers := code.encode(sensed.get(name))) is None:
                raise EmurailError(
                    f"the sense {name} has room for {counted(len(code.names), 'number')}, "
                    f"and is now {sensed[name]!r:.80}. "
                    "Give the SENSE a LENGTH that is large enough, or AMONG and a list of all its values."
                )
            vector += numbers
        return vector


class _BoxedInt(int):
    """An int that Gymnasium's vector environments do not gather into an integer array.

    Such an array could not hold the same sense from another world, where it may be None or 0.5.
    """


def boxed_integers(senses: Mapping[str, object]) -> dict[str, object]:
    """The senses as a Gymnasium environment's info has them."""
    return {name: _BoxedInt(each) if type(each) is int else each for name, each in senses.items()}


SLOTS = 8  # The fewest action codes for a command whose options change. It gets more if it starts with more.


class Skills:
    """Maps an element's action codes to commands. Code 0 is to wait, unless the world has `WAIT-ACTION no`."""

    def __init__(self, world: World, element: Element) -> None:
        taught = {skill for skill, _ in written_laws(world).context.skills}
        own = taught | {
            each.verb for each in world.skills(element) if not each.secondary or each.verb in element.skills
        }
        self.slots: list[Slot] = [""] if world.has_wait_action else []
        for verb, command in world.commands.items():
            if verb == command.verb and verb in own:
                self.slots += _slots(command, element)
        if not self.slots:
            raise EmurailError(f"{element.title} has no actions: it has no skills, and the world has WAIT-ACTION no")
        self.names = tuple(
            each or "wait" if isinstance(each, str) else f"{each[0]} #{each[1] + 1}" for each in self.slots
        )
        self._last: tuple[Sequence[str], Sequence[str | None]] = (), lines_in(self.slots, ())  # Commands, and lines.

    def commands(self, world: World, element: Element) -> Sequence[str | None]:
        """Return the command that each code stands for now, or None for a code that is unavailable."""
        return self.lines_for(() if element.is_done or world.is_busy(element) else world.open_commands(element))

    def lines_for(self, available: Sequence[str]) -> Sequence[str | None]:
        """The same, given the available commands."""
        last_available, lines = self._last
        if available != last_available:
            lines = lines_in(self.slots, available)
            self._last = available, lines
        return lines

    def action(self, world: World, element: Element, code: int) -> Action | None:
        """Return the action that a code stands for now, or None if it is to wait or unavailable. Raises `Refusal`."""
        if not (slot := self.slots[code]) or element.is_done or world.is_busy(element):
            return None
        command = world.commands[slot.partition(" ")[0] if isinstance(slot, str) else slot[0]]
        if not world.can(element, command.verb):
            return None
        if isinstance(slot, str):
            is_open = command.is_read_alike or slot in command.lines(element)
            return world.read(element, slot) if is_open else None
        if command.option_actions:
            return _nth(command.option_actions(element), slot[1])
        line = _nth(command.lines(element), slot[1])
        return None if line is None else world.read(element, line)


def lines_in(slots: Sequence[Slot], commands: Sequence[str]) -> list[str | None]:
    """Return the command that each slot stands for, given the available commands, or None where it has none."""
    given, options = {"", *commands}, dict[str, list[str]]()
    for line in commands:
        options.setdefault(line.partition(" ")[0], []).append(line)
    return [
        (each if each in given else None) if isinstance(each, str) else _nth(options.get(each[0], []), each[1])
        for each in slots
    ]


def _nth(options: Sequence[T], index: int) -> T | None:
    return options[index] if index < len(options) else None


def _slots(command: Command, element: Element) -> list[Slot]:
    verb = command.verb
    if command.options is None:
        return [verb]
    if command.options is unlisted or command.steady or command.every_option:
        options = command.every_option() if command.every_option else command.options(element)
        return [f"{verb} {option}".strip() for option in options]
    return [(verb, index) for index in range(max(SLOTS, len(command.options(element))))]
