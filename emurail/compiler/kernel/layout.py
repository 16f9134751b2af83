"""How values and worlds are laid out in memory. The compiler and the virtual machine both follow this.

Memory is made of 64-bit words, and there are two blocks of it:

- The *program* holds the instructions, the constants, the registers, and whatever never changes about each part. It
  ends in a *heap* for the lists and texts that rules make. Each thread has a copy.
- The *state* holds all that can change in one world. Copying it copies the world.

A value is one word. A number is its IEEE 754 bits. Any other value has its `Kind` in the top byte, which no number uses
because `tidy` makes the smallest ones 0. Under that are two fields of 28 bits:

    kind            high field                      low field
    TRUTH           0                               1 or 0
    TEXT, LIST      length                          address of the first character or item, in the program
    STORED          length in words                 address of the first cell, in the state
    ELEMENT         serial number of its creation   address of its record in the state
    other parts     address of its fixed record     address of its record in the state
"""

from enum import IntEnum, auto
from types import ModuleType
from typing import TypeVar, cast

E = TypeVar("E", bound=IntEnum)

KIND_SHIFT = 56
FIELD_BITS = 28
FIELD_MASK = (1 << FIELD_BITS) - 1
KIND_COUNT = 16
LARGEST_EXACT = 2**53  # From here on, a float cannot hold every whole number.


def plain_integers(names: type[E]) -> type[E]:
    """Decorator: turn an enumeration into a namespace of plain integers, as Numba cannot index with its members."""
    namespace = ModuleType(names.__name__, names.__doc__)
    vars(namespace).update({name: member.value for name, member in names.__members__.items()})
    return cast(type[E], namespace)


@plain_integers
class Kind(IntEnum):
    """The type of a value. Those from `ZONE` on are parts, and those from `ROOM` on can hold elements."""

    NUMBER = 0
    NONE = auto()
    TRUTH = auto()
    TEXT = auto()
    LIST = auto()
    STORED = auto()  # A list or a text that a world keeps from one tick to the next, as a chain of cells.
    UNKNOWN = auto()  # Stands for a value that has no form here. Reading it needs the interpreter.
    ZONE = auto()
    EXIT = auto()
    GRID_EXIT = auto()
    ROOM = auto()
    SQUARE = auto()
    ELEMENT = auto()


# A value is false exactly if it has no bits besides those of its kind.
NONE = Kind.NONE << KIND_SHIFT
FALSE = Kind.TRUTH << KIND_SHIFT
TRUE = FALSE | 1
EMPTY_TEXT = Kind.TEXT << KIND_SHIFT
EMPTY_LIST = Kind.LIST << KIND_SHIFT
UNKNOWN = Kind.UNKNOWN << KIND_SHIFT
ONE = 0x3FF0000000000000

TEXT_HASH_FACTOR, TEXT_HASH_MASK = 1_000_003, 2**42 - 1  # The linker and `values.text_since` hash alike.
ABSENT = -1  # The feature in place of a number that is none, or of one past the end of a list.
HASH_BITS = 16  # How many features a hashed sense has.
# These follow the interpreter, as a test checks. Numba's cache would not notice a change to an imported constant.
HEAP_WORDS = 1_000_000  # No more than the longest list that it allows.
LONGEST_TEXT, LONGEST_QUEUE, MOST_ELEMENTS = 100_000, 200_000, 100_000
IDS_OF_A_KIND, IDS_OF_A_ZONE = 10**7, 10**9
SEED_HALF = 10**15

MOST_FIELDS = 64  # Of a queued action.
DIRECTION_SPACING = 16  # The texts of the eight directions lie this far apart, so that an address gives the bearing.


@plain_integers
class Task(IntEnum):
    """What the machine can be asked to do for a world. Word `task` of a program is the address of its code."""

    START = 0  # Begin an episode.
    STEP = auto()  # Run one tick.
    MASK = auto()  # Work out which actions are available.
    DESCRIBE = auto()  # Report the agents' senses and commands as values.


AND_DESCRIBE = 4  # Added to a task, it has `Task.DESCRIBE` done afterwards.
AND_RESTART = 8  # Added to `Task.STEP`, it has the next episode begun where one ends, unless senses need encoding.


@plain_integers
class Program(IntEnum):
    """The addresses of the first words of a program, after those of `Task`."""

    IMAGE = Task.DESCRIBE + 1  # The address of the state with which an episode begins.
    IMAGE_SIZE = auto()
    ELEMENT_SIZE = auto()  # Words in an element's record.
    ENTRY_SIZE = auto()  # Words in an entry of a queue.
    TEXTS = auto()  # The address of the table of constant texts, by their hash.
    FOLDED_NAMES = auto()  # The address of a table from each constant text that is not ASCII to its folded form.
    ZONE_COUNTERS = auto()  # The address of the table of where the state counts each zone's elements.
    LAST_TICK = auto()
    BUDGET = auto()
    TURN_PURPOSE = auto()  # The key of the draws that order a tick's actions. It is 0 unless the world is SIMULTANEOUS.
    HEAP = auto()  # Where the heap starts.
    HEAP_TOP = auto()  # Where its free words start.
    SPENT = auto()  # At least as many steps as the interpreter would have charged to any one budget in this tick.
    STATE_CAPACITY = auto()
    DISCARD = auto()  # A register for results that nobody needs.
    ACTOR = auto()  # A register: the agent whose action code is being read.
    FIELDS = auto()  # Registers: the fields of the action that is being carried out.
    DIRECTIONS = 32 + MOST_FIELDS  # The texts of the directions.
    END = DIRECTIONS + 8 * DIRECTION_SPACING


@plain_integers
class State(IntEnum):
    """The addresses of the first words of a state. None of them is a value."""

    TICK = 0
    STEPS = auto()  # How many ticks have been run in this episode.
    SEED_KEY = auto()
    HAS_OUTCOME = auto()  # Whether an END has been run.
    IS_OVER = auto()
    TOP = auto()  # Where the words start that have never been allocated.
    FREE_CELLS = auto()  # The first block of each list of freed blocks.
    FREE_ENTRIES = auto()
    FREE_ELEMENTS = auto()
    DESTROYED = auto()  # The last element that was destroyed and whose record is not yet freed.
    CREATED = auto()  # How many elements have been created.
    POPULATION = auto()  # How many elements there are.
    QUEUE = auto()  # The first entry of the scheduler's queue.
    FRONTIER = auto()  # The first entry of the queue of places that an event is spreading to.
    ENTRIES = auto()  # How many entries the two queues have.
    SERIAL = auto()  # How many entries they have had.
    END = auto()  # The record of the void comes next.


@plain_integers
class Record(IntEnum):
    """The offsets in a part's record in the state. A place has only the first two, and a zone or an exit none.

    A list of elements is linked in order of identifier. Its head is the address of the last one. Each element has two
    words for it: the addresses of the one before and the one after.
    """

    CONTENTS = 0  # The head of a list.
    LOAD = auto()
    SELF = auto()  # The element as a value, or 0 once it is destroyed.
    MODEL = auto()  # The address of its fixed record, which all that are created from a template share.
    ID = auto()
    BEFORE = auto()  # Its links in its place's contents.
    AFTER = auto()
    LOCATION = auto()  # This and the rest are values.
    POSITION = auto()
    SCORE = auto()
    FINISHED = auto()
    BUSY_UNTIL = auto()
    END = auto()


@plain_integers
class Fixed(IntEnum):
    """The offsets in a part's fixed record, in the program."""

    ID = 0
    CAPACITY = auto()  # -1 if it is no place.
    IS_WALL = auto()
    CONTAINER = auto()  # A value: the element that a room lies within.
    WAYS = auto()  # The address of: where each of 8 directions leads, a count, and that many other names and places.
    GRID = auto()  # For a square: the address of its `GridTable`.
    ROW = auto()
    COLUMN = auto()
    TEMPLATE = auto()  # A value.
    SIZE = auto()
    GROUPS = auto()  # The address of: a count, and for that many lists, the head's address and the links' offset.
    IS_PERMANENT = auto()  # Whether rules may not destroy it.
    NOTHING = auto()  # Always none: it stands for every column that no part of its kind has a value in.
    END = auto()


@plain_integers
class GridTable(IntEnum):
    """The offsets in the description of a grid."""

    ROWS = 0
    COLUMNS = auto()
    WRAPS = auto()
    HAS_DIAGONALS = auto()
    SQUARES = auto()  # Its squares as values, row by row.


@plain_integers
class Storage(IntEnum):
    """Where a column is kept. A column's table has a word for each `Kind`: `offset << STORAGE_BITS | storage`."""

    MISSING = 0  # This kind of value has no such column, or it cannot be set.
    FIXED = auto()  # A value in the fixed record. It is not `UNKNOWN`, and has no element that could be destroyed.
    STATE = auto()  # A value in the record in the state.
    INTEGER = auto()  # A plain integer in the record in the state.
    CONTENTS = auto()  # The list of what the part holds.


STORAGE_BITS = 3


@plain_integers
class QueueEntry(IntEnum):
    """The offsets in an entry of a queue, which is a skew heap. Entries sort by their first three words."""

    KEY = 0
    ORDER = auto()
    SERIAL = auto()
    LEFT = auto()
    RIGHT = auto()
    KIND = auto()  # The address of its `ActionKind`.
    FIELDS = auto()


@plain_integers
class ActionKind(IntEnum):
    """The offsets in the description of a kind of queued action."""

    CODE = 0  # The address of the code that carries it out.
    COST = auto()  # What that code charges to the budget, besides its loops and lists.
    PHASE = auto()
    PART_FIELDS = (
        auto()
    )  # How many of its first fields name parts. It is cancelled if one is destroyed. The first acts.
    LENGTH = auto()  # How many fields it has.


PHASES = 8


@plain_integers
class Generator(IntEnum):
    """The offsets in the registers of a random generator, which lasts for one run of a rule."""

    DRAWN = 0  # How many numbers it has given. At 0 it has no key yet.
    KEY = auto()
    PURPOSE = auto()
    ACTOR = auto()  # The address of the register that holds the actor.
    COUNTER = auto()  # The column that counts an actor's runs of the rule, and is followed by their tick; or 0.
    END = auto()


@plain_integers
class Encoding(IntEnum):
    """How a sense becomes features. `emurail.envs.spaces` defines each."""

    NUMBERS = 0
    ONE_HOT = auto()
    HASH_BITS = auto()


@plain_integers
class Sense(IntEnum):
    """The offsets in the description of how one sense is encoded."""

    REGISTER = 0
    ENCODING = auto()
    FEATURES = auto()  # How many it has.
    WORDS = auto()  # The address of the table of the index of each value in its AMONG.
    END = auto()


INSTRUCTION_WORDS = 7  # An `Op`, the register for its result, three operands, a `Jump`, and where that goes.


@plain_integers
class Jump(IntEnum):
    """When an instruction that has a result goes on somewhere else than at the next one."""

    NEVER = 0
    IF_FALSE = 1
    IF_TRUE = 2
    ALWAYS = 3


@plain_integers
class Op(IntEnum):
    """The instructions. The machine picks a group by comparing, so each has to stay within its group.

    An operand `a`, `b` or `c` is the address of a register, unless its comment says otherwise. An instruction that is
    named after an operator or a function of the expression language does what that does.
    """

    # Control
    JUMP_TO = 0  # The address in a.
    CALL = auto()  # The code at c. The result is the return address: no routine is recursive, so one register will do.
    LOOP = auto()  # Begin a loop over the list a, at a cost of b a turn, and go to its NEXT at c.
    NEXT = auto()  # If loop a has another item, give it and go to c. With the flag b, free the last turn's heap.
    HALT = auto()  # End the task, which costs a besides its loops, lists and actions.

    # Values
    COPY = auto()
    SPEND = auto()  # Charge a to the budget and, with the flag b, one more for each element in the world.
    RENEW = auto()  # Check the budget as HALT does, and begin a new one with an empty heap.
    ASSUME = auto()  # Give up unless a is true.
    NOT = auto()
    IS = auto()  # Whether a and b are the same word or, with the flag c, are not.
    EQUAL = auto()
    KIND = auto()  # Whether a is of a kind from the `Kind` b to the `Kind` c.
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    REMAINDER = auto()
    LESS = auto()
    AT_MOST = auto()
    FLOOR = auto()
    WHOLE = auto()  # a as a whole number. Give up unless it is one from b to c.
    LOOK_UP = auto()  # a in the table b, with the default c.

    # Lists, texts and chance
    LIST = auto()  # The flat list of the registers in the table a.
    RESERVE = auto()  # The address of room for a items.
    APPEND = auto()  # Add a to the list in the result's register, for which b was reserved.
    SLICE = auto()  # The items of a from b up to c, which have to be within it.
    RANGE = auto()
    COUNT = auto()  # The items of a or, with the flag b, the characters if it is a text.
    ITEM = auto()
    IN = auto()
    HAS_PART = auto()  # Whether a is a part, or a list with one in it.
    JOIN = auto()  # The texts and whole numbers in a, with b between them. It is none if a has anything else.
    LOWER = auto()
    CAPITALISE = auto()
    TURNED = auto()
    CHANCE = auto()  # In this and the next two, b is the address of a `Generator`.
    PICK = auto()
    ROLL = auto()  # From a to c.

    # Parts
    GET = auto()  # The column whose table is b, of the part a or, unless the flag c is set, of each in the list a.
    SET = auto()  # Set the column whose table is b, of the part a, to c.
    MEMBERS = auto()  # The elements of a group. a holds the address of its `Group.head`, and b is its links' offset.
    FIND = auto()  # The first like b in the places a or, with the flag c, whether there is one.
    IS_A = auto()
    BEYOND = auto()
    SQUARE = auto()  # The square b rows and c columns from a. It is none past an edge, or if a is no square.
    STEPS = auto()  # The distance between a and b if both are in one grid, or else none.
    PRESENT = auto()  # The elements in a that are not destroyed, each once. With the flag b: that one element, or none.
    FITS = auto()  # Whether the element a can go into the place b.
    MOVE = auto()  # Put a into the place b, at the position c.
    CREATE = auto()  # A copy of the model a, for the zone of the place b.
    DESTROY = auto()
    REWARD = auto()  # Add b to the score of a.
    CAN_ACT = auto()

    # Queues, and the first words of the state
    READ_STATE = auto()  # The word of the `State` a.
    WRITE_STATE = auto()  # Write a to the word of the `State` b.
    SCHEDULE = auto()  # After a ticks, an action of the `ActionKind` at b. The table c has the registers of its fields.
    PUSH_PLACE = auto()  # Add the place a at the distance b to the frontier. At one distance, the lower c is first.
    POP_PLACE = auto()  # The nearest place of the frontier, or none. Its distance is written to a.

    # Ticks and episodes. Where there is an agent, b is its index.
    NEXT_ACTION = auto()  # Advance the clock by the number a. Go to the next action's code, or to c if none is due.
    BEGIN_EPISODE = auto()
    BEGIN_STEP = auto()  # Add the actions to the history, or go to c if the episode is over.
    COMMAND = auto()  # If the agent a can act, call the code that the table c has for its action code.
    OBSERVE = auto()  # Encode the senses that the table a describes.
    READ_AGENTS = auto()  # Write the scores and rewards of the list a, and give whether all have finished.
    END_STEP = auto()  # Write the flags, and give whether the episode is over. a: rules ended it. b: all have finished.
    WRITE_METRIC = auto()  # Write a as metric number b.
    WRITE_MASK = auto()  # The table a has, for each action code, a register and a length which its list has to exceed.
    REPORT = auto()  # Add the registers in the table a to the report, which is emptied first if the flag b is set.
