"""Demand from CSV files as spreadsheets save them, from the model, and added to worlds."""

import re
from pathlib import Path

import pytest
from gtfs_feeds import DOWN, FEED, calls, feed
from helpers import command, finish

import emurail
from emurail.cli.import_demand import demand_for, import_into
from emurail.demand import gravity_model, world_files
from emurail.gtfs.importer import Selection, import_feed
from emurail.language.blueprint import Blueprint

HEADER = "origin,destination,time,count\n"
CLEAN = HEADER + "Alder,Cedar,06:05,1200\nDębina,Birch,18:30,25\nAlder,Birch,07:00-08:00,12.5\n"
ROWS = ["alder cedar 06:05 1200", "debina birch 18:30 25", "alder birch 07:00-08:00 12.5"]
# The clock starts at 05:55, and the last train arrives at 24:52. Elm has only buses.
LATE_FEED = FEED | {
    "stop_times.txt": FEED["stop_times.txt"].replace(calls("d3", 60, *DOWN), calls("d3", 1120, *DOWN)),
    "stops.txt": FEED["stops.txt"].replace("stop_lon", "stop_lon,stop_code").replace("50.00,8.5", "50.00,8.5,007")
    + "e,Elm,51,8.5\n",
}


def csv_file(text):
    Path("riders.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path("riders.csv")


def rows_of(texts):
    return [" ".join(line.split()) for text in texts.values() for line in text.split('"""')[1].strip().splitlines()]


def read(text, tables=LATE_FEED):
    """The rows that a file gives the feed's world, and the notes."""
    texts, _, stops = import_feed(feed(tables), Selection())
    demand, more = demand_for(Blueprint.from_texts(texts), csv_file(text), texts, stops)
    Blueprint.from_texts(texts | more).build()
    return rows_of(more), "\n".join(demand.notes)


SPELLINGS = {
    "clean": CLEAN,
    "marked": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "german": CLEAN.replace(",", ";").replace("12.5", "12,5").replace("1200", "1.200"),
    "french": CLEAN.replace(",", ";").replace("12.5", "12,50").replace("1200", "1\u202f200").replace("18:30", "18h30"),
    "tabs": CLEAN.replace(",", "\t").replace("1200", "1,200"),
    "thousands": CLEAN.replace("1200", '"1,200"').replace(",25", ",25.0"),
    "titled": "Riders, 2024\n,,,\n" + CLEAN.replace("\n", "\n\n,,,\n") + "Total,,,1237.5\n",
    "no header": CLEAN.removeprefix(HEADER),
    "title and no header": "Riders\n" + CLEAN.removeprefix(HEADER),
    "joined files": CLEAN.replace("Dębina", HEADER + "Dębina"),
    "synonyms": CLEAN.replace(HEADER, "From Station,to_stop_id,DepartureTime (local),No. of passengers\n"),
    "other order": "Pax,Note,Time,To,From\n1200,x,6:05,c,a\n25,,18:30,b,d\n12.5,,7:00-8:00,b,a\n",
    "labels and codes": CLEAN.replace("Dębina", "DEBINA").replace("Alder", "7").replace("Birch", " birch "),
    "twelve hours": CLEAN.replace("06:05", "6:05 AM")
    .replace("18:30", "6:30:00 p.m.")
    .replace("07:00-08:00", "7 am – 8 am"),
    "dates": CLEAN.replace("06:05", "1/2/2024 6:05").replace("18:30", "1/2/2024 18:30"),
    "iso": CLEAN.replace("06:05", "2024-01-02T06:05:00.000-08:00"),
    "two times": "from,to,start,end,riders\na,c,06:05,,1200\nd,b,18:30,18:30,25\na,b,07:00,08:00,12.5\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_people_save_it_gives_the_same_demand(spelling):
    assert read(SPELLINGS[spelling]) == (ROWS, "")


@pytest.mark.parametrize(
    ("heading", "written", "meant"),
    [
        ("hour", "7", "07:00-08:00"),
        ("Hour", "5 PM", "17:00-18:00"),
        ("hour", "07:00", "07:00-08:00"),
        ("hour", "07:20", "07:20"),
        ("hour", "7-9", "07:00-09:00"),
        ("hour", "0", "24:00-25:00"),
        ("hour,minute", "7,5", "07:05"),
        ("time", "00:30", "24:30"),
        ("time", "24:30:00", "24:30"),
        ("time", "12:30 AM", "24:30"),
        ("time", "23:00-00:00", "23:00-24:00"),
        ("time", "06:00-01:00", "06:00-25:00"),
        ("time", "4:00-5:00 PM", "16:00-17:00"),
        ("time", "06:00:01-06:00:02", "06:00:10-06:00:20"),
    ],
)
def test_hours_periods_and_times_after_midnight(heading, written, meant):
    assert read(f"from,to,{heading},count\na,b,{written},5\n") == ([f"alder birch {meant} 5"], "")


def test_a_flow_loses_the_share_that_comes_over_an_hour_before_the_clock_starts():
    rows, notes = read(HEADER + "a,b,02:55-06:55,400\n")
    assert rows == ["alder birch 05:55-06:55 200"] and "over an hour before" in notes


def test_rows_that_cannot_be_used_as_written_are_counted():
    rows, notes = read(HEADER + "a,a,07:00,1\nb,b,07:00,1\na,Elm,07:00,1\na,b,04:00,1\na,b,05:30,2\na,b,07:00,0\n")
    assert rows == ["alder birch 05:55 2"]
    assert "riders.csv:2: this row is left out, as its origin is its destination. The same goes for 1 other" in notes
    assert re.search(r"csv:4: .*no imported train.*\n.*csv:5: .*over an hour.*\n.*csv:6: .*from 05:55 on", notes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            HEADER + "Aldr,b,07:00,1\n",
            "csv:2: column 1 (origin): there is no station called 'Aldr'. Did you mean Alder?",
        ),
        ("Aldr,b,07:00,1\na,b,07:00,1\n", "csv:1: column 1 (origin): there is no station"),
        (HEADER + "a,b,07:00,1\na,,07:00,1\n", "csv:3: column 2 (destination): it is empty"),
        (HEADER + "a,b,7,1\n", "csv:2: column 3 (time): '7' could be an hour, a minute or a tick"),
        (HEADER + "a,b,07:61,1\n", "'07:61' is not a time"),
        (HEADER + "a,b,0.25347,1\n", "give the column a time format"),
        (HEADER + "a,b,09:00-08:00,1\n", "ends before it begins"),
        (HEADER + "a,b,2024-01-02T07:00:00Z,1\n", "is in UTC"),
        (
            HEADER + "a,b,2024-01-02 07:00,1\na,b,2024-01-03 07:00,1\n",
            "csv:3: column 3 (time): this row is for 2024-01-03",
        ),
        ("date,hour,from,to,trips\nMon,7,a,b,1\nTue,7,a,b,1\n", "csv:3: column 1 (date): this row is for Tue"),
        (HEADER + "a,b,07:00,-1\n", "csv:2: column 4 (count): a count is a number"),
        (HEADER + "a,b,07:00,2.5\n", "'2.5' is not a whole number"),
        (HEADER + "a,b,07:00,1,200\n", "csv:2: this row has 5 values"),
        ("a,b,07:00,1,200\na,b,07:00,1\n", "csv:1: a header must name the columns"),
        ("from;to;hour;count\na;b;7;1.200\n", "'1.200' could be 1.2 or 1200"),
        ("from,to,count\na,b,1\n", "csv:1: the header has no column for the time"),
        ("from,to,time,trips,riders\n", "the columns 4 (trips) and 5 (riders) could each be the count"),
        ("a,b,07:00,1\n" + CLEAN, "csv:1: this row is above the header"),
        (CLEAN.encode("utf-16"), 'save it as "CSV UTF-8"'),
        (HEADER, "has no rows"),
        ("", "is empty"),
    ],
)
def test_a_faulty_or_ambiguous_file_gets_its_place_and_the_cause(text, message):
    with pytest.raises(emurail.EmurailError, match=re.escape(message)):
        read(text)


def test_two_stations_with_one_name_are_told_apart_by_label():
    namesakes = LATE_FEED | {"stops.txt": LATE_FEED["stops.txt"].replace("Cedar", "Alder")}
    with pytest.raises(emurail.EmurailError, match="'Alder' could be alder or alder-2"):
        read(HEADER + "Alder,b,07:00,1\n", namesakes)
    assert read(HEADER + "alder,alder-2,07:00,1\n", namesakes)[0] == ["alder alder-2 07:00 1"]


def test_many_rows_are_spread_over_files(monkeypatch):
    monkeypatch.setattr(world_files, "CHARACTERS_IN_A_FILE", 80)
    import_into("branch", csv_file(HEADER + "".join(f"moor,quay,06:0{n},{n}\n" for n in range(1, 8))), Path("mine"))
    assert len([*Path("mine").glob("demand*.emud")]) > 1 and finish(emurail.load("mine"))["delivered"] == 28


def test_a_feed_is_imported_with_its_demand_and_a_capacity():
    command("import", feed(), "--demand", csv_file(HEADER + "a,d,05:58,30\n"), "--capacity", "20", "--out", "forest")
    metrics = finish(emurail.load("forest"))
    assert (metrics["delivered"], metrics["left_behind"]) == (30, 10)


def test_demand_is_added_to_a_world_without_replacing_anything():
    file = csv_file(HEADER + "Moorside,Fenwick Quay,06:05,30\n")
    assert "Add --out DIR" in command("import", file, "--into", "branch").stderr
    import_into("branch", file, Path("mine"))
    first = Path("mine/demand.emud").read_bytes()
    with pytest.raises(emurail.EmurailError, match="has this demand already"):
        import_into("mine", file, None)
    done = command("import", csv_file(HEADER + "quay,moor,06:05,12\n"), "--into", "mine")
    assert "demand-2.emud: 12 passengers in 1 row" in done.stdout and "adds to the DEMAND in demand.emud" in done.stderr
    assert Path("mine/demand.emud").read_bytes() == first and finish(emurail.load("mine"))["delivered"] == 42


def test_a_drawn_world_without_a_clock_takes_ticks():
    demand = demand_for(
        Blueprint.read("first"), csv_file(HEADER + "Alder,Brook End,0,3\nbrook,alder,1-9,2.5\n"), (), {}
    )
    assert rows_of(demand[1]) == ["alder brook 0 3", "brook alder 1-9 2.5"]
    with pytest.raises(emurail.EmurailError, match="has no CLOCK"):
        import_into("first", csv_file(HEADER + "alder,brook,06:00,3\n"), Path("mine"))
    assert not Path("mine").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["riders.csv", "--out", "mine"], "demand needs a railway"),
        (["feed"], "--out is missing"),
        (["riders.csv", "--into", "branch", "--passengers", "5"], "either one CSV file"),
        (["--into", "branch", "--passengers", "5", "--capacity", "5"], "cannot go with --into"),
        (["--into", "office", "--passengers", "5", "--out", "mine"], "need a railway"),
    ],
)
def test_options_that_do_not_fit_are_explained(words, message):
    done = command("import", *words)
    assert done.returncode and message in " ".join(done.stderr.replace("│", "").split())


@pytest.mark.parametrize("world", ["branch", "crosslink"])
def test_modelled_passengers_are_about_as_many_as_asked_and_all_have_a_journey(world):
    done = command("import", "--passengers", "2000", "--into", world, "--out", "mine")
    assert "modelled, not measured" in done.stderr and "warning" not in done.stderr
    assert "modelled, not measured" in Path("mine/demand.emud").read_text("utf-8")
    metrics = finish(emurail.load("mine"))
    assert 1800 < metrics["passengers"] < 2200 and metrics["stranded"] <= 20


def test_the_model_has_peaks_and_keeps_its_total_within_a_limit_of_rows(monkeypatch):
    world = Blueprint.read("regional").build()
    rows = gravity_model.model_demand(world, 50_000).rows

    def rate(hour):
        tick = world.clock.ticks_in(hour * 3600 - world.clock.start)
        return sum(count / (last - first) for _, _, first, last, count in rows if first <= tick < last)

    assert min(rate(8), rate(17)) > 2 * rate(12) > 2 * rate(20) > 0
    monkeypatch.setattr(gravity_model, "MOST_ROWS", 100)
    few = gravity_model.model_demand(Blueprint.read("regional").build(), 50_000).rows
    assert len(few) <= 100 < len(rows) and sum(row[4] for row in few) == pytest.approx(50_000, rel=0.01)
