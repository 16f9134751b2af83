"""The course of the track between two stations, from `shapes.txt` where a feed has it."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from emurail.gtfs.csv_tables import Feed
from emurail.gtfs.stations import METRES_A_DEGREE, Point, metres_between, read_point
from emurail.laws.arrays import Floats

TABLE = "shapes.txt"
MOST_POINTS = 5_000_000
NEAR = 500  # Metres. A shape that stays further from one of its trip's stations is not trusted.
FEWEST_POINTS = 5  # A course with fewer may only be a straight line that was drawn from stop to stop.


def read_shapes(feed: Feed, wanted: Collection[str]) -> dict[str, Floats]:
    """The wanted shapes, each as rows of latitude and longitude."""
    points, count = defaultdict(list), 0
    columns = ("shape_id", "shape_pt_sequence", "shape_pt_lat", "shape_pt_lon")
    for line, (shape, sequence, latitude, longitude) in feed.rows(TABLE, columns) if TABLE in feed and wanted else ():
        if shape in wanted:
            if (count := count + 1) > MOST_POINTS:
                raise feed.error(TABLE, line, f"the day's shapes have over {MOST_POINTS:,} points. Remove the file.")
            order = feed.whole(TABLE, line, "shape_pt_sequence", sequence)
            points[shape].append((order, *read_point(feed, TABLE, line, latitude, longitude)))
    return {shape: np.array(sorted(rows))[:, 1:] for shape, rows in points.items() if len(rows) > 1}


def _nearest(points: Floats, point: Point) -> tuple[Floats, Floats]:
    """For each segment of a shape: its distance from a point in metres, and the share of it before the nearest spot."""
    offsets = (points - point) * (METRES_A_DEGREE, METRES_A_DEGREE * math.cos(math.radians(point[0])))
    starts, steps = offsets[:-1], np.diff(offsets, axis=0)
    shares = np.clip(-(starts * steps).sum(axis=1) / np.maximum((steps * steps).sum(axis=1), 1e-9), 0, 1)
    return np.hypot(*(starts + steps * shares[:, None]).T), shares


def distance_from(course: Floats, point: Point) -> float:
    """The metres by which a course misses a point."""
    return float(_nearest(course, point)[0].min())


def length_of(course: Floats) -> float:
    return sum(map(metres_between, course[:-1].tolist(), course[1:].tolist()))


def courses(shape: Floats, stations: Sequence[Point]) -> list[Floats | None]:
    """Cut a trip's shape at its stations. A piece is None where the shape says nothing reliable."""
    pieces: list[Floats | None] = []
    rest, is_placed = shape, False  # What is left of the shape, and whether it begins at the last station.
    for station in stations:
        distances, shares = _nearest(rest, station)
        is_near = distances <= NEAR
        if not is_near.any():
            pieces.append(None)
            is_placed = False
            continue
        # A shape may pass a station twice, so only its first approach counts.
        first = int(is_near.argmax())
        end = first + int(np.append(~is_near[first:], True).argmax())
        segment = first + int(distances[first:end].argmin())
        spot = rest[segment] + (rest[segment + 1] - rest[segment]) * shares[segment]
        piece, rest = np.vstack([rest[: segment + 1], spot]), np.vstack([spot, rest[segment + 1 :]])
        pieces.append(piece if is_placed and len(piece) >= FEWEST_POINTS else None)
        is_placed = True
    return pieces[1:]
