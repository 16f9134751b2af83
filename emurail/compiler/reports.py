"""Reading what `Task.DESCRIBE` reports, as Python values."""

from collections.abc import Iterator, Sequence
from itertools import islice
from struct import pack, unpack

from emurail.compiler.agents import Listing
from emurail.compiler.kernel.layout import FIELD_BITS, FIELD_MASK, KIND_SHIFT, Kind
from emurail.language.expressions import tidy
from emurail.laws.written.action_arguments import typed_word
from emurail.laws.written.values import Value


def values_in(report: Sequence[int], memory: Sequence[int]) -> Iterator[Value]:
    """The values that some packed words stand for. `memory` is the program that wrote them."""
    words = iter(report)

    def value_of(word: int) -> Value:
        kind, length, address = word >> KIND_SHIFT, word >> FIELD_BITS & FIELD_MASK, word & FIELD_MASK
        if kind == Kind.NONE:
            return None
        if kind == Kind.TRUTH:
            return bool(address)
        if kind == Kind.TEXT:
            return "".join(map(chr, memory[address : address + length] if address else islice(words, length)))
        if kind == Kind.LIST:
            return tuple(value_of(next(words)) for _ in range(length))
        return tidy(unpack("d", pack("q", word))[0])

    return map(value_of, words)


def lines_of(listing: Listing, offered: Value) -> list[str]:
    """The whole commands that one verb offers, given the value that was reported for it."""
    if not listing.leads:
        return list(listing.fixed_lines) if offered else []
    values, lines = iter(offered or ()), []
    while option := list(islice(values, len(listing.leads))):
        words = (f"{lead} {typed_word(value)}".strip() for lead, value in zip(listing.leads, option, strict=True))
        lines.append(" ".join([listing.verb, *words]))
    return lines
