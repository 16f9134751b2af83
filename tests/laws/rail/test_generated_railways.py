"""What must hold on any small railway. Run by itself, `generated_railways.py` checks thousands."""

import generated_railways
import pytest

SEEDS = range(40)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [*SEEDS, 49, 223, 2369])
def test_under_the_planner_every_train_arrives_and_no_alarm_sounds(seed):
    generated_railways.check_the_planner(seed)


@pytest.mark.slow
def test_the_alarm_sounds_if_and_only_if_a_train_can_never_move_again():
    outcomes = [generated_railways.check_the_alarm(seed) for seed in (*SEEDS, 107, 182, 476)]
    assert 10 < sum(outcomes) < len(outcomes) - 10


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_a_save_at_any_tick_changes_no_metric_answer_or_flag(seed):
    generated_railways.check_a_save(seed, "kept")


@pytest.mark.slow
def test_a_lone_train_keeps_a_timetable_if_and_only_if_check_passes_it():
    outcomes = [generated_railways.check_the_timetable(seed) for seed in range(150)]
    assert 30 < sum(outcomes) < len(outcomes) - 30


@pytest.mark.slow
def test_a_compiled_batch_agrees_with_the_scheduler_under_failures_dwelling_orders_and_reversing():
    outcomes = [generated_railways.check_a_batch(seed) for seed in range(60)]
    assert all(any(metrics[name] for metrics in outcomes) for name in ("arrived", "on_time", "deadlocked"))
