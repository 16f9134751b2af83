"""A world bound to its controllers: starting trials, running the two halves of a tick, and rebuilding after an edit."""

from collections.abc import Callable
from typing import Any

from emurail.control.controller_assignment import ControllerAssignment
from emurail.control.controller_bindings import HOLD, ControllerBinding, Decisions, ElementBinding, begin_all, end_all
from emurail.control.controller_pool import ControllerPool
from emurail.control.error_handling import OnFault, report, reported
from emurail.control.persistence.controller_state import restore_states
from emurail.control.visitor_results import VisitorResults
from emurail.errors import ControllerError
from emurail.language.blueprint import Blueprint
from emurail.language.serializer import world_texts
from emurail.world.actions import RuleError
from emurail.world.checkpoint import Checkpoints
from emurail.world.world import World

Trace = Callable[[int, str], None]  # Takes a tick and a line of text.


class TrialStart:
    """The initial state of a world, from which every new trial is built."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        self._texts: dict[str, str] = {}

    def build(self, assignment: ControllerAssignment) -> World:
        """Build a separate world in this state, with the assigned controllers' names written into its elements."""
        world = self.blueprint.build(controllers=assignment.allowed_names())
        assignment.assign(world)
        return world

    def texts(self, assignment: ControllerAssignment) -> dict[str, str]:
        """Return this state as world files, by path. They are made once and cached."""
        if not self._texts:
            self._texts = world_texts(self.build(assignment))
        return self._texts


class Runtime:
    """The running world and its controller bindings, behind a `Simulation`. Nothing done here is recorded.

    `world` and `bindings` may be replaced by a new trial or a rebuild. `pool` and `results` last for the whole run.
    """

    thinking: ControllerBinding | None = None  # The controller that is being asked for its decision.
    _recorded_format: int | None = None

    def __init__(
        self,
        blueprint: Blueprint,
        start: Blueprint,
        seed: int | None,
        pool: ControllerPool,
        results: VisitorResults,
        trace: Trace | None,
    ) -> None:
        """Build the world and make its controllers. Call `begin_trial` next."""
        self.blueprint = blueprint
        self.start = TrialStart(start)
        self.pool = pool
        self.results = results
        self._trace = trace
        self._build(blueprint, seed)

    def _build(self, blueprint: Blueprint, seed: int | None) -> None:
        self._adopt(blueprint, blueprint.build(seed, self.pool.assignment.allowed_names()))

    def _adopt(self, blueprint: Blueprint, world: World) -> None:
        """Make a world that has just been built from `blueprint` the running one."""
        self.world = world
        world.on_credit, world.recorded_format = self.results.credit, self._recorded_format
        if trace := self._trace:
            world.trace = lambda line: trace(world.tick, line)
        self.bindings = self._first_bindings = self.pool.bind(world)
        # Restoring a checkpoint starts a trial faster than building the world again.
        is_start = blueprint is self.start.blueprint
        can_rewind = is_start and world.is_episodic and all(laws.rewinds for laws in world.laws.values())
        self._checkpoints = Checkpoints(world) if can_rewind else None
        self._begin_world()

    def _begin_world(self) -> None:
        self.world.begin()
        self._finished = False
        if self.world.parts.controlled_changes:
            self._update_bindings()

    def _update_bindings(self) -> tuple[list[ControllerBinding], list[ControllerBinding]]:
        """Catch up with created and destroyed elements. Return the bindings that were added, and those removed."""
        added, removed = self.pool.rebind(self.world, self.bindings)
        dropped = set(removed)
        kept = (binding for binding in (*self.bindings, *added) if binding not in dropped)
        self.bindings = sorted(kept, key=lambda binding: binding.elements[0].id)
        return added, removed

    def begin_trial(self, blueprint: Blueprint, on_fault: OnFault | None = None) -> None:
        """Reset the controllers, and give them any states that `blueprint` has saved for them."""
        begin_all(self.bindings, on_fault)
        restore_states(blueprint, self.bindings)
        # The controllers in a save of an ended trial have been told of its end.
        self._finished = bool(self.world.tick and self.world.ending())

    def new_trial(self, seed: int, on_fault: OnFault | None = None) -> None:
        """Put the world back to its start with this seed, and begin a trial."""
        if self._checkpoints:
            self._checkpoints.restore(self._checkpoints.first)
            self.world.seed, self.bindings = seed, self._first_bindings
            self._begin_world()
        else:
            self._build(self.start.blueprint, seed)
        self.begin_trial(self.start.blueprint, on_fault)

    def finish(self, on_fault: OnFault | None = None) -> None:
        """Call the controllers' `done`, once in each trial."""
        if not self._finished:
            self._finished = True
            end_all(self.bindings, on_fault)

    def try_controllers(self, edited: World) -> None:
        """Raise `ControllerError` if new controllers would reject an edited world. The running ones are not touched."""
        bindings = self.pool.empty_copy().bind(edited)
        if self.world.is_episodic:  # Trials build their own worlds, so running SETUP on this one is harmless.
            edited.begin()
        begin_all(bindings, None)

    def rebuild(self, blueprint: Blueprint, built: World | None, on_fault: OnFault) -> None:
        """Continue in an edited version of the world. In an episodic world, it takes effect with the next trial.

        `built` is a world from this blueprint that has not begun, or None to build one.
        """
        self.pool.assignment = self.pool.assignment.without_overrides()
        self.start, self._checkpoints = TrialStart(blueprint), None
        if not self.world.is_episodic:
            self.blueprint, before, old_traffic = blueprint, self.bindings, self.world.traffic()
            self._adopt(blueprint, built or blueprint.build(None, self.pool.assignment.allowed_names()))
            self.pool.carry_over(before, self.bindings, on_fault)
            if old_traffic and (traffic := self.world.traffic()):
                traffic.carry_over(old_traffic)

    def follow_format(self, recorded_format: int | None) -> None:
        self._recorded_format = self.world.recorded_format = recorded_format

    def start_texts(self) -> dict[str, str]:
        """Return the world files from which new trials start, by path."""
        return self.start.texts(self.pool.assignment)

    def think(self, on_fault: OnFault | None = None) -> Decisions:
        """Ask each controller for its decision. No part of the world changes."""
        decisions: Decisions = []
        for binding in self.bindings:
            self.thinking = binding
            try:
                decisions.append((binding, binding.think()))
            except (ControllerError, RuleError) as fault:
                report(fault, on_fault, binding.name)
                decisions.append((binding, HOLD))
        self.thinking = None
        return decisions

    def act(self, decisions: Decisions, on_fault: OnFault | None = None) -> None:
        """Apply the decisions, and advance the world by a tick."""
        for binding, decision in decisions:
            if decision is HOLD:
                binding.hold()
            else:
                binding.act(decision)
        self.world.act(on_fault and (lambda fault: on_fault(fault.rule, fault)))
        if self.world.parts.controlled_changes:
            with reported(on_fault):
                added, removed = self._update_bindings()
                end_all(removed, on_fault)
                begin_all(added, on_fault)

    def _element_bindings(self) -> list[ElementBinding]:
        return [binding for binding in self.bindings if isinstance(binding, ElementBinding)]

    def __getstate__(self) -> dict[str, Any]:
        """Serialise the world as text for copies and pickles, because its compiled rules are closures."""
        scores = [binding.known_score for binding in self._element_bindings()]
        kept = {name: vars(self)[name] for name in ("pool", "start", "_finished", "results")}
        return {"texts": world_texts(self.world), "known_scores": scores, "kept": kept}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state["kept"], blueprint=Blueprint.from_texts(state["texts"]), _trace=None)
        self.pool.assignment.is_lenient = True
        self._build(self.blueprint, None)
        self._finished = state["kept"]["_finished"]
        for binding, score in zip(self._element_bindings(), state["known_scores"], strict=True):
            binding.known_score = score
        for each in self.bindings:
            each.resume()
