"""Passwords, accounts, results and speech go only to those whom they are for."""

import base64
import csv
import gzip
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import aiohttp
import pytest
from browser import Socket
from helpers import Script, command, load_text, step
from live_server import HALL, PASSWORD, enrol


def everything_kept(server):
    server.stop()
    files = (path for path in Path("state").rglob("*") if path.is_file())
    return server.log.encode() + b"".join(path.read_bytes() for path in files)


@pytest.mark.parametrize("first_try", ["Ada\r\nwrong one", "connect Ada wrong one", "connect Adda wrong one"])
def test_after_a_wrong_password_the_next_line_is_a_password_too(hall, first_try):
    enrol(Ada="visitor")
    server = hall()
    ada = server.connect()
    ada.say(first_try, "do not match.*Password: ")
    ada.say(PASSWORD, "do not match" if "Adda" in first_try else "Welcome, Ada")
    assert PASSWORD not in ada.text and PASSWORD.encode() not in everything_kept(server)


@pytest.mark.parametrize("name", ["Help Desk", "Exit", "Connect Four"])
def test_an_account_whose_name_starts_like_a_command_is_asked_for_its_password(hall, name):
    enrol(**{name: "visitor"})
    person = hall().connect()
    person.say(name, "Password: ")
    person.say(PASSWORD, f"Welcome, {name}")


@pytest.mark.parametrize("start", ["Ada", "conect Ada"])
def test_a_password_that_is_typed_after_a_name_becomes_no_guests_name(hall, start):
    enrol(Ada="visitor")
    server = hall()
    server.connect().say(f"{start} {PASSWORD}", "Type only your name.*What is your name")
    assert PASSWORD.encode() not in everything_kept(server)


def test_an_empty_password_goes_back_to_the_name(hall):
    enrol(Ada="visitor")
    bob = hall().connect()
    bob.say("Ada", "Password: ")
    bob.say("", "What is your name")
    bob.say("Bob", "Welcome, Bob")


@pytest.mark.parametrize("line", ["help", "HELP me", "?", "who", f"create Bob {PASSWORD}"])
def test_a_command_at_the_prompt_for_a_name_gets_an_explanation(hall, line):
    bob = hall().connect()
    bob.say(line, "Type only your name.*guest.*What is your name")
    bob.say("Bob", "Welcome, Bob")


def test_a_new_password_closes_the_old_connection(hall):
    enrol(Ada="visitor", Tess="operator")
    server = hall()
    ada = server.sign_in("Ada")
    server.sign_in("Tess").say("newpassword Ada", "is now")
    assert "has a new password" in ada.rest()


def test_removing_an_account_closes_its_connection_and_changing_ones_own_password_does_not(hall):
    enrol(Ada="visitor")
    ada = hall().sign_in("Ada")
    ada.say(f"password\r\n{PASSWORD}\r\nanother long one\r\nanother long one", "is changed")
    ada.say("look", "The hall")
    assert command("accounts", "remove", "Ada", "--state", "state").returncode == 0
    assert "has been removed" in ada.rest()


def test_a_ban_closes_the_pages_and_prompts_at_an_address(hall):
    enrol(Tess="operator")
    server = hall()
    tess = server.connect()
    tess.socket.close()
    tess.socket = socket.create_connection(("127.0.0.1", server.port), 30, ("127.0.0.2", 0))
    tess.say(f"connect Tess {PASSWORD}", "Welcome")
    page, stranger = Socket(server.address), server.connect()
    stranger.expect("What is your name")
    tess.say("ban 127.0.0.1", "is banned")
    while (message := page.receive()).type is aiohttp.WSMsgType.TEXT:
        pass
    page.close()
    assert "banned" in message.extra and "banned" in stranger.rest()


def results_of(server):
    server.sign_in("Tess").say("results export", "Wrote")
    rows = csv.DictReader(Path("state/results.csv").read_text("utf-8-sig").splitlines())
    return [(row["name"], row["account"], float(row["departures"])) for row in rows]


def drive(client):
    client.say("drive red\r\nforward", "You pull out")
    client.say("leave", "You hand back")


def test_a_guests_results_do_not_pass_to_an_account_that_is_made_for_the_name(serve):
    enrol(Tess="operator")
    server = serve("first", "--state", "state", "--controller", "none")
    drive(guest := server.visit("Cy"))
    guest.say("quit", "Goodbye")
    enrol(Cy="visitor")
    server.sign_in("Cy")
    assert results_of(server) == [("Cy", "yes", 0), ("Cy", "no", 1)]


def test_a_guest_who_registers_keeps_the_results_across_a_crash(serve):
    enrol(Tess="operator")
    server = serve("first", "--state", "state", "--controller", "none")
    drive(guest := server.visit("Cy"))
    guest.say(f"register\r\n{PASSWORD}\r\n{PASSWORD}\r\nwait\r\nwait", "is yours now.*You wait.*You wait")
    server.stop(9)
    assert results_of(serve("first", "--state", "state")) == [("Cy", "yes", 1)]


@pytest.mark.parametrize(("flags", "is_shown"), [([], False), (["--speech"], True)])
def test_a_replay_page_holds_speech_only_if_that_is_asked_for(flags, is_shown):
    rules = """
        ELEMENT ada { LOCATION hall  CONTROL random  CAPACITY 1 }
        ACTION shout { ARGUMENT words { TAKES text }  DELAY 3  EMIT { CHANNEL sound  TEXT "Someone shouts: {words}" } }
        REACTION echo { ON say  AFTER 2  EMIT { CHANNEL sound  AT hall  TEXT "An echo: {text}" } }
    """
    simulation = load_text(HALL + rules, controller=Script("say my secret", "take lamp", "shout another secret"))
    with simulation.record("run.jsonl"):
        step(simulation, 8)
    assert command("replay", "run.jsonl", "--html", "run.html", *flags).returncode == 0
    packed = max(re.findall(r"H4sI[\w+/=]+", Path("run.html").read_text("utf-8")), key=len)
    film = gzip.decompress(base64.b64decode(packed)).decode()
    assert "takes a lamp" in film
    assert ["my secret" in film, "another secret" in film] == [is_shown] * 2


@pytest.mark.parametrize("flag", ["--host", "--web-host"])
def test_serving_other_machines_without_tls_is_refused(flag):
    done = command("serve", "first", flag, "0.0.0.0", "--state", "state")
    assert done.returncode == 1 and "--tls-cert" in done.stderr and "--allow-plaintext" in done.stderr
    assert not Path("state").exists()


@pytest.mark.parametrize("between", ["", "look\r\n", None])
def test_a_command_does_not_carry_over_into_a_new_trial(serve, between):
    ada = serve("wumpus", "--turns").visit("Ada")
    if between is None:  # A double click, whose second half comes when the new trial has begun.
        ada.socket.sendall(b"climb\r\n")
        time.sleep(0.15)
    ada.say("climb" if between is None else f"climb\r\n{between}climb", "A new trial begins")
    ada.say("left", "You turn|You face")
    assert ada.text.count("The trial is over") == 1


@pytest.mark.parametrize("words", [["first", "--trace"], ["junction", "--trace", "--trials", "50"]])
def test_a_run_ends_quietly_when_its_reader_has_gone(words):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "emurail", "run", *words], **pipes) as process:
        process.stdout.close()
        assert [each for each in process.stderr if not each.startswith("Compiling")] == []
