#!/usr/bin/env python3
"""Compares settings of the search by what their moves lose, as Stockfish judges them.

Each setting moves once in the same positions from real games. That is far less noisy for its time
than a match, but blind to how a game goes on, so it only says what deserves one. A setting is
flags of `salvo selfplay`; the flags after "--" are common to all, and must limit the search.
"""

import argparse
import gzip
import json
import math
import random
import re
import shlex
import statistics
import subprocess
import tempfile
from pathlib import Path

import chess
import chess.engine
import chess.pgn
from marks import MATE, expected_score

# Self-play explores by default. These are the settings of a game through UCI.
AS_IN_PLAY = (
    "--cpuct=1.745 --cpuct-factor=3.894 --fpu-value=0.33 --policy-softmax-temp=1.359 "
    "--temperature=0 --noise-epsilon=0 --two-fold-draws --history-fill=fen_only "
    "--cache-history-length=0 --max-prefetch=32"
)
FIRST_PLY = 16  # Books cover those before it.
POSITIONS_A_GAME = 6
# One blunder would otherwise outweigh hundreds of differences.
LARGEST_LOSS = 0.25


def sample_positions(games: Path, count: int, seed: int) -> list[str]:
    chance = random.Random(seed)
    fens: dict[str, None] = {}
    with (gzip.open if games.suffix == ".gz" else open)(games, "rt", errors="replace") as text:
        while len(fens) < count and (game := chess.pgn.read_game(text)):
            nodes = list(game.mainline())[FIRST_PLY:-1]
            for node in chance.sample(nodes, min(POSITIONS_A_GAME, len(nodes))):
                if not (board := node.board()).is_game_over(claim_draw=True):
                    fens[board.fen()] = None
    if len(fens) < count:
        raise SystemExit(f"{games} gives only {len(fens)} positions")
    return list(fens)[:count]


class Trials:
    """Runs settings on the positions. Stockfish's scores are kept in a file, and asked for once."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.fens = sample_positions(args.games, args.positions, args.seed)
        self.kept = json.loads(args.labels.read_text()) if args.labels.exists() else {}
        self.scores: dict[str, float] = self.kept.setdefault(f"depth {args.depth}", {})

    def moves(self, setting: str) -> list[str]:
        with tempfile.NamedTemporaryFile("w", suffix=".epd") as book:
            print(*self.fens, sep="\n", file=book, flush=True)
            flags = f"{AS_IN_PLAY} --max-plies=1 --games={len(self.fens)}".split()
            command = [self.args.salvo.absolute(), "selfplay", f"--openings-pgn={book.name}"]
            command += [*flags, *self.args.common, *shlex.split(setting)]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
        played = dict(re.findall(r"gameid (\d+) .* moves (\S+)", result.stdout))
        if len(played) != len(self.fens):
            raise SystemExit(result.stderr[-1000:])
        return [played[str(number)] for number in range(len(played))]

    def gains(self, moves: list[str], baseline: list[str]) -> list[float]:
        """In expected score, for each position."""
        gains = []
        with chess.engine.SimpleEngine.popen_uci(self.args.stockfish) as engine:
            for fen, move, usual in zip(self.fens, moves, baseline, strict=True):
                if move == usual:
                    gains.append(0.0)
                    continue
                gain = self.score(engine, fen, move) - self.score(engine, fen, usual)
                gains.append(max(-LARGEST_LOSS, min(gain, LARGEST_LOSS)))
        self.args.labels.write_text(json.dumps(self.kept))
        return gains

    def score(self, engine: chess.engine.SimpleEngine, fen: str, move: str) -> float:
        board = chess.Board(fen)
        board.push_uci(move)
        if board.fen() not in self.scores:
            found = engine.analyse(board, chess.engine.Limit(depth=self.args.depth))
            centipawns = found["score"].relative.score(mate_score=MATE)
            self.scores[board.fen()] = expected_score(-centipawns)
        return self.scores[board.fen()]


def describe(gains: list[float]) -> str:
    reach = 1.96 * statistics.stdev(gains) / math.sqrt(len(gains))
    return (
        f"{1000 * statistics.mean(gains):+.2f} ± {1000 * reach:.2f} thousandths of a point a move"
    )


def trial_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--games", required=True, type=Path, help="a PGN file of standard chess")
    parser.add_argument("--positions", default=2000, type=int)
    parser.add_argument("--seed", default=1, type=int, help="for the choice of positions")
    parser.add_argument("--salvo", default=Path(__file__).parent / "../build/salvo", type=Path)
    parser.add_argument("--stockfish", default="stockfish")
    parser.add_argument("--depth", default=12, type=int, help="of Stockfish's searches")
    parser.add_argument("--labels", default="move-labels.json", type=Path, help="keeps its scores")
    parser.add_argument("--baseline", default="", metavar="FLAGS", help="the setting to beat")
    parser.add_argument("common", nargs="*", help=argparse.SUPPRESS)
    return parser


def main() -> None:
    parser = trial_parser(__doc__)
    parser.add_argument("--setting", required=True, action="append", metavar="FLAGS")
    args = parser.parse_args()
    trials = Trials(args)
    baseline = trials.moves(args.baseline)
    for setting in args.setting:
        print(f"{setting}: {describe(trials.gains(trials.moves(setting), baseline))}", flush=True)


if __name__ == "__main__":
    main()
