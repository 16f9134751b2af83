"""What trains observe of their own length and of others'."""

import numpy as np
import pytest
from generated_loads import loaded_text
from helpers import line, train, write

import emurail
from emurail.envs import Tree
from emurail.language.blueprint import Blueprint
from emurail.learn.settings import Training
from emurail.learn.training_envs import TrainingEnvs, shared_encoder
from emurail.rail import NOWHERE, Move, TrainState

GO, STAND = Move.FORWARD, Move.STOP
EAST, SOUTH = 1, 2
# A turning loop of four cells, counting its switch.
BALLOON = "......┌┐\n╶─────┵┘"
# A freight train of 700 m stands at a platform of 100 m, so its tail is on the line from the west.
OVERHANG = """
WORLD { LAWS rail  CLOCK { START 06:00  TICK 10s }  LIMIT 07:00 }
STOCK freight { SPEED 60km/h  LENGTH 700m }
STOCK railcar { SPEED 60km/h  LENGTH 40m }
ZONE z {
  STATION west { PLATFORMS 2 }
  STATION middle { PLATFORMS 2  LENGTH 100m }
  STATION east { PLATFORMS 1 }
  LINE one { FROM west  TO middle  LENGTH 2km  TRACKS 1  BLOCKS 4  SPEED 60km/h }
  LINE two { FROM middle  TO east  LENGTH 2km  TRACKS 1  SPEED 60km/h }
  SERVICE goods { STOCK freight  FIRST 06:00  START west  STOP { AT middle  DEPART +30min }  TARGET east }
  SERVICE local { STOCK railcar  FIRST 06:10  START west  TARGET east }
}
"""


def batch_of(text, observation="default", **options):
    batch = emurail.batch_env(Blueprint.from_texts({"world.emud": text}), 1, observation, **options)
    batch.reset()
    return batch


def seen(batch, agent):
    return dict(zip(batch.feature_names[agent], batch.observations[0, batch.agents.index(agent)], strict=True))


def drive(batch, agent, square, move=GO):
    """Move one train until its head is on a square. The others stand, or stay off the map."""
    state, handle = batch.state, batch.agents.index(agent)
    for _ in range(40):
        place = state.trains["place"][0, handle]
        if place != NOWHERE and tuple(state.squares[0, place // 4]) == square:
            return
        moves = np.where(state.trains["place"] == NOWHERE, Move.NOTHING, STAND)
        moves[0, handle] = move
        batch.advance(moves)
    pytest.fail(f"{agent} has not come to {square}")


def pair(start, heading, target, length):
    """A short train that starts at 0,1 for the east, and another."""
    other = train("long", start, target, f"HEADING {heading}  LENGTH {length}")
    return line(train("short", "0,1", "0,18", "HEADING east"), other, drawing=f"╶{'─' * 18}╴")


def test_a_follower_sees_the_tail_of_a_long_train_and_counts_the_train_once():
    batch = batch_of(pair("0,3", "east", "0,17", 4), "raw-tree")
    drive(batch, "long", (0, 9))
    ahead = seen(batch, "short")
    assert (ahead["tree.F.other_train"], ahead["tree.F.same_way"], ahead["tree.F.other_way"]) == (5, 1, 0)
    assert (ahead["train_length"], seen(batch, "long")["train_length"]) == (1, 4)


def test_an_oncoming_long_train_counts_once():
    batch = batch_of(pair("0,16", "west", "0,2", 4), "raw-tree")
    drive(batch, "long", (0, 9))
    ahead = seen(batch, "short")
    assert (ahead["tree.F.other_train"], ahead["tree.F.same_way"], ahead["tree.F.other_way"]) == (8, 0, 1)


@pytest.mark.parametrize(("length", "conflict"), [(1, np.inf), (3, np.inf), (4, 5), (6, 5)])
def test_a_crossing_is_predicted_to_be_taken_until_the_tail_has_left(length, conflict):
    # The head is on the crossing in 1 tick, and the tail until `length`. The other train comes in 5, so 4 is too near.
    rows = ["......╷", *["......│"] * 6, "╶─────┼────╴", *["......│"] * 8, "......╵"]
    down = train("down", "1,6", "15,6", f"HEADING south  LENGTH {length}")
    batch = batch_of(line(train("across", "7,1", "7,10", "HEADING east"), down, drawing="\n".join(rows)), "raw-tree")
    drive(batch, "down", (6, 6))
    assert seen(batch, "across")["tree.F.conflict"] == conflict


def test_a_long_train_foresees_a_conflict_with_its_own_tail_on_the_crossing():
    rows = ["......╷", *["......│"] * 6, "╶─────┼────────╴", "......│", "......╵"]
    conflicts = []
    for length in (1, 4):
        across = train("across", "7,5", "7,14", f"HEADING east  LENGTH {length}")
        batch = batch_of(
            line(across, train("down", "1,6", "8,6", "HEADING south"), drawing="\n".join(rows)), "raw-tree"
        )
        drive(batch, "down", (2, 6))
        conflicts.append(seen(batch, "across")["tree.F.conflict"])
    assert conflicts == [np.inf, 1]


@pytest.mark.parametrize(("length", "is_blocked"), [(3, False), (4, True), (6, True)])
def test_a_train_sees_its_own_body_as_a_conflict_and_not_as_another_train(length, is_blocked):
    text = line(train("long", "1,1", "1,0", f"HEADING east  LENGTH {length}"), drawing=BALLOON)
    batch = batch_of(text, Tree(depth=1, normalised=False))
    drive(batch, "long", (0, 7))
    ahead = seen(batch, "long")
    assert (ahead["tree.F.other_train"], ahead["tree.F.same_way"], ahead["tree.F.other_way"]) == (np.inf, 0, 0)
    assert ahead["tree.F.conflict"] == (2 if is_blocked else np.inf)

    drive(batch, "long", (0, 6))
    assert batch.action_masks()[0, 0, GO] != is_blocked
    batch.advance([[GO]])
    assert (batch.state.trains["state"][0, 0] == TrainState.STOPPED) == is_blocked


def test_a_train_is_not_blocked_by_its_own_body_at_a_dead_end():
    batch = batch_of(line(train("long", "0,4", "0,1", "HEADING east  LENGTH 3")), "raw-tree")
    drive(batch, "long", (0, 10))
    assert [seen(batch, "long")[f"tree.F.F.{name}"] for name in ("other_train", "conflict")] == [np.inf, np.inf]
    drive(batch, "long", (0, 11))
    assert seen(batch, "long")["tree.F.conflict"] == np.inf and batch.action_masks()[0, 0, GO]


def test_pictures_give_each_part_of_a_body_its_own_heading():
    drawing = "╶───┐\n....│\n....│\n....╵"
    long = train("long", "0,1", "3,4", "HEADING east  LENGTH 3")
    batch = batch_of(line(long, train("short", "0,0", "2,4"), drawing=drawing), "global")
    drive(batch, "long", (1, 4))
    channel = batch.feature_names["long"].index
    expected = np.full((4, 5), -1)
    expected[0, 3], expected[0, 4], expected[1, 4] = EAST, EAST, SOUTH
    own, other = batch.observations[0]
    assert np.array_equal(own[..., channel("own_heading")], expected) and (own[..., channel("other_heading")] < 0).all()
    assert np.array_equal(other[..., channel("other_heading")], expected)
    assert np.array_equal(other[..., channel("speed")] == 1, expected >= 0)


@pytest.mark.parametrize("seed", range(0, 16, 2))
def test_pictures_show_exactly_the_cells_that_are_held(seed):
    batch = batch_of(loaded_text(seed, has_passengers=False, repeat=False), "global")
    state, draws, channel = batch.state, np.random.default_rng(seed), batch.feature_names["t0"].index
    rows, columns = state.squares[0].T
    for _ in range(120):
        batch.step(draws.choice(5, (1, len(batch.agents)), p=[0.05, 0.15, 0.6, 0.15, 0.05]))
        holders = state.holders[0, : len(rows)]
        for handle, picture in enumerate(batch.observations[0][:, rows, columns]):
            assert np.array_equal(picture[:, channel("other_heading")] >= 0, (holders >= 0) & (holders != handle))
            assert (picture[holders == handle, channel("own_heading")] >= 0).all()


def test_on_lines_an_overhanging_tail_is_a_train_that_goes_the_same_way():
    batch = batch_of(OVERHANG)
    goods, local = batch.agents
    while batch.state.trains["place"][0, 1] == NOWHERE:
        batch.advance([[GO, GO]])
    behind = seen(batch, local)
    assert batch.state.bodies["count"][0, 0] == 2
    assert (behind["exit0.same_way"], behind["exit0.oncoming"], behind["exit0.too_short"]) == (0.5, 0, 0)
    own = seen(batch, goods)
    assert not any(value for name, value in own.items() if name.endswith(("same_way", "oncoming", "occupied")))
    assert own["train_length"] == pytest.approx(700 / 1200)


def test_on_lines_a_train_sees_that_the_platforms_ahead_are_too_short():
    batch = batch_of(OVERHANG)
    flags = []
    while not batch.state.trains["held_until"][0, 0]:
        batch.advance([[GO, GO]])
        flags.append(seen(batch, batch.agents[0])["exit0.too_short"])
    assert all(flags[:-1]) and not any(seen(batch, batch.agents[1])[f"exit{each}.too_short"] for each in range(2))


def test_only_worlds_with_long_trains_have_features_of_length():
    assert emurail.batch_env("first", 1).reset().shape[-1] == 252
    assert not any(
        "length" in name or "short" in name for name in batch_of(OVERHANG.replace("700m", "100m")).observer.names(0)
    )
    assert emurail.batch_env("branch", 1).observer.names(0)[-1].endswith("free_platforms")
    assert batch_of(pair("0,3", "east", "0,17", 4)).observer.names(0)[252:] == ("train_length",)


def test_the_global_state_has_each_length_and_tail():
    env = emurail.parallel_env(write("world.emud", pair("0,3", "east", "0,17", 4)))
    env.reset(seed=0)
    for _ in range(8):
        env.step({"long": GO})
    short, long = env.state()[1:].reshape(2, -1)
    assert env.state_space.contains(env.state())
    assert (long[2], *long[-4:]) == (9, 4, 0, 6, EAST) and (*short[-4:],) == (1, 0, 1, EAST)


def test_an_expert_that_turns_onto_its_own_body_is_not_sent_straight_on():
    class Left(emurail.TeamController):
        def process(self, percept):
            return [Move.LEFT]

    # Westward out of the loop, the left branch leads back to where the train came in.
    drawing = "╶───┮┐\n╶───┶┘"
    batch = batch_of(line(train("long", "1,1", "0,1", "HEADING east  LENGTH 5"), drawing=drawing), None)
    expert = batch.expert(Left)
    for _ in range(20):
        actions = expert.act()
        assert batch.action_masks()[0, 0, actions[0, 0]]
        batch.advance(actions)
    assert batch.state.trains["state"][0, 0] == TrainState.STOPPED
    assert batch.action_masks()[0, 0, [Move.LEFT, GO]].tolist() == [False, True]


def test_mappo_refuses_long_trains_by_name():
    world = write("world.emud", pair("0,3", "east", "0,17", 4))
    with pytest.raises(
        emurail.ControllerError, match="only trains of one cell, and this railway gives a LENGTH to long"
    ):
        emurail.load(world, controller="mappo").step()


def test_a_training_refuses_long_trains_by_name():
    world = write("world.emud", pair("0,3", "east", "0,17", 4))
    with pytest.raises(emurail.EmurailError, match=r"gives a LENGTH to long\. To train on it, use batch_env"):
        shared_encoder([TrainingEnvs(Training(world=str(world)), {})])
