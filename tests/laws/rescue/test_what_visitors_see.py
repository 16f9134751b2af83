"""What the page and the text map show of the arena, to guides and to others."""

import re

import pytest
from fuzzers import arrive
from helpers import load_text, step

import emurail
from emurail.laws.rescue.laws import arena_of
from emurail.laws.rescue.parts import SafeZone, Victim
from emurail.laws.rescue.senses import things_in_sight
from emurail.views.page_frames import FrameBuilder, encode
from emurail.world.actions import Screen

WOOD = """
WORLD { LAWS rescue  LIMIT 100  ENTRANCE camp }
ROOM camp { }
RESCUER ann { NAME "Ann"  AT 0, 0 }
RESCUER bob { NAME "Bob"  AT 0.35, 0 }
RESCUER cy { NAME "Cy"  AT -0.7, -0.7  ENERGY 0.005 }
VICTIM hid { NAME "Hid"  AT -0.8, -0.7 }
SAFE-ZONE hut { AT 0.7, 0.7 }
"""


def guided(simulation, rescuer=""):
    """A visitor who has taken a rescuer, and the builder of the pages' frames."""
    world, frames = simulation.world, FrameBuilder()
    frames.aim(world)
    person = arrive(world)
    world.schedule(world.read(person, f"guide {rescuer}"))
    simulation.step()
    return person, frames


def parts_in(frame):
    return {figure.part for figure in frame["figures 0"].values() if figure.part}


def test_visitors_see_only_what_the_guided_rescuer_observes_and_operators_see_all():
    simulation = emurail.load("rescue")
    (person, frames), arena = guided(simulation), arena_of(simulation.world)
    for _ in range(40):
        observed = {arena.rescuers[0], *things_in_sight(arena, arena.rescuers[0]), *arena.all(SafeZone)}
        assert parts_in(frames.frame(sees_all=False)) == {thing.id for thing in observed}
        assert len(parts_in(frames.frame(sees_all=True))) == len(arena.things)
        simulation.step()
    simulation.world.release(person)
    assert len(parts_in(frames.frame(sees_all=False))) == len(arena.things)


def test_no_line_board_event_or_detail_gives_away_what_is_not_observed():
    simulation = load_text(WOOD)
    person, frames = guided(simulation, "ann")
    hid, bob = simulation.part("hid"), simulation.part("bob")
    assert "%" not in simulation.world.questions["look"].answer(person, "bob", Screen())
    assert "%" not in encode(frames.details(bob.id, False))
    step(simulation, 6)
    frame = frames.frame(sees_all=False)
    assert hid["leader"] == 2 and simulation.part("cy")["energy"] == 0
    assert not frame["shapes 0"]["leads"].outlines and not frame["news"]
    assert [row.cells[1:3] for row in frame["boards"]["0"].rows[1:]] == [["", ""]] * 2
    assert sum(figure.glyph == "range" for figure in frame["figures 0"].values()) == 1
    assert frames.details(hid.id, False)["lines"] == ["Hid is out of every guided rescuer's sight."]


def test_the_layout_of_a_new_trial_is_hidden_until_its_guides_are_back():
    world, frames = emurail.load("rescue").world, FrameBuilder()
    frames.aim(world)
    assert len(parts_in(frames.frame(sees_all=False))) == 32
    arrive(world)
    assert parts_in(frames.frame(sees_all=False)) == {zone.id for zone in arena_of(world).all(SafeZone)}


@pytest.mark.parametrize("seed", range(5))
def test_a_victim_has_one_number_on_the_page_on_the_text_map_and_in_words(seed):
    world = emurail.load("rescue", seed=seed).world
    figures, victims = world.views()[0].moment().figures, arena_of(world).all(Victim)
    assert [f"victim {figures[str(each.id)].symbol}" for each in victims] == [each.title for each in victims]
    *picture, _, needs = world.questions["map"].answer(arrive(world), "", Screen()).splitlines()
    assert sorted(map(int, re.findall(r"v(\d+)", "\n".join(picture)))) == list(range(12))
    assert all(re.search(rf"\[{each['type']}\]:[ v\d]* v{each.index}\b", needs) for each in victims)


def test_a_victim_with_a_name_is_drawn_by_that_name():
    simulation = load_text(WOOD)
    figure = simulation.world.views()[0].moment().figures[str(simulation.part("hid").id)]
    assert (figure.symbol, figure.caption) == ("", "Hid")
