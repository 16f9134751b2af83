"""The controllers of a run. They live through all its trials, and so can learn."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from emurail.control.assignment import Assigned, ControllerAssignment
from emurail.control.bindings import ControllerBinding, ControllerKey, Instances, TeamBinding, bind_controllers
from emurail.control.error_handling import OnFault, reported
from emurail.control.persistence import learned_state
from emurail.control.persistence.learned_state import LearnedState, LearningFile
from emurail.errors import ControllerError
from emurail.world.world import World


class ControllerPool:
    """`saved` is what was learnt in the save that is resumed. `loaded` comes from elsewhere, and goes before it.

    `frozen` is True for `--freeze`, False for `--no-freeze`, and None to leave the learners as the save has them.
    """

    def __init__(
        self, casting: ControllerAssignment, saved: LearningFile, loaded: Sequence[LearnedState], frozen: bool | None
    ) -> None:
        self.casting = casting
        self.freeze_option = frozen
        self.frozen = bool(saved.frozen if frozen is None else frozen)
        self.has_taught = False  # Whether any learner has started from what was learnt before.
        self._saved = {lesson.post: lesson for lesson in saved.lessons}  # Until their controllers are made.
        self._loaded = loaded
        self._hired: Instances = {}
        self._terms: dict[ControllerKey, object] = {}  # What each was made with.

    def seat(self, world: World) -> list[ControllerBinding]:
        # Events from a save are kept only for a controller that will read them.
        inboxes, world.perceptions.inboxes = world.perceptions.inboxes, {}
        seats = self._seat(world, self.casting.cast(world))
        for element, inbox in world.perceptions.inboxes.items():
            inbox += inboxes.get(element, ())
        world.parts.recast.clear()
        return seats

    def reseat(
        self, world: World, seats: Sequence[ControllerBinding]
    ) -> tuple[list[ControllerBinding], list[ControllerBinding]]:
        """The seats of the elements that have been made, and of those that have been destroyed."""
        changed, world.parts.recast = dict.fromkeys(world.parts.recast), []
        come = [element for element in changed if element.control and world.parts.holds(element)]
        gone = [seat for seat in seats if seat.elements[0] in changed]
        for seat in gone if not world.is_episodic else ():  # Otherwise a later trial may have it again.
            post = ControllerKey.of(seat.name, seat.elements[0])
            del self._hired[post], self._terms[post]
        return self._seat(world, self.casting.cast_newcomers(world, come)), gone

    def take_over(
        self, before: Sequence[ControllerBinding], seats: Sequence[ControllerBinding], on_fault: OnFault
    ) -> None:
        """Go on in a revised world. A team's percept is a view of the old one, so a team goes by its saved state."""
        teams = {seat.name: seat for seat in before if isinstance(seat, TeamBinding)}
        known, kept = {id(seat.controller) for seat in before}, {id(seat.controller) for seat in seats}
        for seat in seats:
            state: Mapping[str, Any] = {}
            with reported(on_fault):
                if former := teams.get(seat.name):
                    state = copy.deepcopy(former.call(former.controller.save_state))
            with reported(on_fault):
                if seat.name in teams or id(seat.controller) not in known:
                    seat.begin()
                if state:
                    seat.call(seat.controller.load_state, state)
        learners = self.learners
        self._hired = {post: each for post, each in self._hired.items() if id(each) in kept or post in learners}

    def _seat(self, world: World, cast: Assigned) -> list[ControllerBinding]:
        self._dismiss_the_outdated(cast)
        known = {ControllerKey.of(plugin.name, element) for element, plugin in cast.items()} & self._hired.keys()
        seats = bind_controllers(world, cast, self._hired)
        for seat in seats:
            post, controller = ControllerKey.of(seat.name, seat.elements[0]), seat.controller
            controller.trace = world.trace
            if post not in known and learned_state.learns(controller):
                # An object that its owner has frozen stays so. One that an earlier run froze does not.
                if self.frozen or self.freeze_option is False or controller._frozen_by_run:
                    controller.frozen = controller._frozen_by_run = self.frozen
                saved = self._saved.pop(post, None)
                if lesson := learned_state.learned_state_for(post, self._loaded) or saved:
                    learned_state.load_learned(post, controller, lesson)
                    self.has_taught = True
        return seats

    def set_frozen(self, frozen: bool) -> None:
        """Freeze or unfreeze the learners, and those that are made later."""
        self.frozen = frozen
        for controller in self.learners.values():
            controller.frozen = controller._frozen_by_run = frozen

    def _dismiss_the_outdated(self, cast: Assigned) -> None:
        """A builder may change a controller's parameters. What it has learnt goes to its successor."""
        for element, plugin in cast.items():
            post, terms = ControllerKey.of(plugin.name, element), (element.parameters, plugin.memory)
            if (
                self._terms.get(post, terms) != terms
                and (former := self._hired.pop(post, None))
                and learned_state.learns(former)
            ):
                self._saved[post] = learned_state.learned_state_of(post, former)
            self._terms[post] = terms

    @property
    def learners(self) -> Instances:
        return {post: controller for post, controller in self._hired.items() if learned_state.learns(controller)}

    def check_learners(self) -> None:
        """See that what was asked of learners has not gone unheeded."""
        names = {post.controller for post in self.learners}
        if self._loaded and not any(learned_state.learned_states_of(name, self._loaded) for name in names):
            name = self._loaded[0].post.controller
            raise ControllerError(f"{name} learnt this, and controls nothing here. Add --controller {name}")
        if self.freeze_option and not names:
            raise ControllerError("no controller here learns, so there is none to freeze")

    def lessons(self, on_fault: Callable[[ControllerError], None] | None = None) -> list[LearnedState]:
        """What a controller learnt before it was replaced is among them, so that no save loses it."""
        lessons = []
        for post, controller in self.learners.items():
            try:
                lessons.append(learned_state.learned_state_of(post, controller))
            except ControllerError as fault:
                if on_fault is None:
                    raise
                on_fault(fault)
        return [*lessons, *self._saved.values()]
