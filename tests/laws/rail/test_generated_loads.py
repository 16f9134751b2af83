"""What must hold on any small railway with long trains and passengers. `generated_loads.py` checks thousands."""

import generated_loads
import pytest

pytestmark = pytest.mark.slow


def test_long_trains_never_share_track_and_finish_under_the_planner():
    assert {generated_loads.check_lengths(seed) for seed in range(16)} == {"finished", "finished, warned of"}


def test_no_alarm_sounds_while_a_long_train_can_leave_over_its_own_tail_against_the_direction_of_the_track():
    assert generated_loads.check_lengths(10161) == "finished, warned of"


def test_the_alarm_names_just_the_long_trains_that_never_move_again():
    assert {generated_loads.check_the_alarm(seed) for seed in range(12)} == {"deadlock", "no deadlock"}


def test_no_passenger_is_made_or_lost_and_no_train_is_over_capacity():
    seen = {name for seed in range(12) for name in generated_loads.check_passengers(seed)}
    assert seen >= {"delivered", "stranded", "left_behind"}


@pytest.mark.parametrize("seed", [*range(8), 24, 38])
def test_a_save_at_any_tick_resumes_exactly(seed):
    generated_loads.check_a_save(seed)


@pytest.mark.parametrize("seed", range(6))
def test_a_compiled_batch_agrees_with_the_scheduler(seed):
    generated_loads.check_a_batch(seed)


def test_long_trains_finish_on_generated_networks():
    assert all(generated_loads.check_a_network(seed).startswith("finished") for seed in range(4))
