"""`load` and `Simulation`: the public interface to a world that runs under its controllers."""

import copy
import operator
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, SupportsIndex

from emurail.control.controller_assignment import EVERY, ControllerAssignment
from emurail.control.controller_bindings import ControllerBinding, Decisions
from emurail.control.controller_pool import ControllerPool
from emurail.control.controller_registry import Choice, registered
from emurail.control.error_handling import OnFault, ignore_fault
from emurail.control.interventions import Intervention, Release
from emurail.control.persistence import learned_state, saves
from emurail.control.persistence.journal import Journal
from emurail.control.persistence.recorder import Recorder, check_recording_file
from emurail.control.runtime import Runtime, Trace, TrialStart
from emurail.control.visitor_results import RESULTS, VisitorResults
from emurail.errors import ControllerError, EmurailError
from emurail.language.atomic_writes import write_file, write_save
from emurail.language.attributes import plain_value
from emurail.language.blueprint import Blueprint
from emurail.language.world_fields import LARGEST_SEED
from emurail.world.actions import Action
from emurail.world.parts import Element
from emurail.world.world import World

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
    """Load a world or a save, and attach its controllers.

    Args:
        world: The path of a world's file or folder, of a save or of a Flatland file; the name of a bundled world; or
            what `emurail.generate` returns.
        seed: The random seed. By default, the world's `SEED`, and for a Flatland file the breakdowns that it holds.
        controller: Replaces the controllers that the world names. It is a registered name, `"FILE.py:Class"`, a class
            or an object, or a dict of these by element label, in which `"*"` stands for the rest.
        settings: Values that replace those in the files, as for `--set`. For example, `{"limit": 200}`.
        trace: A function that is called with the tick and a line of text, for each thing that happens.
        parameters: Arguments for the controllers' constructors, as for `--param`. The key `"rate"` reaches every
            controller that takes it, and `"animat.rate"` reaches one element's.
        learnt: An export, a save or a training folder from which learners start, as for `--load-learning`.
        frozen: True stops learners from learning and exploring (`--freeze`), and False lets them (`--no-freeze`). By
            default they are frozen if they were when the save was made.

    Returns:
        A `Simulation` that is ready for its next `step`.

    Raises:
        WorldError: The world's files have errors, which its `problems` lists.
        ControllerError: A controller cannot be found, made or given its parameters.
        EmurailError: Any other bad input. It is the base class of the other two.
    """
    choices: Mapping[str, Choice] = {}
    if isinstance(controller, Mapping):
        choices = controller
    elif controller is not None:
        choices = {EVERY: controller}
    blueprint = Blueprint.read(world, settings, draws_faults=seed is not None)
    return Simulation(blueprint, seed, choices, trace, parameters=parameters, learnt=learnt, frozen=frozen)


def checked_seed(seed: object) -> int | None:
    """Return a seed as an `int`, or None for None. Raise `EmurailError` if it is not a valid seed."""
    if seed is None:
        return None
    if isinstance(seed, SupportsIndex) and 0 <= (number := operator.index(seed)) <= LARGEST_SEED:
        return number
    raise EmurailError(f"a seed is a whole number from 0 up, with at most 30 digits, not {seed!r}")


class Simulation:
    """A world that runs under its controllers, one tick at a time. Make one with `emurail.load`.

    In each tick, every controller is asked for a decision, and then the world carries the decisions out. A trial is one
    episode. `reset` begins another with the same controller objects, so they can learn across trials.

    Example:
        simulation = emurail.load("first", seed=1)
        while not simulation.ended:
            simulation.step()
        print(simulation.metrics())

    Attributes:
        runtime: The world and its controller bindings, for use within emurail.
        recorder: What writes the recording or the server's journal, or None.
    """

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
        assignment: ControllerAssignment | None = None,
        start: Blueprint | None = None,
    ) -> None:
        """Build a world and begin its first trial. `load` describes the arguments that are not listed here.

        Args:
            blueprint: The world's parsed files.
            choices: Controllers by element label, in which `"*"` stands for the rest.
            assignment: A prepared assignment of controllers, in place of `choices` and `parameters`.
            start: The state from which new trials begin, in place of the one that a save holds.
        """
        results = VisitorResults()
        results.load(blueprint.optional_attachment(RESULTS) or "", f"{blueprint.path}/{RESULTS}")
        given = {key: plain_value(f"--param {key}", value) for key, value in (parameters or {}).items()}
        saved = learned_state.saved_in(blueprint)
        loaded = [] if learnt is None else learned_state.read_learned_states(Path(learnt))
        pool = ControllerPool(assignment or ControllerAssignment(dict(choices or {}), given), saved, loaded, frozen)
        start = start or blueprint.start() or blueprint
        if start is not blueprint:  # Validate it now, or its errors would show only at the next save or trial.
            start.build(controllers=pool.assignment.allowed_names())
        self.recorder: Recorder | None = None
        self.runtime = Runtime(blueprint, start, checked_seed(seed), pool, results, trace)
        if assignment is None:
            pool.check_learning_options()
        self.runtime.begin_trial(blueprint)

    # Running

    def step(self) -> None:
        """Run one tick. If it ends the trial, the controllers' `done` is called. After that, this does nothing.

        Raises:
            ControllerError: A controller raised an exception, or gave an unknown command.
        """
        if not self.runtime.world.ending():
            self.advance()

    def advance(self) -> str | None:
        """Run one tick like `step`, in a trial that the caller knows is not over.

        Returns:
            Why the trial is now over, or None if it goes on.
        """
        self.run_tick()
        if ending := self.runtime.world.ending():
            self.finish()
        return ending

    def run_tick(self, before_act: Callable[[], None] | None = None, given: Sequence[Action] = ()) -> None:
        """Ask the controllers, record their decisions, and act on them. Unlike `step`, this never calls `finish`.

        Args:
            before_act: Called just before the world acts. Environments give their agents' actions there. What it does
                is not recorded.
            given: Players' actions, which are recorded and queued before the controllers', as visitors' are.
        """
        decisions = self.runtime.think()
        if self.recorder:
            self.recorder.note_tick(decisions, given)
            self.recorder.flush()
        if before_act:
            before_act()
        for action in given:
            self.world.schedule(action)
        self.runtime.act(decisions)

    def think(self, on_fault: OnFault | None = None) -> Decisions:
        """Run the first half of a tick: ask each controller for its decision. No part of the world changes.

        Args:
            on_fault: Called with the name of a controller that fails, and the error. Its elements are then held still
                for the tick. By default the error is raised.

        Returns:
            The decisions, for `act`.
        """
        return self.runtime.think(on_fault)

    def act(self, decisions: Decisions, on_fault: OnFault | None = None) -> None:
        """Run the second half of a tick: apply the decisions, and advance the world.

        Args:
            decisions: What `think` returned.
            on_fault: Called with the name of a rule or controller that fails, and the error. By default the error is
                raised.
        """
        self.runtime.act(decisions, on_fault)

    def finish(self, on_fault: OnFault | None = None) -> None:
        """Call the controllers' `done`, unless it has been called in this trial.

        `step` does this by itself when the trial ends, so it is needed only for a trial that is stopped early.

        Args:
            on_fault: As for `act`.
        """
        self.runtime.finish(on_fault)

    def reset(self, seed: int | None = None) -> None:
        """Begin a new trial from the world's files, with the same controller objects.

        Args:
            seed: The new trial's random seed. By default, the `SEED` in the files.
        """
        if (seed := checked_seed(seed)) is None:
            seed = self.runtime.start.blueprint.seed
        with self.recorder.new_trial(seed) if self.recorder else nullcontext():
            self.runtime.new_trial(seed)

    # Inspecting

    @property
    def world(self) -> World:
        """The running `World`. `reset` may replace it with another object."""
        return self.runtime.world

    @property
    def tick(self) -> int:
        """The number of the last tick that has passed. It is 0 at the start."""
        return self.runtime.world.tick

    @property
    def ended(self) -> str | None:
        """Why the trial is over, in words, or None while it goes on."""
        return self.runtime.world.ending()

    def part(self, reference: str | int) -> Any:
        """Look up a part of the world, such as a train, a cell or a room.

        Args:
            reference: Its label, `zone.label`, or numeric identifier.

        Returns:
            The part. Each has `attributes`. A train also has `location`, `heading` and `speed`, and a cell has
            `position`, `exits` and `elements`.

        Raises:
            EmurailError: There is no such part, or several zones have that label.
        """
        return self.world.parts.find(reference)

    def metrics(self) -> dict[str, float]:
        """Return the current value of each metric, by name: those of the laws, and those that the files define."""
        return self.world.metrics()

    def scores(self) -> dict[str, float]:
        """Return the score that each element would have if the trial ended now, by label.

        Only elements that have a controller and are not hidden are included.
        """
        closing, name = self.world.closing_scores(), self.world.parts.reference
        elements = (element for binding in self.bindings for element in binding.elements if not element.hidden)
        return {name(element): element.score + closing.get(element, 0) for element in elements}

    def digest(self) -> str:
        """Return a hash of the world's state, the same in every process. It leaves out the controllers' states."""
        return self.world.digest()

    def draw(self, file: FilePath, view: str | None = None) -> None:
        """Write a picture of the world as it is now.

        Args:
            file: Where to write it. The name ends in `.svg` or `.png`, which chooses the format.
            view: Which of the world's maps to draw, such as `"rooms"`. By default, the first.
        """
        from emurail.views.images import FrameGrabber, format_of, picture

        write_file(Path(file), picture(FrameGrabber(view).still(self.world), format_of(Path(file))))

    def _repr_svg_(self) -> str:
        """Return the picture that a notebook shows for a simulation."""
        from emurail.views.images import FrameGrabber, picture

        return picture(FrameGrabber().still(self.world), "svg").decode()

    # Learning

    @property
    def frozen(self) -> bool:
        """Whether learning controllers are stopped from learning and exploring. It can be set at any time."""
        return self.runtime.pool.frozen

    @frozen.setter
    def frozen(self, frozen: bool) -> None:
        self.runtime.pool.set_frozen(frozen)

    def export_learning(self, file: FilePath) -> None:
        """Write what the controllers have learnt, for `load(learnt=file)` to use in this world or another.

        Args:
            file: Where to write it. An existing file is replaced only if it is an earlier export.

        Raises:
            EmurailError: No controller learns, the learners are frozen and untrained, or the file cannot be written.
        """
        saves.write_learning_export(self.runtime.pool, file)

    # Saving, recording and copying

    def files(self, on_fault: Callable[[ControllerError], None] | None = None) -> dict[str, bytes]:
        """Return the contents of a save, as bytes by relative path, without writing them.

        Args:
            on_fault: Called with the error if a controller's state cannot be saved. That state is then left out. By
                default the error is raised.
        """
        return saves.save_files(self.runtime, on_fault)

    def save(self, folder: FilePath) -> None:
        """Write the world, and its controllers' states and learning, to a folder from which `load` resumes.

        Args:
            folder: A folder that is new, is empty, or holds an earlier save that has not been edited.

        Raises:
            EmurailError: The folder holds other files or cannot be written, or a controller's state cannot be saved.
        """
        write_save(Path(folder), self.files())

    @contextmanager
    def record(self, file: FilePath) -> Iterator[None]:
        """Record the steps and resets within a `with` block, for `emurail replay`.

        Args:
            file: Where to write them. An existing file is replaced only if it is empty or an earlier recording.
        """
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

    def copy(self) -> "Simulation":
        """Return an independent copy, controllers included. It neither traces nor records.

        The copy's `reset` returns to the moment of copying. In an episodic world (one whose rules can end a trial), it
        returns to the same start as the original's.
        """
        twin = copy.deepcopy(self)
        if not self.world.is_episodic:
            twin.runtime.start = TrialStart(twin.blueprint)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return {"runtime": self.runtime, "recorder": None}

    # For the server and for sweeps

    @property
    def blueprint(self) -> Blueprint:
        """The parsed files that were loaded. An edit replaces them, unless the world is episodic."""
        return self.runtime.blueprint

    @property
    def bindings(self) -> list[ControllerBinding]:
        """The bindings of controllers to elements, in the order asked. Each has `controller` and `elements`."""
        return self.runtime.bindings

    @property
    def thinking(self) -> ControllerBinding | None:
        """The binding whose controller is being asked for a decision now, or None."""
        return self.runtime.thinking

    @property
    def assignment(self) -> ControllerAssignment:
        """The controllers and parameters that were chosen from outside the world's files."""
        return self.runtime.pool.assignment

    @property
    def results(self) -> VisitorResults:
        """What each visitor to a served world has achieved."""
        return self.runtime.results

    def intervene(self, intervention: Intervention, on_fault: OnFault = ignore_fault) -> Any:
        """Record a change from outside the world, such as a visitor's arrival, and apply it between two ticks.

        Args:
            intervention: The change.
            on_fault: As for `act`, but by default faults are ignored.

        Returns:
            What the intervention's `apply` returns.
        """
        if self.recorder:
            self.recorder.note(intervention)
        return intervention.apply(self.runtime, on_fault)

    def release_visitors(self, but: Element | None = None) -> None:
        """Return the elements that visitors operate to their controllers, as nobody is connected to a loaded save.

        Args:
            but: A visitor who keeps theirs.
        """
        for person in list(self.world.drivers.values()):
            if person.visitor and person is not but:
                self.intervene(Release(person.id))

    def world_to_edit(self) -> World:
        """Return the world that a builder's edit applies to: the running one or, if it is episodic, its start."""
        return self.runtime.start.build(self.assignment) if self.world.is_episodic else self.world

    def with_blueprint(self, blueprint: Blueprint) -> "Simulation":
        """Return a simulation of another blueprint, which may name the controller classes given to this one.

        Its learners are frozen if this one's are, or else as `--no-freeze` or its own save says.
        """
        frozen = self.frozen or self.runtime.pool.freeze_option
        return Simulation(blueprint, frozen=frozen, assignment=self.assignment.without_overrides())

    def follow_format(self, recorded_format: int | None) -> None:
        """Use the rules of an older recording format, in this trial and later ones. None means the current rules."""
        self.runtime.follow_format(recorded_format)

    def registered_learners(self) -> list[ControllerBinding]:
        """Return the bindings of the learners that are registered by name, or none if the trial is over.

        Only a percept shows whether a loaded policy fits a world, so callers ask these once in a throwaway simulation.
        """
        if self.ended:
            return []
        return [each for each in self.bindings if each.name in registered() and learned_state.learns(each.controller)]
