"""The machine instruction behind `jit.prefetch`."""

from typing import Any

from llvmlite import ir
from numba import njit
from numba.core import types
from numba.extending import intrinsic

TO_READ, KEEP_IN_ALL_CACHES, AS_DATA = 0, 3, 1  # The arguments of `llvm.prefetch`, after the address.


@intrinsic  # type: ignore[untyped-decorator]
def _instruction(_: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number, address = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [address, number, number, number])
        options = map(number, (TO_READ, KEEP_IN_ALL_CACHES, AS_DATA))
        instruction = builder.module.declare_intrinsic("llvm.prefetch", [address], kind)
        builder.call(instruction, [builder.bitcast(arguments[0], address), *options])
        return context.get_dummy_value()

    return types.none(record), generate


@njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)  # type: ignore[untyped-decorator]
def prefetch(record: Any) -> None:
    _instruction(record)
