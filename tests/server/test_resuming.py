"""A driver or dispatcher who is cut off keeps their place for a while, and nobody else can take it."""

import re
import signal
from pathlib import Path

import pytest
from helpers import LOOP, command, line, train, write
from live_server import PASSWORD, enrol

LONG = line(train("a", "0,1", "0,60", "HEADING east"), drawing="╶" + "─" * 60 + "╴")
PATIENT = ("--state", "state", "--grace", 3600)


def take(client, words):
    """Take a train or a seat, and return the resume code."""
    return re.search(r"code is ([\w-]+)", client.say(words, r"resume code is [\w-]+\."))[1]


def cut_off(server, client, name):
    goings = server.log.count(f"{name} has gone")
    client.socket.close()
    server.await_log(f"(?s)({name} has gone.*){{{goings + 1}}}")


def come_back(server, name, code, news="You still have"):
    client = server.connect()
    client.say(name, "Resume code: ")
    client.say(code, f"Welcome.*{news}.*> ")
    return client


def place_of(observer, label="a"):
    return re.search(r"\d+,\d+", observer.say(f"status {label}", r"Tick \d+.*heading"))[0]


def test_a_moving_train_stands_for_its_driver_and_is_not_hauled_off(serve):
    enrol(Tess="operator")
    server = serve(write("long.emud", LONG), *PATIENT, "--paused", "--set", "patience=10", "--record", "run.jsonl")
    tess, pat = server.sign_in("Tess"), server.visit("Pat")
    pat.say("drive a\nforward", "Noted.*Noted")
    tess.say("step 5", "paused at tick 5")
    code, before = take(pat, "i"), place_of(tess)
    cut_off(server, pat, "Pat")
    tess.say("step 60\nwho", "paused at tick 65.*Pat +cut off, and still has a")
    assert place_of(tess) == before
    pat = come_back(server, "pat", code.upper(), "You still have a. It was stopped while you were away")
    pat.say("forward", "Noted")
    tess.say("step 3", "paused at tick 68")
    assert place_of(tess) != before
    server.stop()
    assert "digests match" in command("replay", "run.jsonl").stdout


def test_a_name_alone_or_a_wrong_code_gets_nobody_into_the_cab(serve):
    server = serve(LOOP, *PATIENT)
    pat, other = server.visit("Pat"), server.connect()
    code = take(pat, "drive down")
    cut_off(server, pat, "Pat")
    other.say("Pat", "Pat was cut off a moment ago, and still has down.*Resume code: ")
    other.say("abcd-efgh-jkmn", "not the code.*Resume code: ")
    other.say("\nBob", "Welcome, Bob")
    other.say("drive down", "Pat is driving down already")
    guesser = server.connect()
    guesser.say("Pat\none\ntwo\nthree\nBob")
    assert guesser.rest().count("not the code") == 3 and "Welcome" not in guesser.text
    server.connect().say(f"connect Pat {code}", "You still have down")


def test_the_code_replaces_a_connection_that_has_died_unnoticed(serve):
    server = serve(LOOP, *PATIENT)
    pat = server.visit("Pat")
    again = come_back(server, "Pat", take(pat, "drive down"))
    assert "signed in from elsewhere" in pat.rest()
    again.say("leave", "You hand back down")


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_train_and_a_seat_with_its_holds_outlast_a_restart(serve, how):
    enrol(Dee="visitor")
    server = serve("junction", *PATIENT, "--record", "run.jsonl")
    pat, dee = server.visit("Pat"), server.sign_in("Dee")
    code = take(pat, "drive wren")
    dee.say("dispatch main\nhold lark", "Lark: hold")
    server.stop(how)
    again = serve("junction", *PATIENT, "--record", "run.jsonl")
    again.visit("Bob").say("wait 5\ntrains\nseats", r"wren [^\n]* Pat .*main +Dee")
    come_back(again, "Pat", code).say("forward", "Forward")
    dee = again.sign_in("Dee")
    dee.say("orders", r"lark [^\n]* hold ")
    again.stop()
    assert "You still have the main-line desk." in dee.text and "differs" not in again.log
    assert "digests match" in command("replay", "run.jsonl").stdout
    files = [Path("run.jsonl"), *(path for path in Path("state").rglob("*") if path.is_file())]
    assert code.encode() not in b"".join(map(Path.read_bytes, files)) + (server.log + again.log).encode()
    assert Path("state/resume.json").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("tokens", [None, "[1", '{"pat": 5}'])
def test_without_its_tokens_a_restart_hands_the_trains_back(serve, tokens):
    server = serve(LOOP, *PATIENT)
    take(server.visit("Pat"), "drive down")
    server.stop()
    Path("state/resume.json").write_text(tokens) if tokens else Path("state/resume.json").unlink()
    pat = serve(LOOP, *PATIENT).visit("Pat")
    assert "You have lost down while you were away. Type drive down to take it again." in pat.text
    pat.say("trains", r"down [^\n]* planner ")


def test_someone_who_comes_too_late_is_told_and_the_planner_has_the_train(serve):
    server = serve(LOOP, "--grace", 0.5)
    pat, bob = server.visit("Pat"), server.visit("Bob")
    take(pat, "drive down")
    cut_off(server, pat, "Pat")
    while "planner" not in bob.say("wait\ntrains", r"down [^\n]*\n").splitlines()[-1]:
        pass
    bob.say("drive down", "The cab of down")
    assert "You have lost down, as you were away for more than 1 second. Bob has it now." in server.visit("Pat").text


def test_an_account_that_comes_too_late_takes_its_train_again_if_that_is_free(serve):
    enrol(Ada="visitor")
    server = serve(LOOP, "--state", "state", "--grace", 0)
    ada = server.sign_in("Ada")
    ada.say("drive down", "The cab of down")
    cut_off(server, ada, "Ada")
    ada = server.sign_in("Ada")
    ada.say("trains", r"down [^\n]* Ada ")
    assert "You have lost down while you were away. You take it again." in ada.text


@pytest.mark.parametrize("words", ["release pat", "ban Pat"])
def test_an_operator_frees_what_is_kept(serve, words):
    enrol(Tess="operator")
    server = serve(LOOP, *PATIENT)
    pat, tess = server.visit("Pat"), server.sign_in("Tess")
    take(pat, "drive down")
    cut_off(server, pat, "Pat")
    tess.say(f"wait\n{words}\ntrains", r"Pat is (released|banned)\..*down [^\n]* planner ")
    server.connect().say("Pat", "You have lost down, by order of Tess" if "release" in words else "You are banned")


def test_a_kept_place_outlasts_an_edit(serve):
    enrol(Bea="builder")
    server = serve(LOOP, *PATIENT)
    pat = server.visit("Pat")
    code = take(pat, "drive down")
    cut_off(server, pat, "Pat")
    server.sign_in("Bea").say("dig up Attic", "Dug up")
    come_back(server, "Pat", code).say("leave", "You hand back down")


@pytest.mark.parametrize("words", ["quit", f"register\n{PASSWORD}\n{PASSWORD}"])
def test_quitting_or_registering_ends_a_code(serve, words):
    server = serve(LOOP, *PATIENT)
    pat = server.visit("Pat")
    code = take(pat, "drive down")
    pat.say(words, "Goodbye|is yours now")
    server.connect().say(f"connect Pat {code}", "do not match")


def test_a_program_keeps_its_train_only_if_it_asks_for_a_token(serve):
    server = serve(LOOP, *PATIENT, "--json-port", 0)
    plain, robot = server.program(name="Plain"), server.program(name="Robot", resume=True)
    token = robot.next("token")["token"]
    for program, name, label in ((plain, "Plain", "up"), (robot, "Robot", "down")):
        program.send(command=f"drive {label}")
        while "train" not in program.next("tick"):
            pass
        program.close()
        server.await_log(f"{name} has gone")
    assert "still has down" in server.program(name="Robot").next("goodbye")["text"]
    assert server.program(name="Robot", resume=token).next("tick")["train"]["label"] == "down"
    assert "You have lost up" in server.program(name="Plain").next("reply")["text"]


def test_an_accounts_token_ends_with_its_password(serve):
    enrol(Ada="visitor")
    server = serve(LOOP, *PATIENT, "--json-port", 0)
    token = server.program(name="Ada", password=PASSWORD, resume=True).next("token")["token"]
    assert server.program(name="Ada", resume=token).next("reply")["ok"]
    assert command("accounts", "password", "Ada", "--generate", "--state", "state").returncode == 0
    assert "needs a password" in server.program(name="Ada", resume=token).next("goodbye")["text"]


def test_an_accounts_token_lapses_with_the_grace_period(serve):
    enrol(Ada="visitor")
    server = serve(LOOP, "--state", "state", "--grace", 0, "--json-port", 0)
    ada = server.program(name="Ada", password=PASSWORD, resume=True)
    token = ada.next("token")["token"]
    ada.close()
    server.await_log("Ada has gone")
    assert "needs a password" in server.program(name="Ada", resume=token).next("goodbye")["text"]


def test_a_code_never_becomes_a_name_and_follows_a_name_of_several_words(serve):
    server = serve(LOOP, *PATIENT)
    ada = server.visit("Ada King")
    code = take(ada, "drive down")
    cut_off(server, ada, "Ada King")
    client = server.connect()
    client.say(f"Ada {code}", "Type only your name")
    client.say(f"connect Ada King {code}", "Welcome, Ada King.*You still have down")
    assert code not in server.log


def test_a_ban_ends_the_code_of_someone_who_is_cut_off(serve):
    enrol(Tess="operator")
    server = serve(LOOP, *PATIENT)
    pat = server.visit("Pat")
    code = take(pat, "drive down")
    cut_off(server, pat, "Pat")
    server.sign_in("Tess").say("ban Pat\nunban Pat", "may come back")
    server.connect().say(f"connect Pat {code}", "do not match")


def test_the_hold_of_an_absent_drivers_train_ends_when_a_dispatcher_comes(serve):
    server = serve("crosslink", *PATIENT)
    pat, bob = server.visit("Pat"), server.visit("Bob")
    take(pat, "drive n6")
    cut_off(server, pat, "Pat")
    while not re.search(r"n6 .* hold ", bob.say("wait\norders north", r"n6 .*\n")):
        pass
    bob.say("dispatch north\nwait 3", "You wait")
    assert not re.search(r"n6 .* hold ", bob.say("orders north", r"Outcome.*n6 [^\n]*\n"))
