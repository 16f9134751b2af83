"""Worlds with laws of their own, on telnet."""

import re

import pytest
from helpers import write

import emurail


@pytest.mark.parametrize("pace", [["--turns"], []])
def test_a_person_plays_the_wumpus_world_and_gets_the_score(serve, pace):
    ada = serve("wumpus", *pace).visit("Ada")
    ada.say("help shoot", "shoot: Shoot your one arrow")
    ada.say("shoot", "The arrow flies east")
    ada.say("status", "Score -11, arrows 0")
    ada.say("take gold", "You lack the skill to take")
    ada.say("climb", r"climbed out with no gold\. The trial is over\.\s+Score -12, gold 0, died 0.*A new trial begins")
    ada.say("status", "Arrows 1")


@pytest.mark.parametrize(
    ("world", "line", "answer"),
    [
        ("woods1", "n", "Around you|found food"),
        ("woods2", "move south", "Around you|found food"),
        ("maze4", "west", "Around you|found food"),
        ("santa-fe", "move", "You eat a pellet: 1 so far.*There is food ahead"),
        ("office", "brew", "Coffee is ready"),
    ],
)
def test_each_world_can_be_played(serve, world, line, answer):
    serve(world, "--turns").visit("Ada").say(line, answer)


def test_by_turns_time_passes_only_with_commands_and_a_resumed_trial_is_the_same(serve):
    server = serve("santa-fe", "--turns")
    ada = server.visit("Ada")
    ada.say("move\r\nmove\r\nlook\r\nmap\r\nstatus", "Tick 2.*Score 2")
    server.stop()
    ada = serve("santa-fe", "--turns").visit("ada")
    ada.say("move\r\nstatus", "Tick 3.*Score 3")


def test_others_watch_and_take_over_when_the_player_goes(serve):
    server = serve("santa-fe", "--turns")
    ada, bob = server.visit("Ada"), server.visit("Bob")
    bob.say("move", "You are watching")
    bob.say("play", "Ada is playing")
    bob.say("say go on", "You say")
    ada.say("move", 'Bob says, "go on".*You eat')
    bob.expect("You eat a pellet")
    ada.say("quit")
    bob.expect("Ada has gone.*pellet: 5 so far")
    bob.say("play", "You take over.*A new trial begins")
    bob.say("status", "Tick 0")


def test_a_served_learner_learns_from_trial_to_trial_and_its_save_knows_the_way(serve):
    server = serve("woods1", tick=0.001)
    ada = server.visit("Ada")
    ada.say("watch", "You watch qlearning")
    for _ in range(200):
        ada.expect("The trial is over")
    server.stop()
    simulation = emurail.load("woods1", learnt="saves/woods1/000001", frozen=True)
    for seed in range(30):
        simulation.reset(seed)
        simulation.step(), simulation.step()
        assert simulation.ended == "the animat found food"


def test_a_rule_that_fails_is_logged_and_the_world_goes_on(serve):
    text = 'WORLD { } ROOM hall { } ACTION divide { ARGUMENT n { TAKES number }  TELL "{6 / n}" }'
    server = serve(write("sums.emud", text))
    ada = server.visit("Ada")
    ada.say("divide 0\r\ndivide 4", "its rule has failed.*1.5")
    server.await_log(r"sums\.emud:1:\d+: ACTION divide failed at tick \d+: 6 cannot be divided by zero")


def test_what_a_visitor_types_is_never_an_expression(serve):
    ada = serve("office").visit("{tick}")
    assert re.search(r'You shout, "\{1 \+ 1\}"', ada.say("shout {1 + 1}", r'You shout, ".*"'))


def test_a_railway_whose_rules_end_trials_carries_its_visitors_into_the_next(serve):
    text = """WORLD { LAWS rail }
    ZONE z { MAP "╶─────╴"  STATION halt { PLATFORM 0,1 }  TRAIN goods { START halt  TARGET 0,5 } }
    ACTION resign { END "{actor} resigned" }"""
    ada = serve(write("line.emud", text)).visit("Ada")
    ada.say("drive goods", "The cab")
    ada.say("resign", "Ada resigned.*A new trial begins.*Halt")
    ada.say("drive goods", "The cab")


def test_a_rule_that_fails_as_people_come_in_keeps_nobody_out(serve):
    text = """WORLD { }  ROOM hall { NAME "The hall" }  ACTION win { END "{actor} won" }
    REACTION greet { ON entering  WHEN (1 / 0)  TELL "Hello." }"""
    ada = serve(write("hall.emud", text)).visit("Ada")
    ada.say("win", "A new trial begins.*The hall")


def test_after_a_resume_the_trial_waits_for_its_player(serve):
    server = serve("wumpus", "--turns")
    server.visit("Ada").say("shoot", "The arrow flies")
    server.stop()
    server = serve("wumpus", "--turns")
    server.visit("Bo").say("shoot", "You are watching")
    server.visit("Ada").say("status", "arrows 0")
