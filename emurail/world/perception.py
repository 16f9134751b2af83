"""Events, and who gets to perceive them."""

import heapq
import re
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

from emurail.world.parts import Element, Locus, Part

SIGHT = "sight"
SOUND = "sound"
SELF = "self"  # The outcome of an element's own actions. Every element has this channel.
LATEST = 100  # How many events `forget_old` keeps.

# Control characters, lone surrogates, and the marks that reorder or break lines.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    """Remove the characters that a terminal would act on instead of showing."""
    return UNPRINTABLE.sub("", text)


def printable(text: str) -> str:
    """Make a text `harmless`, and put it on one line with single spaces."""
    return " ".join(harmless(text).split())


class Event(NamedTuple):
    """Something that an element has perceived, on a channel such as sight or sound."""

    channel: str
    text: str


class Perceptions:
    """Delivers events to elements. Only those for which `listen` was called have an inbox that keeps them."""

    def __init__(self) -> None:
        self.inboxes: dict[Element, list[Event]] = {}
        self.reflexes: dict[str, Callable[[Element, str, str, Element | None], None]] = {}  # By channel.

    def listen(self, element: Element) -> None:
        self.inboxes.setdefault(element, [])

    def ignore(self, element: Element) -> None:
        self.inboxes.pop(element, None)

    def take(self, element: Element) -> tuple[Event, ...]:
        """Return the events in an element's inbox, and empty it."""
        inbox = self.inboxes.get(element)
        if not inbox:
            return ()
        events = tuple(inbox)
        inbox.clear()
        return events

    def forget_old(self, element: Element) -> None:
        """Keep only the latest events, for an element whose inbox may not be emptied for a long time."""
        del self.inboxes.get(element, [])[:-LATEST]

    def tell(self, element: Element, text: str, channel: str = SELF) -> None:
        """Put an event into an element's inbox, if it has one and perceives the channel. No reflex runs."""
        if element in self.inboxes and (channel == SELF or channel in element.channels):
            self.inboxes[element].append(Event(channel, text))

    def emit(self, locus: Locus | None, channel: str, text: str, source: Element | None = None) -> None:
        """Let an event reach every element in a locus but its source."""
        if locus is None:
            return
        few = channel not in self.reflexes and len(self.inboxes) < len(locus.contents)
        for element in self.inboxes if few else locus.elements:
            if element.held_by is locus and element is not source:
                self.reach(element, channel, text, source)

    def reach(self, element: Element, channel: str, text: str, source: Element | None) -> None:
        """Let an event reach one element, which may react to it."""
        self.tell(element, text, channel)
        if channel in self.reflexes and channel in element.channels:
            self.reflexes[channel](element, channel, text, source)


def spread(
    origin: Locus, reach: float, by_exits: bool, by_containers: bool, passes: Callable[[Part], bool]
) -> Iterator[tuple[Locus, int]]:
    """The loci that an event gets to, nearest first, each with its distance.

    An exit is as far as it is long, and the wall of a container is no distance. `passes` is asked of both.
    """
    frontier, seen = [(0, origin.id, 0, origin)], set()
    serials = count(1)
    while frontier:
        distance, _, _, locus = heapq.heappop(frontier)
        if locus.id in seen:
            continue
        seen.add(locus.id)
        yield locus, distance
        ways: list[tuple[Part, Locus | None, int]] = []
        if by_exits and distance < reach:
            ways += [(way, way.destination, way.length) for way in locus.exits]
        if by_containers:
            ways += [(element, space, 0) for element in locus.elements for space in element.spaces]
            ways += [(locus.container, locus.container.location, 0)] if locus.container else []
        for barrier, beyond, length in ways:
            if beyond and beyond.id not in seen and distance + length <= reach and passes(barrier):
                heapq.heappush(frontier, (distance + length, beyond.id, next(serials), beyond))
