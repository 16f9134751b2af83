"""The interface of a compiled command: what it offers an element now, and how one of its options is carried out."""

from collections.abc import Sequence

from emurail.compiler.assembler import Register
from emurail.compiler.context import Context
from emurail.compiler.kernel.layout import Op
from emurail.world.actions import Command


class Offer:
    """A compiled `Command`. Each method emits code, and takes it that the element has the skill.

    A command lists either `fixed_lines` or options, or else nothing. An option is one value for each of `leads`.

    Attributes:
        fixed_lines: The whole commands that it offers, if those never change.
        leads: The word that comes before each value of an option, or an empty text.
        names_exits: For each of those values, whether an exit is typed as its name, and not as other parts are.
    """

    fixed_lines: tuple[str, ...] = ()
    leads: tuple[str, ...] = ()
    names_exits: tuple[bool, ...] = ()

    def __init__(self, context: Context, command: Command) -> None:
        self.context, self.code, self.columns, self.command = context, context.code, context.columns, command

    def is_open(self, element: Register) -> Register:
        """Whether `fixed_lines` are offered now."""
        return self.code.true

    def options(self, element: Register) -> Register:
        """The flat list of the values of all the options that there are now."""
        return self.code.constant(())

    def choose(self, element: Register, values: Sequence[Register]) -> None:
        """Queue the action of one option."""
        raise NotImplementedError

    def can_read(self, said: str) -> bool:
        """Whether `read` takes these words after the verb."""
        return False

    def read(self, element: Register, said: str) -> None:
        """Queue the action that some words after the verb ask for, unless they are refused."""
        raise NotImplementedError

    def option_at(self, options: Register, index: Register) -> list[Register]:
        """The values of one option. They are none if there are too few options."""
        code, count = self.code, len(self.leads)
        if count == 1:
            return [code.emit(Op.ITEM, options, index)]
        first = code.emit(Op.MULTIPLY, index, code.constant(count))
        return [code.emit(Op.ITEM, options, code.emit(Op.ADD, first, code.constant(each))) for each in range(count)]
