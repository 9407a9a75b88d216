"""lc0's training records as arrays."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from salvo import _core
from salvo._network import in_range, seed_or_random
from salvo._positions import Floats
from salvo._weights import Path

_MOST_POSITIONS = 2**31 - 1


class TrainingBatch(NamedTuple):
    """A row for each position. The arrays are the caller's to keep or change."""

    planes: Floats  # [n, 112, 8, 8], as `input_planes` gives them.
    policy: Floats  # [n, 1858]: the target's probabilities, and 0 for illegal moves.
    legal: NDArray[np.bool_]  # [n, 1858]
    wdl: Floats  # [n, 3], for the side to move.
    moves_left: Floats  # [n], in plies. Negative where the record does not say.


def read_training_data(
    paths: Path | Iterable[Path],
    batch_size: int = 256,
    *,
    shuffle_size: int = 1 << 16,
    q_ratio: float = 0,
    seed: int | None = None,
    skip_damaged: bool = False,
) -> Iterator[TrainingBatch]:
    """Every position in the files, folders and tar archives once. The last batch may be short.

    The files are read in a random order, and their positions shuffled in a pool of `shuffle_size`,
    at 2 kB each; a size of 1 keeps both in order. `q_ratio` moves the value target from the game's
    result toward the search's estimate.
    """
    in_range("batch_size", batch_size, 1, _MOST_POSITIONS)
    if not 0 <= q_ratio <= 1:
        raise ValueError(f"q_ratio must be from 0 to 1, not {q_ratio}")
    each = [paths] if isinstance(paths, str | os.PathLike) else paths
    source = _core.SinglePass(
        [os.fsencode(path) for path in each],
        in_range("shuffle_size", shuffle_size, 1, _MOST_POSITIONS),
        float(q_ratio),
        seed_or_random(seed),
        skip_damaged,
    )
    return _batches(source, batch_size)


def _batches(source: _core.SinglePass, size: int) -> Iterator[TrainingBatch]:
    while True:
        batch = TrainingBatch(
            planes=np.empty((size, _core.INPUT_PLANES, 8, 8), np.float32),
            policy=np.empty((size, _core.POLICY_SIZE), np.float32),
            legal=np.empty((size, _core.POLICY_SIZE), np.bool_),
            wdl=np.empty((size, 3), np.float32),
            moves_left=np.empty(size, np.float32),
        )
        count = source.read(*batch)
        if count == 0:
            return
        yield batch if count == size else TrainingBatch._make(rows[:count] for rows in batch)
