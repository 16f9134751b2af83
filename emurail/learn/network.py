"""A multilayer perceptron on plain arrays. The same code runs with NumPy for acting and PyTorch for training."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

Weights = Mapping[str, Any]  # `weight0`, `bias0`, `weight1` and so on.


def new_weights(sizes: Sequence[int], gain: float, rng: np.random.Generator) -> dict[str, Any]:
    """Return He-initialised weights for layers of the given sizes. The last layer is scaled by `gain` instead."""
    weights = {}
    for layer, (inputs, outputs) in enumerate(pairwise(sizes)):
        spread = (gain if layer == len(sizes) - 2 else 2**0.5) / inputs**0.5
        weights[f"weight{layer}"] = rng.normal(0, spread, (inputs, outputs)).astype(np.float32)
        weights[f"bias{layer}"] = np.zeros(outputs, np.float32)
    return weights


def forward(weights: Weights, values: Any) -> Any:
    """Apply the layers, with ReLU between them."""
    for layer in range(len(weights) // 2):
        if layer:
            values = values.relu() if hasattr(values, "relu") else np.maximum(values, 0)
        values = values @ weights[f"weight{layer}"] + weights[f"bias{layer}"]
    return values


def normal_of(outputs: Any) -> tuple[Any, Any]:
    """Split the actor's outputs into the mean and the log standard deviation of each continuous axis."""
    axes = outputs.shape[-1] // 2
    return outputs[..., :axes], (outputs[..., axes:] - 0.5).clip(-3, 0.5)


def sizes_of(weights: Weights) -> tuple[int, int]:
    """Return a network's numbers of inputs and outputs. Raises `ValueError` if the weights are not a valid network."""
    try:
        inputs = len(weights["weight0"])
        if len(weights) % 2 == 0 and all(np.isfinite(array).all() for array in weights.values()):
            (outputs,) = forward(weights, np.zeros(inputs, np.float32)).shape
            return inputs, outputs
    except (KeyError, TypeError, ValueError):
        pass
    raise ValueError("its weights are damaged")
