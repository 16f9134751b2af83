"""Validating XCS's parameters."""

from collections.abc import Mapping

import numpy as np

from emurail.rail import Records

from .records import MOST_CLASSIFIERS, SETTINGS

SHARES = ("discount", "curiosity", "wildcards", "crossover", "mutation", "weak")
POSITIVE_SHARES = ("rate", "tolerance", "falloff")
AMOUNTS = ("explore", "power", "surprise", "breed_after", "delete_after", "subsume_after")
MOST = 10**12


def settings_of(given: Mapping[str, float]) -> Records:
    """Pack the constructor's arguments into a `SETTINGS` record. Raise `ValueError` if one is out of range."""
    size = given["population"]
    checks = [
        (
            "population",
            1 <= size <= MOST_CLASSIFIERS and size == int(size),
            f"a whole number from 1 to {MOST_CLASSIFIERS:,}",
        ),
        *((name, 0 <= given[name] <= 1, "from 0 to 1") for name in SHARES),
        *((name, 0 < given[name] <= 1, "above 0 and at most 1") for name in POSITIVE_SHARES),
        *((name, 0 <= given[name] <= MOST, f"from 0 to {MOST:,}") for name in AMOUNTS),
    ]
    for name, fits, wanted in checks:
        if not fits:
            raise ValueError(f"{name.replace('_', '-')} is {wanted}, not {given[name]}")
    return np.array([tuple(given[name] for name in SETTINGS.names or ())], SETTINGS)
