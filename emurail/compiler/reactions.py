"""Compiling REACTION definitions. `emurail.laws.written.reactions` is the specification."""

from collections import defaultdict
from functools import partial

from emurail.compiler.assembler import Register
from emurail.compiler.columns import ELEMENTS
from emurail.compiler.context import Context, Variables
from emurail.compiler.effects import compile_delayed, compile_effects
from emurail.compiler.expressions import couple
from emurail.compiler.functions import made_like
from emurail.compiler.kernel.layout import Kind, Op
from emurail.compiler.survey import names_in
from emurail.language.schema import Entry
from emurail.laws.written.effect_compiler import effects_of
from emurail.world.actions import Phase


class Reactions:
    """Emits the code that sets a world's reactions off. Each is compiled when something first can."""

    def __init__(self, context: Context) -> None:
        self._context, self._code = context, context.code
        self._by_happening: defaultdict[str, list[Entry]] = defaultdict(list)
        self._by_channel: defaultdict[str, list[Entry]] = defaultdict(list)
        self._routines: list[Entry] = []
        for entry in context.definitions("REACTION"):
            if "EVERY" in entry:
                self._routines.append(entry)
            else:
                by_cause = self._by_happening if entry["ON"] in context.world.reactions else self._by_channel
                by_cause[entry["ON"]].append(entry)

    def reacts_to(self, happening: str) -> bool:
        return bool(self._by_happening[happening])

    def reacts_to_channel(self, channel: str) -> bool:
        return bool(self._by_channel[channel])

    def reads_text(self, channel: str) -> Entry | None:
        """A reaction that reads the text of a channel's events, if there is one."""
        return next((entry for entry in self._by_channel[channel] if "text" in names_in(entry)), None)

    def happen(self, happening: str, actor: Register, /, **given: Register) -> None:
        """Set off the reactions to a happening. Its values may replace `here`."""
        if self.reacts_to(happening):
            self._notify(self._by_happening[happening], self._context.acting(actor) | given)

    def perceives(self, element: Register, channel: str) -> Register:
        columns = self._context.columns
        return columns.get(element, columns.own(f"perceives {channel}", ELEMENTS, lambda it: channel in it.channels))

    def reach(self, element: Register, channel: str, text: Register, source: Register) -> None:
        """Let an event reach an element that perceives its channel."""
        with self._code.when(self._code.differ(element, source)):
            self._notify(self._by_channel[channel], self._context.acting(element) | {"text": text, "source": source})

    def emit(self, place: Register, channel: str, text: Register, source: Register) -> None:
        """Let an event reach the elements in a place."""
        code = self._code
        if self.reacts_to_channel(channel):
            contents = self._context.columns.get(place, "contents")
            with code.each(contents) as element, code.when(self.perceives(element, channel)):
                self.reach(element, channel, text, source)

    def _notify(self, entries: list[Entry], variables: Variables) -> None:
        for entry in entries:
            self._code.call((entry, *variables), partial(self._notice, entry, list(variables)), *variables.values())

    def _notice(self, entry: Entry, names: list[str], *values: Register) -> None:
        code = self._code
        frame = self._context.frame(f"REACTION {entry.label}", dict(zip(names, values, strict=True)))
        code.spend(1)
        with code.section() as ignored:
            if "WHO" in entry:
                who = couple(entry, "WHO", frame.without_variables())
                code.jump_unless(code.emit(Op.IS_A, frame.variables["actor"], who), ignored)
            code.jump_unless(couple(entry, "WHEN", frame, True), ignored)
            compile_delayed(entry, frame)

    def schedule_routines(self) -> None:
        """Queue the next run of the periodic reactions."""
        code = self._code
        if not self._routines:
            return
        tick, delay = self._context.tick(), None
        for period in (code.constant(each) for each in sorted({entry["EVERY"] for entry in self._routines})):
            until = code.emit(Op.SUBTRACT, period, code.emit(Op.REMAINDER, tick, period))
            if delay is None:
                delay = until
            else:
                with code.when(code.emit(Op.LESS, until, delay)):
                    code.copy(until, delay)
        self._context.schedule("routines", self._run_routines, [], delay, phase=Phase.ROUTINE)

    def _run_routines(self) -> None:
        context, code = self._context, self._code
        self.schedule_routines()
        for entry in self._routines:
            with code.unless(code.emit(Op.REMAINDER, context.tick(), code.constant(entry["EVERY"]))):
                if "WHO" not in entry:
                    self._run_routine(entry, {})
                    continue
                actors = self._actors(entry)
                with code.each(actors, frees_heap=True) as actor, code.when(code.emit(Op.PRESENT, actor, True)):
                    self._run_routine(entry, context.acting(actor))

    def _actors(self, entry: Entry) -> Register:
        context, code = self._context, self._code
        who = couple(entry, "WHO", context.frame(f"REACTION {entry.label}", {}))
        if (known := code.known(who)) and type(known.value) is str:
            return made_like(context, who)
        actors = code.copy(code.constant(()))
        with code.each(who) as each:
            more = code.choose(code.is_kind(each, Kind.TEXT), lambda: made_like(context, each), lambda: each)
            code.emit(Op.ADD, actors, more, target=actors)
        return actors

    def _run_routine(self, entry: Entry, variables: Variables) -> None:
        context, code, rule = self._context, self._code, f"REACTION {entry.label}"
        with code.section() as end:
            code.jump_unless(couple(entry, "WHEN", context.frame(rule, variables), True), end)
            frame = context.frame(rule, variables, end)
            if "AFTER" in entry:
                compile_delayed(entry, frame)
            else:
                compile_effects(effects_of(entry), frame)
