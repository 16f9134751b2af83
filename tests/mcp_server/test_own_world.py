"""`emurail mcp WORLD`, with the official client on real standard streams."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import ROOT, command, write
from live_server import PATIENCE
from mcp import MCPError
from mcp_client import COMMAND, LOG, playing

import emurail
from emurail.mcp.backend import Answer
from emurail.mcp.own_world import OwnWorld

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

PAIR = """
WORLD { NAME "Pair"  PLAYER me  LIMIT 50 }
ROOM hall { NAME "The hall" }
ELEMENT me { NAME "you"  LOCATION hall }
ELEMENT cat { NAME "a cat"  LOCATION hall  CONTROL random }
"""
CAT = """
import atexit, os, sys, time
from pathlib import Path
import emurail

print("noise on import")
atexit.register(print, "noise at exit")

class Cat(emurail.Controller):
    def process(self, percept):
        print("noise in a tick", file=sys.__stdout__, flush=True)
        os.write(1, b"noise on the descriptor\\n")
        while Path("slow").exists():
            pass
        if Path("fail").exists():
            raise ValueError("a hairball")
        if Path("exit").exists():
            sys.exit(3)
"""


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def with_a_cat():
    """A world whose other element prints, and is slow or fails while a file of that name exists."""
    return write("pair.emud", PAIR), "--controller", f"cat={write('cat.py', CAT)}:Cat"


def replayed(recording):
    """The last tick of a recording, which must be whole and must replay."""
    done = command("replay", recording)
    assert done.returncode == 0, done.stderr
    last = json.loads(Path(recording).read_text("utf-8").splitlines()[-1])
    assert last["do"] == "end"
    return last["tick"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_client_plays_wumpus_to_its_end_and_the_recording_replays(mode):
    twin = emurail.text_env("wumpus")
    async with playing("wumpus", "--record", "game.jsonl", mode=mode) as player:
        assert "reset" in player.client.instructions
        tools = (await player.client.list_tools()).tools
        assert [tool.name for tool in tools] == ["reset", "act"]
        assert all({"tick", "score", "done"} <= set(tool.output_schema["required"]) for tool in tools)
        answer = await player.reset(seed=3)
        assert answer["text"] == twin.reset(seed=3)[0] and not answer["done"]
        for line in ("look", "xyzzy", "left", "left", "forward", "shoot", "climb"):
            answer, (text, *_, info) = await player.act(line), twin.step(line)
            assert answer == {"text": text, **{key: info[key] for key in ("tick", "score", "done", "ended", "kind")}}
        assert answer["done"] and answer["tick"] == 5 and answer["score"] < 0
        late = await player.act("forward")
        assert "Call reset" in late["text"] and late == answer | {"text": late["text"], "kind": "refused"}
    assert replayed("game.jsonl") == 5


async def test_the_client_dispatches_a_shift_through_a_breakdown_and_the_recording_replays():
    world = write("branch.emud", (ROOT / "worlds/branch/world.emud").read_text("utf-8").replace("# SCHED", "SCHED"))

    async def shift(player, *orders):
        """Give one order a turn, from the breakdown on."""
        await player.reset(seed=1)
        answer = await player.act("wait")
        assert "down-0605 has broken down" in answer["text"]
        for order in orders:
            assert (await player.act(order))["kind"] != "refused"
        for _ in range(50):
            if (answer := await player.act("wait"))["done"]:
                return answer
        raise AssertionError(answer)

    async with playing(world, "--record", "shift.jsonl") as player:
        prompt, delayed = (
            await shift(player),
            await shift(player, "hold down-0635", "wait 30min", "wait 30min", "run all"),
        )
    assert prompt["ended"] == delayed["ended"] == "every train has arrived" and delayed["score"] < prompt["score"] < 0
    assert replayed("shift.jsonl") == delayed["tick"]


async def test_the_tutorials_settings_start_a_server(tmp_path):
    page = (ROOT / "docs/tutorials/language-models.md").read_text("utf-8")
    own, _ = (json.loads(block)["mcpServers"] for block in re.findall(r"```text\n(.*?)```", page, re.DOTALL))
    async with playing(*own["wumpus"]["args"][1:], HOME=str(tmp_path)) as player:
        await player.reset(seed=3)
        await player.act("climb")
    assert replayed("games/wumpus.jsonl") == 1


async def test_two_clients_have_their_own_worlds_and_recordings():
    earlier = write("games/game.jsonl", "an earlier recording")
    words = "wumpus", "--record", earlier, "--seed", 3
    async with playing(*words) as one, playing(*words) as other, playing(*words):
        starts = await asyncio.gather(one.reset(), other.reset(seed=3))
        assert starts[0] == starts[1]
        answers = await asyncio.gather(*(one.act("left") for _ in range(30)), other.act("climb"))
        assert [answer["tick"] for answer in answers] == [*range(1, 31), 1]
        assert [answer["done"] for answer in answers] == [False] * 30 + [True]
    assert sorted(os.listdir("games")) == ["game-2.jsonl", "game-3.jsonl", "game.jsonl"]  # noqa: PTH208
    assert Path(earlier).read_text("utf-8") == "an earlier recording"
    assert {replayed("games/game-2.jsonl"), replayed("games/game-3.jsonl")} == {1, 30}


async def test_mistakes_cost_nothing():
    async with playing("wumpus") as player:
        early = await player.act("climb")
        assert "was not played" in early["text"] and (early["tick"], early["kind"]) == (0, "refused")
        for line in ("shutdown", "@pause", "save", "restore 1", "teleport 1,2", "x" * 10**6):
            answer = await player.act(line)
            assert (answer["tick"], answer["kind"]) == (0, "refused") and len(answer["text"]) < 2000
        assert "seed" in await player.error("reset", seed=-1)
        assert "record" in await player.error("reset", record="mine.jsonl")
        assert "command" in await player.error("act")
        with pytest.raises(MCPError, match="no tool called step"):
            await player.call("step")
        assert (await player.act("left"))["tick"] == 1


async def test_a_controller_may_print_fail_or_exit(with_a_cat):
    async with playing(*with_a_cat, "--record", "game.jsonl") as player:
        for name, cause in (("fail", "a hairball"), ("exit", "3")):
            await player.reset()
            assert (await player.act("wait"))["tick"] == 1
            Path(name).touch()
            assert cause in await player.error("act", command="wait")
            Path(name).unlink()
        await player.reset()
        assert (await player.act("wait 2"))["tick"] == 2
    assert all(f"noise {where}" in LOG.read_text("utf-8") for where in ("on import", "in a tick", "on the descriptor"))
    assert replayed("game.jsonl") == 2


async def test_a_slow_call_reports_progress_and_its_answer_outlasts_a_cancellation(with_a_cat):
    async with playing(*with_a_cat, mode="legacy") as player:
        await player.reset()
        Path("slow").touch()
        reports = asyncio.Queue()

        async def note(progress, total, message):
            reports.put_nowait(progress)

        slow = asyncio.create_task(player.client.call_tool("act", {"command": "wait"}, progress_callback=note))
        waiting = asyncio.create_task(player.act("wait"))
        assert await reports.get() < await reports.get()
        for call in (waiting, slow):
            call.cancel()
            await asyncio.wait([call])
            await asyncio.wait_for(player.client.session.send_ping(), 5)
        Path("slow").unlink()
        answer = await player.act("look")
        assert answer["tick"] == 1 and "cancelled too late" in answer["text"]


def started(*words):
    """A server that has played one tick. The official client does not let a test signal its process."""
    process = subprocess.Popen([*COMMAND, *map(str, words)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    send(process, id=1, method="initialize", params=hello)
    assert "result" in json.loads(process.stdout.readline())
    send(process, method="notifications/initialized")
    for number, call in enumerate([{"name": "reset"}, {"name": "act", "arguments": {"command": "wait"}}], start=2):
        send(process, id=number, method="tools/call", params=call)
        assert json.loads(process.stdout.readline())["result"]["structuredContent"]["tick"] == number - 2
    return process


def send(process, **message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)


@pytest.mark.parametrize("ending", ["input", "output", "signal"])
def test_it_ends_cleanly(with_a_cat, ending):
    with started(*with_a_cat, "--record", "game.jsonl") as process:
        if ending == "signal":
            process.send_signal(signal.SIGTERM)
        else:
            if ending == "output":
                process.stdout.close()
                send(process, id=9, method="ping")
            process.stdin.close()
        assert process.wait(PATIENCE) == 0
        assert ending == "output" or process.stdout.read() == ""
    assert replayed("game.jsonl") == 1


def test_it_ends_while_a_controller_hangs_and_the_turns_so_far_replay(with_a_cat):
    with started(*with_a_cat, "--record", "game.jsonl") as process:
        Path("slow").touch()
        send(process, id=9, method="tools/call", params={"name": "act", "arguments": {"command": "wait"}})
        time.sleep(0.5)
        process.send_signal(signal.SIGTERM)
        assert process.wait(PATIENCE) == 0
    done = command("replay", "game.jsonl")
    assert "Replayed 1 tick" in done.stdout and "cut short" in done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["wumpos"], "Did you mean wumpus?"),
        (["bad.emud"], "bad.emud:1:"),
        (["wumpus", "--player", "nobody"], "nobody"),
        (["pair.emud", "--controller", "cat=nosuch"], "nosuch"),
        (["wumpus", "--record", "."], "is a folder"),
        (["wumpus", "--record", "bad.emud/game.jsonl"], "cannot be written"),
    ],
)
def test_what_cannot_be_served_fails_at_the_start(words, message):
    write("bad.emud", "WORLD { NAEM 1 }")
    write("pair.emud", PAIR)
    done = command("mcp", *words)
    assert done.returncode == 1 and message in done.stderr and not done.stdout


def test_without_the_extra_it_says_how_to_install_it():
    code = "import sys; sys.modules['mcp'] = None; from emurail.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "mcp", "wumpus"], capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "pip install '.[mcp]'" in done.stderr


async def test_a_first_reset_that_fails_leaves_no_recording():
    world = OwnWorld({"world": "pair.emud"}, 1, Path("game.jsonl"), print)
    for _ in range(2):
        with pytest.raises(emurail.EmurailError):
            await world.reset(None)
    write("pair.emud", PAIR)
    await world.reset(None)
    await world.close()
    assert [path.name for path in Path().glob("*.jsonl")] == ["game.jsonl"]


async def test_an_order_is_an_action_without_a_tick_as_the_schema_says():
    world = OwnWorld({"world": "first"}, 1, None, print)
    await world.reset(None)
    answer = await world.act("hold red")
    await world.close()
    assert (answer.kind, answer.tick) == ("action", 0)
    assert "action: something changed" in Answer.model_json_schema()["properties"]["kind"]["description"]
