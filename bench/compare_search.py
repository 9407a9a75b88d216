#!/usr/bin/env python3
"""Times Salvo's search beside lc0's, with the `random` backend, in alternating rounds.

For each position it reports nodes a second on one thread, Salvo's gain from a second thread, and
the peak memory of both. Two separate processes show the most that the second core could give.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

POSITIONS = {
    "Start": "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1",
    "Middlegame": "r1bq1rk1/pp2bppp/2n1pn2/3p4/2PP4/2N2N2/PP2BPPP/R2QKB1R w KQ - 0 9",
    "Rook ending": "8/5pk1/6p1/R7/5P1p/r6P/6PK/8 w - - 0 45",
}


class Run(NamedTuple):
    nps: int
    peak_mb: float


def search(program: Path, fen: str, nodes: int, threads: int) -> Run:
    command = [
        str(program.absolute()),
        "benchmark",
        "--backend=random",
        "--minibatch-size=256",
        "--movetime=100000000",
        f"--nodes={nodes}",
        f"--threads={threads}",
        f"--fen={fen}",
    ]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        output = "".join(process.stdout or ())
        usage = os.wait4(process.pid, 0)[2]
    nps = re.search(r"Nodes/second *: (\d+)", output)
    if not nps:
        sys.exit(output)
    return Run(int(nps[1]), usage.ru_maxrss / 1024)


def search_twice_at_once(program: Path, fen: str, nodes: int) -> Run:
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: search(program, fen, nodes, threads=1), range(2))
    return Run(first.nps + second.nps, first.peak_mb + second.peak_mb)


def ratio(numerators: list[Run], denominators: list[Run]) -> str:
    ratios = [a.nps / b.nps for a, b in zip(numerators, denominators, strict=True)]
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lc0", required=True, type=Path)
    parser.add_argument("--salvo", default=Path(__file__).parent / "../build/salvo", type=Path)
    parser.add_argument("--nodes", default=1_000_000, type=int)
    parser.add_argument("--rounds", default=3, type=int)
    args = parser.parse_args()
    for path in (args.salvo, args.lc0):
        if not path.is_file():
            parser.error(f"{path} is not a file")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    print(
        "| Position | Salvo | lc0 | Ratio (range) | Two threads to one | Two processes to one "
        "| Peak memory; lc0's |"
    )
    print("|---|---|---|---|---|---|---|", flush=True)
    for name, fen in POSITIONS.items():
        ours: list[Run] = []
        theirs: list[Run] = []
        doubled: list[Run] = []
        apart: list[Run] = []
        for _ in range(args.rounds):
            ours.append(search(args.salvo, fen, args.nodes, threads=1))
            theirs.append(search(args.lc0, fen, args.nodes, threads=1))
            doubled.append(search(args.salvo, fen, args.nodes, threads=2))
            apart.append(search_twice_at_once(args.salvo, fen, args.nodes))
        speeds = (statistics.median(run.nps for run in runs) for runs in (ours, theirs))
        cells = [
            name,
            *(f"{speed:,.0f}" for speed in speeds),
            ratio(ours, theirs),
            ratio(doubled, ours),
            ratio(apart, ours),
            f"{ours[0].peak_mb:.0f} MB; {theirs[0].peak_mb:.0f} MB",
        ]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
