"""Shortening a program's code. Each instruction costs the machine about the same, however little it does."""

from collections import Counter
from collections.abc import Iterator, Sequence

from emurail.compiler.assembler import Assembler, Instruction, Label
from emurail.compiler.kernel.layout import Jump, Op, Program

_HAVE_RESULTS = range(Op.COPY, Op.NEXT_ACTION)


def optimise(code: Assembler) -> list[Instruction | Label]:
    """The program's code, with copies and jumps merged into the instructions before them where that is safe."""
    instructions = [each for each in code.code if isinstance(each, Instruction) and each.op is not None]
    # Any number could be a register's address, so this may count too many uses, but never too few.
    uses = Counter[object](word for each in instructions for word in each.operands)
    uses.update(word for word in code.words if isinstance(word, int | Label))
    uses.update(each.destination for each in instructions)
    uses.update(word for table in code.lookup_tables.values() for word in table.values() if isinstance(word, Label))
    kept = [each for each in code.code if (uses[each] if isinstance(each, Label) else each.op is not None)]
    _shorten_jumps(kept)
    return list(_merged(kept, uses))


def _is_jump(instruction: Instruction) -> bool:
    """Whether an instruction does nothing but jump."""
    return instruction.op == Op.COPY and instruction.operands[0] == Program.DISCARD


def _shorten_jumps(code: Sequence[Instruction | Label]) -> None:
    """Let a jump to an unconditional jump go to where that does."""
    leads_to: dict[Label, Label] = {}
    following: Instruction | None = None
    for each in reversed(code):
        if isinstance(each, Instruction):
            following = each
        elif following and following.destination and _is_jump(following) and following.jump == Jump.ALWAYS:
            leads_to[each] = leads_to.get(following.destination, following.destination)
    for each in code:
        if isinstance(each, Instruction) and each.destination:
            each.destination = leads_to.get(each.destination, each.destination)


def _merged(code: Sequence[Instruction | Label], uses: Counter[object]) -> Iterator[Instruction | Label]:
    last: Instruction | None = None  # The instruction before, if there is no other way to get here.
    for each in code:
        if not (last and isinstance(each, Instruction) and _absorb(last, each, uses)):
            yield each
            last = each if isinstance(each, Instruction) and each.op in _HAVE_RESULTS else None
        if last and last.jump:
            last = None


def _absorb(first: Instruction, second: Instruction, uses: Counter[object]) -> bool:
    """Make an instruction do the work of the next one too, if it can."""
    if second.op != Op.COPY:
        return False
    result, (target, source, *_) = first.operands[0], second.operands
    if _is_jump(second) and (source == result or second.jump == Jump.ALWAYS):
        first.jump, first.destination = second.jump, second.destination
        return True
    if source == result and uses[result] == 2 and first.op != Op.APPEND:
        first.operands = (target, *first.operands[1:])
        return True
    return False
