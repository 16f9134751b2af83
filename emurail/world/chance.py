"""Draws. Each is keyed by seed, purpose, part and tick, so that no draw shifts another."""

from random import Random

from emurail.world.structure import fingerprint


def key(seed: int, purpose: str, part_id: int) -> int:
    """63 bits that stand for one part's luck in one matter."""
    return fingerprint([seed, purpose, part_id]) >> 65


def generator(seed: int, purpose: str, part_id: int, tick: int) -> Random:
    return Random(f"{seed} {purpose} {part_id} {tick}")
