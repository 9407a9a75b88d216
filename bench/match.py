#!/usr/bin/env python3
"""Plays Salvo against any UCI engine through fastchess, and reports Elo with its error.

Each opening is played twice, with the colours reversed. Arguments after "--" go to fastchess.
"""

import argparse
import math
import re
import statistics
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

FINISHED = re.compile(r"Finished game (\d+) \((\w+) vs \w+\): (1-0|0-1|1/2-1/2) \{(.*)\}")
WHITE_SCORES = {"1-0": 1.0, "1/2-1/2": 0.5, "0-1": 0.0}
FAULT = re.compile(
    r"(White|Black)(?:'s)? (loses on time|disconnects|.*stalls|makes an illegal move)"
)


def elo(score: float) -> float:
    if not 0 < score < 1:
        return math.copysign(math.inf, score - 0.5)
    return 400 * math.log10(score / (1 - score))


def summary(scores: dict[int, float]) -> str:
    """Takes the scores by game number. The error is that of pairs, whose games correlate."""
    pairs = defaultdict(list)
    for number, score in scores.items():
        pairs[(number + 1) // 2].append(score)
    means = [statistics.mean(pair) for pair in pairs.values() if len(pair) == 2]
    counts = Counter(scores.values())
    text = f"{len(scores)} games: +{counts[1.0]} ={counts[0.5]} -{counts[0.0]}"
    if len(means) < 2:
        return text
    mean = statistics.mean(means)
    reach = 1.96 * statistics.stdev(means) / math.sqrt(len(means))
    low, high = elo(mean - reach), elo(mean + reach)
    return f"{text}, {elo(mean):+.0f} Elo (95%: {low:+.0f} to {high:+.0f})"


def engine(name: str, program: Path, options: list[str]) -> list[str]:
    return [
        "-engine",
        f"cmd={program.absolute()}",
        f"name={name}",
        *(f"option.{o}" for o in options),
    ]


def command(args: argparse.Namespace) -> list[str]:
    return [
        str(args.fastchess.absolute()),
        *engine("salvo", args.salvo, args.option + args.salvo_option),
        *engine("opponent", args.opponent, args.option + args.opponent_option),
        *("-each", f"nodes={args.nodes}" if args.nodes else f"tc={args.tc}"),
        *("-openings", f"file={args.book}", f"format={args.book.suffix[1:].lower()}"),
        *("order=random", "-srand", str(args.seed)),
        *("-rounds", str((args.games + 1) // 2), "-repeat", "-recover"),
        *("-concurrency", str(args.concurrency), "-autosaveinterval", "0"),
        *args.more,
    ]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fastchess", required=True, type=Path)
    parser.add_argument("--opponent", required=True, type=Path)
    parser.add_argument("--salvo", default=Path(__file__).parent / "../build/salvo", type=Path)
    parser.add_argument("--book", required=True, type=Path, help="an .epd or .pgn file")
    limit = parser.add_mutually_exclusive_group(required=True)
    limit.add_argument("--nodes", type=int, help="a move")
    limit.add_argument("--tc", help="seconds and increment, such as 1+0.01")
    for flag in ("--option", "--salvo-option", "--opponent-option"):
        parser.add_argument(flag, action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--games", default=400, type=int)
    parser.add_argument("--concurrency", default=1, type=int)
    parser.add_argument("--seed", default=1, type=int, help="for the order of the openings")
    parser.add_argument("more", nargs="*", help=argparse.SUPPRESS)
    args = parser.parse_args()
    for path in (args.fastchess, args.opponent, args.salvo, args.book):
        if not path.is_file():
            parser.error(f"{path} is not a file")
    return args


def main() -> None:
    scores: dict[int, float] = {}
    faults: Counter[str] = Counter()
    with subprocess.Popen(command(parse_arguments()), stdout=subprocess.PIPE, text=True) as match:
        try:
            for line in match.stdout or ():
                if game := FINISHED.search(line):
                    is_white = game[2] == "salvo"
                    score = WHITE_SCORES[game[3]]
                    scores[int(game[1])] = score if is_white else 1 - score
                    if fault := FAULT.match(game[4]):
                        ours = is_white == (fault[1] == "White")
                        faults[f"{'salvo' if ours else 'opponent'} {fault[2]}"] += 1
                    print(summary(scores), file=sys.stderr)
                elif re.search("warning|error|fatal", line, re.IGNORECASE):
                    print(line, end="", file=sys.stderr)
        except KeyboardInterrupt:
            match.terminate()
    print(summary(scores))
    print("Forfeits:", ", ".join(f"{what} {count}" for what, count in faults.items()) or "none")
    if not scores:
        sys.exit("No game was played")


if __name__ == "__main__":
    main()
