"""`parallel_text_env`: PettingZoo's contract, and whose turn time waits for."""

import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import emurail

VISITORS = ["visitor", "visitor-2"]


def awaited(infos):
    return [name for name, info in infos.items() if info["awaited"]]


def test_pettingzoos_checks_pass():
    parallel_api_test(emurail.parallel_text_env("crosslink", ["north", "west"]), num_cycles=20)
    parallel_seed_test(lambda: emurail.parallel_text_env("office", VISITORS), num_cycles=10)


def test_pettingzoos_check_passes_over_whole_episodes(monkeypatch):
    env = emurail.parallel_text_env("first", ["red", "blue"])
    for name, command in (("red", "left; forward"), ("blue", "forward")):
        monkeypatch.setattr(env.action_space(name), "sample", lambda mask=None, command=command: command)
    parallel_api_test(env, num_cycles=200)
    assert not env.agents


@pytest.mark.parametrize(("text", "kind"), [("look", "question"), ("dance", "refused"), ("", "refused")])
def test_an_action_is_kept_while_another_player_asks_or_is_refused(text, kind):
    env = emurail.parallel_text_env("office", VISITORS)
    env.reset(seed=1)
    infos = env.step({"visitor": "say hello", "visitor-2": text})[4]
    assert (infos["visitor"]["tick"], infos["visitor-2"]["kind"], awaited(infos)) == (0, kind, ["visitor-2"])
    texts, _, _, _, infos = env.step({"visitor-2": "wait"})
    assert 'Visitor says, "hello"' in texts["visitor-2"]
    assert (infos["visitor"]["tick"], awaited(infos)) == (1, VISITORS)


def test_a_second_action_replaces_the_one_that_is_kept():
    env = emurail.parallel_text_env("office", VISITORS)
    env.reset(seed=1)
    env.step({"visitor": "say one", "visitor-2": "look"})
    heard = env.step({"visitor": "say two", "visitor-2": "wait"})[0]["visitor-2"]
    assert "two" in heard
    assert '"one"' not in heard


def test_only_the_player_with_something_to_decide_is_awaited():
    env = emurail.parallel_text_env("first", ["red", "blue"])
    env.reset(seed=1)
    texts, _, _, _, infos = env.step({"red": "wait", "blue": "wait"})
    assert (awaited(infos), infos["red"]["tick"]) == (["blue"], 2)
    assert texts["red"] == "You have nothing to decide just now."
    assert awaited(env.step({"blue": "forward"})[4]) == ["red"]


def test_a_driver_and_the_dispatcher_of_their_seat_play_together():
    env = emurail.parallel_text_env("first", ["dispatcher", "red"])
    env.reset(seed=1)
    infos = env.step({"dispatcher": "hold red", "red": "forward"})[4]
    assert infos["dispatcher"]["kind"] == "refused"
    assert all(info["done"] for info in env.give_up().values())


@pytest.mark.parametrize(
    ("players", "message"),
    [(["north", "north"], "named twice"), ("north", "a list"), ([], "a list"), (["north", "dispatcher"], "together")],
)
def test_players_that_do_not_fit_are_refused(players, message):
    with pytest.raises(emurail.EmurailError, match=message):
        emurail.parallel_text_env("crosslink", players)
