"""Building a program for the virtual machine: its registers, tables, instructions and control flow."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from emurail.compiler.kernel.layout import Jump, Kind, Op, Program
from emurail.language.diagnostics import SourceLocation
from emurail.laws.written.values import Value

Register = int  # Its address in the program.
Code = Callable[[], Register]  # Emits instructions, and returns the register that has their result.


class CannotCompile(Exception):
    """Raised for something in a world that only the interpreter can run. `what` is a noun phrase."""

    def __init__(self, what: str, spot: SourceLocation | None = None) -> None:
        super().__init__(f"{what} ({spot})" if spot else what)


class Label:
    """A place in the code. Its address is known once the program is linked."""

    address = 0


class Constant(NamedTuple):
    """A value of the expression language, which becomes a word once the parts have their addresses."""

    value: Value


Word = int | Label | Constant


@dataclass
class Instruction:
    """An instruction, and the source that it was compiled from. It is left out while its `op` is None."""

    op: int | None
    operands: tuple[Word, ...]
    spot: SourceLocation | None
    jump: int = Jump.NEVER
    destination: Label | None = None


class Routine(NamedTuple):
    """A compiled function. Its registers are its own, as no routine calls itself."""

    start: Label
    parameters: Sequence[Register]
    result: Register
    return_address: Register
    cost: int


class Assembler:
    """A program that is being built.

    Attributes:
        words: The program's data, by address. Its code will follow that.
        code: The finished instructions and labels.
        lookup_tables: The contents of the tables that are sorted when the program is linked, by address.
        spot: The source that is being compiled.
        cost: The register to which `spend` adds.
    """

    def __init__(self) -> None:
        self.words: list[Word] = [0] * Program.END
        self.code: list[Instruction | Label] = []
        self.lookup_tables: dict[int, Mapping[Value, Word]] = {}
        self.spot: SourceLocation | None = None
        self._block: list[Instruction | Label] = []
        self.cost: Register = self.register(0)
        self._constants: dict[Hashable, Register] = {}
        self._routines: dict[Hashable, Routine] = {}
        self.none, self.true, self.false = map(self.constant, (None, True, False))

    # Data

    def register(self, word: Word = 0) -> Register:
        return self.table([word])

    def table(self, words: Iterable[Word]) -> int:
        """Add some words to the data, and return the address of the first."""
        address = len(self.words)
        self.words += words
        return address

    def counted_table(self, words: Sequence[Word]) -> int:
        return self.table([len(words), *words])

    def lookup_table(self, results: Mapping[Value, Word]) -> int:
        """Add a table for `Op.LOOK_UP`. Its keys are values that are no lists."""
        address = self.counted_table([0] * 2 * len(results))
        self.lookup_tables[address] = results
        return address

    def constant(self, value: Value) -> Register:
        """A register that holds a value, and must not be written to."""
        key = (value, *map(type, value if type(value) is tuple else [value]))  # To Python, true equals 1.
        if key not in self._constants:
            self._constants[key] = self.register(Constant(value))
        return self._constants[key]

    def known(self, register: Register) -> Constant | None:
        """What a register holds, if it is a constant."""
        word = self.words[register]
        return word if isinstance(word, Constant) else None

    # Instructions

    def emit(self, op: int, a: Word = 0, b: Word = 0, c: Word = 0, target: Register | None = None) -> Register:
        """Add an instruction, and return the register of its result. By default that is a new one."""
        target = self.register() if target is None else target
        self.append(op, target, a, b, c)
        return target

    def emit_effect(self, op: int, a: Word = 0, b: Word = 0, c: Word = 0) -> None:
        """Add an instruction that has no result."""
        self.append(op, Program.DISCARD, a, b, c)

    def append(self, op: int | None, *operands: Word) -> Instruction:
        instruction = Instruction(op, operands, self.spot)
        self._block.append(instruction)
        return instruction

    def copy(self, source: Register, target: Register | None = None) -> Register:
        return self.emit(Op.COPY, source, target=target)

    def assume(self, condition: Register) -> None:
        """Give the episode up to the interpreter unless a condition holds."""
        self.emit_effect(Op.ASSUME, condition)

    def spend(self, steps: int) -> None:
        """Note that the interpreter charges at most so many steps here.

        They are charged for each run of the enclosing loop or block, whichever branches that takes.
        """
        cost = self.words[self.cost]
        assert isinstance(cost, int)
        self.words[self.cost] = cost + steps

    def renew_budget(self) -> None:
        """Begin a new budget and an empty heap, outside any loop or routine. No register may keep a list or a text."""
        self.emit_effect(Op.RENEW, self.cost)
        self.cost = self.register(0)

    # Control flow

    def mark(self, label: Label) -> None:
        self._block.append(label)

    def _jump(self, jump: int, condition: Register, label: Label) -> None:
        known = self.known(condition)
        if not known or jump & (Jump.IF_TRUE if known.value else Jump.IF_FALSE):
            jump = Jump.ALWAYS if known else jump
            self._block.append(Instruction(Op.COPY, (Program.DISCARD, condition, 0, 0), self.spot, jump, label))

    def jump(self, label: Label) -> None:
        self._jump(Jump.ALWAYS, self.none, label)

    def jump_if(self, condition: Register, label: Label) -> None:
        self._jump(Jump.IF_TRUE, condition, label)

    def jump_unless(self, condition: Register, label: Label) -> None:
        self._jump(Jump.IF_FALSE, condition, label)

    @contextmanager
    def section(self) -> Iterator[Label]:
        """Give the label of the end of a `with` block, to which its code can jump."""
        end = Label()
        yield end
        self.mark(end)

    @contextmanager
    def when(self, condition: Register) -> Iterator[None]:
        """Run a `with` block's code only if a condition holds."""
        with self.section() as end:
            self.jump_unless(condition, end)
            yield

    @contextmanager
    def unless(self, condition: Register) -> Iterator[None]:
        with self.section() as end:
            self.jump_if(condition, end)
            yield

    @contextmanager
    def each(self, values: Register, frees_heap: bool = False) -> Iterator[Register]:
        """Run a `with` block's code for each item of a list, and give the register of the item.

        With `frees_heap`, no register may keep a list or a text that was made in an earlier turn.
        """
        loop, item, body, test = self.table([0, 0, 0]), self.register(), Label(), Label()
        outer_cost, self.cost = self.cost, self.register(1)
        self.emit(Op.LOOP, values, self.cost, test, target=loop)
        self.mark(body)
        yield item
        self.mark(test)
        self.emit(Op.NEXT, loop, frees_heap, body, target=item)
        self.cost = outer_cost

    @contextmanager
    def repeatedly(self) -> Iterator[Label]:
        """Run a `with` block's code again and again, until it jumps to the label that this gives."""
        top, (outer_cost, self.cost) = Label(), (self.cost, self.register(1))
        with self.section() as end:
            self.mark(top)
            self.emit_effect(Op.SPEND, self.cost)
            yield end
            self.jump(top)
        self.cost = outer_cost

    @contextmanager
    def block(self, start: Label, cost: Register) -> Iterator[None]:
        """Put a `with` block's code apart from what is being built. It has to end by jumping somewhere."""
        outer = self._block, self.cost, self.spot
        self._block, self.cost = [start], cost
        yield
        self.code += self._block
        self._block, self.cost, self.spot = outer

    def call(self, key: Hashable, build: Callable[..., Register | None], *arguments: Register) -> Register:
        """Call a routine. At the first call with this key, `build` compiles it from its parameters' registers."""
        if key not in self._routines:
            start, cost, back = Label(), self.register(0), self.register()
            parameters = [self.register() for _ in arguments]
            with self.block(start, cost):
                result = build(*parameters)
                self.emit_effect(Op.JUMP_TO, back)
            steps = self.words[cost]
            assert isinstance(steps, int)
            self._routines[key] = Routine(start, parameters, self.none if result is None else result, back, steps)
        routine = self._routines[key]
        for argument, parameter in zip(arguments, routine.parameters, strict=True):
            self.copy(argument, parameter)
        self.spend(routine.cost)
        self.emit(Op.CALL, c=routine.start, target=routine.return_address)
        return routine.result if self.known(routine.result) else self.copy(routine.result)

    # Expressions

    def choose(self, condition: Register, then: Code, otherwise: Code) -> Register:
        if known := self.known(condition):
            return then() if known.value else otherwise()
        result = self.register()
        with self.section() as end:
            with self.when(condition):
                self.copy(then(), result)
                self.jump(end)
            self.copy(otherwise(), result)
        return result

    def both(self, first: Register, *others: Code) -> Register:
        """As Python's `and`."""
        return self._short_circuit(first, others, stops_on=False)

    def either(self, first: Register, *others: Code) -> Register:
        """As Python's `or`."""
        return self._short_circuit(first, others, stops_on=True)

    def _short_circuit(self, first: Register, others: Sequence[Code], stops_on: bool) -> Register:
        leave = self.jump_if if stops_on else self.jump_unless
        if (known := self.known(first)) and len(others) == 1 and bool(known.value) != stops_on:
            return others[0]()
        result = self.copy(first)
        with self.section() as end:
            for other in others:
                leave(result, end)
                self.copy(other(), result)
        return result

    def negation(self, value: Register) -> Register:
        return self.emit(Op.NOT, value)

    def truth(self, value: Register) -> Register:
        return self.negation(self.negation(value))

    def is_same(self, one: Register, other: Register) -> Register:
        """Whether two parts or constants are the same."""
        return self.emit(Op.IS, one, other)

    def differ(self, one: Register, other: Register) -> Register:
        return self.emit(Op.IS, one, other, True)

    def is_kind(self, value: Register, first: int, last: int | None = None) -> Register:
        """Whether a value is of one `Kind`, or of any from `first` to `last`."""
        return self.emit(Op.KIND, value, first, first if last is None else last)

    def is_part(self, value: Register) -> Register:
        return self.is_kind(value, Kind.ZONE, Kind.ELEMENT)

    def list_of(self, *values: Register) -> Register:
        """The flat list of some values, as in `[a, b]`."""
        return self.emit(Op.LIST, self.counted_table(values))

    def count(self, values: Register) -> Register:
        return self.emit(Op.COUNT, values)

    def item(self, values: Register, index: int) -> Register:
        return self.emit(Op.ITEM, values, self.constant(index))

    def new_list(self, capacity: Register) -> tuple[Register, Callable[[Register], object]]:
        """An empty list, and a function that appends to it. That may be run `capacity` times, and never with a list."""
        space, values = self.emit(Op.RESERVE, capacity), self.copy(self.constant(()))
        return values, lambda value: self.emit(Op.APPEND, value, space, target=values)

    def where(self, values: Register, keeps: Callable[[Register], Register]) -> Register:
        kept, append = self.new_list(self.count(values))
        with self.each(values, frees_heap=True) as item, self.when(keeps(item)):
            append(item)
        return kept

    def mapped(self, values: Register, convert: Callable[[Register], Register]) -> Register:
        """The list of what `convert` gives for each item. It may give no list."""
        converted, append = self.new_list(self.count(values))
        with self.each(values) as item:
            append(convert(item))
        return converted

    def joined(self, *pieces: Register | str, between: str = "") -> Register:
        """One text of some texts and whole numbers."""
        registers = [self.constant(piece) if isinstance(piece, str) else piece for piece in pieces]
        return self.emit(Op.JOIN, self.list_of(*registers), self.constant(between))
