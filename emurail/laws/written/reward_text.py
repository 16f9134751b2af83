"""Telling a player how their score is made, from the REWARD effects in a world's rules."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from emurail.language.schema import Entry
from emurail.language.values import NUMBER
from emurail.laws.text import in_words, listed, some
from emurail.laws.written.effect_compiler import effects_of
from emurail.laws.written.scopes import CompileContext
from emurail.world.parts import Element

MOST_AMOUNTS = 12
NESTING = ("IF", "EACH", "THEN")
WORLD_ATTRIBUTE = re.compile(r"(?<![\w.-])world\.([\w-]+)")


def reward_phrases(definitions: Sequence[Entry], context: CompileContext, player: Element) -> list[str]:
    """Return a phrase for each amount that a player can be given, such as `-1 for left and right`.

    The phrases come from the rules, and not from the state: an attribute that any rule sets is only named.
    """
    occasions = defaultdict[tuple[str, str], list[str]](list)
    for rule in definitions:
        is_action = rule.name == "ACTION"
        if not (rule.name == "REACTION" or (is_action and context.world.can(player, rule.label))):
            continue
        for reward, ending, is_certain in _rewards(rule, is_certain=is_action):
            if "WHO" in reward and _bare(reward["WHO"].text) not in ("actor", player.label):
                continue
            amount = _amount(reward, context)
            if ending and NUMBER.fullmatch(amount):
                occasions[amount, "when"].append(ending)
            elif is_action:
                occasions[amount, "for" if is_certain else "in some cases for"].append(rule.label)
            else:
                occasions[amount, "in some"].append("cases")
    phrases = [f"{amount} {word} {some([*dict.fromkeys(each)])}".strip() for (amount, word), each in occasions.items()]
    return phrases[:MOST_AMOUNTS] + ["and others"] * (len(phrases) > MOST_AMOUNTS)


def _rewards(block: Entry, is_certain: bool) -> Iterator[tuple[Entry, str, bool]]:
    """Yield each REWARD in a block, with the ending that it comes with, if any, and whether it is always given."""
    effects = effects_of(block)
    for index, effect in enumerate(effects):
        if effect.name == "REWARD":
            yield effect, _ending_after(effects[index + 1 :]), is_certain
        is_certain = is_certain and effect.name != "REQUIRE"
        if effect.name in NESTING:
            yield from _rewards(effect, is_certain=False)
            yield from _rewards(effect.block("ELSE"), is_certain=False)


def _ending_after(effects: Sequence[Entry]) -> str:
    """The words of the END that is sure to follow, if they are written out."""
    for effect in effects:
        if effect.name == "REQUIRE":
            break
        if effect.name == "END":
            root = effect["END"].root
            nodes = [root] if root.kind in ("constant", "text") else root.operands
            texts = [node.word for node in nodes if node.kind == "constant" and isinstance(node.word, str)]
            return listed(texts, "or") if texts else ""
    return ""


def _amount(reward: Entry, context: CompileContext) -> str:
    def constant(found: re.Match[str]) -> str:
        value = context.world.parts.void.attributes.get(found[1])
        return in_words(value) if found[1] not in context.written and isinstance(value, int | float) else found[0]

    return WORLD_ATTRIBUTE.sub(constant, _bare(reward["AMOUNT"].text)).replace("actor.", "your ")


def _bare(expression: str) -> str:
    return expression[1:-1].strip() if expression.startswith("(") else expression
