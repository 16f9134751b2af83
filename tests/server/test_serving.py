import os
import re
import signal
import socket
import struct
from pathlib import Path

import pytest
from helpers import LOOP, command, edited, line, train, write

import emurail
from emurail.server.net.line_reader import LineReader, typed

SIDING = """
WORLD { NAME "Siding"  LAWS rail }
ZONE z {
  MAP \"\"\"
    ..........┌─────╴
    ╶─────────┵─────╴
  \"\"\"
  STATION home { PLATFORM 1,1 }
  STATION quarry { NAME "Quarry"  PLATFORM 0,15 }
  TRAIN goods { START home  TARGET quarry  DEADLINE 100000  CONTROL none }
}
"""


def saves(folder):
    return sorted(path.name for path in Path(folder).glob("0*"))


def test_the_brakes_hold_in_the_very_tick_in_which_a_train_is_taken_from_a_team(serve):
    write("line.emud", line(train("t", "0,1", "0,9")))
    ada = serve("line.emud", "--turns").visit("Ada")
    ada.say("wait\ndrive t\nwait", "brakes are on.*You wait")
    assert "is ready" in ada.say("status", "Target")


def test_a_train_is_driven_to_its_target_by_what_the_cab_says(serve):
    ada = serve(write("siding.emud", SIDING)).visit("Ada")
    ada.say("trains", r"goods +Quarry")
    advice = ada.say("drive goods", "It is set straight")
    ada.say("why", "waits for its driver, Ada, to type forward")
    ada.say("approach", "You stand at 1,10")
    ada.say(re.search(r"(\w+) leads to Quarry", advice)[1], "is set left")
    ada.say("forward", r"You have arrived at Quarry at tick \d+, on time")
    ada.expect("Next journey")
    ada.say("quit")
    assert "Goodbye." in ada.rest()


def test_the_cab_announces_breakdown_and_repair(serve):
    ada = serve(write("siding.emud", SIDING), "--set", "breakdowns.rate=1/10").visit("Ada")
    ada.say("drive goods", r"has broken down! It will be repaired at tick \d+.*is repaired")


def test_why_names_the_train_in_the_way_and_withdraw_clears_it(serve):
    server = serve(LOOP, "--controller", "none", "--set", "patience=100000")
    ada, bob = server.visit("Ada"), server.visit("Bob")
    bob.say("drive up\nforward", "Forward")
    bob.say("stop", "Brakes on")
    bob.say("approach", "You stand at 1,10")
    ada.say("drive up", "Bob is driving up already")
    ada.say("drive down\nforward", "Held at 1,9: up is in the way")
    ada.say("why", "held by up, which is standing at 1,10, with Bob in the cab")
    ada.say("withdraw", "hauled off the line")


@pytest.mark.parametrize("going", ["leave", "close", "reset"])
def test_the_planner_takes_a_train_back(serve, going):
    server = serve(LOOP, "--grace", 0)
    ada, bob = server.visit("Ada"), server.visit("Bob")
    ada.say("drive down", "The cab of down")
    bob.say("trains", r"down [^\n]* Ada ")
    if going == "leave":
        ada.say("leave", "You hand back down")
    else:
        ada.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", going == "reset", 0))
        ada.socket.close()
        server.await_log("Ada has gone")
    bob.say("trains", r"down [^\n]* planner ")
    bob.say("platform", "Down leaves Ashby for Bürchfield")


def test_visitors_see_and_hear_each_other_and_their_text_stays_text(serve):
    server = serve(LOOP)
    ada, bob = server.visit("Ada"), server.visit("Zoë {0}\x1b[2J")
    ada.expect(r"Zoë \{0\} comes in")
    bob.say("say hi\x1b[31m the\x07re\x9b")
    ada.expect('says, "hi there"')
    bob.say("take lamp\nquit")
    ada.expect("takes a signal lamp.*goes home")
    ada.say("look", "a signal lamp")
    assert "\x1b" not in ada.text
    server.connect().say("ADA", "Someone called Ada is here already")


def test_commands_sent_all_at_once_are_answered_in_order_after_the_client_stops_sending(serve):
    client = serve(LOOP).connect()
    client.socket.sendall(b"Ada\ntake lamp\ni\nplatform\nlook\nfrob\nhelp go")
    client.socket.shutdown(socket.SHUT_WR)
    order = ["You take", "You carry a signal", "You set off", "Exits: hall", 'no command "frob"', "go EXIT:", "Goodbye"]
    assert re.search(".*".join(order), client.rest(), re.DOTALL)


def test_questions_need_no_tick(serve):
    ada = serve(LOOP, tick=3600).visit("Ada")
    ada.say("take lamp\nstatus\nwho\ni", r"Tick 0\..*Ada +Booking hall.*You carry nothing")


def test_the_map_fits_the_window_in_colour_or_in_ascii(serve):
    ada = serve(tick=3600).connect()
    ada.be_a_terminal(40, 16)
    ada.say("Ada", "Exits.*> ")
    coloured = ada.say("map", "platform\r\n> ")
    lines = re.sub(r"\x1b\[[0-9;]*m", "", coloured).splitlines()
    assert "\x1b[" in coloured and "┵" in coloured
    assert len(lines) <= 16 and max(map(len, lines)) < 40
    plain = ada.say("map ascii", "platform\r\n> ")
    assert plain.isascii() and "\x1b" not in plain and "-+-" in plain


def test_an_endless_line_is_dropped_and_the_next_is_answered(serve):
    ada = serve(LOOP).visit("Ada")
    ada.say("x" * 3_000_000 + "\nwho", "more than 2,000 characters.*Ada")


def test_a_client_that_never_reads_is_cut_off_while_others_play_on(serve):
    server = serve("--rate", 10_000)
    ada, deaf = server.visit("Ada"), server.visit("Deaf")
    deaf.say("help all\n" * 5000)
    ada.expect("Deaf goes home")


@pytest.mark.parametrize(
    ("packets", "lines"),
    [
        ([b"a\r\nb\r\0c\nd\re\r"], ["a", "b", "c", "d", "e"]),
        ([b"a\r", b"\nb\r", b"\0", b"\n"], ["a", "b", ""]),
        ([b"lo", b"ox\x7fk\x1b[A\n"], ["look"]),
        ([b"x" * 9000, b"x" * 9000, b"x\r", b"\nwho\n"], [None, "who"]),
    ],
)
def test_lines_are_split_and_edited_as_they_were_typed(packets, lines):
    splitter = LineReader()
    split = [line for packet in packets for line in splitter.feed(packet)]
    assert [None if line is None else typed(line.decode()) for line in split] == lines


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_world_and_the_next_server_resumes_it(serve, how):
    server = serve(LOOP, env=os.environ)  # Not a fork, so that it exits as Python does.
    ada = server.visit("Ada")
    ada.say("take lamp\ndrive down", "The cab of down")
    assert server.stop(how) == 0
    tick = re.search(r"The world is saved at tick (\d+)", ada.rest())[1]
    assert emurail.load("saves/passing-loop/000001").tick == int(tick)

    again = serve(LOOP, "--grace", 0, tick=3600)
    again.await_log(f"Resuming from saves/passing-loop/000001(?s:.*)at tick {tick}\\.")
    again.visit("ada").say("i\ntrains", r"You carry a signal lamp.*down [^\n]* planner ")
    again.stop()
    fresh = serve(LOOP, "--fresh", tick=3600)
    fresh.await_log("Saved tick 0 in saves/passing-loop/000003")
    fresh.stop(signal.SIGKILL)
    serve("saves/passing-loop/000001", tick=3600).await_log(f"Saved tick {tick} in saves/passing-loop/000004")


def test_saves_at_intervals_are_thinned_and_one_that_was_asked_for_is_kept(serve):
    server = serve(LOOP, "--state", "state", "--save-every", 0.3, "--keep", 2)
    asked = int(server.visit("Ada").say("save", r"as save \d+\.").split()[-1][:-1])
    server.await_log(f"{asked + 7:06}")
    server.stop()
    assert {"000000", f"{asked:06}"} < set(saves("state")) and len(saves("state")) <= 5
    assert sorted(path.stem for path in Path("state/journal").iterdir()) == saves("state")


def test_a_second_server_is_kept_off_the_state_folder_and_the_port(serve):
    port = serve(LOOP, "--state", "state").port
    assert "another server is using state" in command("serve", LOOP, "--state", "state", "--port", 0).stderr
    assert "Address already in use" in command("serve", LOOP, "--port", port).stderr


def test_resuming_says_when_the_files_have_changed_and_refuses_another_world(serve):
    first = serve(write("mine.emud", edited()), "--state", "state")
    assert first.port and first.stop() == 0
    namesake = write("other/mine.emud", SIDING)
    assert "state holds saves of" in command("serve", namesake, "--state", "state", "--port", 0).stderr
    serve(write("mine.emud", edited("Ashby", "Ash")), "--state", "state").await_log("files have changed")


def test_a_failing_controller_is_reported_once_and_the_world_goes_on(serve):
    write("mine.py", "import emurail\nclass Bad(emurail.Controller):\n  def process(self, percept): return 'jump'\n")
    server = serve(LOOP, "--controller", "up=mine.py:Bad")
    server.visit("Ada").say("platform", "Down leaves Ashby")
    server.stop()
    assert server.log.count("controller mine.py:Bad of up, at tick") == 1


def test_a_state_that_cannot_be_saved_does_not_cost_the_world(serve):
    write(
        "mine.py",
        "from emurail.controllers.random import Random\nclass Odd(Random):\n  save_state = lambda _: {'a': {1}}",
    )
    server = serve(LOOP, "--controller", "up=mine.py:Odd")
    assert server.port and server.stop() == 0
    assert "saved without that controller's state" in server.log
    assert saves("saves/passing-loop") == ["000000", "000001"]


def test_the_map_takes_the_names_that_it_shows(serve):
    serve(tick=3600).visit("Ada").say("map Gull Harbour\nmap milk train", "The Coast.*The Hills")


def test_map_status_and_why_work_in_a_world_without_track(serve):
    ada = serve(write("w.emud", "WORLD { } ROOM a { } ROOM b { } EXIT { FROM a  TO b }"), tick=3600).visit("Ada")
    ada.say("map\nstatus\nwhy", "b -> b.*You are in a.*Nothing holds you")
