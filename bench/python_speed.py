#!/usr/bin/env python3
"""Times the Python package on one thread: `evaluate` beside `backendbench`, and the reader.

Rates are by processor time, so that other work on the machine counts for little.
"""

import argparse
import random
import resource
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import chess
import salvo

POSITIONS = 10_000


def random_fens(count: int) -> list[str]:
    draw = random.Random(1)
    board = chess.Board()
    fens = []
    for _ in range(count):
        if board.ply() == 100 or board.is_game_over():
            board.reset()
        board.push(draw.choice(list(board.legal_moves)))
        fens.append(board.fen())
    return fens


def rate(count_of_work: Callable[[], int]) -> float:
    start = time.process_time()
    return count_of_work() / (time.process_time() - start)


def backendbench(program: Path, weights: str, batch: int) -> float:
    """The difference between a long and a short run leaves the start-up out."""

    def seconds(batches: int) -> float:
        flags = f"-t 1 --batches={batches} --start-batch-size={batch} --max-batch-size={batch}"
        command = [str(program), "backendbench", f"--weights={weights}", *flags.split()]
        start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start

    batches = POSITIONS // batch
    return batches * batch / (seconds(1 + batches) - seconds(1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", help="training files")
    parser.add_argument("--salvo", default=Path(__file__).parent / "../build/salvo", type=Path)
    parser.add_argument("--weights", default="<built in>")
    parser.add_argument("--batch", default=64, type=int, help="for backendbench")
    parser.add_argument("--rounds", default=5, type=int)
    args = parser.parse_args()
    network = salvo.Network(args.weights, threads=1)
    fens = random_fens(POSITIONS)
    print("| evaluate | backendbench | Ratio | Reader |\n|---|---|---|---|")
    for _ in range(args.rounds):
        ours = rate(lambda: len(network.evaluate(fens).q))
        theirs = backendbench(args.salvo, args.weights, args.batch)
        read = rate(lambda: sum(len(batch.wdl) for batch in salvo.read_training_data(args.data)))
        print(f"| {ours:.0f} | {theirs:.0f} | {ours / theirs:.2f} | {read:.0f} |", flush=True)


if __name__ == "__main__":
    main()
