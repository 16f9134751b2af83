"""A world under its controllers."""

import copy
import operator
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, SupportsIndex

from emurail.control.assignment import EVERY, ControllerAssignment
from emurail.control.bindings import HOLD, ControllerBinding, Decisions, ElementBinding, Instances, begin_all, end_all
from emurail.control.error_handling import OnFault, ignore_fault, report, reported
from emurail.control.interventions import Intervention, Release
from emurail.control.persistence import learned_state
from emurail.control.persistence.controller_state import restore_states, state_files
from emurail.control.persistence.journal import Journal
from emurail.control.persistence.recorder import Recorder, check_recording_file
from emurail.control.pool import ControllerPool
from emurail.control.registry import Choice, registered
from emurail.control.visitor_results import RESULTS, VisitorResults
from emurail.errors import ControllerError, EmurailError
from emurail.language.attributes import plain_value
from emurail.language.blueprint import Blueprint
from emurail.language.diagnostics import Problem
from emurail.language.save_folder import write_file, write_save
from emurail.language.serializer import world_texts
from emurail.language.sources import MANIFEST, START
from emurail.language.world_fields import LARGEST_SEED
from emurail.world.actions import RuleError
from emurail.world.checkpoint import Checkpoint
from emurail.world.parts import Element
from emurail.world.world import World

Trace = Callable[[int, str], None]
FilePath = str | os.PathLike[str]


def load(
    world: FilePath | Blueprint,
    seed: int | None = None,
    *,
    controller: Choice | Mapping[str, Choice] | None = None,
    settings: Mapping[str, object] | None = None,
    trace: Trace | None = None,
    parameters: Mapping[str, object] | None = None,
    learnt: FilePath | None = None,
    frozen: bool | None = None,
) -> "Simulation":
    """Load a world or a save, by its path or its bundled name.

    `controller` replaces those that the world names. It is a registered name, `FILE.py:Class`, a class or an object;
    or a dict of these by element, in which "*" stands for the rest. `settings` are as for `--set`, `parameters` as
    for `--param`, and `learnt` as for `--load-learning`. `frozen` is True for `--freeze` and False for `--no-freeze`;
    by default learners are frozen if they were when the save was made.
    `trace` is called with a tick and a line of text.
    """
    choices = controller if isinstance(controller, Mapping) else {} if controller is None else {EVERY: controller}
    return Simulation(
        Blueprint.read(world, settings), seed, choices, trace, parameters=parameters, learnt=learnt, frozen=frozen
    )


def checked_seed(seed: object) -> int | None:
    if seed is None:
        return None
    if isinstance(seed, SupportsIndex) and 0 <= (number := operator.index(seed)) <= LARGEST_SEED:
        return number
    raise EmurailError(f"a seed is a whole number from 0 up, with at most 30 digits, not {seed!r}")


class Simulation:
    thinking: ControllerBinding | None = None  # Whose answer is awaited.
    _recorded_format: int | None = None

    def __init__(
        self,
        blueprint: Blueprint,
        seed: int | None = None,
        choices: Mapping[str, Choice] | None = None,
        trace: Trace | None = None,
        *,
        parameters: Mapping[str, object] | None = None,
        learnt: FilePath | None = None,
        frozen: bool | None = None,
        casting: ControllerAssignment | None = None,
        start: Blueprint | None = None,
    ) -> None:
        """`casting` stands in place of `choices` and `parameters`, and `start` of the one that a save has."""
        self.blueprint = blueprint
        self.recorder: Recorder | None = None
        self.results = VisitorResults()
        self.results.load(blueprint.optional_attachment(RESULTS) or "", f"{blueprint.path}/{RESULTS}")
        self._trace = trace
        given = {key: plain_value(f"--param {key}", value) for key, value in (parameters or {}).items()}
        saved = learned_state.saved_in(blueprint)
        loaded = [] if learnt is None else learned_state.read_learned_states(Path(learnt))
        self._company = ControllerPool(
            casting or ControllerAssignment(dict(choices or {}), given), saved, loaded, frozen
        )
        self._start = start or blueprint.start() or blueprint  # What new trials are built from.
        if self._start is not blueprint:  # Or its mistakes would show only at the next save or trial.
            self._start.build(controllers=self.casting.may_name())
        self._start_texts: dict[str, str] = {}
        self._checkpoint: Checkpoint | None = None
        self._build(blueprint, checked_seed(seed))
        if casting is None:
            self._company.check_learners()
        self._begin_trial(blueprint)

    def reset(self, seed: int | None = None) -> None:
        """Begin a new trial from the files, with the same controller objects."""
        if (seed := checked_seed(seed)) is None:
            seed = self._start.seed
        with self.recorder.new_trial(seed) if self.recorder else nullcontext():
            self.start_over(seed)

    def start_over(self, seed: int, on_fault: OnFault | None = None) -> None:
        """As `reset`, and unrecorded."""
        if self._checkpoint:
            self._checkpoint.restore(seed)
            self.seats = self._first_seats
            self._begin_world()
        else:
            self._build(self._start, seed)
        self._begin_trial(self._start, on_fault)

    def _build(self, blueprint: Blueprint, seed: int | None) -> None:
        self.world = world = blueprint.build(seed, self.casting.may_name())
        world.on_credit, world.recorded_format = self.results.credit, self._recorded_format
        if trace := self._trace:
            world.trace = lambda line: trace(world.tick, line)
        self.seats = self._first_seats = self._company.seat(world)
        rewinds = blueprint is self._start and world.is_episodic and all(laws.rewinds for laws in world.laws.values())
        self._checkpoint = Checkpoint(world) if rewinds else None
        self._begin_world()

    def _begin_world(self) -> None:
        self.world.begin()
        self._finished = False
        if self.world.parts.recast:
            self._reseat()

    def _begin_trial(self, blueprint: Blueprint, on_fault: OnFault | None = None) -> None:
        begin_all(self.seats, on_fault)
        restore_states(blueprint, self.seats)
        # The controllers in a save of an ended trial have been told of its end.
        self._finished = bool(self.world.tick and self.world.ending())

    def _reseat(self) -> tuple[list[ControllerBinding], list[ControllerBinding]]:
        come, gone = self._company.reseat(self.world, self.seats)
        leaving = set(gone)
        self.seats = sorted(
            (seat for seat in (*self.seats, *come) if seat not in leaving), key=lambda seat: seat.elements[0].id
        )
        return come, gone

    def rebuild(self, blueprint: Blueprint, on_fault: OnFault) -> None:
        """Go on in a revision of `draft`. In a world of many trials, it takes effect with the next."""
        self._company.casting = self.casting.settled()
        self._start, self._start_texts, self._checkpoint = blueprint, {}, None
        if not self.world.is_episodic:
            self.blueprint, before = blueprint, self.seats
            self._build(blueprint, None)
            self._company.take_over(before, self.seats, on_fault)

    def draft(self) -> World:
        """What a builder revises: this world, or the start of its trials."""
        return self._built_start() if self.world.is_episodic else self.world

    @property
    def draft_warnings(self) -> list[Problem]:
        return self._start.warnings

    def twin_of(self, blueprint: Blueprint) -> "Simulation":
        """Another world under the controllers that it names, which may be those that were given to this one."""
        frozen = self.frozen or self._company.freeze_option
        return Simulation(blueprint, frozen=frozen, casting=self.casting.settled())

    def follow_format(self, recorded_format: int | None) -> None:
        """Use the rules with which a recording of this format was made, in later trials too. None means today's."""
        self._recorded_format = self.world.recorded_format = recorded_format

    def intervene(self, intervention: Intervention, on_fault: OnFault = ignore_fault) -> Any:
        if self.recorder:
            self.recorder.note(intervention)
        return intervention.apply(self, on_fault)

    @contextmanager
    def record(self, file: FilePath) -> Iterator[None]:
        """Write what `step` and `reset` do meanwhile to a file, for `emurail replay`."""
        check_recording_file(Path(file))
        with closing(Journal(Path(file))) as journal:
            self.recorder = recorder = Recorder(self)
            recorder.journals.append(journal)
            try:
                recorder.open(journal)
                yield
                recorder.end(journal)
            finally:
                self.recorder = None
                journal.flush()

    @property
    def casting(self) -> ControllerAssignment:
        return self._company.casting

    @property
    def tick(self) -> int:
        return self.world.tick

    @property
    def frozen(self) -> bool:
        """Whether the learners neither learn nor explore."""
        return self._company.frozen

    @frozen.setter
    def frozen(self, frozen: bool) -> None:
        self._company.set_frozen(frozen)

    @property
    def has_learners(self) -> bool:
        return bool(self._company.learners)

    @property
    def is_frozen_untaught(self) -> bool:
        return self.frozen and self.has_learners and not self._company.has_taught

    def frozen_notice(self) -> str | None:
        """What to tell a user who may not expect the learners to be frozen, or to be untrained."""
        if self.frozen and self.has_learners and self._company.freeze_option is None:
            return "The learners are frozen, as they were in the save. --no-freeze lets them learn."
        if self.is_frozen_untaught:
            return "The learners are frozen before they have learnt anything. --load-learning gives them a start."
        return None

    @property
    def ended(self) -> str | None:
        """Why the run is over; None while it goes on."""
        return self.world.ending()

    def step(self) -> None:
        """Run one tick. Once the run is over, this does nothing."""
        if not self.world.ending():
            self.advance()

    def advance(self) -> str | None:
        """Run one tick of a run that is not over, and say why it is over now, if it is."""
        decisions = self.think()
        if self.recorder:
            self.recorder.note_tick(decisions)
            self.recorder.flush()
        self.act(decisions)
        if ending := self.world.ending():
            self.finish()
        return ending

    def think(self, on_fault: OnFault | None = None) -> Decisions:
        """The first half of a tick, in which no part changes.

        With `on_fault`, the elements of a controller that fails are held, and the tick goes on.
        """
        decisions: Decisions = []
        for seat in self.seats:
            self.thinking = seat
            try:
                decisions.append((seat, seat.think()))
            except (ControllerError, RuleError) as fault:
                report(fault, on_fault, seat.name)
                decisions.append((seat, HOLD))
        self.thinking = None
        return decisions

    def act(self, decisions: Decisions, on_fault: OnFault | None = None) -> None:
        for seat, decision in decisions:
            if decision is HOLD:
                seat.hold()
            else:
                seat.act(decision)
        self.world.act(on_fault and (lambda fault: on_fault(fault.rule, fault)))
        if self.world.parts.recast:
            with reported(on_fault):
                come, gone = self._reseat()
                end_all(gone, on_fault)
                begin_all(come, on_fault)

    def finish(self, on_fault: OnFault | None = None) -> None:
        """Tell the controllers that the trial is over. `step` does so by itself when the run ends."""
        if not self._finished:
            self._finished = True
            end_all(self.seats, on_fault)

    def release_visitors(self, but: Element | None = None) -> None:
        """Hand back what visitors operate. In a world that comes from a save, nobody is at their keyboards."""
        for person in list(self.world.operators.values()):
            if person.visitor and person is not but:
                self.intervene(Release(person.id))

    def part(self, reference: str | int) -> Any:
        """A part, by its label, `zone.label` or identifier."""
        return self.world.parts.find(reference)

    def metrics(self) -> dict[str, float]:
        return self.world.metrics()

    def scores(self) -> dict[str, float]:
        """The score of each element that has a controller and is not hidden, if the trial ended now."""
        closing, name = self.world.closing_scores(), self.world.parts.reference
        elements = (element for seat in self.seats for element in seat.elements if not element.hidden)
        return {name(element): element.score + closing.get(element, 0) for element in elements}

    def digest(self) -> str:
        return self.world.digest()

    def draw(self, file: FilePath, view: str | None = None) -> None:
        """Write a picture of the world as it is now. The file's name ends in .svg or .png."""
        from emurail.views.images import FrameGrabber, format_of, picture

        write_file(Path(file), picture(FrameGrabber(view).still(self.world), format_of(Path(file))))

    def _repr_svg_(self) -> str:
        """What a notebook shows."""
        from emurail.views.images import FrameGrabber, picture

        return picture(FrameGrabber().still(self.world), "svg").decode()

    def files(self, on_fault: Callable[[ControllerError], None] | None = None) -> dict[str, bytes]:
        """What a save would hold, by path. With `on_fault`, a controller's state that cannot be saved is left out."""
        files = {path: text.encode() for path, text in world_texts(self.world).items()}
        lessons = self._company.lessons(on_fault)
        if lessons or (self.frozen and self.has_learners):
            files[learned_state.LEARNING] = learned_state.packed(lessons, self.frozen)
        if self.results:
            files[RESULTS] = self.results.packed()
        if self.world.is_episodic:  # It keeps its start, as a save within the save.
            files |= {
                f"{START}/{path}": text.encode() for path, text in (self.start_texts() | {MANIFEST: "{}\n"}).items()
            }
        return files | state_files(self.seats, on_fault)

    def _built_start(self) -> World:
        start = self._start.build(controllers=self.casting.may_name())
        self.casting.cast(start)
        return start

    def start_texts(self) -> dict[str, str]:
        self._start_texts = self._start_texts or world_texts(self._built_start())
        return self._start_texts

    def save(self, folder: FilePath) -> None:
        write_save(Path(folder), self.files())

    def registered_learners(self) -> list[ControllerBinding]:
        """Only a percept tells one whether its policy fits, so these are asked once in a world that is then dropped."""
        seats = () if self.ended else self.seats
        return [seat for seat in seats if seat.name in registered() and learned_state.learns(seat.controller)]

    def check_export(self, file: FilePath) -> None:
        """An export replaces nothing but another."""
        if not self.has_learners:
            raise ControllerError("no controller here learns, so there is nothing to export")
        if self.is_frozen_untaught:
            raise ControllerError("the learners are frozen and have learnt nothing, so there is nothing to export")
        if Path(file).exists():
            try:
                learned_state.unpacked(Path(file).read_bytes(), "")
            except (EmurailError, OSError):
                raise EmurailError(f"{file} exists, and is no export of learning. Choose another file.") from None

    def check_learning(self) -> None:
        """Raise now what a save or an export would raise about what has been learnt."""
        self._company.lessons()

    def check_states(self) -> None:
        """Raise now what a save would raise about the controllers' states."""
        state_files(self.seats, None)

    def learners(self) -> Instances:
        return self._company.learners

    def export_learning(self, file: FilePath) -> None:
        """Write what the controllers have learnt, for `learnt` to load into this world or another."""
        self.check_export(file)
        write_file(Path(file), learned_state.packed(self._company.lessons()))

    def copy(self) -> "Simulation":
        """An independent twin, controllers included. It keeps no trace.

        Its `reset` goes back to this moment; in a world of many trials, to where this one's does.
        """
        twin = copy.deepcopy(self)
        if not self.world.is_episodic:
            twin._start = twin.blueprint
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """For copies and pickles. Compiled rules are closures, so the world goes as its text."""
        scores = [seat.known_score for seat in self.seats if isinstance(seat, ElementBinding)]
        kept = {name: vars(self)[name] for name in ("_company", "_start", "_start_texts", "_finished", "results")}
        return {"texts": world_texts(self.world), "known_scores": scores, "kept": kept}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state["kept"], blueprint=Blueprint.from_texts(state["texts"]), _trace=None, recorder=None)
        self._company.casting.is_lenient = True
        self._build(self.blueprint, None)
        self._finished = state["kept"]["_finished"]
        solos = [seat for seat in self.seats if isinstance(seat, ElementBinding)]
        for seat, score in zip(solos, state["known_scores"], strict=True):
            seat.known_score = score
