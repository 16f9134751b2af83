"""Importing GTFS feeds: what is inferred, feeds as they are really saved, broken ones, and the shared real ones."""

import re
import zipfile
from itertools import product
from pathlib import Path

import pytest
from gtfs_feeds import DOWN, FEED, UP, calls, feed, imported, loaded
from helpers import ROOT, command, finish

import emurail
from emurail.laws.rail.laws import railway_of
from emurail.laws.rail.operations.punctuality import timetable_rows
from emurail.world.clock import clock_text, parse_time

REAL_FEEDS = ROOT.parent / "shared/gtfs"


def share_within_a_minute(simulation):
    rows = timetable_rows(railway_of(simulation.world))
    pairs = [(row[name], row[f"booked_{name}"]) for row in rows for name in ("arrival", "departure")]
    gaps = [abs(parse_time(actual).seconds - parse_time(booked).seconds) for actual, booked in pairs if booked]
    return sum(gap <= 60 for gap in gaps) / len(gaps)


def test_a_feed_becomes_a_world_that_keeps_its_timetable():
    done = command("import", feed(), "--out", "forest")
    assert "4 stations, 3 lines, 3 services and 5 trips" in done.stdout
    assert "Took Monday 2024-01-01, the busiest weekday" in done.stderr and "inferred" in done.stderr
    assert "FIRST 06:00  EVERY 30min  LAST 07:00" in Path("forest/services.emud").read_text("utf-8")
    simulation = emurail.load("forest")
    assert finish(simulation)["on_time"] == 5 and share_within_a_minute(simulation) == 1


def test_trains_that_cross_at_a_station_need_a_loop_and_between_stations_a_second_track():
    track = imported(feed())["track.emud"]
    assert re.findall(r"TRACKS (\d)", track) == ["1", "1", "1"] and re.findall(r"PLATFORMS (\d)", track) == [*"1121"]
    track = imported(feed(stop_times=(calls("u1", 4, *UP), calls("u1", 1, *UP))))["track.emud"]
    assert re.findall(r"TRACKS (\d)", track) == ["1", "2", "1"]


def test_an_express_that_overtakes_gets_a_track_to_do_it_on():
    texts = imported(feed(stop_times=(calls("x1", 45, "a0", "d9"), calls("x1", 33, "a0", "d6"))))
    assert "TRACKS 3" in texts["track.emud"] and finish(loaded(texts))["total_delay"] == 0


def test_a_block_becomes_a_turnaround():
    back = (calls("u1", 4, *UP), calls("u1", 15, *UP))
    texts = imported(feed(stop_times=back, trips=FEED["trips.txt"].replace("1,\n", "1,k\n").replace("x1,k", "x1,")))
    texts["fault.emud"] = "ZONE f { SCHEDULE { AT 06:05  DO breakdown  ON local-a-0600  FOR 10min } }"
    simulation = loaded(texts)
    finish(simulation)
    assert "waited for its train from local-a-0600" in "".join(simulation.world.findings())


def test_blocks_keep_their_pairs_where_the_later_arrival_leaves_first():
    rows = "".join(calls(*each) for each in (("d1", 0, *DOWN), ("d2", 5, *DOWN), ("u2", 20, *UP), ("u1", 40, *UP)))
    trips = "route_id,service_id,trip_id,block_id\n" + "".join(f"r,week,{way}{n},{n}\n" for way in "du" for n in "12")
    simulation = loaded(imported(feed(trips=trips, stop_times=FEED["stop_times.txt"].split("d1")[0] + rows)))
    fleet = railway_of(simulation.world).fleet
    assert {trip.label[-4:]: trip.formed_by.label[-4:] for trip in fleet if trip.formed_by} == {
        "0620": "0605",
        "0640": "0600",
    }


def test_a_dense_metro_with_blocks_is_two_services_and_keeps_its_times():
    trips, rows = ["route_id,service_id,trip_id,block_id"], [FEED["stop_times.txt"].splitlines()[0]]
    for number, (way, stops) in product(range(60), enumerate(("abcd", "dcba"))):
        trips.append(f"r,week,{stops}{number},{number % 12}")
        for order, stop in enumerate(stops):
            seconds = 6 * 3600 + 85 * number + 510 * way + 131 * order
            rows.append(f"{stops}{number},{clock_text(seconds - 25, True)},{clock_text(seconds, True)},{stop},{order}")
    texts = imported(feed(trips="\n".join(trips), stop_times="\n".join(rows)))
    simulation = loaded(texts)
    assert texts["services.emud"].count("SERVICE") == 2
    assert finish(simulation)["arrived"] == 120 and share_within_a_minute(simulation) == 1


def test_a_trip_may_turn_round_where_nobody_boards():
    header = FEED["stop_times.txt"].splitlines()[0] + ",pickup_type,drop_off_type\n"
    rows = calls("d1", 0, "a0", "b4", "c8", "b12", "a16").replace(",c,2", ",c,2,1,1")
    assert finish(loaded(imported(feed(stop_times=header + rows))))["on_time"] == 1


def test_a_stop_without_pickup_or_without_drop_off_is_marked():
    header = FEED["stop_times.txt"].splitlines()[0] + ",pickup_type,drop_off_type\n"
    rows = calls("d1", 0, "a0", "b4", "c8", "d12").replace(",b,1", ",b,1,0,1").replace(",c,2", ",c,2,1,3")
    services = imported(feed(stop_times=header + rows))["services.emud"]
    assert "AT birch  DEPART +4min  SET-DOWN no }" in services and "AT cedar  DEPART +8min  PICK-UP no }" in services


def test_frequencies_are_expanded_without_their_end_time():
    texts = imported(feed(frequencies="trip_id,start_time,end_time,headway_secs\nx1,23:00:00,25:00:00,1800\n"))
    assert "FIRST 23:00  EVERY 30min  LAST 24:30" in texts["services.emud"]


def test_blank_times_are_interpolated_and_a_time_that_wraps_at_midnight_is_read():
    night = "x1,23:55:00,23:55:00,a,0\nx1,,,b,1\nx1,,,c,2\nx1,00:04:00,00:04:00,d,3\n"
    services = imported(feed(stop_times=(calls("x1", 45, "a0", "d9"), night)))["services.emud"]
    assert re.search(r"AT birch  DEPART \+(3min|2min50s) .*ARRIVE \+9min", services.split("23:55")[1], re.DOTALL)


def test_platforms_are_merged_into_their_stations_and_namesakes_far_apart_are_not():
    stops = FEED["stops.txt"].replace("stop_lon", "stop_lon,parent_station") + "e,Gleis 2,50.03,8.5,b\n"
    stops += "f,Cedar Northbound,50.061,8.5\n"
    up = (calls("u1", 4, *UP), calls("u1", 4, "d0", "f4", "e8", "a12"))
    assert imported(feed(stops=stops, stop_times=up))["track.emud"].count("STATION") == 4
    assert imported(feed(stops=("Cedar", "Alder")))["track.emud"].count('NAME "Alder"') == 2


def test_calendar_dates_alone_and_exceptions_choose_the_day():
    dates = "service_id,date,exception_type\nweek,20240101,2\nweek,20240106,1\n"
    assert "Tuesday 2024-01-02" in imported(feed(calendar_dates=dates))["world.emud"]
    Path("feed/calendar.txt").unlink()
    assert "Saturday 2024-01-06" in imported(Path("feed"))["world.emud"]


@pytest.mark.parametrize(
    ("selection", "stations", "trips"),
    [
        ({"routes": ["express"]}, 2, 1),
        ({"origin": "06:04", "end": "0645"}, 4, 3),
        ({"origin": "birch", "end": "Dębina"}, 3, 4),
    ],
)
def test_a_part_is_taken_by_route_by_time_or_by_stations(selection, stations, trips):
    simulation = loaded(imported(feed(), **selection))
    assert len(railway_of(simulation.world).stations_by_index) == stations
    assert finish(simulation)["on_time"] == trips


SPELLINGS = {
    "marked": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaced": lambda text: text.replace(",", ", ").replace("\n", "\n\n,,\n"),
    "quoted": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "floats": lambda text: re.sub(r",(\d+)(?=[,\n])", r",\1.0", text),
    "titled": lambda text: f"Timetable 2024\n\n{text}",
    "capitals": lambda text: re.sub(r"^.*", lambda found: found[0].upper(), text),
    "short times": lambda text: re.sub(r"0(\d:\d\d):00", r"\1", text).replace("20240101", "2024-01-01"),
    "reversed": lambda text: "\n".join([(rows := text.splitlines())[0], *rows[:0:-1]]) if "stop_seq" in text else text,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_feed_as_people_save_it_gives_the_same_world(spelling):
    clean = loaded(imported(feed()))
    other = loaded(imported(feed({name: SPELLINGS[spelling](text) for name, text in FEED.items()})))
    assert timetable_rows(railway_of(other.world)) == timetable_rows(railway_of(clean.world))


def test_a_zip_may_have_its_files_in_a_folder():
    with zipfile.ZipFile("feed.zip", "w", zipfile.ZIP_DEFLATED) as file:
        for name, text in FEED.items():
            file.writestr(f"gtfs/{name}", text)
            file.writestr(f"__MACOSX/gtfs/._{name}", "\0")
    assert imported(Path("feed.zip")) == imported(feed())


def test_names_stay_text():
    name = '} STATION evil { NAME "{1 + 1}" \\ # \x1b[31m'
    simulation = loaded(imported(feed(stops=("Birch", '"{}"'.format(name.replace('"', '""'))), routes=("Local", "7"))))
    stations = railway_of(simulation.world).stations_by_index
    assert len(stations) == 4 and "STATION evil" in stations[1].name


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stop_times": ("d1,06:04:00", "d1,6h04")}, "stop_times.txt:3: arrival_time must be a time"),
        ({"stop_times": (",b,1", ",z,1")}, "stop_times.txt:3: stop_id 'z' is not in stops.txt"),
        (
            {"stop_times": ("06:08:00,06:08:00,c", "06:02:00,06:02:00,c")},
            "stop_times.txt:4: the time 06:02:00 is before",
        ),
        ({"stop_times": (",c,2", ",c,1")}, "stop_times.txt:4: the trip has stop_sequence 1 on line 3 too"),
        ({"stop_times": ("stop_sequence", "order")}, "stop_times.txt:1: the header has no column stop_sequence"),
        ({"stop_times": ("d1,06:00:00,06:00:00", "d1,,")}, "stop_times.txt:2: the first and the last stop"),
        ({"stop_times": None}, "has no stop_times.txt"),
        ({"stops": ("50.03", "north")}, "stops.txt:3: 'north' and '8.5' are not a latitude"),
        ({"stops": ("Birch", "Birch, upper")}, "stops.txt:3: this row has 5 values"),
        ({"stops": ("Birch", '"Birch')}, "stops.txt:3: a double quote is opened here"),
        ({"stops": ("Birch", "Bj\udcf6rk")}, "stops.txt:3: this is not UTF-8"),
        ({"stops": ("Birch", "B" * 200_000)}, "stops.txt:3: a line may have at most"),
        ({"trips": ("x,week", "y,week")}, "trips.txt:6: route_id 'y' is not in routes.txt"),
        ({"trips": ("d2", "d1")}, "trips.txt:3: trip_id 'd1' is on line 2 too"),
        ({"calendar": ("20240131", "31/01/2024")}, "calendar.txt:2: '31/01/2024' is not a date"),
        ({"calendar": None}, "has neither calendar.txt nor calendar_dates.txt"),
        ({"routes": "route_id,route_type\nr,3\nx,3\nbus,3\n"}, "no route_type here is a train"),
        ({"frequencies": "trip_id,start_time,end_time,headway_secs\nx1,6:00,7:00,0\n"}, "frequencies.txt:2: headway"),
        ({"frequencies": "trip_id,start_time,end_time,headway_secs\nx1,0:00,99:00,1\n"}, "over 100,000 trips"),
    ],
)
def test_a_broken_feed_gets_its_file_its_line_and_the_cause(changes, message):
    with pytest.raises(emurail.EmurailError, match=re.escape(message)):
        imported(feed(**changes))


def test_a_date_without_trips_gets_the_feeds_dates_and_nothing_is_written():
    done = command("import", feed(), "--date", "2024-01-06", "--out", "forest")
    assert done.returncode and "no rail trips on Saturday 2024-01-06. Its trips run from 2024-01-01" in done.stderr
    assert [path.name for path in Path().iterdir()] == ["feed"]


def test_a_zip_bomb_and_a_damaged_zip_are_refused():
    with zipfile.ZipFile("feed.zip", "w", zipfile.ZIP_DEFLATED) as file:
        for name, text in FEED.items():
            file.writestr(name, text + "\n" * 20_000_000 * (name == "stop_times.txt"))
    with pytest.raises(emurail.EmurailError, match="as a zip bomb does"):
        imported(Path("feed.zip"))
    Path("feed.zip").write_bytes(Path("feed.zip").read_bytes()[:500])
    with pytest.raises(emurail.EmurailError, match="is not a zip file, or is damaged"):
        imported(Path("feed.zip"))


@pytest.mark.slow
@pytest.mark.skipif(not REAL_FEEDS.exists(), reason="the real feeds are not part of the project")
@pytest.mark.parametrize(
    ("name", "day", "stations", "trips"),
    [("caltrain-2017", "2017-07-19", 31, 92), ("wkd.zip", "2023-05-10", 26, 170), ("bart.zip", "2018-05-30", 48, 1113)],
)
def test_a_real_feed_runs_to_its_timetable(name, day, stations, trips):
    simulation = loaded(imported(REAL_FEEDS / name, day=day))
    assert len(railway_of(simulation.world).stations_by_index) == stations
    assert finish(simulation)["arrived"] == trips and share_within_a_minute(simulation) >= 0.98
