"""Laws in text that read and affect a railway."""

import pytest
from helpers import Script, finish, load_text, step, write

import emurail
from emurail.laws.rail.display import status_text

LINE = """
WORLD { LAWS rail  LIMIT 100  ATTRIBUTES { log "" } }
ZONE line {
  MAP "╶──────────╴"
  STATION west { PLATFORM 0,1 }  STATION mid { PLATFORM 0,5 }  STATION east { PLATFORM 0,10 }
  TRAIN goods { START west  TARGET east  DEADLINE 11  CONTROL greedy }
}
"""


def arrival(laws, **options):
    return finish(load_text(LINE + laws, **options))["makespan"]


@pytest.mark.parametrize(
    ("change", "tick"),
    [
        ("line.slowness = 1", 11),
        ("line.slowness = 2", 20),
        ("world.slowness = 3", 27),
        ("goods.slowness = 2", 20),
        ("mid.slowness = 10", 14),
        ("goods.broken = 5", 14),
    ],
)
def test_a_rule_slows_or_breaks_a_train(change, tick):
    assert arrival(f"SETUP {{ SET ({change}) }}") == tick


CLOSURE = 'SETUP { TEMPORARILY { FOR 30  SET (part("0,7").closed = true) } }'


def test_the_planner_keeps_a_train_off_the_line_until_its_only_way_opens():
    simulation = step(load_text(LINE + CLOSURE, controller="planner"), 20)
    assert simulation.part("goods").location is None
    assert finish(simulation)["makespan"] == 40


def test_a_train_waits_before_closed_track_until_it_opens():
    simulation = step(load_text(LINE + CLOSURE, controller="greedy"), 20)
    assert simulation.part("goods").location.position == (0, 6)
    assert status_text.why(simulation.part("goods")) == "Goods is held, as the track at 0,7 is closed."
    simulation.save("save")
    assert finish(simulation)["makespan"] == finish(emurail.load("save"))["makespan"] == 33


def test_a_plan_over_track_that_a_rule_has_closed_is_traced_as_a_guess():
    told = []
    options = {"settings": {"limit": 1000}, "trace": lambda tick, line: told.append(line)}
    finish(load_text(LINE + CLOSURE, controller="planner", **options))
    assert next(line for line in told if line.startswith("plan:")).endswith("on a guess at when closed track opens")


def test_a_slip_for_an_attribute_that_the_laws_heed_gets_a_warning():
    (warning,) = load_text(LINE + CLOSURE.replace(".closed", ".close")).blueprint.warnings
    assert "Did you mean closed?" in str(warning)
    assert not load_text(LINE + CLOSURE.replace(".closed", ".painted")).blueprint.warnings


def test_a_value_that_the_kernel_cannot_take_is_refused():
    with pytest.raises(emurail.EmurailError, match=r"world\.emud:8:\d+: SETUP failed.*slowness is a whole number"):
        arrival("SETUP { SET (line.slowness = 1/2) }")


def test_reactions_hear_of_a_trains_journey():
    laws = """SCHEDULE { AT 4  DO breakdown  ON goods  FOR 3 }
    REACTION a { ON departure  SET (world.log += "left {station} for {actor.target}; ") }
    REACTION b { ON breakdown  SET (world.log += "broke for {ticks} at {actor.location.column}; ") }
    REACTION c { ON repair  SET (world.log += "is {actor.state}; ") }
    REACTION d { ON arrival  SET (world.log += "{late} late at {station}") }"""
    simulation = step(load_text(LINE + laws, settings={"repeat": True}), 15)
    assert (
        simulation.part("void").attributes["log"] == "left west for east; broke for 3 at 2; is moving; 3 late at east"
    )


def test_a_behaviour_drives_a_train_which_has_an_action_of_its_own():
    laws = """ACTION whistle { REWARD 5 }
    BEHAVIOUR keen { RULE { WHEN (distance == 4)  DO whistle }  RULE { DO forward } }"""
    simulation = load_text(LINE + laws, controller="keen", settings={"goods.skills": "common, whistle"})
    assert finish(simulation)["on_time"] == 1
    assert simulation.scores() == {"goods": 5}


def junction_with(bystander, **settings):
    emurail.load("junction", settings=settings).save("junction")
    write("junction/more.emud", f"ELEMENT ada {{ CAPACITY 2  PERCEIVES sight, sound  LOCATION {bystander} }}")


def test_the_junctions_tannoy_is_heard_in_the_hall():
    junction_with("hall")
    finish(emurail.load("junction/", controller={"ada": (ada := Script())}))
    assert "The tannoy crackles: the Curlew has arrived on time." in ada.heard


def test_the_junctions_fog_delays_the_hills_for_a_while():
    junction_with("box")
    ada = Script(*[None] * 40, "fog", "fog")
    clear, foggy = emurail.load("junction"), emurail.load("junction/", controller={"ada": ada})
    finish(clear), finish(foggy)
    assert foggy.part("curlew")["entered"] > clear.part("curlew")["entered"] + 10
    assert [text for text in ada.heard if "og" in text][:3] == [
        "Fog comes down on the hills. Trains there creep.",
        "The hills are in fog already.",
        "The fog lifts from the hills.",
    ]


def test_the_junctions_trains_carry_what_is_sent():
    junction_with("buffet")
    simulation = emurail.load(
        "junction/", controller={"ada": Script("take bun", "hall", "platform", "send bun to harbour")}
    )
    assert step(simulation, 40).part("parcel").location is simulation.part("rambler").inside
    finish(simulation)
    assert simulation.part("parcel").location is simulation.part("tarn")
    assert simulation.part("bun").location is simulation.part("harbour")
