"""Access to the machine's memory, and the two exceptions with which the machine gives a world up."""

from typing import Any

from numba import config, types
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from emurail.compiler.kernel.layout import HEAP_WORDS, Program, State
from emurail.laws.jit import lean

Words = Any  # What `row_of` returns.


class NeedsInterpreter(Exception):
    """Raised when a rule fails, or does something that only the interpreter can. The world's state is then spoilt."""


class NeedsMemory(Exception):
    """Raised when a world's state has outgrown its array. The state is then spoilt."""


def row_of(array: NDArray[Any], row: int, first: int) -> Words:
    """A row of a two-dimensional array, from the item `first` on. Its items have to be contiguous.

    In compiled code this is a bare pointer, which is quicker both to compile and to run. Under `NUMBA_BOUNDSCHECK=1` it
    is a slice, so that every access is checked.
    """
    return array[row, first:]


@intrinsic  # type: ignore[untyped-decorator]
def _pointer(typing_context: Any, array: Any, address: Any) -> Any:
    """Turn an address into a pointer to items of an array's type."""
    pointer = types.CPointer(array.dtype)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[1], context.get_value_type(pointer))

    return pointer(array, address), generate


@overload(row_of, jit_options={"_nrt": bool(config.BOUNDSCHECK), "forceinline": True})
def _compiled_row_of(array, row, first):  # type: ignore[no-untyped-def]  # Numba compares the two signatures.
    if config.BOUNDSCHECK:
        return lambda array, row, first: array[row, first:]
    return lambda array, row, first: _pointer(
        array, types.int64(array.ctypes.data) + array.strides[0] * row + array.itemsize * first
    )


@lean
def clear(items: Words, count: int) -> None:
    for index in range(count):
        items[index] = 0


@lean
def copy(source: Words, target: Words, count: int) -> None:
    for index in range(count):
        target[index] = source[index]


@lean
def assume(condition: bool) -> None:
    if not condition:
        raise NeedsInterpreter


@lean
def reserve(program: Words, count: int) -> int:
    """Take words from the heap, and return their address. They last until the action or the loop's turn is over."""
    address: int = program[Program.HEAP_TOP]
    assume(address + count <= program[Program.HEAP] + HEAP_WORDS)
    program[Program.HEAP_TOP] = address + count
    return address


@lean
def allocate(program: Words, state: Words, free_list: int, size: int) -> int:
    """Return the address of a block of the state: one that was freed, or else a new one."""
    address: int = state[free_list]
    if address:
        state[free_list] = state[address]
        return address
    address = int(state[State.TOP])
    if address + size > program[Program.STATE_CAPACITY]:
        raise NeedsMemory
    state[State.TOP] = address + size
    return address


@lean
def free(state: Words, free_list: int, address: int) -> None:
    """Give a block back. Its first word is overwritten."""
    state[address] = state[free_list]
    state[free_list] = address
