"""Following a recording: without controllers to replay it, and with them to recover from a crash."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from emurail.control.controller_assignment import BindingPolicy, ControllerAssignment, team_laws
from emurail.control.error_handling import ignore_fault
from emurail.control.interventions import INTERVENTIONS, action_of
from emurail.control.persistence.journal import BrokenJournal, Entry
from emurail.control.runtime import Trace
from emurail.control.simulation import Simulation
from emurail.control.trials import Watch
from emurail.errors import EmurailError
from emurail.language.blueprint import Blueprint
from emurail.world.actions import Refusal
from emurail.world.clock import Clock
from emurail.world.laws import Team, TeamWithPlans
from emurail.world.parts import Element


class Divergence(EmurailError):
    """The replayed world's digest differs from the recorded one."""


class ReplayError(BrokenJournal):
    """An entry could not be applied. It may have been applied in part."""


Load = Callable[[Blueprint, Blueprint | None], Simulation]  # Takes a world, and the start of its trials.


def uncontrolled(blueprint: Blueprint, start: Blueprint | None = None, trace: Trace | None = None) -> Simulation:
    """Load a world without making any of its controllers."""
    return Simulation(blueprint, trace=trace, assignment=ControllerAssignment(policy=BindingPolicy.NONE), start=start)


class Replay:
    """Applies a recording's entries to a simulation, and checks each digest.

    If the simulation has controllers, they are asked in each tick so that their states keep up, but it is the recorded
    commands that are applied.
    """

    def __init__(self, load: Load = uncontrolled, simulation: Simulation | None = None) -> None:
        self._simulation = simulation
        self._load = load
        self._teams: dict[int, Team] = {}  # By first member.
        self._waits: dict[int, list[list[int]]] = {}  # By first member. A recording gives them only when they change.
        self._last = "at the start"
        self.ticks = 0  # How many ticks have been replayed.
        self.checked = 0  # How many digests have been checked.
        self.trial = 1
        self.is_ended = False  # Whether the last entry closed its chain.

    @property
    def simulation(self) -> Simulation:
        if self._simulation is None:
            raise BrokenJournal("the recording holds no world")
        return self._simulation

    @property
    def clock(self) -> Clock | None:
        """The clock of the recorded world. None if it has none, or is not loaded yet."""
        return self._simulation.world.clock if self._simulation else None

    def follow(
        self, entries: Iterable[Entry], on_divergence: Callable[[Divergence], None] | None = None
    ) -> Iterator[Entry]:
        """Apply entries one by one. Each is yielded after its digest is checked, and before it is applied."""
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
                self._apply(dict(entry.fields))
            except Divergence:
                raise
            except Exception as error:  # The chain is no signature: an entry can hold anything.
                cause = error if isinstance(error, EmurailError) else f"{type(error).__name__}: {error}"
                raise ReplayError(f"{entry.place}: this entry cannot be carried out. {cause}") from error

    def unbroken(self, entries: Iterable[Entry], on_break: Callable[[Entry], None]) -> Iterator[Entry]:
        """Yield the entries of a server's consecutive journals, and stop with `on_break` at a gap.

        The world in an opening entry is loaded only if the replay has not already reached that state.
        """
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
                ends_trial = entry.fields.get("do") in ("trial", "end")
                stops = self.simulation.tick == tick or bool(trial and tick is None and ends_trial)
                moment = self.trial, self.simulation.tick
                if watch and moment != watched and (stops or ends_trial or entry.fields.get("do") == "tick"):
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
        if self._simulation is not None:
            self.trial += 1
        self._simulation = self._load(Blueprint.from_texts(fields["world"]), start)
        self._simulation.results.load(fields.get("results", ""))
        self._last = "at the start"

    def _apply(self, fields: dict[str, Any]) -> None:
        kind = fields.pop("do", None)
        self.is_ended = kind == "end"
        if kind == "tick":
            self._tick(fields["commands"])
            self.ticks += 1
            self._last = "as it ends"
        elif kind not in (None, "end"):
            given = {name: value for name, value in fields.items() if name not in ("tick", "digest", "chain")}
            with suppress(Refusal):  # Then it was refused the first time too, or the next digest says otherwise.
                INTERVENTIONS[kind](**given).apply(self.simulation.runtime, ignore_fault)
            if kind == "trial":
                self.trial += 1
            self._last = f'after the entry "{kind}"'

    def _tick(self, commands: Iterable[Mapping[str, Any]]) -> None:
        simulation, world = self.simulation, self.simulation.world
        simulation.think(ignore_fault)
        for command in commands:
            if "team" in command:
                self._command_team(command)
            elif "refused" in command:
                world.refuse(world.part(command["element"], Element), Refusal(command["refused"]))
            elif "held" in command:
                world.hold(world.part(command["element"], Element))
            else:
                world.schedule(action_of(command))
        simulation.act([], ignore_fault)

    def _command_team(self, command: Mapping[str, Any]) -> None:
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
        if isinstance(team, TeamWithPlans):
            waits = self._waits[command["team"]] = command.get("waits", self._waits[command["team"]])
            team.set_waits(waits)
            team.set_plans(command.get("plans", ()))
