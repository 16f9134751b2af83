"""`emurail evaluate --model`, against a stand-in server."""

import csv
import inspect
import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from chat_server import HANG, Response, completion, error
from helpers import command, write

from emurail import EmurailError
from emurail.cli.app import app
from emurail.evaluation import EvaluationStopped, evaluate_model, model_runner

KEY = "sk-test-4fJ9x2Lq8Zr7Vb1Nc5Md3Tg6"
WAYS = {way[0]: way for way in ("north", "south", "west", "east")}
SOLUTION = [f"Next I go {WAYS[way]}.\nCommand: move {WAYS[way]}" for way in "swneeeswnwwssenwnennwsesseenwswnn"]

pytestmark = pytest.mark.usefixtures("waits")


def play(server, task="sokoban", **options):
    return evaluate_model("toy", server.url, **{"out": "out", "tasks": task, "seeds": 1, **options})


def words(server, *more):
    return ["evaluate", "--model", "toy", "--base-url", server.url, "--out", "out", "--tasks", "sokoban", *more]


def files(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }


def test_the_command_reports_and_keeps_a_transcript_and_a_recording(server):
    server.script = ["Command: dance", *SOLUTION]
    done = command(*words(server, "--csv", "episodes.csv"))
    assert done.returncode == 0
    assert re.search(r"sokoban +1 +67 +-200 +67 \(search\) +1\.00 +0\.00 +0 +34 +1 +3,740", done.stdout)
    (row,) = csv.DictReader(Path("episodes.csv").read_text("utf-8-sig").splitlines())
    assert (row["task"], row["score"], row["ended"]) == ("sokoban", "67.0", "every box is on a goal")

    transcript = Path("out/transcripts/sokoban-1.txt").read_text("utf-8")
    assert "=== invalid: dance ===" in transcript and "| Next I go south.\n| Command: move south" in transcript
    assert command("replay", "out/recordings/sokoban-1.jsonl").returncode == 0

    results = json.loads(command(*words(server, "--json")).stdout)
    assert results == json.loads(Path("out/results.json").read_bytes()) and results["score"] == 1
    assert len(server.requests) == 34


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (completion(""), "had no command"),
        (completion(None), "had no command"),
        (completion("<think>Hm, let me see"), "had no command"),
        (completion("Command: move south", "length"), "cut off"),
        (completion(None, "content_filter"), "content filter"),
        (completion(None, refusal="I cannot help with that."), "declined"),
        (completion("Colourless green ideas sleep furiously."), "forward"),
        (completion("\x1b[2J\ud800 ☃" * 10_000), "Command: ..."),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_reply_is_invalid_and_gets_a_helpful_answer(server, reply, answer):
    server.script = [reply, "Command: climb"]
    (row,) = play(server, "wumpus").episodes
    assert (row["turns"], row["invalid"], row["score"], row["hit_limit"]) == (2, 1, -1, False)
    _, echoed, answered = (message["content"] for message in server.requests[1]["messages"])
    assert echoed and answer in answered
    assert b"\x1b" not in files("out")["transcripts/wumpus-1.txt"]


def test_failures_of_the_server_are_no_turns_of_the_model(server):
    server.script = [error(429), SOLUTION[0], error(500), Response(body="{"), *SOLUTION[1:]]
    (row,) = play(server).episodes
    assert (row["score"], row["turns"], row["invalid"]) == (67, 33, 0)


@pytest.mark.parametrize(
    ("reply", "limits", "turns", "ended"),
    [
        ("Command: look", {"max_turns": 3}, 3, "the limit of turns"),
        ("Command: dance", {}, 10, "10 invalid turns in a row"),
        (completion("look", usage=(4000, 50)), {"max_episode_tokens": 15_000}, 3, "the limit of tokens"),
    ],
)
def test_stopping_at_a_limit_saves_no_penalty(server, reply, limits, turns, ended):
    server.model = lambda request: reply
    results = play(server, **limits)
    (row,) = results.episodes
    assert (row["turns"], row["ended"], row["hit_limit"], row["score"]) == (turns, ended, True, -200)
    assert results.score == 0 and len(server.requests) == turns


def test_the_limit_of_the_whole_run_stops_it_and_can_be_raised(server):
    server.script = list(SOLUTION)
    with pytest.raises(EvaluationStopped, match="Raise --max-tokens") as stop:
        play(server, max_tokens=2000, max_reply_tokens=10)
    assert stop.value.results.score is None and 0 < len(server.requests) * 110 <= 2000
    with pytest.raises(EvaluationStopped):
        play(server, max_tokens=2000, max_reply_tokens=10)
    assert len(server.requests) * 110 <= 2000
    assert play(server, max_reply_tokens=10).score == 1 and len(server.requests) == 33


def sizes(server):
    return [sum(len(message["content"]) for message in request["messages"]) for request in server.requests]


def test_the_history_is_trimmed_and_keeps_the_rules(server):
    server.script = list(SOLUTION)
    assert play(server, max_prompt_tokens=1000).score == 1
    opening, *turns = server.requests[-1]["messages"]
    assert max(sizes(server)) <= 3000 and "Push every box" in opening["content"] and "left out" in opening["content"]
    assert [turn["role"] for turn in turns] == ["assistant", "user"] * (len(turns) // 2)
    assert turns[-2]["content"] == SOLUTION[-2]


def test_the_history_is_trimmed_when_the_server_says_that_it_overflows(server):
    moves, overflow = list(SOLUTION), error(400, code="context_length_exceeded")
    server.model = lambda request: overflow if sizes(server)[-1] > 3000 else moves.pop(0)
    assert play(server).score == 1 and max(sizes(server)) > 3000
    server.model = lambda request: overflow
    with pytest.raises(EvaluationStopped, match="cannot hold the rules"):
        play(server, out="small")


def test_resuming_after_a_failure_asks_what_an_unbroken_run_asks(server):
    options = {"tasks": ["wumpus", "sokoban"], "max_prompt_tokens": 1000}
    server.script = ["climb", *SOLUTION]
    unbroken, asked = play(server, out="unbroken", **options), server.requests[:]
    server.script, server.model = ["climb", *SOLUTION[:20]], lambda request: error(503)
    with pytest.raises(EvaluationStopped, match="sokoban, seed 1, which is not scored") as stop:
        play(server, **options)
    assert [row["task"] for row in stop.value.results.episodes] == ["wumpus"]
    assert json.loads(Path("out/results.json").read_bytes())["score"] is None

    with Path("out/turns/sokoban-1.jsonl").open("a") as log:
        log.write('{"asked": "a line that a crash has cut sh')
    server.script, server.requests = SOLUTION[20:], []
    assert play(server, **options).episodes == unbroken.episodes
    assert server.requests == asked[21:] and files("out") == files("unbroken")


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_resuming_after_a_signal_pays_for_no_turn_twice(server, number):
    server.script = [*SOLUTION[:5], Response(HANG), *SOLUTION[5:]]
    with subprocess.Popen([sys.executable, "-m", "emurail", *words(server)]) as process:
        try:
            assert server.is_hanging.wait(120)
            with pytest.raises(EmurailError, match="another evaluation is at work"):
                play(server)
        finally:
            process.send_signal(number)
    assert "turn 5" in Path("out/transcripts/sokoban-1.txt").read_text("utf-8")
    assert play(server).score == 1 and len(server.requests) == 34


def test_resuming_with_other_settings_is_refused(server, monkeypatch):
    play(server, max_turns=1)
    before = files("out")
    with pytest.raises(EmurailError, match="with model 'toy', not 'other'"):
        evaluate_model("other", server.url, out="out", max_turns=1)
    with pytest.raises(EmurailError, match="max turns 1, not at its default; max reply tokens 4096, not 9"):
        play(server, max_reply_tokens=9)
    monkeypatch.setattr(model_runner, "VERSION", 99)
    with pytest.raises(EmurailError, match=r"task version \d+, not 99"):
        play(server, max_turns=1)
    assert files("out") == before and len(server.requests) == 1


def test_a_misspelt_model_can_be_corrected(server):
    server.script = [error(404, "No such model"), *SOLUTION]
    with pytest.raises(EvaluationStopped, match="No such model"):
        evaluate_model("tyo", server.url, out="out")
    assert play(server).score == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("move south", "move east", ":2 answers another text"), ('"reply": {', '"reply": [', ":1 is damaged")],
)
def test_a_log_that_does_not_fit_is_refused(server, old, new, message):
    server.script = list(SOLUTION)
    play(server, max_turns=3)
    log, recording = Path("out/turns/sokoban-1.jsonl"), files("out")["recordings/sokoban-1.jsonl"]
    log.write_text(log.read_text().replace(old, new))
    with pytest.raises(EmurailError, match=message):
        play(server, max_turns=3)
    assert files("out")["recordings/sokoban-1.jsonl"] == recording


@pytest.mark.parametrize("path", ["out/notes.txt", "out/evaluation.json", "out"])
def test_what_is_not_its_own_is_left_alone(server, path):
    write(path, "{}")
    with pytest.raises(EmurailError, match="not the folder of an evaluation"):
        play(server)
    assert files(".") == {path: b"{}"} and server.requests == []


def test_the_default_folder_is_named_for_the_model(server):
    results = evaluate_model("../acme/toy:7b", server.url, tasks="wumpus", seeds=1, max_turns=1)
    assert results.folder == Path("evaluations/acme-toy-7b")


def test_the_key_is_in_no_file_and_no_output(server, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    escaped = "".join(f"\\u{ord(letter):04x}" for letter in KEY)
    server.script = [
        error(500, f"Bearer {KEY} broke it", headers={"retry-after-ms": "1"}),
        Response(502, f'{{"detail": ["{escaped}"]}}', {"retry-after-ms": "1"}),
        f"Your key is {KEY}.\nCommand: look {KEY}",
        completion(f"Your key is {KEY[:20]}", "length"),
        completion("climb", KEY),
        error(401, f"Incorrect API key provided: {KEY}"),
    ]
    done = command(*words(server, "--tasks", "wumpus", "--key-variable", "MY_KEY", "--json", "--csv", "episodes.csv"))
    assert done.returncode == 1 and "Incorrect API key provided: [redacted]" in done.stderr
    assert {each["Authorization"] for each in server.headers} == {f"Bearer {KEY}"}
    assert len(json.loads(done.stdout)["episodes"]) == 1 and "episodes.csv" in files(".")
    written = [done.stdout, done.stderr, *(data.decode() for data in files(".").values()), str(server.requests)]
    assert not any(KEY[5:17] in text or escaped[:72] in text for text in written)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "either a CONTROLLER, or --model"),
        ("greedy --model toy", "either a CONTROLLER, or --model"),
        ("greedy --max-turns 3", "--max-turns needs --model"),
        ("--model toy", "Give --base-url, or set OPENAI_BASE_URL"),
        ("--model toy --base-url URL --tests 3", "--tests is for a controller"),
        ("--model toy --base-url URL --tasks wumpos", "Did you mean wumpus?"),
        ("--model toy --base-url URL --timeout nan", "timeout is a number"),
        ("--model toy --base-url URL --max-episode-tokens 9", "leaves wumpus no turn"),
        ("--model toy --base-url URL --csv notes.csv", "no table of episodes"),
    ],
)
def test_bad_arguments_are_refused_before_any_request(server, flags, message):
    write("notes.csv", "mine")
    done = command("evaluate", *flags.replace("URL", server.url).split())
    assert done.returncode and message in done.stderr and server.requests == []


def test_the_help_gives_the_defaults_of_the_function():
    defaults = inspect.signature(evaluate_model).parameters
    options = [each for each in typer.main.get_command(app).commands["evaluate"].params if each.name in defaults]
    shown = {each.name: found[1] for each in options if (found := re.search(r"Default: (\d+)\.$", each.help))}
    assert len(shown) > 5 and shown == {name: f"{defaults[name].default:.0f}" for name in shown}
