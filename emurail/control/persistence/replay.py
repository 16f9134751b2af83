"""Following a recording: without controllers to replay it, and with them to recover from a crash."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from emurail.control.assignment import BindingPolicy, ControllerAssignment, team_laws
from emurail.control.error_handling import ignore_fault
from emurail.control.interventions import INTERVENTIONS, action_of
from emurail.control.persistence.journal import BrokenJournal, Entry
from emurail.control.simulation import Simulation, Trace
from emurail.control.trials import Watch
from emurail.errors import EmurailError
from emurail.language.blueprint import Blueprint
from emurail.world.actions import Refusal
from emurail.world.laws import Team, TeamWithWaits
from emurail.world.parts import Element


class Divergence(EmurailError):
    """The world is not as the recording says that it was."""


class ReplayError(BrokenJournal):
    """An entry could not be carried out, and may have been in part."""


Load = Callable[[Blueprint, Blueprint | None], Simulation]  # Takes a world, and the start of its trials.


def uncontrolled(blueprint: Blueprint, start: Blueprint | None = None, trace: Trace | None = None) -> Simulation:
    return Simulation(blueprint, trace=trace, casting=ControllerAssignment(seats=BindingPolicy.NONE), start=start)


class Replay:
    """The recorded commands are applied. Controllers, if there are any, are asked too, so that their states follow."""

    def __init__(self, load: Load = uncontrolled, simulation: Simulation | None = None) -> None:
        self._simulation = simulation
        self._load = load
        self._teams: dict[int, Team] = {}  # By first member.
        self._waits: dict[int, list[list[int]]] = {}  # Likewise. A recording gives them only when they change.
        self._last = "at the start"
        self.ticks = 0  # How many have been followed.
        self.checked = 0  # Digests.
        self.trial = 1
        self.is_ended = False  # Whether the last entry closed its chain.

    @property
    def simulation(self) -> Simulation:
        if self._simulation is None:
            raise BrokenJournal("the recording holds no world")
        return self._simulation

    def follow(
        self, entries: Iterable[Entry], on_divergence: Callable[[Divergence], None] | None = None
    ) -> Iterator[Entry]:
        """Gives each entry once the world has been checked against it, and before it is carried out."""
        for entry in entries:
            try:
                if "world" in entry.fields:
                    self._open(entry.fields)
                if entry.is_opening:
                    self.simulation.follow_format(entry.fields["recording"])
                    self.simulation.frozen = bool(entry.fields.get("frozen", self.simulation.frozen))
                if self.simulation.digest() != entry.fields["digest"]:
                    self._diverge(entry, on_divergence)
                self.checked += 1
                yield entry
                self._carry_out(dict(entry.fields))
            except Divergence:
                raise
            except Exception as error:  # The chain is no signature: an entry can hold anything.
                cause = error if isinstance(error, EmurailError) else f"{type(error).__name__}: {error}"
                raise ReplayError(f"{entry.place}: this entry cannot be carried out. {cause}") from error

    def unbroken(self, entries: Iterable[Entry], on_break: Callable[[Entry], None]) -> Iterator[Entry]:
        """A server's journals, one after another. The world in one is taken only if it does not follow on."""
        for count, entry in enumerate(entries):
            if entry.is_opening and self._simulation and entry.fields["digest"] == self._simulation.digest():
                entry.fields.pop("world", None)
            elif entry.is_opening and count and "world" not in entry.fields:
                on_break(entry)
                return
            yield entry

    def run_to(self, entries: Iterable[Entry], tick: int | None, trial: int | None, watch: Watch | None = None) -> bool:
        """Stop at a tick, or at the end of a trial, or at a tick in a trial. False if the recording ends first.

        `watch` is given the world and the number of its trial, once for each tick of the trials that count.
        """
        watched = None
        for entry in self.follow(entries):
            if trial in (None, self.trial):
                is_its_end = entry.fields.get("do") in ("trial", "end")
                stops = self.simulation.tick == tick or bool(trial and tick is None and is_its_end)
                moment = self.trial, self.simulation.tick
                if watch and moment != watched and (stops or is_its_end or entry.fields.get("do") == "tick"):
                    watch(self.simulation.world, self.trial)
                    watched = moment
                if stops:
                    return True
        return False

    def _diverge(self, entry: Entry, on_divergence: Callable[[Divergence], None] | None) -> None:
        trial = f" of trial {self.trial}" if self.trial > 1 else ""
        divergence = Divergence(
            f"{entry.place}: tick {self.simulation.tick}{trial} is the first that differs, {self._last}. "
            f"The recording has the digest {entry.fields['digest']}, and the replay {self.simulation.digest()}."
        )
        if on_divergence is None:
            raise divergence
        on_divergence(divergence)

    def _open(self, fields: Mapping[str, Any]) -> None:
        start = Blueprint.from_texts(fields["start"]) if "start" in fields else None
        self.trial += self._simulation is not None
        self._simulation = self._load(Blueprint.from_texts(fields["world"]), start)
        self._simulation.results.load(fields.get("results", ""))
        self._last = "at the start"

    def _carry_out(self, fields: dict[str, Any]) -> None:
        kind = fields.pop("do", None)
        self.is_ended = kind == "end"
        if kind == "tick":
            self._tick(fields["commands"])
            self.ticks += 1
            self._last = "as it ends"
        elif kind not in (None, "end"):
            given = {name: value for name, value in fields.items() if name not in ("tick", "digest", "chain")}
            with suppress(Refusal):  # Then it was refused the first time too, or the next digest says otherwise.
                INTERVENTIONS[kind](**given).apply(self.simulation, ignore_fault)
            self.trial += kind == "trial"
            self._last = f'after the entry "{kind}"'

    def _tick(self, commands: Iterable[Mapping[str, Any]]) -> None:
        simulation, world = self.simulation, self.simulation.world
        simulation.think(ignore_fault)
        for command in commands:
            if "team" in command:
                self._order(command)
            elif "refused" in command:
                world.refuse(world.part(command["element"], Element), Refusal(command["refused"]))
            elif "held" in command:
                world.hold(world.part(command["element"], Element))
            else:
                world.schedule(action_of(command))
        simulation.act([], ignore_fault)

    def _order(self, command: Mapping[str, Any]) -> None:
        world = self.simulation.world
        if "members" in command:
            members = [world.part(member, Element) for member in command["members"]]
            if (laws := team_laws(world, members[0])) is None:
                raise EmurailError(f"{members[0].title} can be in no team")
            self._teams[command["team"]] = laws.team(members)
            self._waits[command["team"]] = []
        team = self._teams[command["team"]]
        if "held" in command:
            team.hold()
        else:
            team.percept()  # It notes which members obey it now.
            team.obey(team.read(command["orders"]))
        if isinstance(team, TeamWithWaits):
            waits = self._waits[command["team"]] = command.get("waits", self._waits[command["team"]])
            team.set_waits(waits)
