"""A small GTFS feed, and ways to change and import it."""

from pathlib import Path

import emurail
from emurail.gtfs.importer import Selection, import_feed
from emurail.language.blueprint import Blueprint

STOPS = {"a": "Alder", "b": "Birch", "c": "Cedar", "d": "Dębina"}


def calls(trip, start, *stops):
    """The rows of a trip that leaves `start` minutes after 06:00. Each stop is a letter and the minutes to it."""
    times = (divmod(360 + start + int(stop[1:]), 60) for stop in stops)
    return "".join(
        f"{trip},{hours:02}:{minutes:02}:00,{hours:02}:{minutes:02}:00,{stop[0]},{number}\n"
        for number, (stop, (hours, minutes)) in enumerate(zip(stops, times, strict=True))
    )


DOWN, UP = ("a0", "b4", "c8", "d12"), ("d0", "c4", "b8", "a12")
FEED = {
    "agency.txt": "agency_name\nForest Railway\n",
    "stops.txt": "stop_id,stop_name,stop_lat,stop_lon\n"
    + "".join(f"{key},{name},{50 + index * 0.03:.2f},8.5\n" for index, (key, name) in enumerate(STOPS.items())),
    "routes.txt": "route_id,route_short_name,route_type\nr,Local,2\nx,Express,102\nbus,Bus,3\n",
    "calendar.txt": "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,start_date,end_date\n"
    "week,1,1,1,1,1,0,0,20240101,20240131\n",
    "trips.txt": "route_id,service_id,trip_id,block_id\n"
    "r,week,d1,\nr,week,d2,\nr,week,d3,\nr,week,u1,\nx,week,x1,\nbus,week,bus1,\n",
    "stop_times.txt": "trip_id,arrival_time,departure_time,stop_id,stop_sequence\n"
    + "".join(calls(f"d{number + 1}", 30 * number, *DOWN) for number in range(3))
    + calls("u1", 4, *UP)
    + calls("x1", 45, "a0", "d9")
    + calls("bus1", 0, "a0", "c20"),
}


def feed(tables=FEED, **changes):
    """Write a feed. A change is a pair of old and new text, a table's whole text, or None to leave it out."""
    tables = dict(tables)
    for name, change in changes.items():
        text = tables.get(f"{name}.txt", "")
        assert not isinstance(change, tuple) or change[0] in text
        tables[f"{name}.txt"] = text.replace(*change) if isinstance(change, tuple) else change
    Path("feed").mkdir(exist_ok=True)
    for name, text in tables.items():
        if text is not None:
            Path("feed", name).write_text(text, "utf-8", "surrogateescape", newline="")
    return Path("feed")


def imported(path, **selection):
    return import_feed(path, Selection(**selection))[0]


def loaded(texts):
    return emurail.load(Blueprint.from_texts(texts))
