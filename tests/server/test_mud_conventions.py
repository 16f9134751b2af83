"""What people expect of a MUD, what programs get, and that no client holds up another."""

import json
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest
from helpers import LOOP, ROOT, write
from live_server import PASSWORD, enrol
from test_serving import SIDING

GMCP = b"\xc9"


def test_help_aliases_abbreviations_and_suggestions(hall):
    ada = hall().visit("Ada")
    assert "pause" not in ada.say("help", r"things +take, drop, put.*> ")
    ada.say("help talking", "tell NAME WORDS +Speak to one person")
    ada.say("help get", "take THING: .*See help things")
    ada.say("tkae lamp", "Did you mean take")
    ada.say("t lamp", "could be take or tell")
    ada.say("ta lamp\ninv", "You carry a lamp")
    ada.say("alias z = drop lamp\nz\nunalias z\nz", "You drop a lamp.*no command")
    ada.say("s\nnor\ns", "no way south.*The yard.*The hall")


def test_tell_reaches_one_person_anywhere_and_emote_those_in_the_place(hall):
    server = hall()
    ada, bob, cy = server.visit("Ada Byron"), server.visit("Bob"), server.visit("Cy")
    cy.say("north", "The yard")
    cy.say("tell ada psst \x1b]0;title\x07\u202e", 'You tell Ada Byron, "psst"')
    ada.say("reply what\n:waves\n'hello", 'Cy tells you, "psst".*You say')
    assert "psst" not in bob.expect(r'\* Ada Byron waves.*Ada Byron says, "hello"')
    assert "waves" not in cy.say("i", 'tells you, "what".*You carry')


def test_a_reply_goes_to_the_teller_whatever_word_it_starts_with(hall):
    server = hall()
    ada, _, cy = server.visit("Ada"), server.visit("Ada Byron"), server.visit("Cy")
    ada.say("tell cy who is there?", "You tell Cy")
    assert 'You tell Ada, "Byron is here"' in cy.say("reply Byron is here", 'You tell .*here"')


def test_text_is_wrapped_to_the_window_as_it_changes_or_to_a_width(hall):
    def widest(text):
        return max(map(len, text.replace("\x1b[K", "").splitlines()))

    ada = hall().connect()
    ada.be_a_terminal(30, 20)
    ada.say("Ada", "Exits.*> ")
    assert widest(ada.say("help all", "Save the.*operators.*> ")) < 30
    ada.socket.sendall(b"\xff\xfa\x1f\x00\x3c\x00\x14\xff\xf0")
    assert 30 < widest(ada.say("look", "Exits.*> ")) < 60
    assert widest(ada.say("width 24\nlook", "Exits.*> ")) < 24


def test_ascii_and_screen_reader_modes(serve):
    ada = serve(LOOP).connect()
    ada.be_a_terminal(80, 24)
    ada.say("Ada\nascii on", "in ASCII")
    assert ada.say("trains", "Burchfield.*> ").isascii()
    ada.say("reader on", "mode is on.*> ")
    heard = ada.say("map\ntrains\nwait", r"Station Burchfield: \d+ east.*Train, To, By.*You wait")
    assert "\x1b" not in heard and "--" not in heard and "  " not in heard


def test_with_every_option_refused_each_line_end_submits_one_command_even_in_pieces(hall):
    enrol(Ada="visitor")
    ada = hall().connect()
    ada.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    ada.socket.sendall(b"\xff\xfc\x18\xff\xfe\xc9\xff\xfc\x1f\xff\xfc\x2a")
    for piece, answer in [(b"Ada\r", "Password: "), (b"\n\xff\xfe\x01" + PASSWORD.encode() + b"\r", "Exits.*> ")]:
        ada.socket.sendall(piece)
        ada.expect(answer)
    for piece in (b"\0i\r", b"\ni\r", b"i\n", b"i\xff\xf1\r\0"):
        ada.socket.sendall(piece)
        assert ada.expect("> ") == "You carry nothing.\r\n> "


def test_gmcp_carries_the_room_and_the_train(serve):
    ada = serve(LOOP, "--controller", "none").connect()
    ada.socket.sendall(b"\xff\xfd" + GMCP)
    ada.say("Ada\ndrive down\nforward", "You pull out")
    ada.say("leave\nwait", "You wait")
    sent = [each.decode().split(" ", 1) for each in re.findall(b"\xff\xfa" + GMCP + b"(.*?)\xff\xf0", ada.raw)]
    rooms, trains = (
        [json.loads(data) for name, data in sent if name == wanted] for wanted in ("Room.Info", "Train.Info")
    )
    assert rooms[0]["name"] == "Booking hall" and "platform" in rooms[0]["exits"]
    assert trains[0]["label"] == "down" and trains[-2]["state"] == "moving" and trains[-1] == {}


@pytest.mark.skipif(not shutil.which("telnet"), reason="there is no telnet client here")
def test_a_train_is_driven_through_the_real_telnet_and_the_password_is_not_shown(serve):
    enrol(Ada="visitor")
    port = serve(write("siding.emud", SIDING), "--state", "state").port
    with pexpect.spawn(f"telnet 127.0.0.1 {port}", encoding="utf-8", timeout=60) as telnet:
        telnet.expect("What is your name")
        telnet.sendline("Ada")
        telnet.expect("Password: ")
        assert telnet.waitnoecho()
        telnet.sendline(PASSWORD)
        telnet.expect("Welcome, Ada")
        assert PASSWORD not in telnet.before
        for line, answer in [("drive goods", "brakes are on"), ("left", "set left"), ("forward", "arrived at Quarry")]:
            telnet.sendline(line)
            telnet.expect(answer)
            assert line in telnet.before
        telnet.sendline("quit")
        telnet.expect("Goodbye.*Connection closed")


def test_the_example_program_drives_a_train_home_in_lock_step(serve):
    server = serve(write("siding.emud", SIDING), "--json-port", 0, "--lockstep", 30, tick=0.001)
    port = server.await_log(r"json \S+ (\d+)\n(?s:.*)telnet")[1]
    words = [sys.executable, ROOT / "examples/driver.py", "--port", port, "--lockstep"]
    done = subprocess.run([*words, "goods"], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and "You have arrived at Quarry" in done.stdout


def test_a_tick_waits_for_a_program_but_not_past_the_limit(hall):
    server = hall("--json-port", 0, "--lockstep", 2.5, tick=0.001)
    ada, robot = server.visit("Ada"), server.program(name="Robot", lockstep=True)
    for _ in range(20):
        robot.send(tick=robot.next("tick")["tick"])
    tick = robot.next("tick")["tick"]
    ada.say("status\nstatus", f"Tick {tick}\\..*Tick {tick}\\.")
    assert robot.ask(tick=tick, command="north", id=7) == {"type": "reply", "id": 7, "ok": True, "text": ""}
    assert robot.next("tick")["room"]["name"] == "The yard"
    while robot.next("tick")["tick"] < tick + 50:
        pass
    assert "too late" in robot.ask(tick=tick + 1, command="south")["text"]


def test_a_program_is_told_what_is_wrong_with_a_request(hall):
    server = hall("--json-port", 0)
    assert "--lockstep" in server.program(name="Robot", lockstep=True).next("goodbye")["text"]
    robot = server.program(name="Robot")
    assert "The hall" in robot.next("reply")["text"]
    for line, message in [
        ("look", "not JSON"),
        ("[]", "object"),
        ('{"command": 3}', "wrong type"),
        ("[" * 1900, "not JSON"),
    ]:
        robot.socket.sendall(f"{line}\n".encode())
        assert message in (reply := robot.next("reply"))["text"] and not reply["ok"]
    ada = server.visit("Ada")
    robot.ask(command="say a\x1b[2J\nb\ud800")
    ada.expect('Robot says, "a b"')


SLOW = """
import pathlib, emurail
class Slow(emurail.Controller):
    def process(self, percept):
        pathlib.Path("thinking").touch()
        while not pathlib.Path("go").exists():
            pass
"""


def test_a_slow_controller_delays_ticks_but_not_replies_or_signing_in(hall):
    write("slow.py", SLOW)
    server = hall("--controller", "lamp=slow.py:Slow")
    while server.port and not Path("thinking").exists():
        pass
    ada, bob = server.visit("Ada"), server.visit("Bob")
    ada.say("north\nstatus\ntell bob hello\nwho", "Tick 0. You are in The hall.*Bob")
    bob.say("quit", "hello.*Goodbye")
    server.visit("Bob").say("save\nlook", "You will be told.*The hall")
    Path("go").touch()
    ada.expect("The yard")
    server.clients[-1].expect("Saved tick")


def test_connections_and_commands_past_the_limits_are_refused(hall):
    server = hall("--connections", 2, "--rate", 5)
    ada, bob = server.visit("Ada"), server.visit("Bob")
    assert "Its limit is 2" in server.connect().rest()
    assert ada.say("i\n" * 200, "more than 5 commands a second").count("You carry") < 100
    bob.say("i", "You carry")
    ada.say("who", "Bob")


def test_no_name_breaks_out_of_a_save(hall):
    names = ['a" } ROOM x { NAME "', "../../etc", 'x"""\\', "{1 + 1} #", "ÿ"]
    server = hall()
    for name in names:
        server.visit(name).say("say } hi", "You say")
    server.stop()
    again = hall()
    for name in names:
        assert f"Welcome, {name}." in again.visit(name).text
    assert {path.name for path in Path().iterdir()} == {"hall.emud", "state"}
