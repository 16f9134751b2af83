"""The answers to the commands `look`, `rescuers`, `status` and `map`."""

from dataclasses import replace

from emurail.laws.name_matching import best_matches, pick, without_preposition
from emurail.laws.rescue import status_text, text_map
from emurail.laws.rescue.arena import Arena
from emurail.laws.rescue.senses import nearest_called, things_in_sight
from emurail.world.actions import Question, Refusal, Screen
from emurail.world.parts import Element
from emurail.world.perception import printable


class Questions:
    """Answers a guide with only what their rescuer observes, and anyone else with everything."""

    def __init__(self, arena: Arena) -> None:
        self.arena, self.world = arena, arena.world
        self._usual_look = self.world.questions["look"]
        self.all = [
            replace(self._usual_look, answer=self._look),
            Question("rescuers", "rescuers", "List the rescuers.", self._rescuers, drawn=True),
            Question("status", "status", "How the search stands, and your rescuer.", self._status),
            Question("map", "map", "Draw the arena, or what your rescuer sees.", self._map, ("m",), drawn=True),
        ]

    def _look(self, asker: Element, said: str, screen: Screen) -> str:
        arena = self.arena
        called = without_preposition(said, ["at"], arena.things)
        if not best_matches(called, arena.things):
            return self._usual_look.answer(asker, said, screen)
        if rescuer := arena.rescuer_of(asker):
            thing = nearest_called(arena, called, [*things_in_sight(arena, rescuer), rescuer])
        else:
            thing = pick(called, arena.things)
        if thing is None:
            raise Refusal(f"You see no {printable(called)[:40]} from here.")
        return status_text.about(arena, thing)

    def _rescuers(self, asker: Element, said: str, screen: Screen) -> str:
        return "\n".join(status_text.roster(self.arena, is_told_all=self.arena.rescuer_of(asker) is None))

    def _status(self, asker: Element, said: str, screen: Screen) -> str:
        lines = [f"Tick {self.world.tick}. {status_text.progress(self.arena)}"]
        if rescuer := self.arena.rescuer_of(asker):
            lines += [*status_text.status(self.arena, rescuer), f"Score {rescuer.score:z,.1f}."]
        return "\n".join(lines)

    def _map(self, asker: Element, said: str, screen: Screen) -> str:
        arena, rescuer = self.arena, self.arena.rescuer_of(asker)
        if screen.spoken:
            everything = (status_text.about(arena, thing) for thing in arena.things)
            return "\n".join(status_text.surroundings(arena, rescuer) if rescuer else everything)
        if rescuer:
            return "\n".join(text_map.view(arena, rescuer, screen))
        return self.world.recall(("arena", screen), lambda: "\n".join(text_map.overview(arena, screen)))
