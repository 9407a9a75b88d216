"""A network on a backend, and what it says of positions."""

import operator
import os
import secrets
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from salvo import _core
from salvo._positions import Floats, Positions, input_planes, texts_of
from salvo._weights import Path, network_path

_MOST_THREADS = 128  # As for the UCI option.
_MOST_NODES = 2**32 - 1  # An edge counts no further.

_loaded: weakref.WeakSet[_core.Network] = weakref.WeakSet()


def _abandon_all() -> None:
    for network in _loaded:
        network.abandon()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_all)


def in_range(name: str, value: int, least: int, most: int) -> int:
    if not least <= operator.index(value) <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {value}")
    return int(value)


def seed_or_random(seed: int | None) -> int:
    return secrets.randbits(32) if seed is None else in_range("seed", seed, 0, 2**32 - 1)


def load(path: bytes, backend: str, options: str, threads: int) -> _core.Network:
    network = _core.Network(path, backend, options, in_range("threads", threads, 0, _MOST_THREADS))
    _loaded.add(network)
    return network


class Evaluation(NamedTuple):
    """A row for each position, from the point of view of the side to move."""

    policy: Floats  # [n, 1858]: probabilities at temperature 1, and 0 for illegal moves.
    wdl: Floats  # [n, 3]. A network without that head never expects a draw.
    q: Floats  # [n]: the chance of a win less that of a loss.
    moves_left: Floats  # [n], in plies. 0 without that head.


@dataclass(frozen=True, eq=False)
class SearchResult:
    """One position's search, from the point of view of the side to move."""

    moves: list[str]  # Every legal move, with the one to play first.
    visits: NDArray[np.int64]  # These three are in the order of the moves.
    values: Floats  # Q, or NaN for a move that has none.
    priors: Floats  # At the search's PolicyTemperature.
    line: list[str]
    q: float  # These three are of the move to play.
    wdl: Floats
    mate: int | None  # In moves, if proven. Negative for being mated, and 0 once mated.
    nodes: int

    @property
    def best_move(self) -> str | None:
        return self.moves[0] if self.moves else None


def _uci_value(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class Network:
    """An lc0 network file, or with no path Salvo's own, loaded on a backend.

    `backend`, `options` and `threads` are the program's --backend, --backend-opts and --threads.
    """

    def __init__(
        self, path: Path | None = None, backend: str = "auto", options: str = "", threads: int = 0
    ) -> None:
        self._network = load(network_path(path), backend, options, threads)
        self.path = path
        self.backend, self.input_format, self.has_wdl, self.has_moves_left = self._network.traits()

    def __repr__(self) -> str:
        return f"<salvo.Network {self.path or _core.BUILT_IN} on {self.backend}>"

    def evaluate(self, positions: Positions) -> Evaluation:
        """The network's own outputs, with no search and no cache."""
        texts = texts_of(positions)
        rows = ((_core.POLICY_SIZE,), (3,), (), ())
        evaluation = Evaluation(*(np.zeros((len(texts), *row), np.float32) for row in rows))
        self._network.evaluate(texts, *evaluation)
        return evaluation

    def search(
        self,
        positions: Positions,
        nodes: int = 800,
        *,
        options: Mapping[str, object] | None = None,
        seed: int | None = None,
    ) -> list[SearchResult]:
        """Searches all the positions through shared batches. A proven win ends a search early.

        `options` are UCI options, such as {"CPuct": 2.5}. `seed` is for temperature and noise.
        """
        searched = self._network.search(
            texts_of(positions),
            in_range("nodes", nodes, 1, _MOST_NODES),
            {name: _uci_value(value) for name, value in (options or {}).items()},
            seed_or_random(seed),
        )
        return [
            SearchResult(
                moves=moves,
                visits=np.array(visits, np.int64),
                values=np.array(values, np.float32),
                priors=np.array(priors, np.float32),
                line=line,
                q=q,
                wdl=np.array(wdl, np.float32),
                mate=mate,
                nodes=count,
            )
            for count, q, wdl, mate, line, moves, visits, values, priors in searched
        ]

    def input_planes(self, positions: Positions) -> Floats:
        """`salvo.input_planes` in this network's input format."""
        return input_planes(positions, self.input_format)
