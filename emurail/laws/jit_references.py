"""A Numba type that passes a named tuple between compiled functions as one pointer.

Numba passes a tuple field by field, and an array as seven words. With a tuple of thirty arrays, most of the code that
it has to compile only hands those on.
"""

import hashlib
from typing import Any

from numba.core import cgutils, types
from numba.core.imputils import impl_ret_borrowed, lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, models, register_model, typeof_impl, unbox


class Reference(types.Type):
    """A pointer to a named tuple, which lives on the stack for the length of a call from Python."""

    def __init__(self, target: Any) -> None:
        self.target = target
        digest = hashlib.sha256(str(target).encode()).hexdigest()[:16]  # The name is part of every function's symbol.
        super().__init__(f"{target.instance_class.__name__}_{digest}")


def register(named_tuple: type) -> None:
    """Make Numba pass all instances of a class by reference."""
    by_value = typeof_impl.dispatch(tuple)
    typeof_impl.register(named_tuple)(lambda value, context: Reference(by_value(value, context)))


@register_model(Reference)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, reference: Reference) -> None:
        super().__init__(manager, reference, manager.lookup(reference.target).get_value_type().as_pointer())


@infer_getattr
class _FieldTypes(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        return dict(zip(reference.target.fields, reference.target.types, strict=True)).get(name)


def _read_field(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    index = reference.target.fields.index(name)
    value = builder.load(cgutils.gep_inbounds(builder, pointer, 0, index))
    # It can be read once for a whole loop. Only the entry point writes it, and Numba never inlines the call from there.
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return impl_ret_borrowed(context, builder, reference.target.types[index], value)


def _from_python(reference: Reference, python_object: Any, unboxing: Any) -> Any:
    native = unboxing.unbox(reference.target, python_object)

    def release() -> None:
        if native.cleanup:
            native.cleanup()
        if unboxing.context.enable_nrt:
            unboxing.context.nrt.decref(unboxing.builder, reference.target, native.value)

    return NativeValue(cgutils.alloca_once_value(unboxing.builder, native.value), native.is_error, release)


lower_getattr_generic(Reference)(_read_field)
unbox(Reference)(_from_python)
