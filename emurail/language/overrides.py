"""Settings given from outside the files, as with `--set KEY=VALUE`."""

from collections.abc import Collection, Mapping, Sequence

from emurail.errors import EmurailError, suggestion
from emurail.language.diagnostics import Problems, Source
from emurail.language.lookalike_characters import capitals, remark, tidied, unquoted_match
from emurail.language.parser import Couple, parse, spot_of
from emurail.language.value_formatting import value_text
from emurail.language.values import COMMA_IN_NUMBER, NO_COMMAS, NUMBER
from emurail.world.part_registry import folded

Trees = dict[Source, tuple[Couple, ...]]

# The settings that give way to a world's own attribute of the same name, since such worlds are older than they are.
AFTER_ATTRIBUTES = ("CLOCK", "DRAWS", "SCORING", "SIMULTANEOUS", "WAIT-ACTION")


def override(trees: Trees, settings: Mapping[str, object], world_names: Collection[str]) -> Trees:
    """Replace couples. A key is a path of names within WORLD, or a part's label and a path within the part."""
    for key, value in settings.items():
        path = [step.strip() for step in tidied(key).split(".")]
        if not all(path):
            raise EmurailError(f"--set {key}: a name is missing in this key")
        may_be_attribute = _name(path[0]) not in world_names or _name(path[0]) in AFTER_ATTRIBUTES
        if len(path) == 1 and may_be_attribute and _name(path[0]) in _world_attributes(trees):
            path = ["ATTRIBUTES", *path]
        elif len(path) == 1 and _name(path[0]) not in world_names and (own := _world_attributes(trees)):
            hint = remark(key) or suggestion(path[0], map(str.lower, [*sorted(own), *world_names]), most=40)
            raise EmurailError(f"--set {key}: this world has no such setting. {hint}")
        if len(path) == 1 or _name(path[0]) in world_names:
            trees = _set_in_world(trees, _couple(key, path, value))
        else:
            trees = _set_in_part(trees, key, path, value, world_names)
    return trees


def _world_attributes(trees: Trees) -> set[str]:
    worlds = (couple for couples in trees.values() for couple in couples if couple.name.upper() == "WORLD")
    blocks = (child for world in worlds for child in world.children or () if child.name.upper() == "ATTRIBUTES")
    return {_name(couple.name) for block in blocks for couple in block.children or ()}


def _name(step: str) -> str:
    return capitals(step).replace("_", "-")


def _couple(key: str, path: Sequence[str], value: object) -> Couple:
    """Parse a setting as the couple that a file would have for it."""
    text = f"{_name(path[-1])} {tidied(value_text(value))}"
    if unquoted_match("#", text):
        raise EmurailError(f"--set {key}: # would start a comment. Put double quotes around text that has one.")
    couple = _one_couple(key, text)  # Within a block, further words would pass for further couples.
    for step in reversed(path[:-1]):
        text = f"{_name(step)} {{ {text} }}"
    return _one_couple(key, text) if len(path) > 1 else couple


def _one_couple(key: str, text: str) -> Couple:
    source, problems = Source(f"--set {key}", text), Problems()
    couples = parse(source, problems)
    problems.raise_any()
    if len(couples) != 1:
        hint = "Keep them from the shell, or from YAML, with single ones: '\"like this\"'."
        raise EmurailError(f"--set {key}: give one value, with double quotes around text that has spaces. {hint}")
    return couples[0]._replace(source=source)


def _merged(block: Couple, new: Couple) -> Couple:
    same = [child for child in block.children or () if _name(child.name) == _name(new.name)]
    others = [child for child in block.children or () if _name(child.name) != _name(new.name)]
    if same:  # An attribute keeps its underscores, since rules know it by them.
        new = new._replace(name=new.name.update(value=capitals(same[0].name)))
    if same and _name(block.name) in ("ATTRIBUTES", "PARAMETERS"):
        _check_for_decimal_comma(same[0], new)
    if len(same) == 1 and same[0].children is not None and new.children:
        inner = same[0]
        for child in new.children:
            inner = _merged(inner, child._replace(source=new.source))
        new = inner
    return block._replace(children=(*others, new))


def _check_for_decimal_comma(old: Couple, new: Couple) -> None:
    was_number = len(old.atoms) == 1 and NUMBER.fullmatch(old.atoms[0])
    if was_number and new.source and new.atoms:
        spot = spot_of(new.atoms[0], new.source)
        if found := COMMA_IN_NUMBER.match(spot.rest):
            raise EmurailError(f"{new.source.name}: {found[0]} would be two numbers in place of one. {NO_COMMAS}")


def _set_in_world(trees: Trees, new: Couple) -> Trees:
    return {
        source: tuple(_merged(each, new) if each.name.upper() == "WORLD" else each for each in couples)
        for source, couples in trees.items()
    }


def _set_in_part(trees: Trees, key: str, path: list[str], value: object, world_names: Collection[str]) -> Trees:
    labels: list[str] = []
    matches: list[Couple] = []

    def visit(couple: Couple, rest: list[str], depth: int) -> Couple:
        label = folded(couple.label or "")
        labels.append(label)
        if couple.name.upper() == "ZONE" and depth == 0:
            inner = rest[1:] if label == folded(rest[0]) and len(rest) > 2 else rest
            return couple._replace(children=tuple(visit(child, inner, 1) for child in couple.children or ()))
        if label and label == folded(rest[0]):
            matches.append(couple)
            return _merged(couple, _couple(key, rest[1:], value))
        return couple

    trees = {source: tuple(visit(couple, path, 0) for couple in couples) for source, couples in trees.items()}
    if not matches:
        hint = remark(key) or suggestion(path[0], [*filter(None, labels), *map(str.lower, world_names)])
        raise EmurailError(f"--set {key}: {path[0]} is neither a setting nor the label of a part. {hint}".strip())
    if len(matches) > 1:
        raise EmurailError(f"--set {key}: several parts are called {path[0]}. Put the zone first: ZONE.{key}")
    return trees
