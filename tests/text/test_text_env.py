"""`text_env`: Gymnasium's contract, what a player may type, what it costs, and what is never shown."""

import warnings

import pytest
from gymnasium.utils.env_checker import check_env
from helpers import ROOT

import emurail
from emurail.control.persistence.journal import read_entries
from emurail.control.persistence.replay import Replay
from emurail.language.blueprint import Blueprint

BUNDLED = sorted(path.parent.name for path in (ROOT / "worlds").glob("*/world.emud"))


def started(world, player=None, seed=1, **options):
    env = emurail.text_env(world, player, **options)
    env.reset(seed=seed)
    return env


def digest(env):
    return env._game.episode.simulation.digest()


@pytest.mark.parametrize(("world", "player"), [("wumpus", None), ("branch", None), ("first", "red")])
def test_gymnasiums_checker_passes_without_a_warning(world, player):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(emurail.text_env(world, player))


@pytest.mark.parametrize("world", BUNDLED)
def test_every_bundled_world_is_introduced_and_answers_each_question_that_it_lists(world):
    env = emurail.text_env(world)
    text, info = env.reset(seed=2)
    assert info == {"tick": 0, "score": 0, "done": False, "ended": None, "kind": "question"}
    assert len(text) < 4500
    before = digest(env)
    for usage in text.partition("take no time: ")[2].partition(".\n")[0].split(", "):
        answer, reward, _, _, info = env.step(usage.split()[0])
        assert answer
        assert (reward, info["tick"], info["kind"], digest(env)) == (0, 0, "question", before)
    assert env.step("wait 1")[4]["tick"] == 1


@pytest.mark.parametrize(
    "text",
    ["FORWARD", "Forward.", "`forward`", '"forward"', "> forward", "\n\n forward \n", "```text\nforward\n```",
     "**forward**", "\u201cforward.\u201d", "Action: `forward`.", "forw", "f", "- forward", "'forward'",
     "look; forward"],
)  # fmt: skip
def test_a_command_is_found_in_what_models_write(text):
    answer, reward, _, _, info = started("wumpus").step(text)
    assert "You go east." in answer
    assert (reward, info["tick"], info["kind"]) == (-1, 1, "action")


@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        ("forwrad", "Did you mean forward?"),
        ("I think that I should go on", "You can type: forward, left, right, grab, shoot or climb."),
        ("north", "There is no way north."),
        ("shoot the wumpus", "Type shoot alone."),
        ("take gold", "You cannot use take here."),
        ("", "Type a command."),
        ("```\n```", "Type a command."),
        ("forward " * 5000, "longer than 2,000 characters"),
        ("l;" * 60, "at most 50 commands"),
        (None, "not as NoneType"),
        (b"forward", "not as bytes"),
        ("\x1b[2J\ud800", "There is no command"),
        *((word, "There is no command") for word in ("save", "@save", "queue", "shutdown", "quit", "create ROOM x")),
    ],
)
def test_what_cannot_be_read_costs_nothing_and_is_explained(text, refusal):
    env = started("wumpus")
    before = digest(env)
    answer, reward, terminated, _, info = env.step(text)
    assert refusal in answer
    assert answer.replace("\n", "").isprintable()
    assert (reward, terminated, info["kind"], digest(env)) == (0, False, "refused", before)


def test_commands_are_read_up_to_the_first_that_takes_time_or_is_refused():
    env = started("wumpus")
    answer, _, _, _, info = env.step("left\nright; right")
    assert "You face north." in answer
    assert "Ignored: 2 commands" in answer
    assert info["tick"] == 1
    answer, _, _, _, info = env.step("jump; left")
    assert (info["tick"], info["kind"]) == (1, "refused")


def test_speech_keeps_its_punctuation_and_a_long_walk_is_one_turn():
    env = started("office", "visitor")
    assert 'You say, "Hello; anyone?"' in env.step("say Hello; anyone?")[0]
    assert env.step("wait 5")[4]["tick"] == 6
    assert "The landing" in env.step("Up.")[0]


def transcript(env, commands, seed=1):
    seen = [env.reset(seed=seed), env.render()]
    for command in commands:
        seen += [env.step(command), env.render()]
    return seen


PRYING = ["look", "map", "status", "why", "help all", "look pit", "look east", "look wumpus", "grab pit", "xyz", "left"]


def test_caves_that_differ_only_in_what_is_hidden_give_the_same_text():
    def is_calm(env, seed):
        return "breeze: no" in (text := env.reset(seed=seed)[0]) and "stench: no" in text

    small, large = emurail.text_env("wumpus"), emurail.text_env("wumpus", settings={"size": 6, "pits": 0.4})
    seen = [transcript(env, PRYING, seed) for env in (small, large) for seed in range(12) if is_calm(env, seed)]
    assert len(seen) > 5
    assert all(each == seen[0] for each in seen)


def test_an_ant_that_senses_one_square_is_not_shown_the_trail():
    env = emurail.text_env("santa-fe")
    assert "# #" not in str(transcript(env, ["map", "look", "move"]))


def test_a_keeper_who_senses_the_boxes_is_shown_the_map_and_the_goal_under_a_box():
    text = emurail.text_env("sokoban").reset(seed=0)[0]
    assert "# $ @" in text
    assert "a goal at 3,1" in text


def test_a_rescuers_guide_cannot_step_out_to_see_everything():
    env = started("rescue", "rescuer 1")
    assert env.step("leave")[4]["kind"] == "refused"
    assert env.step("north")[4]["tick"] == 1


def test_the_introduction_tells_the_rewards_that_the_settings_give():
    text = emurail.text_env("wumpus", settings={"death": -77}).reset(seed=0)[0]
    assert "-1 for forward, left, right, grab, shoot and climb; -77 in some cases for forward, and then the" in text


def test_a_reward_that_a_rule_sets_is_named_and_not_told():
    world = """
        WORLD { PLAYER me }  ROOM hall {}  ELEMENT me { LOCATION hall  SKILLS pull }
        SETUP { SET (world.prize = 4711) }
        ACTION pull { REWARD (world.prize)  END "it is pulled" }
    """
    env = emurail.text_env(Blueprint.from_texts({"world.emud": world}))
    assert "4711" not in env.reset(seed=0)[0]
    assert env.step("pull")[1:4] == (4711, True, False)


def test_giving_up_where_waiting_is_no_action_costs_the_remaining_moves():
    env = started("sokoban")
    env.step("north")
    info = env.give_up()
    assert (info["score"], info["tick"], info["done"]) == (-200, 200, True)
    assert env.give_up() == info
    with pytest.raises(emurail.EmurailError, match="Call reset"):
        env.step("north")


def test_a_limit_truncates_and_a_world_without_one_ends_too():
    env = started("wumpus", settings={"limit": 2})
    assert [env.step("left")[2:4] for _ in range(2)] == [(False, False), (False, True)]
    endless = Blueprint.from_texts({"world.emud": "WORLD { ENTRANCE hall }  ROOM hall {}"})
    assert started(endless).give_up()["tick"] == 10_000


@pytest.mark.parametrize(
    ("world", "player", "commands"),
    [
        ("wumpus", None, ["left", "look", "shoot", "climb"]),
        ("sokoban", None, ["north", "wait"]),
        ("office", "visitor", ["take radio", "up"]),
        ("first", "red", ["left", "forward", "wait"]),
        ("first", None, ["hold red", "siding blue alder", "wait 20", "run red; wait"]),
        ("rescue", "rescuer 0", ["north", "head east"]),
    ],
)
def test_every_episode_of_a_recording_replays(tmp_path, world, player, commands):
    env = emurail.text_env(world, player, record=tmp_path / "played")
    for seed in (3, 4):
        transcript(env, commands, seed)
    final = digest(env)
    env.close()
    replay = Replay()
    for _ in replay.follow(read_entries(tmp_path / "played")):
        pass
    assert (replay.trial, replay.simulation.digest(), replay.is_ended) == (2, final, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"world": "junction", "player": "lrak"}, "no player called lrak. Did you mean lark?"),
        ({"world": "wumpus", "player": "dispatcher"}, "no player called dispatcher"),
        ({"world": "wumpus", "player": "visitor"}, "Play its PLAYER, agent"),
        ({"world": "wumpus", "player": 3}, "named by a label"),
        ({"world": "branch", "controller": "plannr"}, "Did you mean planner?"),
        ({"world": "wumpus", "record": __file__}, "is no recording"),
    ],
)
def test_bad_arguments_are_refused_at_once(arguments, message):
    with pytest.raises(emurail.EmurailError, match=message):
        emurail.text_env(**arguments)


@pytest.mark.parametrize(("world", "move"), [("sokoban", "move north"), ("taxi", "north")])
def test_the_view_keeps_the_rows_of_a_map_that_was_asked_for_in_the_same_turn(world, move):
    assert started(world).step(f"map; {move}")[0].endswith(started(world).step(move)[0])


def test_a_save_begins_with_its_score_which_is_no_reward():
    simulation = emurail.load("wumpus", 1, controller="none")
    simulation.world.player.score = -40
    simulation.save("cave.emud")
    env = emurail.text_env("cave.emud")
    text, info = env.reset(seed=1)
    assert "Score -40." in text and info["score"] == -40
    _, reward, _, _, info = env.step("left")
    assert (reward, info["score"]) == (-1, -41)


def test_looking_at_a_distant_thing_tells_only_what_the_map_shows():
    sokoban = (ROOT / "worlds/sokoban/world.emud").read_text()
    start, end = sokoban.index("    ####"), sokoban.index('  """\n  NAME')
    hall = f"    {'#' * 46}\n    #@ *{' ' * 40}*#\n    {'#' * 46}\n"
    env = started(Blueprint.from_texts({"world.emud": sokoban[:start] + hall + sokoban[end:]}))
    assert env.step("look at the box")[0] == "The map shows a box at 1,3."
    assert "Covered on the map: a goal at 1,3.\n" in env.render()
    assert env.step("look at the dragon")[0] == "You see no dragon here."
    assert started("wumpus").step("look pit")[0] == started("wumpus").step("look")[0]


def written(text, player=None, **options):
    return emurail.text_env(Blueprint.from_texts({"world.emud": text}), player, **options)


def test_the_introduction_tells_the_players_own_amounts_and_no_secrets():
    world = """
        WORLD { PLAYER me }  ROOM hall {}  ELEMENT me { LOCATION hall  CAPACITY 1 }  ELEMENT rival { LOCATION hall }
        ELEMENT ghost { LOCATION hall  HIDDEN yes  ATTRIBUTES { bounty 40 } }
        ACTION accuse { ARGUMENT who { TAKES text }  IF { THAT (who == "butler")  REWARD 100  END "the butler" } }
        ACTION guess { ARGUMENT n { TAKES number }  REWARD (50 if n == 4711 else -1) }
        ACTION pray { REWARD (ghost.bounty) }
        ACTION share { REWARD { WHO ([me, rival])  AMOUNT 5 }  REWARD { WHO rival  AMOUNT 9 } }
        REACTION wages { EVERY 5  WHO rival  REWARD 7 }
    """
    rewards = written(world).reset(seed=0)[0].partition("include: ")[2].partition(".\n")[0]
    assert rewards.split("; ") == [
        "100 in some cases for accuse, and then the episode ends",
        "50 or -1 for guess",
        "a varying amount for pray",
        "5 for share",
    ]


CAVES = """
    WORLD {{ PLAYER bat }}  ROOM cave {{}}  ROOM lair {{}}  ROOM hoard {{}}
    EXIT {{ FROM cave  TO lair  NAME in }}  EXIT {{ FROM lair  TO hoard  NAME down }}
    ELEMENT bat {{ LOCATION cave  CAPACITY 1  PERCEIVES {} }}  ELEMENT moth {{ NAME "a moth"  LOCATION cave }}
"""


def test_in_rooms_a_player_sees_only_with_sight_and_only_its_own_room():
    blind, seeing = (written(CAVES.format(channel)) for channel in ("sound", "sight"))
    texts = [[env.reset(seed=0)[0], env.step("look")[0], env.step("map")[0]] for env in (blind, seeing)]
    assert not any("a moth" in text or "lair" in text for text in texts[0])
    assert "a moth" in texts[1][0] and "in -> lair" in texts[1][2] and "hoard" not in texts[1][2]


def test_a_reward_that_comes_after_finishing_counts():
    world = """
        WORLD { PLAYER me  LIMIT 20 }  ROOM hall {}  ELEMENT me { LOCATION hall  SKILLS retire }
        ACTION retire { FINISH (actor)  THEN { AFTER 2  REWARD 100 } }
    """
    env = written(world)
    env.reset(seed=0)
    assert env.step("retire")[1:4] == (100, True, False)


def test_map_with_words_after_it_still_draws_the_grid():
    assert started("sokoban").step("map ascii")[0] == started("sokoban").step("map")[0]
