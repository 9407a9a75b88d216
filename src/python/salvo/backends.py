"""The classes of lc0's `lczero.backends`, for programs that were written for it."""

from __future__ import annotations

import math
import operator
import os
from collections.abc import Iterable

from salvo import _core
from salvo._network import load
from salvo._positions import START_FEN, text_of
from salvo._weights import Path, network_path

__all__ = ["Backend", "BackendCapabilities", "GameState", "Input", "Output", "Weights"]


def _checked(kind: str, index: int, count: int) -> int:
    if not 0 <= operator.index(index) < count:
        raise IndexError(f"{kind} index must be from 0 to {count - 1}, not {index}")
    return int(index)


class Weights:
    """What a network file says of itself. With no name, Salvo looks for one as its program does."""

    def __init__(self, filename: Path | None = None) -> None:
        self._path = _core.discover_network() if filename is None else network_path(filename)
        self._file = _core.describe_file(self._path)
        tensors = self._file["tensors"]
        self._widths = [
            outputs
            for name, (outputs, *_) in tensors.items()
            if name.startswith("residual/") and name.endswith("/conv1/weights")
        ]
        tensors.clear()

    def filename(self) -> str:
        return os.fsdecode(self._path)

    def license(self) -> str:
        return self._file["license"].decode(errors="replace")

    def min_version(self) -> str:
        return self._file["min_version"]

    def input_format(self) -> int:
        return self._file["input_format"]

    def policy_format(self) -> int:
        return self._file["policy_format"]

    def value_format(self) -> int:
        return self._file["value_format"]

    def moves_left_format(self) -> int:
        return self._file["moves_left_format"]

    def blocks(self) -> int:
        return len(self._widths)

    def filters(self) -> int:
        if not self._widths:
            raise ValueError(f"{self.filename()} has no residual blocks, and so no filters")
        return self._widths[0]


class Input:
    """112 planes, each a mask of squares and the value that those squares have."""

    def __init__(self) -> None:
        self._masks = [0] * _core.INPUT_PLANES
        self._values = [1.0] * _core.INPUT_PLANES
        self._expected: list[int] = []  # The policy indices that are likely to be asked for.

    def mask(self, plane: int) -> int:
        return self._masks[_checked("a plane's", plane, _core.INPUT_PLANES)]

    def val(self, plane: int) -> float:
        return self._values[_checked("a plane's", plane, _core.INPUT_PLANES)]

    def set_mask(self, plane: int, mask: int) -> None:
        if not 0 <= operator.index(mask) < 2**64:
            raise ValueError(f"a mask has 64 bits, which {mask} does not fit")
        self._masks[_checked("a plane's", plane, _core.INPUT_PLANES)] = int(mask)

    def set_val(self, plane: int, val: float) -> None:
        self._values[_checked("a plane's", plane, _core.INPUT_PLANES)] = float(val)

    def clone(self) -> Input:
        copy = Input()
        copy._masks, copy._values = self._masks.copy(), self._values.copy()
        copy._expected = self._expected
        return copy

    def _packed(self, number: int) -> tuple[list[int], float]:
        masks = self._masks.copy()
        for plane, value in enumerate(self._values):
            if value == 1 or plane == _core.CLOCK_PLANE:
                continue
            if value != 0 and masks[plane]:
                raise ValueError(
                    f"input {number}: plane {plane} has the value {value}, but only plane "
                    f"{_core.CLOCK_PLANE} may have one other than 0 and 1"
                )
            masks[plane] = 0
        return masks, self._values[_core.CLOCK_PLANE]


class Output:
    """One input's evaluation.

    Backends compute only the logits that they are asked for, so those of other than the legal
    moves take another evaluation when they are first wanted.
    """

    def __init__(
        self,
        network: _core.Network,
        query: tuple[list[int], float, list[int]],
        answer: tuple[float, float, float, list[float]],
    ) -> None:
        self._network = network
        self._masks, self._clock, indices = query
        self._q, self._d, self._m, logits = answer
        self._logits = dict(zip(indices, logits, strict=True))

    def q(self) -> float:
        return self._q

    def d(self) -> float:
        return self._d

    def m(self) -> float:
        return self._m

    def p_raw(self, *indices: int) -> tuple[float, ...]:
        wanted = [_checked("a policy", index, _core.POLICY_SIZE) for index in indices]
        if missing := list(set(wanted) - self._logits.keys()):
            parts = [
                missing[start : start + _core.MAX_MOVES]
                for start in range(0, len(missing), _core.MAX_MOVES)
            ]
            answers = self._network.answer([(self._masks, self._clock, part) for part in parts])
            for part, (*_, logits) in zip(parts, answers, strict=True):
                self._logits.update(zip(part, logits, strict=True))
        return tuple(self._logits[index] for index in wanted)

    def p_softmax(self, *indices: int) -> tuple[float, ...]:
        logits = self.p_raw(*indices)
        top = max(logits, default=0)
        weights = [math.exp(logit - top) for logit in logits]
        total = sum(weights)
        return tuple(weight / total for weight in weights)


class BackendCapabilities:
    def __init__(self, input_format: int, moves_left_format: int) -> None:
        self._input_format = input_format
        self._moves_left_format = moves_left_format

    def input_format(self) -> int:
        return self._input_format

    def moves_left_format(self) -> int:
        return self._moves_left_format


class Backend:
    """lc0's names of backends select the nearest of Salvo's."""

    def __init__(
        self, weights: Weights | None = None, backend: str | None = None, options: str | None = None
    ) -> None:
        path = _core.discover_network() if weights is None else weights._path
        self._network = load(path, backend or "auto", options or "", threads=0)

    @staticmethod
    def available_backends() -> tuple[str, ...]:
        return tuple(_core.backend_names())

    def capabilities(self) -> BackendCapabilities:
        _, input_format, _, has_moves_left = self._network.traits()
        return BackendCapabilities(input_format, int(has_moves_left))

    def evaluate(self, *inputs: Input) -> tuple[Output, ...]:
        queries = []
        for number, planes in enumerate(inputs):
            if not isinstance(planes, Input):
                raise TypeError(f"input {number} is a {type(planes).__name__}, not an Input")
            queries.append((*planes._packed(number), planes._expected or [0]))
        answers = self._network.answer(queries)
        return tuple(Output(self._network, *pair) for pair in zip(queries, answers, strict=True))


class GameState:
    """A start position, and the moves that were played from it in UCI's notation."""

    def __init__(self, fen: str | None = None, moves: Iterable[str] = ()) -> None:
        self._text = text_of(" ".join([START_FEN if fen is None else fen, "moves", *moves]))
        self._fen, self._indices, _, _ = _core.describe_position(self._text, 1)

    def as_input(self, backend: Backend) -> Input:
        planes = Input()
        _, indices, planes._masks, planes._values[_core.CLOCK_PLANE] = _core.describe_position(
            self._text, backend.capabilities().input_format()
        )
        planes._expected = list(indices.values())
        return planes

    def moves(self) -> tuple[str, ...]:
        return tuple(self._indices)

    def policy_indices(self, backend: Backend | None = None) -> tuple[int, ...]:
        """In the order of `moves`. Input formats from 3 on turn the board, and need `backend`."""
        if backend is None:
            return tuple(self._indices.values())
        indices = _core.describe_position(self._text, backend.capabilities().input_format())[1]
        return tuple(indices.values())

    def as_string(self) -> str:
        """A line for each rank, from White's side, and then the FEN."""
        ranks = self._fen.split()[0].replace("/", "\n")
        diagram = "".join("." * int(letter) if letter.isdigit() else letter for letter in ranks)
        return f"{diagram}\n{self._fen}\n"
