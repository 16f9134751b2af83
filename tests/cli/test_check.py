"""`check` passes nothing that cannot work, points to the right place, and says what to write."""

import re
from pathlib import Path

import pytest
from helpers import FAULTS, command, finish, line, load_text, train, write

import emurail


def warnings_of(text):
    return "\n".join(map(str, load_text(text).blueprint.warnings))


def problems_of(text):
    with pytest.raises(emurail.WorldError) as caught:
        load_text(text)
    return caught.value


@pytest.mark.slow
def test_dwelling_counts_towards_a_deadline():
    done = command("check", FAULTS / "check-ignores-dwell.emud")
    assert "cannot reach its target 0,15 by tick 30" in done.stderr and "at tick 76" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("couples", "world", "parts"),
    [
        ("", "", ""),
        ("STOP 0,5", "DWELL 7", ""),
        ("SPEED 0.7  STOP { AT 0,5  DEPART 19 }", "", ""),
        ("ATTRIBUTES { slowness 3 }", "", ""),
        ("", "", "CELL c { AT 0,4  ATTRIBUTES { slowness 9 } }"),
        ("STOP 0,5", "ACCELERATION 1/5", ""),
        ("STOP 0,7", "BRAKING 1/3", ""),
    ],
)
def test_a_deadline_one_tick_too_early_is_warned_of(couples, world, parts):
    def text(deadline):
        return line(train("a", "0,1", "0,10", f"{couples}  DEADLINE {deadline}", "planner"), parts, world=world)

    arrival = finish(load_text(text(60)))["makespan"]
    assert warnings_of(text(arrival)) == ""
    assert f"it gets there at tick {arrival}" in warnings_of(text(arrival - 1))


@pytest.mark.parametrize(
    ("couples", "world", "parts", "warning"),
    [
        ("RETURN { DEADLINE 45 }", "DWELL 10  REVERSING 20", "", "it gets there at tick 48"),
        ("RETURN { }  PERIOD 30", "DWELL 10", "", "cannot repeat every 30 ticks: it needs at least 36"),
        ("STOP 0,10", "", "", "cannot call at its stop 0,10 and then go on"),
        ("STOP 0,2", "BRAKING 1/9", "", "cannot brake in time for its stop 0,2"),
        ("", "", "CELL c { AT 0,4  ATTRIBUTES { closed yes } }", "track on its way is closed"),
    ],
)
def test_any_timetable_that_cannot_be_kept_alone_is_warned_of(couples, world, parts, warning):
    assert warning in warnings_of(line(train("a", "0,1", "0,9", f"HEADING east  {couples}"), parts, world=world))


def test_track_that_a_rule_opens_is_not_warned_of():
    text = line(train("a", "0,1", "0,9"), "CELL c { AT 0,4  ATTRIBUTES { closed yes } }")
    assert warnings_of(text + "REACTION open { EVERY 9  SET (c.closed = no) }") == ""


def test_a_gap_is_named_and_ringed():
    (problem,) = problems_of((FAULTS / "gap-not-named.emud").read_text("utf-8")).problems
    assert "the track runs out at 0,4" in problem.message and problem.pin[2:] == (0, 4)


def test_any_gap_in_the_track_of_a_new_world_is_ringed():
    command("new", "mine")
    (file,) = (path for path in Path("mine").rglob("*.emud") if "MAP" in path.read_text("utf-8"))
    whole, refused = file.read_text("utf-8"), 0
    start, end = re.search(r'MAP """\n(.*?)"""', whole, re.DOTALL).span(1)
    rows = whole[start:end].splitlines(keepends=True)
    margin = min(len(row) - len(row.lstrip()) for row in rows if row.strip())
    for row, text in enumerate(rows):
        for column in (found.start() for found in re.finditer(r"[^.\s]", text)):
            index = start + sum(map(len, rows[:row])) + column
            file.write_text(f"{whole[:index]}.{whole[index + 1 :]}", "utf-8")
            try:
                emurail.load("mine")
            except emurail.WorldError as error:
                refused += 1
                for pin in (problem.pin for problem in error.problems):
                    assert abs(pin.row - row) + abs(pin.column - column + margin) <= 2, str(error)
    assert refused > 10


def test_a_direction_may_have_capitals_and_must_exist():
    text = (FAULTS / "unknown-direction.emud").read_text("utf-8")
    assert "no exit is called eats" in str(problems_of(text))
    assert load_text(text.replace("eats", "EAST")).metrics() == {"lower": 1, "upper": 1, "typo": 1}
    assert "eats is not a direction" in str(problems_of('WORLD { }  METRIC m { VALUE (turned("eats", 90)) }'))


def test_a_bad_byte_is_reported_on_its_line():
    assert "windows-1252-on-line-3.emud:3:19:" in command("check", FAULTS / "windows-1252-on-line-3.emud").stderr


@pytest.mark.parametrize(
    ("couples", "complaint"),
    [
        ('CONTROL "mine.py:Good"', "--controller mine.py:Good"),
        ("CONTROL planner", "cannot control"),
        ("CONTROL qlearning  PARAMETERS { rat 1 }", "Did you mean rate?"),
    ],
)
def test_check_refuses_the_controllers_that_run_refuses(couples, complaint):
    write("world.emud", f"WORLD {{ }}  ROOM r {{ }}  ELEMENT e {{ LOCATION r  {couples} }}")
    for verb in ("check", "run"):
        done = command(verb, "world.emud")
        assert done.returncode == 1 and complaint in done.stderr


def test_a_limit_that_repetition_overrides_is_warned_of_unless_a_server_asks_for_it(serve):
    assert "LIMIT is ignored, since REPEAT is yes" in warnings_of(line(train("a", "0,1", "0,9"), world="REPEAT yes"))
    assert "LIMIT" not in serve("first").await_log(r"(?s).*telnet")[0]


def test_each_mistake_in_a_rule_is_told_what_to_write():
    error = problems_of((FAULTS / "unhelpful-messages.emud").read_text("utf-8"))
    hints = {problem.spot.line: problem.hint for problem in error.problems}
    wanted = ["score", "item(list", "1 < n and n < 3", "ELSE {", "==", "EACH", '"like', "floor(a / b)"]
    assert all(piece in hint for piece, hint in zip(wanted, hints.values(), strict=True))
    text = "WORLD { }  TEMPLATE p { ATTRIBUTES { n 1 } }  ACTION g { TELL (min(all(p) where it.n)) }"
    assert "Give it an attribute of each" in warnings_of(text)


@pytest.mark.parametrize(
    ("couples", "hint"),
    [
        ("STOP m, b", "Repeat the couple: STOP m  STOP b."),
        ("} SCHEDULE { AT 3  DO breakdown  FOR 2  ON c1, c2", "Write a SCHEDULE for each"),
        ("ACCELERATION 1/2", "It belongs inside WORLD { ... } or STOCK { ... }."),
        ("DEPART (15 * 4)", "Work it out, and write the result."),
        ("DEPART (60)", "Remove the brackets."),
        (f"ATTRIBUTES {{ n {'(' * 17}1{')' * 17} }}", "brackets may nest at most 16 deep"),
    ],
)
def test_a_mistake_in_a_train_is_told_what_to_write(couples, hint):
    assert hint in str(problems_of(line(train("a", "0,1", "0,9", couples))))
