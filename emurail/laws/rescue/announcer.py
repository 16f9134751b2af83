"""Reporting what a tick has changed, to guides and onlookers and to the world's reactions."""

from emurail.laws.rescue import text_display
from emurail.laws.rescue.arena import Arena
from emurail.laws.rescue.kernel.records import NOBODY
from emurail.laws.rescue.parts import Rescuer, Victim
from emurail.laws.rescue.senses import Sighting, sightings
from emurail.laws.rescue.visibility import is_restricted
from emurail.laws.text import sentence
from emurail.world.perception import SOUND

HAPPENINGS = {"rescue": ["zone"]}


class RescueAnnouncer:
    """Takes a snapshot when it is made, before a tick's motion. `tell` then reports what has changed since."""

    def __init__(self, arena: Arena) -> None:
        self.arena, self.world = arena, arena.world
        self._victims, self._energies = self._victims_now(), arena.arrays.rescuers["energy"][0].tolist()
        guided = (rescuer for rescuer in arena.rescuers if rescuer in self.world.drivers)
        self._in_sight = {rescuer: {each.thing for each in self._victims_seen(rescuer)} for rescuer in guided}

    def _victims_now(self) -> list[tuple[int, bool]]:
        victims = self.arena.arrays.victims[0]
        return list(zip(victims["leader"].tolist(), victims["saved"].tolist(), strict=True))

    def _victims_seen(self, rescuer: Rescuer) -> list[Sighting]:
        return [each for each in sightings(self.arena, rescuer) if each.kind is Victim]

    def _tell(self, index: int, text: str) -> None:
        if index != NOBODY:
            rescuer = self.arena.rescuers[index]
            is_guided = rescuer in self.world.drivers and rescuer is not self.world.player
            self.world.perceptions.tell(self.world.drivers[rescuer] if is_guided else rescuer, sentence(text))

    def tell(self) -> None:
        arena = self.arena
        for rescuer, known in self._in_sight.items():
            for seen in self._victims_seen(rescuer):
                if seen.thing and seen.thing not in known and seen.thing["leader"] != rescuer.index:
                    self._tell(rescuer.index, f"You spot {text_display.sighted(arena, seen)}.")
        for index, now in enumerate(arena.arrays.rescuers["energy"][0].tolist()):
            if self._energies[index] and not now:
                self._tell(index, "Your energy has run out.")
                if arena.rescuers[index] in self.world.drivers or not is_restricted(arena):
                    self.world.publish(sentence(f"{arena.rescuers[index].title} has run out of energy."))
        for victim, (led_by, was_saved), (leader, is_saved) in zip(
            arena.all(Victim), self._victims, self._victims_now(), strict=True
        ):
            if is_saved and not was_saved:
                self._rescued(victim, led_by)
            elif leader != led_by:
                self._tell(led_by, f"{victim.title} no longer follows you.")
                self._tell(
                    leader, f"{victim.title} follows you, and needs {text_display.safe_zone_of(arena, victim).title}."
                )

    def _rescued(self, victim: Victim, leader: int) -> None:
        world, zone = self.world, text_display.safe_zone_of(self.arena, victim)
        self._tell(leader, f"You have brought {victim.title} to safety.")
        text = sentence(f"{victim.title} has reached {zone.title}. {text_display.progress(self.arena)}")
        world.perceptions.emit(world.entrance, SOUND, text)
        world.publish(text)
        if world.trace:
            world.trace(text)
        world.happen("rescue", victim, zone=zone)
