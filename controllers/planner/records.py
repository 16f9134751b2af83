"""The layout of a plan.

A route is a run of visits. A visit holds its place's resource from the tick `enter` up to the tick `leave`, in which
the next train may come in. The visits to each resource are chained in order of time.
"""

import numpy as np

VISIT = np.dtype(
    [
        ("enter", np.int64),
        ("leave", np.int64),
        ("place", np.int32),
        ("stop", np.int32),  # The leg whose stop is made here, or NOWHERE.
        ("train", np.int32),
        ("resource", np.int32),
        ("earlier", np.int32),
        ("later", np.int32),
    ],
    align=True,
)

ROUTE = np.dtype(
    [
        ("first", np.int32),  # The visit under way, or else the first to come.
        ("end", np.int32),
        ("on_map", np.bool_),  # Whether the first visit is under way.
        ("parked", np.bool_),  # It has no way to its target, and holds its place for good.
        ("astray", np.bool_),  # The train has left the route, or gone out of turn.
        ("pace", np.int64),  # Ticks to a cell.
        ("ready", np.int64),  # The first tick at which it can enter another place.
    ],
    align=True,
)

# A state of the search: a place, reached within one of the gaps between the visits to its resource.
NODE = np.dtype(
    [
        ("enter", np.int64),
        ("place", np.int32),
        ("leg", np.int32),  # The leg that the train is on when it leaves.
        ("stop", np.int32),
        ("bound", np.int32),  # The visit that ends the gap.
        ("parent", np.int32),
        ("sibling", np.int32),  # The previous node at the same place.
    ],
    align=True,
)
