"""Names for stations."""

from numpy.random import RandomState

HEADS = """Alder Ash Barley Beck Birch Black Bram Brook Chalk Clay Cold Crane Deer Elm Fair Fern Flint Fox Glen Green
Hazel Heath Holly King Lark Long Marl Mill Moss Nettle Oak Otter Raven Reed Rush Salt Stone Thorn White Willow"""
TAILS = "bourne bridge bury by combe cote dale den field ford gate ham holt hurst ley mere minster mouth stead ton wick"


def station_names(count: int, draws: RandomState) -> list[str]:
    """All different. When the names run out, they come again with a number."""
    names = [head + tail for head in HEADS.split() for tail in TAILS.split()]
    order = draws.permutation(len(names)).tolist()
    rounds = (divmod(number, len(names)) for number in range(count))
    return [f"{names[order[index]]} {again + 1}" if again else names[order[index]] for again, index in rounds]
