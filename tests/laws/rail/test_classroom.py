"""The bundled classroom: thirty trains for thirty beginners."""

import re
from collections import deque

import pytest
from fuzzers import arrive
from helpers import step

import emurail
from emurail.laws.rail.kernel.records import NOWHERE, UNREACHABLE
from emurail.laws.rail.laws import railway_of
from emurail.world.actions import Screen


class Pupil:
    """Does what the cab says, some ticks after it has said it, and knows nothing else."""

    def __init__(self, world, train, slowness):
        self.world, self.person, self.slowness = world, arrive(world), slowness
        self.heard = []
        self.typing = deque([(0, f"drive {train.label}")])

    def answers(self, text):
        if way := re.search(r"(left|straight|right) leads to", text):
            yield from [way[1]] * (f"It is set {way[1]}" not in text)
        if "Type approach to halt there" in text:
            yield "approach"
        if re.search("The brakes are on|go on|You stand at|Next journey", text):
            yield "forward"

    def take_a_turn(self):
        for event in self.world.perceptions.take(self.person):
            self.heard.append(event.text)
            self.typing += [(self.world.tick + self.slowness, line) for line in self.answers(event.text)]
        if self.typing and self.typing[0][0] <= self.world.tick:
            self.world.schedule(self.world.read(self.person, self.typing.popleft()[1]))


def classroom(**options):
    simulation = emurail.load("classroom", settings={"repeat": True}, **options)
    return simulation, railway_of(simulation.world)


def teach(simulation, pupils, ticks):
    for _ in range(ticks):
        for pupil in pupils:
            pupil.take_a_turn()
        simulation.step()


@pytest.mark.slow
def test_the_planner_keeps_all_thirty_arriving():
    trace = []
    simulation, railway = classroom(trace=lambda tick, line: trace.append(line))
    step(simulation, 5000)
    assert len(railway.fleet) == 30
    assert min(train.journeys for train in railway.fleet) >= 19
    assert simulation.metrics()["on_time"] == simulation.metrics()["arrived"]
    assert not [line for line in trace if re.search("hauled off|Deadlock", line)]


@pytest.mark.slow
def test_thirty_drivers_who_follow_the_cab_go_out_and_back_on_time():
    simulation, railway = classroom()
    pupils = [Pupil(simulation.world, train, slowness=train.handle % 7) for train in railway.fleet]
    teach(simulation, pupils, 630)
    assert [(train.journeys, train.on_time) for train in railway.fleet] == [(2, 2)] * 30
    for pupil in pupils:
        heard = "\n".join(pupil.heard)
        assert "You call at" in heard
        assert len(re.findall("is set (left|right)", heard)) >= 2
        assert not re.search("missed|hauled off", heard)


@pytest.mark.slow
@pytest.mark.parametrize("tick", [90, 170])
def test_a_driver_who_walks_away_holds_up_few_and_is_hauled_off(tick):
    trace = []
    simulation, railway = classroom(trace=lambda tick, line: trace.append(line))
    pupils = {train.label: Pupil(simulation.world, train, 2) for train in railway.fleet}
    teach(simulation, pupils.values(), tick)
    simulation.world.schedule(simulation.world.read(pupils.pop("fox").person, "stop"))
    teach(simulation, pupils.values(), 450 - tick)
    assert [line.split()[0] for line in trace if "hauled off" in line] == ["fox"]
    assert sum(train.journeys > 0 for train in railway.fleet) == 29
    assert sum(train.on_time > 0 for train in railway.fleet) >= 25


def test_no_choice_of_switches_leads_head_on_or_out_of_reach_of_a_target():
    _, railway = classroom()
    places = [working.start for train in railway.fleet for working in train.service.trips]
    for place in places:
        places += {*railway.track.exits[place].tolist()} - {NOWHERE, *places}
    ways = {(place // 4, after // 4) for place in places for after in railway.track.exits[place].tolist()}
    assert not any((end, start) in ways for start, end in ways)
    assert railway.distances[:, places].max() < UNREACHABLE


def test_the_whole_map_with_every_name_fits_a_small_terminal():
    simulation, railway = classroom()
    world, visitor = step(simulation, 150).world, arrive(simulation.world)
    lines = world.questions["map"].answer(visitor, "", Screen(80, 24)).split("\n")
    assert lines[0] == "The Lakeside Line"
    assert len(lines) < 24
    assert all(station.title in "".join(lines[1:17]) for station in railway.stations.values())
    assert max(map(len, [*lines, *world.picture(Screen())])) < 80
    assert "drive fox" in world.questions["look"].answer(visitor, "notice", Screen())
