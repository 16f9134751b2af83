"""The controller objects of a run, which last through all its trials and so can learn."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from emurail.control.controller_assignment import Assigned, ControllerAssignment
from emurail.control.controller_bindings import (
    ControllerBinding,
    ControllerKey,
    ElementBinding,
    Instances,
    TeamBinding,
    bind_controllers,
)
from emurail.control.error_handling import OnFault, reported
from emurail.control.persistence import learned_state
from emurail.control.persistence.learned_state import LearnedState, LearningFile
from emurail.errors import ControllerError
from emurail.world.world import World


class ControllerPool:
    """Makes and keeps a run's controller objects, loads what they have learnt, and freezes them.

    Args:
        assignment: Which controller each element gets.
        saved: What was learnt in the save that is being resumed.
        loaded: What `--load-learning` gave. It takes precedence over `saved`.
        frozen: True for `--freeze`, False for `--no-freeze`, and None to leave the learners as the save has them.
    """

    def __init__(
        self, assignment: ControllerAssignment, saved: LearningFile, loaded: Sequence[LearnedState], frozen: bool | None
    ) -> None:
        self.assignment = assignment
        self.freeze_option = frozen
        self.frozen = bool(saved.frozen if frozen is None else frozen)
        self.has_loaded_learning = False  # Whether any learner has started from what was learnt before.
        self._saved = {learned.key: learned for learned in saved.learned_states}  # Until their controllers are made.
        self._loaded = loaded
        self._instances: Instances = {}
        self._arguments: dict[ControllerKey, object] = {}  # The parameters and memory that each was made with.

    def empty_copy(self) -> "ControllerPool":
        """Return a pool with no controllers yet, which would make them as this one does after an edit."""
        frozen = self.frozen or self.freeze_option
        return ControllerPool(self.assignment.without_overrides(), LearningFile([], None), self._loaded, frozen)

    def bind(self, world: World) -> list[ControllerBinding]:
        """Bind controllers to the elements of a world that has just been built."""
        # Events from a save are kept only for a controller that will read them.
        inboxes, world.perceptions.inboxes = world.perceptions.inboxes, {}
        bindings = self._bind(world, self.assignment.assign(world))
        for element, inbox in world.perceptions.inboxes.items():
            inbox += inboxes.get(element, ())
        world.parts.controlled_changes.clear()
        return bindings

    def rebind(
        self, world: World, bindings: Sequence[ControllerBinding]
    ) -> tuple[list[ControllerBinding], list[ControllerBinding]]:
        """Return new bindings for the elements that have been created, and the old ones of those destroyed."""
        changed, world.parts.controlled_changes = dict.fromkeys(world.parts.controlled_changes), []
        created = [element for element in changed if element.control and world.parts.holds(element)]
        removed = [binding for binding in bindings if binding.elements[0] in changed]
        if not world.is_episodic:  # Otherwise a later trial may need the controller again.
            for binding in removed:
                key = ControllerKey.of(binding.name, binding.elements[0])
                del self._instances[key], self._arguments[key]
        return self._bind(world, self.assignment.assign_created(world, created)), removed

    def carry_over(
        self, before: Sequence[ControllerBinding], bindings: Sequence[ControllerBinding], on_fault: OnFault
    ) -> None:
        """Continue the controllers in a rebuilt world.

        A team's percept is a view of the old world, so a team controller is reset and then given its saved state.
        """
        teams = {binding.name: binding for binding in before if isinstance(binding, TeamBinding)}
        known, kept = {id(binding.controller) for binding in before}, {id(binding.controller) for binding in bindings}
        scores = {id(each.controller): each.known_score for each in before if isinstance(each, ElementBinding)}
        for binding in bindings:
            if isinstance(binding, ElementBinding):  # What it has earned since its last percept is still to be told.
                binding.known_score = scores.get(id(binding.controller), binding.known_score)
            state: Mapping[str, Any] = {}
            with reported(on_fault):
                if former := teams.get(binding.name):
                    state = copy.deepcopy(former.call(former.controller.save_state))
            with reported(on_fault):
                if binding.name in teams or id(binding.controller) not in known:
                    binding.begin()
                if state:
                    binding.load_state(state)
        learners = self.learners
        self._instances = {key: each for key, each in self._instances.items() if id(each) in kept or key in learners}

    def _bind(self, world: World, assigned: Assigned) -> list[ControllerBinding]:
        self._drop_outdated(assigned)
        known = {
            ControllerKey.of(plugin.name, element) for element, plugin in assigned.items()
        } & self._instances.keys()
        bindings = bind_controllers(world, assigned, self._instances)
        for binding in bindings:
            key, controller = ControllerKey.of(binding.name, binding.elements[0]), binding.controller
            controller.trace = world.trace
            if key not in known and learned_state.learns(controller):
                # An object that its owner has frozen stays so. One that an earlier run froze does not.
                if self.frozen or self.freeze_option is False or controller._frozen_by_run:
                    controller.frozen = controller._frozen_by_run = self.frozen
                saved = self._saved.pop(key, None)
                if learned := learned_state.learned_state_for(key, self._loaded) or saved:
                    learned_state.load_learned(key, controller, learned)
                    self.has_loaded_learning = True
        return bindings

    def set_frozen(self, frozen: bool) -> None:
        """Freeze or unfreeze the learners, and those that are made later."""
        self.frozen = frozen
        for controller in self.learners.values():
            controller.frozen = controller._frozen_by_run = frozen

    def _drop_outdated(self, assigned: Assigned) -> None:
        """Discard the controllers whose parameters have been edited. Their replacements inherit their learning."""
        for element, plugin in assigned.items():
            key, arguments = ControllerKey.of(plugin.name, element), (element.parameters, plugin.memory)
            if (
                self._arguments.get(key, arguments) != arguments
                and (former := self._instances.pop(key, None))
                and learned_state.learns(former)
            ):
                self._saved[key] = learned_state.learned_state_of(key, former)
            self._arguments[key] = arguments

    @property
    def learners(self) -> Instances:
        return {key: controller for key, controller in self._instances.items() if learned_state.learns(controller)}

    @property
    def is_frozen_untrained(self) -> bool:
        """Whether there are learners, and they are frozen with nothing loaded into any of them."""
        return self.frozen and bool(self.learners) and not self.has_loaded_learning

    def frozen_notice(self) -> str | None:
        """Return a warning if the learners are frozen by the save or before any training, and otherwise None."""
        if self.frozen and self.learners and self.freeze_option is None:
            return "The learners are frozen, as they were in the save. --no-freeze lets them learn."
        if self.is_frozen_untrained:
            return "The learners are frozen before they have learnt anything. --load-learning gives them a start."
        return None

    def check_learning_options(self) -> None:
        """Raise `ControllerError` if `--load-learning` or `--freeze` was given and no controller can use it."""
        names = {key.controller for key in self.learners}
        if self._loaded and not any(learned_state.learned_states_of(name, self._loaded) for name in names):
            name = self._loaded[0].key.controller
            raise ControllerError(f"{name} learnt this, and controls nothing here. Add --controller {name}")
        if self.freeze_option and not names:
            raise ControllerError("no controller here learns, so there is none to freeze")

    def learned_states(self, on_fault: Callable[[ControllerError], None] | None = None) -> list[LearnedState]:
        """Return what each learner has learnt, including replaced ones, so that no save loses it.

        With `on_fault`, a learner whose state cannot be saved is reported and left out.
        """
        learned_states = []
        for key, controller in self.learners.items():
            try:
                learned_states.append(learned_state.learned_state_of(key, controller))
            except ControllerError as fault:
                if on_fault is None:
                    raise
                on_fault(fault)
        return [*learned_states, *self._saved.values()]
