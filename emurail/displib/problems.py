"""Reading a DISPLIB problem, and writing it as the files of a world."""

import gzip
import json
import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from emurail.errors import EmurailError, suggestion
from emurail.language.value_formatting import block, couple, quoted
from emurail.laws.arrays import NEVER
from emurail.laws.rail.language.routed_serializer import operation_lines
from emurail.laws.rail.language.schema import LARGEST_COST, LATEST, LONGEST_OPERATION
from emurail.laws.rail.model.routed_layout import Cost, Operation
from emurail.world.perception import printable

LARGEST_FILE = 2**28  # Bytes of JSON.
TRAINS_A_FILE = 25
OPERATION_KEYS = ("min_duration", "successors", "start_lb", "start_ub", "resources")
TERM_KEYS = ("type", "train", "operation", "threshold", "coeff", "increment")


def is_json(path: Path) -> bool:
    return path.name.lower().endswith((".json", ".json.gz"))


def read_json(path: Path) -> Any:
    """Read a JSON file, which is unzipped if its name ends in .gz."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
        if len(data) > LARGEST_FILE:
            raise EmurailError(f"{path}: it is larger than {LARGEST_FILE // 2**20} MB")
        return json.loads(data)
    except json.JSONDecodeError as error:
        raise EmurailError(f"{path}: line {error.lineno}, column {error.colno} is not JSON: {error.msg}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise EmurailError(f"{path}: this is not a whole gzip file") from None
    except OSError as error:
        raise EmurailError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError):
        raise EmurailError(f"{path}: this is not JSON") from None


def is_displib(data: object) -> bool:
    """Whether some JSON is meant as a DISPLIB problem or solution."""
    return isinstance(data, dict) and not data.keys().isdisjoint(("trains", "objective", "events"))


def world_texts(problem: Any, path: Path) -> dict[str, str]:
    """The files of the world for a problem that was read from `path`. Raises `EmurailError` if it is invalid."""
    try:
        routes, resources = _routes(problem)
    except EmurailError as error:
        raise EmurailError(f"{path}: {error}") from None
    labels = _labels(resources or ["main"], taken={"control", *(f"t{number}" for number in range(len(routes)))})
    name = printable(path.name.partition(".")[0])
    settings = couple("NAME", quoted(name)), "LAWS rail", "CLOCK { START 00:00  TICK 1s }", "ENTRANCE control"
    texts = {
        "world.emud": "\n".join(
            [
                block("WORLD", *settings, tall=True),
                'ROOM control { NAME "The control room" }',
                'SEAT desk { NAME "the dispatcher\'s desk"  TRAINS all }\n',
            ]
        ),
        "resources.emud": "".join(
            f"RESOURCE {label} {{ {'' if label == name else f'NAME {quoted(printable(name) or label)} '}}}\n"
            for name, label in labels.items()
        ),
    }
    for number, route in enumerate(routes):
        file = f"trains-{number // TRAINS_A_FILE:04}.emud"
        lines = operation_lines(route, list(labels.values()))
        texts[file] = texts.get(file, "") + block("TRAIN", *lines, label=f"t{number}", tall=True) + "\n"
    return texts


def _labels(names: Iterable[str], taken: Collection[str]) -> dict[str, str]:
    """A label for each resource, which is as like its name as the language allows."""
    labels: dict[str, str] = {}
    used = {*taken, "desk", "world", "void", "none", "all"}
    for name in names:
        stem = re.sub("[^a-z0-9_]+", "-", name.lower()).strip("-")[:80]
        label = stem = stem if stem[:1].isalpha() else f"r-{stem}".rstrip("-")
        if label in used:
            label = f"{stem}-{len(used)}"
        while label in used:
            label += "-again"
        labels[name] = label
        used.add(label)
    return labels


def _object(value: object, where: str, keys: Collection[str]) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise EmurailError(f"{where} must be an object, in braces")
    for key in value.keys() - keys:
        raise EmurailError(f"{where} has the unknown key {key!r:.40}. {suggestion(key, keys)}".strip())
    return value


def _list(holder: Mapping[str, Any], key: str, where: str, default: list[Any] | None = None) -> list[Any]:
    if not isinstance(value := holder.get(key, default), list):
        raise EmurailError(f'{where} needs a list as its "{key}"')
    return value


def _number(holder: Mapping[str, Any], key: str, where: str, most: int, default: int | None = 0) -> int:
    if holder.get(key) is None and default is not None:
        return default
    value = holder.get(key)
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= most and value == int(value):
        return int(value)
    raise EmurailError(f'{where}: "{key}" must be a whole number from 0 to {most:,}, not {json.dumps(value):.40}')


def _routes(problem: Any) -> tuple[list[list[Operation]], list[str]]:
    """Each train's operations, and the names of the resources by index."""
    if not is_displib(problem):
        raise EmurailError("this is not a DISPLIB problem, and only those can be imported from .gz")
    if "events" in problem and "trains" not in problem:
        raise EmurailError("this is a DISPLIB solution. Import its problem.")
    trains, resources = _list(problem, "trains", "a DISPLIB problem"), dict[str, int]()
    if not trains:
        raise EmurailError("this problem has no trains")
    for number, train in enumerate(trains):
        if not (isinstance(train, list) and train):
            raise EmurailError(f"train {number} must be a list of operations")
    costs = _costs(_list(problem, "objective", "a DISPLIB problem", []), [len(train) for train in trains])
    routes = [
        [_operation(train, number, index, resources, costs[number, index]) for index in range(len(train))]
        for number, train in enumerate(trains)
    ]
    return routes, list(resources)


def _costs(terms: Iterable[object], lengths: list[int]) -> defaultdict[tuple[int, int], list[Cost]]:
    """The terms of the objective, by train and operation."""
    costs = defaultdict[tuple[int, int], list[Cost]](list)
    for index, given in enumerate(terms):
        term = _object(given, where := f"term {index} of the objective", TERM_KEYS)
        if term.get("type") != "op_delay":
            raise EmurailError(f'{where} must have the "type" "op_delay", not {json.dumps(term.get("type")):.40}')
        train = _number(term, "train", where, len(lengths) - 1, None)
        amounts = (_number(term, key, where, LARGEST_COST) for key in ("coeff", "increment"))
        cost = Cost(_number(term, "threshold", where, LATEST), *amounts)
        costs[train, _number(term, "operation", where, lengths[train] - 1, None)].append(cost)
    return costs


def _operation(train: list[Any], number: int, index: int, resources: dict[str, int], costs: list[Cost]) -> Operation:
    """Read one operation. A resource that is new is added to `resources`."""
    where = f"train {number}, operation {index}"
    given, uses = _object(train[index], where, OPERATION_KEYS), dict[int, int]()
    for each in _list(given, "resources", where, []):
        use = _object(each, f"{where}: each resource", ("resource", "release_time"))
        if not isinstance(name := use.get("resource"), str):
            raise EmurailError(f'{where}: each resource needs a name, as its "resource"')
        resource = resources.setdefault(name, len(resources))
        uses[resource] = max(uses.get(resource, 0), _number(use, "release_time", where, LONGEST_OPERATION))
    successors = _list(given, "successors", where)
    if not all(type(each) is int and index < each < len(train) for each in successors):
        raise EmurailError(f"{where}: its successors must be later operations of its train, not {successors!s:.60}")
    if not successors and index < len(train) - 1:
        raise EmurailError(f"{where} has no successors, and is not the train's last")
    duration, earliest = (
        _number(given, "min_duration", where, LONGEST_OPERATION),
        _number(given, "start_lb", where, LATEST),
    )
    latest = _number(given, "start_ub", where, NEVER, NEVER)
    return Operation(
        f"o{index}", duration, earliest, latest if latest <= LATEST else NEVER, [*uses.items()], successors, costs
    )
