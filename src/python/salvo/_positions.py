"""The forms that a position may take, and how a network sees it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from salvo import _core

START_FEN = _core.START_FEN


class Move(Protocol):
    def uci(self) -> str: ...


class Board(Protocol):
    """What is used of python-chess's Board, which need not be installed."""

    chess960: bool

    @property
    def move_stack(self) -> Sequence[Move]: ...
    def root(self) -> Board: ...
    def fen(self, *, shredder: bool, en_passant: Literal["fen"]) -> str: ...


Position: TypeAlias = str | Board
Positions: TypeAlias = Position | Iterable[Position]
Floats: TypeAlias = NDArray[np.float32]


def text_of(position: Position, number: int = 0) -> str:
    if isinstance(position, str):
        if not position.isascii():
            raise ValueError(f"position {number} ({position!a:.120}): it is not ASCII")
        return position
    if not hasattr(position, "move_stack"):
        raise TypeError(f"position {number} ({position!r:.120}): not a FEN or a chess.Board")
    if (variant := getattr(position, "uci_variant", "chess")) != "chess":
        raise ValueError(f"position {number} ({position!r:.120}): Salvo does not play {variant}")
    fen = position.root().fen(shredder=position.chess960, en_passant="fen")
    moves = [move.uci() for move in position.move_stack]
    return " ".join([fen, "moves", *moves]) if moves else fen


def texts_of(positions: Positions) -> list[str]:
    if isinstance(positions, str) or not isinstance(positions, Iterable):
        return [text_of(positions)]
    return [text_of(position, number) for number, position in enumerate(positions)]


def input_planes(positions: Positions, input_format: int = 1) -> Floats:
    """A network's input, [n, 112, 8, 8]: by plane, then rank and file as the mover sees them."""
    texts = texts_of(positions)
    planes = np.empty((len(texts), _core.INPUT_PLANES, 8, 8), np.float32)
    _core.encode(texts, input_format, planes)
    return planes


def policy_indices(position: Position, input_format: int = 1) -> dict[str, int]:
    """Where a policy has each legal move, by the move's UCI name."""
    return _core.describe_position(text_of(position), input_format)[1]


def move_to_index(position: Position, move: str | Move, input_format: int = 1) -> int:
    name = move if isinstance(move, str) else move.uci()
    indices = policy_indices(position, input_format)
    if name not in indices:
        raise ValueError(f"position ({text_of(position)}): {name} is not a legal move")
    return indices[name]


def index_to_move(position: Position, index: int | np.integer, input_format: int = 1) -> str:
    for move, its_index in policy_indices(position, input_format).items():
        if its_index == index:
            return move
    raise ValueError(f"position ({text_of(position)}): no legal move has the index {index}")
