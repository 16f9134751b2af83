"""Tiles: Flatland's 16-bit codes, and the characters that draw them."""

Square = tuple[int, int]  # Row and column.

NORTH, EAST, SOUTH, WEST = range(4)
HEADINGS = ("north", "east", "south", "west")
OFFSETS = ((-1, 0), (0, 1), (1, 0), (0, -1))
OPPOSITES = (SOUTH, WEST, NORTH, EAST)


def opposite(side: int) -> int:
    return OPPOSITES[side % 4]


def beside(square: Square, side: int) -> Square:
    return square[0] + OFFSETS[side][0], square[1] + OFFSETS[side][1]


def towards(square: Square, neighbour: Square) -> int:
    return OFFSETS.index((neighbour[0] - square[0], neighbour[1] - square[1]))


def transition(heading: int, side: int) -> int:
    """The bit that lets a train with this heading leave by this side."""
    return 1 << 15 - 4 * heading - side


def joining(*sides: int) -> int:
    """The tile on which each of these sides leads to every other; a dead end if there is only one."""
    ways = [(a, b) for a in sides for b in sides if a != b or len(sides) == 1]
    return sum(transition(opposite(entered), left) for entered, left in ways)


def arms(code: int) -> list[int]:
    """The sides of a tile that track reaches."""
    return [
        side
        for side in range(4)
        if any(code & (transition(other, side) | transition(opposite(side), other)) for other in range(4))
    ]


CROSSING = 0x8421
BRIDGE = "╫"
CODES = {
    **{"─": 0x0401, "│": 0x8020, "┌": 0x4002, "┐": 0x1200, "└": 0x0048, "┘": 0x0810},
    **{"╵": 0x0080, "╶": 0x0004, "╷": 0x2000, "╴": 0x0100},
    **{"┦": 0x8830, "┞": 0x8068, "┧": 0x9220, "┟": 0xC022, "┵": 0x0C11, "┭": 0x1601, "┶": 0x0449, "┮": 0x4403},
    **{"┸": 0x0858, "┝": 0x404A, "┰": 0x5202, "┥": 0x1A10},
    **{"╃": 0x8C31, "╄": 0x8469, "╅": 0x9621, "╆": 0xC423, "╋": 0xCC33, "╬": 0x9669},
    **{BRIDGE: CROSSING, "┼": CROSSING},
    "├": joining(NORTH, EAST, SOUTH),
    "┤": joining(NORTH, SOUTH, WEST),
    "┬": joining(EAST, SOUTH, WEST),
    "┴": joining(NORTH, EAST, WEST),
}
CHARACTERS = {code: character for character, code in CODES.items() if character != BRIDGE}
TRIANGLES = frozenset(CODES[character] for character in "├┤┬┴")
# The sides by which a keyboard character may meet its neighbours.
KEYBOARD = {"-": (EAST, WEST), "|": (NORTH, SOUTH), "+": (NORTH, EAST, SOUTH, WEST)}
EMPTY = "."


def character(code: int, bridge: bool = False) -> str:
    """The exact character of a tile, or `+` for a code that has none."""
    return BRIDGE if bridge and code == CROSSING else CHARACTERS.get(code, "+")


def keyboard_character(code: int) -> str:
    sides = set(arms(code))
    return next(key for key, reach in KEYBOARD.items() if sides <= set(reach))
