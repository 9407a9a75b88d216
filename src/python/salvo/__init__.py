"""Evaluates and searches chess positions with lc0's networks, and reads its training data."""

from salvo import _core, backends
from salvo._network import Evaluation, Network, SearchResult
from salvo._positions import (
    START_FEN,
    Position,
    index_to_move,
    input_planes,
    move_to_index,
    policy_indices,
)
from salvo._training_data import TrainingBatch, read_training_data
from salvo._weights import policy_map, read_weights

__version__ = _core.VERSION
__all__ = [
    "START_FEN",
    "Evaluation",
    "Network",
    "Position",
    "SearchResult",
    "TrainingBatch",
    "backends",
    "index_to_move",
    "input_planes",
    "move_to_index",
    "policy_indices",
    "policy_map",
    "read_training_data",
    "read_weights",
]
