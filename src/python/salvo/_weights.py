"""A network's numbers, for use in other frameworks."""

import os
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from salvo import _core
from salvo._positions import Floats

Path: TypeAlias = str | os.PathLike[str]


def network_path(path: Path | None) -> bytes:
    if path is None or path == _core.BUILT_IN:
        return os.fsencode(_core.BUILT_IN)
    os.stat(path)  # For Python's own error, if it is missing.
    return os.fsencode(path)


def _shape(name: str, outputs: int, inputs: int, taps: int) -> tuple[int, ...]:
    if not name.endswith("/weights"):
        return (inputs,) if outputs == taps == 1 else (outputs * inputs, taps)
    return (outputs, inputs, 3, 3) if taps == 9 else (outputs, inputs * taps)


def read_weights(path: Path | None = None) -> dict[str, Floats]:
    """The tensors by name, in PyTorch's layouts. A 1x1 convolution is [outputs, inputs]."""
    tensors = _core.describe_file(network_path(path))["tensors"]
    if not tensors:
        raise ValueError(f"the network {path} keeps its tensors in another format")
    return {
        name: np.frombuffer(values, np.float32).reshape(_shape(name, outputs, inputs, taps))
        for name, (outputs, inputs, taps, values) in tensors.items()
    }


def policy_map() -> NDArray[np.int64]:
    """For each policy index, its place in a convolutional head's flattened [plane, rank, file]."""
    return np.array(_core.places_in_policy_planes(), np.int64)
