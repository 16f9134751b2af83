"""Events, and who gets to perceive them."""

import re
from typing import NamedTuple

from emurail.world.parts import Element, Locus

SIGHT = "sight"
SOUND = "sound"
SELF = "self"  # The outcome of an element's own actions. Every element has this channel.

# Control characters, lone surrogates, and the marks that reorder or break lines.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    """The text with nothing in it that a terminal would act on."""
    return UNPRINTABLE.sub("", text)


def printable(text: str) -> str:
    """Harmless, and on one line."""
    return " ".join(harmless(text).split())


class Event(NamedTuple):
    channel: str
    text: str


class Perceptions:
    """Keeps events for the elements that someone listens through, and for no others."""

    def __init__(self) -> None:
        self.inboxes: dict[Element, list[Event]] = {}

    def listen(self, element: Element) -> None:
        self.inboxes.setdefault(element, [])

    def ignore(self, element: Element) -> None:
        self.inboxes.pop(element, None)

    def take(self, element: Element) -> tuple[Event, ...]:
        """Empty an element's inbox."""
        inbox = self.inboxes.get(element, [])
        events = tuple(inbox)
        inbox.clear()
        return events

    def tell(self, element: Element, text: str, channel: str = SELF) -> None:
        if element in self.inboxes and (channel == SELF or channel in element.channels):
            self.inboxes[element].append(Event(channel, text))

    def emit(self, locus: Locus | None, channel: str, text: str, source: Element | None = None) -> None:
        """Let an event reach every element in a locus but its source."""
        if locus is None:
            return
        for element in self.inboxes if len(self.inboxes) < len(locus.contents) else locus.contents.values():
            if element.held_by is locus and element is not source:
                self.tell(element, text, channel)
