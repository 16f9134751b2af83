"""Compilers for TELL, which sends a text to chosen elements, and EMIT, which spreads one over a channel."""

from collections.abc import Iterator
from functools import partial

from emurail.errors import suggestion
from emurail.language.schema import Entry
from emurail.laws.text import counted, in_words, sentence
from emurail.laws.written import values
from emurail.laws.written.call_frames import Frame
from emurail.laws.written.common_couples import check_constant, expression, subject, subjects, trace
from emurail.laws.written.effect_runner import Effect
from emurail.laws.written.schema import CONTAINERS, EXITS
from emurail.laws.written.scopes import Scope
from emurail.laws.written.values import EvaluationError, Value, shown
from emurail.world.parts import Element, Locus, Part, Zone
from emurail.world.perception import SIGHT, SOUND, spread

FARTHEST = 10**9


def tell(entry: Entry, scope: Scope) -> Effect:
    hearers, text = subjects(entry, "WHO", scope), expression(entry, "TEXT", scope)
    perceptions = scope.context.world.perceptions

    def run(frame: Frame) -> None:
        said = sentence(in_words(text(frame)))
        for hearer in hearers(frame):
            perceptions.tell(hearer, said)

    return run


def emit(entry: Entry, scope: Scope) -> Effect:
    return _Emission(entry, scope).run


class _Emission:
    def __init__(self, entry: Entry, scope: Scope) -> None:
        self.entry, self.scope, self.world = entry, scope, scope.context.world
        self.channel: str = entry.get("CHANNEL", "")
        if self.channel and self.channel not in scope.context.channels:
            hint = f"{suggestion(self.channel, scope.context.channels)} Define a new one: CHANNEL {self.channel} {{ }}."
            scope.add_problem(entry.where("CHANNEL"), f"there is no channel called {self.channel}", hint)
        check_constant(entry, "RANGE", scope, 0, FARTHEST)
        self.text, self.far = expression(entry, "TEXT", scope), expression(entry, "FAR", scope)
        self.origins, self.reach = subject(entry, "AT", scope, "here"), expression(entry, "RANGE", scope, 0)
        self.excluded = expression(entry, "EXCEPT", scope)
        self.passes = expression(entry, "PASSES", scope.within("it")) if "PASSES" in entry else None
        self.through = entry.get("THROUGH", [EXITS])

    def run(self, frame: Frame) -> None:
        near = sentence(in_words(self.text(frame)))
        far = sentence(in_words(self.far(frame))) if "FAR" in self.entry else near
        excluded, source = set(values.elements(self.excluded(frame))), frame.get("actor")
        is_far: dict[Element, bool] = {}
        for origin in values.items(self.origins(frame)):
            for element, distant in self._reached(frame, origin):
                if self.channel in element.channels and element not in excluded:
                    is_far[element] = is_far.get(element, True) and distant
        for element, distant in is_far.items():
            self.world.perceptions.reach(element, self.channel, far if distant else near, source)
        if self.channel in (SIGHT, SOUND):
            self.world.publish(near)
        if self.world.trace:
            trace(self.scope, self.entry, f"{self.channel} {shown(near)} reaches {counted(len(is_far), 'element')}")

    def _reached(self, frame: Frame, origin: Value) -> Iterator[tuple[Element, bool]]:
        """Yield each element within range of an origin, and whether it is in a different place from the origin."""
        parts = self.world.parts
        if isinstance(origin, Zone):
            frame.spend(len(parts.perceivers))
            for _, element in sorted(parts.perceivers.items()):
                if origin is parts.void or ((place := element.location) and parts.zone(place.outermost) is origin):
                    yield element, False
        elif origin is not None:
            if not isinstance(origin, Locus | Element):
                raise EvaluationError(f"{shown(origin)} is not a place, an element or a zone")
            start = origin if isinstance(origin, Locus) else origin.inside or origin.location
            reach, passes = values.whole(self.reach(frame), 0, FARTHEST), partial(self._passes, frame)
            if not start:
                return
            for locus, _ in spread(start, reach, EXITS in self.through, CONTAINERS in self.through, passes):
                frame.spend(1 + len(locus.contents))
                yield from ((element, locus is not start) for element in locus.elements)

    def _passes(self, frame: Frame, barrier: Part) -> bool:
        if self.passes is None:
            return not barrier.is_closed
        frame["it"] = barrier
        return bool(self.passes(frame))
