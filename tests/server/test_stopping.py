"""A driver's `stop` acts in the next tick, whatever they have typed before it."""

import re

import pytest
from helpers import line, train, write
from live_server import enrol

LONG = line(train("a", "0,1", "0,900", "HEADING east"), drawing="╶" + "─" * 900 + "╴")


def place_of(observer):
    return re.search(r"\d+,\d+", observer.say("status a", r"Tick \d+.*heading"))[0]


@pytest.mark.parametrize(
    ("ahead", "stop"), [("forward\n" * 8, "stop"), ("f\nwait\napproach\nrun\n", "sto"), ("alias x stop\nleft\n", "x")]
)
@pytest.mark.parametrize("is_busy", [False, True])
def test_stop_goes_before_the_commands_that_wait_and_the_train_stays_stopped(serve, ahead, stop, is_busy):
    enrol(Tess="operator")
    server = serve(write("long.emud", LONG), "--state", "state", "--paused")
    tess, pat = server.sign_in("Tess"), server.visit("Pat")
    pat.say(f"drive a\nforward\nwait {9 if is_busy else 1}", "Noted.*Noted.*Noted")
    tess.say("step 4", "paused at tick 4")
    before = place_of(tess)
    pat.say(f"{ahead}{stop}\ni", "You carry")
    tess.say("step", "paused at tick 5")
    pat.expect("Brakes on")
    tess.say("step 20", "paused at tick 25")
    assert place_of(tess) == before
    assert ("Dropped from your waiting commands: forward (8 times)." in pat.text) == (stop == "stop")


@pytest.mark.parametrize("between", ["status\n", "forward\n" * 150])
def test_stop_does_not_wait_behind_a_question_or_a_full_queue(serve, between):
    pat = serve(write("long.emud", LONG), tick=0.5).visit("Pat")
    pat.say("drive a", "The brakes are on")
    pat.say("forward\n" * 40 + between, "Forward")
    assert pat.say("stop", "Brakes on").count("Forward") < 20


def test_a_script_that_is_sent_before_the_train_is_taken_runs_in_order(serve):
    pat = serve(write("long.emud", LONG)).visit("Pat")
    pat.say("drive a\nstatus\nforward\nwait 5\nstop", "Forward.*You wait.*Brakes on")
    assert "Dropped" not in pat.text


def test_stop_keeps_the_orders_that_wait_for_other_trains(serve):
    pat = serve("crosslink", tick=0.2).visit("Pat")
    pat.say("dispatch north\ndrive w6", "The brakes are on")
    assert "Dropped from your waiting commands: run." in pat.say("wait 9\nrun n6\nrun\nstop", "N6: run")
