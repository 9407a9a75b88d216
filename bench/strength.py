#!/usr/bin/env python3
"""Plays two levels of UCI_Elo against each other, to calibrate Salvo's.

A player is PROGRAM:ELO. Games begin from the standard start, since limited players vary their
openings, and end only by the rules. There is no clock, so a busy machine changes nothing.
"""

import argparse
import subprocess
from pathlib import Path

import chess
from match import WHITE_SCORES, summary


class Player:
    def __init__(self, program: str, options: dict[str, object], nodes: int) -> None:
        self.nodes = nodes
        self.process = subprocess.Popen(
            program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
        )
        settings = (f"setoption name {name} value {value}\n" for name, value in options.items())
        self.ask("".join(settings) + "isready", "readyok")

    def ask(self, commands: str, answer: str) -> list[str]:
        print(commands, file=self.process.stdin)
        for line in self.process.stdout or ():
            if line.startswith(answer):
                return line.split()
        raise SystemExit(f"{self.process.args!r} ended without a {answer}")

    def move(self, board: chess.Board, moves: list[str]) -> str:
        commands = f"position startpos moves {' '.join(moves)}\ngo nodes {self.nodes}"
        return self.ask(commands, "bestmove")[1]


def play(white: Player, black: Player) -> chess.Board:
    for player in (white, black):
        player.ask("ucinewgame\nisready", "readyok")
    board = chess.Board()
    moves: list[str] = []
    while not (board.is_game_over() or board.is_fifty_moves() or board.is_repetition()):
        moves.append((white if board.turn else black).move(board, moves))
        board.push_uci(moves[-1])
    return board


def match(first: Player, second: Player, games: int, log: Path | None) -> str:
    played = log.read_text().splitlines() if log and log.exists() else []
    scores = {number: float(line.split()[0]) for number, line in enumerate(played, 1)}
    for number in range(len(played) + 1, games + 1):
        board = play(first, second) if number % 2 else play(second, first)
        score = WHITE_SCORES.get(board.result(), 0.5)
        scores[number] = score if number % 2 else 1 - score
        if log:
            with log.open("a") as file:
                print(scores[number], *board.move_stack, file=file)
    return summary(scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("players", nargs=2, metavar="PROGRAM:ELO")
    parser.add_argument("--games", default=100, type=int)
    parser.add_argument(
        "--nodes", default=20000, type=int, help="a move, unless the level has fewer"
    )
    parser.add_argument("--log", type=Path, help="for each game's score and moves. A match resumes")
    args = parser.parse_args()
    first, second = (
        Player(program, {"UCI_LimitStrength": "true", "UCI_Elo": int(elo)}, args.nodes)
        for program, elo in (player.rsplit(":", 1) for player in args.players)
    )
    with first.process, second.process:
        print(" against ".join(args.players), match(first, second, args.games, args.log), sep=", ")


if __name__ == "__main__":
    main()
