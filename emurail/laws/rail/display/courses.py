"""Courses: lines through a list of points. Points are complex numbers, with x to the right and y down."""

from itertools import pairwise

from emurail.world.view import Trail

Course = list[complex]


def unit(vector: complex) -> complex:
    return vector / abs(vector) if vector else 1


def length_of(course: Course) -> float:
    return sum(abs(end - start) for start, end in pairwise(course))


def along(course: Course, share: float) -> tuple[complex, complex]:
    """The point at a share of a course's length, and the direction there."""
    left = share * length_of(course)
    for start, end in pairwise(course):
        if left <= abs(end - start) and end != start:
            return start + unit(end - start) * left, unit(end - start)
        left -= abs(end - start)
    return course[-1], unit(course[-1] - course[-2])


def part_of(course: Course, first: float, last: float) -> Course:
    """The part of a course from one share of its length to another, which may be the smaller."""
    if last < first:
        return part_of(course, last, first)[::-1]
    total, covered, corners = length_of(course), 0.0, []
    for start, end in pairwise(course):
        covered += abs(end - start)
        if first * total < covered < last * total:
            corners.append(end)
    return [along(course, first)[0], *corners, along(course, last)[0]]


def trail_of(course: Course) -> Trail:
    """The trail of a figure at the start of a course. Points that lie on a straight stretch are left out."""
    kept = course[:1]
    for point in course[1:]:
        if abs(point - kept[-1]) < 0.01:
            continue
        if len(kept) > 1 and abs(unit(point - kept[-1]) - unit(kept[-1] - kept[-2])) < 0.01:
            kept.pop()
        kept.append(point)
    return [(round(point.real, 2), round(point.imag, 2)) for point in kept[1:]]
