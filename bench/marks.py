#!/usr/bin/env python3
"""Measures how far the marks of `salvo analyse` can be trusted, as Stockfish judges the same moves.

Arguments after "--" go to `salvo analyse`.
"""

import argparse
import json
import math
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Any

import chess
import chess.engine

# Losses of expected score: the least that deserves a mark, and that of a blunder.
FAULT = 0.025
BLUNDER = 0.15
MATE = 10_000  # In centipawns.


def expected_score(centipawns: int) -> float:
    """The curve of Lichess's players."""
    return 1 / (1 + math.exp(-0.00368208 * centipawns))


def judge(fens: list[str], args: argparse.Namespace) -> dict[str, tuple[int, str]]:
    """The score for the side to move, and the best move. The file of labels keeps them."""
    kept = json.loads(args.labels.read_text()) if args.labels.exists() else {}
    labels: dict[str, tuple[int, str]] = kept.setdefault(f"depth {args.depth}", {})
    with chess.engine.SimpleEngine.popen_uci(args.stockfish) as engine:
        for fen in fens:
            if fen not in labels:
                found = engine.analyse(chess.Board(fen), chess.engine.Limit(depth=args.depth))
                best = found.get("pv", [chess.Move.null()])[0].uci()
                labels[fen] = (found["score"].relative.score(mate_score=MATE), best)
    args.labels.write_text(json.dumps(kept))
    return labels


def report(positions: list[dict[str, Any]], labels: dict[str, tuple[int, str]]) -> None:
    moves: Counter[str] = Counter()
    faults: Counter[str] = Counter()
    blunders: Counter[str] = Counter()
    first_choices: Counter[str] = Counter()
    for before, after in pairwise(positions):
        if after["ply"] == 0:
            continue
        score, best = labels[before["fen"]]
        loss = expected_score(score) - expected_score(-labels[after["fen"]][0])
        is_best = after["move"] == best
        for kind in (after["mistake"], "Marked") if "mistake" in after else ("Unmarked",):
            moves[kind] += 1
            faults[kind] += loss >= FAULT and not is_best
            blunders[kind] += loss >= BLUNDER and not is_best
            first_choices[kind] += is_best
    print(f"{'':10} {'moves':>6} {'faults':>7} {'blunders':>9} {'first choices':>14}")
    for kind in ("Blunder", "Mistake", "Inaccuracy", "Marked", "Unmarked"):
        counts = f"{moves[kind]:6} {faults[kind]:7} {blunders[kind]:9} {first_choices[kind]:14}"
        print(f"{kind:10} {counts}")
    precision = faults["Marked"] / max(moves["Marked"], 1)
    recall = blunders["Marked"] / max(blunders["Marked"] + blunders["Unmarked"], 1)
    print(f"{precision:.1%} of the marks are on faults; {recall:.1%} of the blunders are marked")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", required=True, nargs="+", help="PGN files of standard chess")
    parser.add_argument("--salvo", default=Path(__file__).parent / "../build/salvo", type=Path)
    parser.add_argument("--stockfish", default="stockfish")
    parser.add_argument("--depth", default=14, type=int, help="of Stockfish's searches")
    parser.add_argument("--labels", default="mark-labels.json", type=Path, help="keeps its scores")
    parser.add_argument("more", nargs="*", help=argparse.SUPPRESS)
    args = parser.parse_args()
    command = [args.salvo.absolute(), "analyse", *args.games, "--json=/dev/stdout", *args.more]
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    positions = [json.loads(line) for line in lines]
    report(positions, judge([position["fen"] for position in positions], args))


if __name__ == "__main__":
    main()
