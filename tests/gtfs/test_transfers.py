"""What a feed's `transfers.txt` gives: times to change, connections, and notes about the rest."""

import re

import pytest
from gtfs_feeds import DOWN, FEED, UP, calls, feed, loaded
from helpers import finish

from emurail.gtfs.importer import Selection, import_feed
from emurail.language.blueprint import Blueprint
from emurail.laws.rail.laws import railway_of

HEADER = "from_stop_id,to_stop_id,transfer_type,min_transfer_time,from_route_id,to_route_id,from_trip_id,to_trip_id\n"
# Birch has the platforms b and p. Locals call at b at 06:04, 06:34 and 07:04 going down, and at 06:12 going up.
# The branch to Elm leaves p at 06:07 and 06:37, and an express leaves b for Alder at 06:20.
JUNCTION = FEED | {
    "stops.txt": FEED["stops.txt"]
    .replace("stop_lon", "stop_lon,parent_station")
    .replace("Birch,50.03,8.5", "Birch 1,50.03,8.5,birch")
    + "p,Birch 2,50.03,8.5,birch\nbirch,Birch,50.03,8.5\ne,Elm,50.03,8.6\nz,Bus bay,50.03,8.5,birch\n",
    "routes.txt": FEED["routes.txt"] + "s,Branch,2\n",
    "trips.txt": FEED["trips.txt"] + "s,week,s1,\ns,week,s2,\n",
    "stop_times.txt": FEED["stop_times.txt"].split("d1")[0]
    + "".join(calls(f"d{number + 1}", 30 * number, *DOWN) for number in range(3))
    + calls("u1", 4, *UP)
    + calls("x1", 20, "b0", "a3")
    + calls("s1", 7, "p0", "e8")
    + calls("s2", 37, "p0", "e8"),
}
TO_BRANCH = {("local-0600", "branch-0607"), ("local-0630", "branch-0637"), ("local-0604", "branch-0637")}


def with_transfers(rows):
    return import_feed(feed(JUNCTION, transfers=HEADER + rows), Selection())


def connections(rows):
    """The feeder and the onward trip of each connection, by route and departure. The world must have no warnings."""
    blueprint = Blueprint.from_texts(with_transfers(rows).texts)
    railway = railway_of(blueprint.build())
    assert not blueprint.warnings
    if railway.passengers is None:
        return set()
    names = [re.sub("-[a-z]+-", "-", railway.fleet[train].label) for train in railway.passengers.stop_times["train"]]
    return {(names[feeder], names[onward]) for feeder, onward, wait in railway.passengers.connections.tolist() if wait}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("b,p,1", TO_BRANCH),
        ("b,b,1", {("local-0604", "express-0620")}),  # Not from the down local, whose passengers came from Alder.
        ("birch,birch,1", {*TO_BRANCH, ("local-0604", "express-0620")}),
        ("birch,birch,1,,r,s", TO_BRANCH),
        ("birch,birch,1,,,,d2,", {("local-0630", "branch-0637")}),
        ("b,p,1,,,,d1,s2", {("local-0600", "branch-0637")}),
        ("birch,birch,1\nbirch,birch,3,,r,x", TO_BRANCH),
        ("b,p,1\nb,p,0,,,,u1,", TO_BRANCH - {("local-0604", "branch-0637")}),
        ("b,p,1,240", {("local-0600", "branch-0637"), ("local-0604", "branch-0637")}),
        ("c,c,1", set()),
        ("b,p,1,,,,d3,s1", set()),
    ],
)
def test_a_timed_transfer_connects_the_trips_that_it_is_about(rows, expected):
    assert connections(rows) == expected


def test_a_connection_lists_whole_services_states_its_wait_and_delays_nobody():
    texts, notes, _ = with_transfers("b,p,1")
    assert "CONNECTION { AT birch  WAIT 5min  FROM local-a, local-b  TO branch-a }" in texts["connections.emud"]
    assert any("5min is assumed" in note for note in notes)
    metrics = finish(loaded(texts))
    assert (metrics["arrived"], metrics["total_delay"]) == (7, 0)


@pytest.mark.parametrize(
    ("rows", "time", "has_note"),
    [
        ("birch,birch,2,150", "2min30s", False),
        ("b,p,2,120\nb,b,2,60\nz,p,2,900", "2min", True),
        ("birch,birch,2,60\nb,p,2,600,,,d1,s1", "1min", True),
        ("b,b,2,600\nb,p,1", "3min", True),
    ],
)
def test_a_station_gets_one_transfer_time_in_which_its_timed_transfers_can_be_made(rows, time, has_note):
    texts, notes, _ = with_transfers(rows)
    assert re.findall(r"STATION (\w+) .*TRANSFER (\w+)", texts["track.emud"]) == [("birch", time)]
    assert any("at 1 station (Birch)" in note for note in notes) == has_note


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b,b,0", "recommended"),
        ("b,b,", "recommended"),
        ("c,c,1", "leads to no later train"),
        ("b,b,2", "no min_transfer_time"),
        ("b,b,3", "cannot forbid"),
        (",,4,,,,d1,u1", "block_id"),
        ("d,d,5,,,,d1,u1", "block_id"),
        ("b,c,2,300", "do not walk"),
        ("z,b,2,300", "was not imported"),
        ("b,b,1,,bus", "was not imported"),
        ("nowhere,b,1", "not in stops.txt"),
        ("b,b,9", "not from 0 to 5"),
        ("b,b,2,-5", "whole number of seconds"),
    ],
)
def test_rows_without_an_effect_are_counted_and_leave_the_world_as_it_was(row, cause):
    texts, notes, _ = with_transfers(f"{row}\n{row}\n")
    (note,) = (note for note in notes if "transfers.txt" in note)
    assert "transfers.txt:2: this row is left out" in note and cause in note and "1 other row" in note
    assert texts == with_transfers("").texts
