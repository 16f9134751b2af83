"""`emurail mcp --connect`, with the official client, beside telnet visitors on real servers."""

import asyncio
import socket
import time
from pathlib import Path

import pytest
import trustme
from helpers import command
from live_server import PASSWORD, enrol
from mcp_client import LOG, playing

from emurail.errors import EmurailError
from emurail.mcp import shared_world
from emurail.mcp.connection import Address, connect, tls_context
from emurail.mcp.shared_world import SharedWorld

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


@pytest.fixture
def anyio_backend():
    return "asyncio"


def json_address(server):
    return "127.0.0.1:" + server.await_log(r"json [\d.]+ (\d+)\n(?s:.*)telnet")[1]


def visitor(server, name="Robot", password=None, tls=None, allow_plaintext=False):
    """What the tools call, without a process around it."""
    return SharedWorld(Address.parse(json_address(server), tls), name, password, allow_plaintext, print)


async def test_a_model_walks_and_talks_beside_a_telnet_visitor(hall):
    server = hall("--json-port", 0)
    ada = server.visit("Ada")
    ada.say("take lamp", "You take")
    async with playing("--connect", json_address(server), "--name", "Robot") as robot:
        start = await robot.reset(seed=5)
        assert "Welcome, Robot" in start["text"] and "The hall" in start["text"] and "inventory" in start["text"]
        assert (await robot.act("say Hello, Ada"))["kind"] == "action"
        ada.expect('Robot says, "Hello, Ada"')
        ada.say("tell Robot Go north", "You tell")
        moved = await robot.act("north")
        assert moved["text"].index('Ada tells you, "Go north"') < moved["text"].index("The yard")
        again = await robot.reset(seed=5)
        assert "restarts nothing" in again["text"] and "The yard" in again["text"] and again["tick"] >= moved["tick"]
        ada.say("inventory", "lamp")
        for refused in ("xyzzy", "pause", "say " + "é" * 30_000):
            assert (await robot.act(refused))["kind"] == "refused"
        assert (await robot.act("look"))["kind"] == "question"
    server.await_log("Robot has gone")
    server.visit("Robot")


async def test_clients_with_the_same_settings_get_different_names(hall):
    address = json_address(hall("--json-port", 0))
    async with playing("--connect", address) as one, playing("--connect", address) as other:
        await one.reset()
        assert (await other.act("who"))["text"].partition("Where")[2].count("Model") == 2


async def test_with_turns_a_command_takes_its_ticks_and_no_more(hall):
    robot = visitor(hall("--json-port", 0, "--turns"))
    ticks = [(await robot.act(line)).tick for line in ("look", "north", "wait 5", "", "xyzzy")]
    assert [tick - ticks[0] for tick in ticks] == [0, 1, 6, 6, 6]


async def test_a_pause_does_not_hold_up_an_answer(hall):
    enrol(Tess="operator")
    server = hall("--json-port", 0, "--paused", tick=0.2)
    tess, robot, began = server.sign_in("Tess"), visitor(server), time.monotonic()
    held = await robot.act("north")
    assert held.kind == "queued" and "paused" in held.text and (await robot.act("look")).kind == "question"
    tess.say("resume", "goes on")
    assert "The yard" in (await robot.act("wait")).text
    waiting = asyncio.create_task(robot.act("wait 100"))
    await asyncio.sleep(0.5)
    tess.say("pause", "is paused")
    assert "until the world goes on" in (await waiting).text
    assert time.monotonic() - began < shared_world.LONGEST_WAIT


async def test_a_long_command_is_answered_before_it_is_done(hall, monkeypatch):
    monkeypatch.setattr(shared_world, "LONGEST_WAIT", 0.5)
    answer = await visitor(hall("--json-port", 0, tick=0.5)).act("wait 100")
    assert answer.kind == "queued" and "still under way" in answer.text


async def test_the_end_of_a_trial_comes_with_its_own_tick_and_score(serve):
    robot = visitor(serve("wumpus", "--json-port", 0, "--turns"))
    await robot.reset(None)
    for _ in range(2):
        assert not (await robot.act("left")).done
        last = await robot.act("climb")
        assert (last.done, last.tick, last.score) == (True, 2, -2) and "The trial is over" in last.ended
        assert "A new trial begins" in last.text


async def test_a_flood_of_talk_is_cut_down(hall):
    server = hall("--json-port", 0)
    ada, robot = server.visit("Ada"), visitor(server)
    await robot.reset(None)
    for number in range(200):
        ada.say(f"tell Robot {number} {'x' * 1900}", "You tell")
    text = (await robot.act("north")).text
    assert len(text) < 10_000 and max(map(len, text.splitlines())) < 600
    assert text.startswith("(Left out: ") and '"199 x' in text and "The yard" in text


async def test_a_lost_connection_is_reported_and_the_next_call_gets_the_train_back(serve):
    server = serve("junction", "--json-port", 0, "--state", "state", "--turns")
    address = json_address(server)
    async with playing("--connect", address, "--name", "Robot") as robot:
        assert (await robot.act("drive lark"))["kind"] == "action"
        server.stop()
        assert "The server is stopping" in await robot.error("act", command="look")
        assert "Nothing listens there" in await robot.error("act", command="look")
        json_address(serve("junction", "--json-port", address.partition(":")[2], "--state", "state", "--turns"))
        assert "You still have" in (await robot.act("look"))["text"]


async def test_after_quit_the_next_call_joins_again(hall):
    robot = visitor(hall("--json-port", 0))
    assert "next call joins again" in (await robot.act("quit")).text
    assert "Welcome, Robot" in (await robot.act("look")).text


async def test_an_account_signs_in_over_tls_with_a_password_from_the_environment(hall):
    authority = trustme.CA()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path("both.pem")
    authority.cert_pem.write_to_path("ca.pem")
    enrol(Robot="visitor")
    server = hall("--json-port", 0, "--tls-cert", "both.pem", "--no-guests")
    words = "--connect", json_address(server), "--name", "Robot", "--tls-ca", "ca.pem"
    async with playing(*words, EMURAIL_PASSWORD=PASSWORD) as robot:
        assert "The yard" in (await robot.act("north"))["text"]
    assert PASSWORD not in LOG.read_text("utf-8")
    for tls, password, advice in [
        (None, PASSWORD, "add --tls"),
        (tls_context(None), PASSWORD, "not trusted.*--tls-ca"),
        (tls_context(Path("ca.pem")), "not the password", "as Robot.*password"),
    ]:
        with pytest.raises(EmurailError, match=advice):
            await visitor(server, password=password, tls=tls).reset(None)


async def test_a_password_goes_to_another_machine_unencrypted_only_if_that_is_allowed(hall, monkeypatch):
    monkeypatch.setattr(shared_world, "is_loopback", lambda address: False)
    enrol(Robot="visitor")
    server = hall("--json-port", 0)
    with pytest.raises(EmurailError, match="unencrypted"):
        await visitor(server, password=PASSWORD).reset(None)
    assert "Welcome" in (await visitor(server, password=PASSWORD, allow_plaintext=True).reset(None)).text


async def test_a_model_cannot_be_an_operator(hall):
    enrol(Tess="operator")
    server = hall("--json-port", 0)
    with pytest.raises(EmurailError, match="Tess is an operator"):
        await visitor(server, "Tess", PASSWORD).act("shutdown")
    server.visit("Ada").say("north", "The yard")


async def test_a_wrong_port_is_named(hall):
    server = hall("--json-port", 0)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address, advice in [
            (Address("127.0.0.1", server.port), "telnet port.*--json-port"),
            (Address.parse(server.address.split("/")[2]), "web port.*--json-port"),
            (Address(*unused.getsockname()), "Nothing listens.*--json-port"),
            (Address.parse(json_address(server), tls_context(None)), "Leave out --tls"),
        ]:
            with pytest.raises(EmurailError, match=advice):
                await connect(address)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "either a WORLD"),
        (["wumpus", "--connect", "127.0.0.1:1"], "either a WORLD"),
        (["--connect", "4000"], "takes HOST:PORT"),
        (["--connect", "http://127.0.0.1:1/"], "takes HOST:PORT"),
        (["--connect", "127.0.0.1:1", "--record", "a.jsonl"], "--record needs a WORLD"),
        (["--connect", "127.0.0.1:1", "--tls-ca", "none.pem"], "none.pem cannot be read"),
        (["wumpus", "--name", "Robot"], "--name needs --connect"),
    ],
)
def test_wrong_arguments_are_explained(words, message):
    done = command("mcp", *words)
    assert done.returncode and message in done.stderr and not done.stdout


async def test_a_question_is_not_queued_behind_an_urgent_command(serve):
    enrol(Tess="operator")
    server = serve("first", "--state", "state", "--json-port", 0, "--turns")
    robot = visitor(server)
    assert (await robot.act("drive red")).kind == "action"
    server.sign_in("Tess").say("pause", "is paused")
    assert [(await robot.act(line)).kind for line in ("stop", "look", "stop")] == ["queued", "question", "queued"]
