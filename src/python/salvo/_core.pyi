"""The native module. A position is a FEN, which may be followed by "moves e2e4 ..."."""

from typing import TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float32]
# Nodes, q, wdl, mate, line; then the moves, with their visits, values and priors.
_Searched: TypeAlias = tuple[
    int, float, list[float], int | None, list[str], list[str], list[int], list[float], list[float]
]

VERSION: str
START_FEN: str
BUILT_IN: str
INPUT_PLANES: int
CLOCK_PLANE: int
POLICY_SIZE: int
MAX_MOVES: int

@type_check_only
class _File(TypedDict):
    license: bytes
    min_version: str
    input_format: int
    policy_format: int
    value_format: int
    moves_left_format: int
    tensors: dict[str, tuple[int, int, int, bytearray]]  # Outputs, inputs, taps and float32s.

def backend_names() -> list[str]: ...
def discover_network() -> bytes: ...
def encode(positions: list[str], input_format: int, planes: _Floats, /) -> None: ...
def describe_position(
    position: str, input_format: int, /
) -> tuple[str, dict[str, int], list[int], float]:
    """Its FEN, the legal moves' policy indices, the planes' masks and the clock's value."""

def places_in_policy_planes() -> list[int]: ...
def describe_file(path: bytes, /) -> _File: ...

@final
class Network:
    def __init__(self, path: bytes, backend: str, options: str, threads: int, /) -> None: ...
    def traits(self) -> tuple[str, int, bool, bool]:
        """The backend, the input format, and whether there are WDL and moves-left heads."""

    def evaluate(
        self, positions: list[str], policy: _Floats, wdl: _Floats, q: _Floats, left: _Floats, /
    ) -> None: ...
    def answer(
        self, queries: list[tuple[list[int], float, list[int]]], /
    ) -> list[tuple[float, float, float, list[float]]]:
        """From masks, clock and policy indices to q, d, m and those indices' logits."""

    def search(
        self, positions: list[str], nodes: int, options: dict[str, str], seed: int, /
    ) -> list[_Searched]: ...
    def abandon(self) -> None: ...

@final
class SinglePass:
    def __init__(
        self, paths: list[bytes], shuffle_size: int, q_ratio: float, seed: int, skips: bool, /
    ) -> None: ...
    def read(
        self,
        planes: _Floats,
        policy: _Floats,
        legal: NDArray[np.bool_],
        wdl: _Floats,
        moves_left: _Floats,
        /,
    ) -> int: ...
