"""UCI_LimitStrength, with python-chess as the referee. bench/strength.py measures the Elo."""

import chess
import pytest


def limited(converse, elo, *flags):
    return converse("--limit-strength", f"--elo={elo}", *flags)


def play_out(board, white, black):
    start = board.fen()
    while not (board.is_game_over() or board.is_fifty_moves() or board.is_repetition()):
        moves = " ".join(map(str, board.move_stack))
        board.push_uci(
            (white if board.turn else black).move(f"position fen {start} moves {moves}; go")
        )
    return board.result()


def nodes(lines):
    words = [line for line in lines if " nodes " in line][-1].split()
    return int(words[words.index("nodes") + 1])


def test_a_level_searches_alike_whatever_the_clock_and_the_options(converse):
    usual = limited(converse, 1400)
    other = limited(converse, 1400, "--threads=4", "--minibatch-size=256", "--weights=absent.pb")
    script = "position startpos moves e2e4; go wtime 600000 btime 600000"
    searched = nodes(usual.ask("position startpos moves e2e4; go movetime 600000"))
    assert searched == nodes(other.ask(script)) == nodes(other.ask(script))
    assert searched < nodes(usual.ask("setoption name UCI_Elo value 1700; go"))
    assert nodes(usual.ask("setoption name UCI_LimitStrength value false; go nodes 999")) == 999
    # The built-in network must not go on standing in for the missing one.
    assert other.move("setoption name UCI_LimitStrength value false; go nodes 9") == "0000"


@pytest.mark.parametrize("elo", [800, 1700])
def test_openings_vary(converse, elo):
    engine = limited(converse, elo)
    assert len({engine.move("position startpos; go") for _ in range(25)}) > 1


@pytest.mark.parametrize("piece", "QR")
def test_the_weakest_level_finishes_a_won_ending(converse, piece):
    engine = limited(converse, 800)
    assert play_out(chess.Board(f"8/8/8/4k3/8/8/8/1{piece}2K3 w - - 0 40"), engine, engine) == "1-0"
