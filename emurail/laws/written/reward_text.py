"""Telling a player how their score is made, from the REWARD effects in a world's rules.

Only amounts are told. A condition, or the words of an ending, could give away what the player is to find out.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from emurail.language.expressions import Node
from emurail.language.schema import Entry
from emurail.laws.text import in_words, listed, some
from emurail.laws.written.effect_compiler import effects_of
from emurail.laws.written.scopes import CompileContext
from emurail.world.parts import Element

MOST_AMOUNTS = 12
NESTING = ("IF", "EACH", "THEN")
ARITHMETIC = ("+", "-", "*", "/")
UNTOLD = "a varying amount"


def reward_phrases(definitions: Sequence[Entry], context: CompileContext, player: Element) -> list[str]:
    """Return a phrase for each amount that a player may be given, such as `-1 for left and right`.

    The phrases come from the rules, and not from the state: an attribute that any rule sets is only named.
    """
    actions = defaultdict[tuple[str, bool, bool], list[str]](list)
    for rule in definitions:
        is_action = rule.name == "ACTION"
        if not (context.world.can(player, rule.label) if is_action else rule.name == "REACTION"):
            continue
        own_names = {player.label, player.template}
        if _names_in_who(rule) & {*own_names, "actor"}:
            own_names.add("actor")
        for reward, is_certain, is_last in _rewards(rule, is_certain=is_action):
            if _names_in_who(reward) & own_names:
                amount = listed([*dict.fromkeys(_amounts(reward["AMOUNT"].root, context))], "or")
                actions[amount, is_certain, is_last] += [rule.label] * is_action
    phrases = [_phrase(*kind, labels) for kind, labels in actions.items()]
    return phrases[:MOST_AMOUNTS] + ["and others"] * (len(phrases) > MOST_AMOUNTS)


def _names_in_who(entry: Entry) -> set[str | None]:
    """The names that the WHO of a rule or an effect gives, alone or in a list. Without a WHO, it means the actor."""
    if "WHO" not in entry:
        return {"actor"}
    root = entry["WHO"].root
    return {node.path for node in (root.operands if root.kind == "list" else [root])}


def _phrase(amount: str, is_certain: bool, is_last: bool, actions: list[str]) -> str:
    words = [amount, *["in some cases"] * (not is_certain)]
    if actions:
        words.append(f"for {some([*dict.fromkeys(actions)])}")
    return " ".join(words) + ", and then the episode ends" * is_last


def _rewards(block: Entry, is_certain: bool) -> Iterator[tuple[Entry, bool, bool]]:
    """Yield each REWARD in a block, with whether it is always given, and whether an END is sure to follow it."""
    effects = effects_of(block)
    for index, effect in enumerate(effects):
        if effect.name == "REWARD":
            later = (each.name for each in effects[index + 1 :] if each.name in ("REQUIRE", "END"))
            yield effect, is_certain, next(later, None) == "END"
        is_certain = is_certain and effect.name != "REQUIRE"
        if effect.name in NESTING:
            yield from _rewards(effect, is_certain=False)
            yield from _rewards(effect.block("ELSE"), is_certain=False)


def _amounts(node: Node, context: CompileContext) -> list[str]:
    """The amounts that an expression chooses between."""
    if node.kind == "choose":
        value, _, otherwise = node.operands
        return [*_amounts(value, context), *_amounts(otherwise, context)]
    return [_formula(node, context) or UNTOLD]


def _formula(node: Node, context: CompileContext, is_nested: bool = False) -> str | None:
    """Write out arithmetic on numbers and on the world's and the player's attributes. None for anything else."""
    if node.kind == "constant":
        return in_words(node.word)
    if node.kind == "operate" and node.word in ARITHMETIC:
        left, right = (_formula(each, context, is_nested=True) for each in node.operands)
        return left and right and ("({} {} {})" if is_nested else "{} {} {}").format(left, node.word, right)
    owner = node.operands[0].path if node.kind == "attribute" else None
    if owner == "world":
        value = context.world.parts.void.attributes.get(node.word)
        return in_words(value) if node.word not in context.written and isinstance(value, int | float) else node.path
    return f"your {node.word}" if owner == "actor" else None
