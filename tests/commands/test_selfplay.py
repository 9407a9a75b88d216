import gzip
import re
import resource
import shutil
import signal
import struct
import sys
from pathlib import Path

import chess
import chess.pgn
import pytest
from conftest import PATIENCE, SALVO, salvo, start, wait_until

QUICK = "selfplay -b trivial --visits=4 --seed=1"
RESULTS = {"whitewon": "1-0", "blackwon": "0-1", "draw": "1/2-1/2"}


def replayed(output):
    """Each game's result and final board, by number."""
    games = {}
    pattern = r"gameid (\d+) .* result (\w+) moves (.*?)(?: from_fen (.*))?$"
    for number, result, moves, fen in re.findall(pattern, output, re.MULTILINE):
        board = chess.Board(fen or chess.STARTING_FEN, chess960=True)
        for move in moves.split():
            board.push_uci(move)
        games[int(number)] = RESULTS[result], board
    return games


def records(path):
    """The best Q, plies left, result and flags of each."""
    data = gzip.decompress(Path(path).read_bytes())
    return [
        (*struct.unpack_from("<4xf16xff", data, at + 8280), data[at + 8278])
        for at in range(0, len(data), 8356)
    ]


@pytest.mark.parametrize("flags", ["", "--chess960 --reuse-tree"])
def test_every_result_follows_from_the_rules(flags):
    output = salvo(f"{QUICK} -b random --visits=2 --games=20 --training --dir=games {flags}")
    games = replayed(output)
    assert sorted(games) == list(range(20))
    for number, (result, board) in games.items():
        assert result == board.result(claim_draw=True)
        with open(f"games/game_{number:06}.pgn") as file:
            saved = chess.pgn.read_game(file)
        assert (saved.headers["Result"], saved.end().board().board_fen()) == (
            result,
            board.board_fen(),
        )
        assert len(records(f"games/game_{number:06}.gz")) == len(board.move_stack)
    wins = sum(result == ("1-0", "0-1")[number % 2] for number, (result, _) in games.items())
    assert f"tournamentstatus final P1: +{wins} -" in output


def test_a_seed_repeats_the_games_and_a_folder_resumes_them():
    first = replayed(salvo(f"{QUICK} --games=4 --nncache=0"))
    assert first != replayed(salvo(f"{QUICK} --games=4 --nncache=0 --seed=2"))
    part = replayed(salvo(f"{QUICK} --games=2 --nncache=0 --dir=games"))
    rest = replayed(salvo(f"{QUICK} --games=4 --nncache=0 --dir=games"))
    assert (sorted(rest), part | rest) == ([2, 3], first)


def test_books():
    Path("book.pgn").write_text(
        "1. Nf3 a6 2. Ne5 c5 3. Nc6 *\n1. e4 Ke7 *\n1. f3 e5 2. g4 Qh4# 0-1"
    )
    output = salvo(f"{QUICK} --games=-2 --mirror-openings --openings-pgn=book.pgn")
    assert len(re.findall("play_start_ply 5 .* moves g1f3 a7a6 f3e5 c7c5 e5c6", output)) == 2
    assert output.count("play_start_ply 3") == 2
    assert "game 2, line 2: 'Ke7'" in output
    Path("book.epd").write_text("4k3/8/8/8/8/8/8/4K2R w K - 0 224\n")
    output = salvo(f"{QUICK} --games=1 --openings-pgn=book.epd --max-plies=2")
    assert "from_fen 4k3/8/8/8/8/8/8/4K2R w K - 0 224" in output
    assert "reached --max-plies" in output


def test_resignation_and_playing_through():
    flags = f"{QUICK} --games=6 --resign-percentage=20"
    resigned = replayed(salvo(f"{flags} --training --dir=games"))
    assert not any(board.is_checkmate() for _, board in resigned.values())
    assert all(result == ("1-0", "0-1")[board.turn] for result, board in resigned.values())
    assert all(record[3] & 32 for record in records("games/game_000000.gz"))
    assert salvo(f"{flags} --resign-playthrough=100").count("resign_report") == 6


def test_tablebases_end_a_game(shared):
    Path("book.epd").write_text("4k3/8/8/8/8/2r5/1Q6/K6n w - - 3 1\n")
    output = salvo(f"{QUICK} --games=1 --visits=200 --openings-pgn=book.epd -s", shared / "syzygy")
    result, board = replayed(output)[0]
    assert (result, len(board.piece_map()), board.halfmove_clock) == ("1-0", 4, 0)


def test_only_full_searches_are_recorded():
    game = replayed(
        salvo(f"{QUICK} --games=1 --full-search-share=0.3 --fast-visits=2 --training --dir=g")
    )
    saved = records("g/game_000000.gz")
    assert 0 < len(saved) < len(game[0][1].move_stack) / 2
    assert saved[0][1] - saved[-1][1] > len(saved)


def test_a_match_reports_elo():
    output = salvo(
        f"{QUICK} --games=10 --temperature=0.1 --player1.visits=60 --player2.backend=random"
    )
    assert float(re.search(r"against player 2: (\S+) \+/- \d+", output)[1]) > 100
    assert "flag: --visit;" in salvo(f"{QUICK} --player2.visit=3", status=1)


def test_an_interrupt_or_a_full_disk_leaves_whole_files():
    process = start(f"{QUICK} --training --dir=games")
    wait_until(Path("games/game_000003.pgn").exists)
    assert "another salvo" in salvo(f"{QUICK} --dir=games", status=1)
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 130

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    assert "File too large" in salvo(f"{QUICK} --training --dir=games", status=1, preexec_fn=limit)
    assert not list(Path("games").glob(".*"))
    assert "Damaged files   : 0" in salvo("data games")


def test_checking_names_damaged_files(games):
    shutil.copytree(games, "games")
    shutil.make_archive("all", "tar", "games")
    assert salvo("data all.tar") == salvo("data games")
    Path("games/game_000001.gz").write_bytes(Path("games/game_000001.gz").read_bytes()[:-9])
    Path("games/half.tar").write_bytes(Path("all.tar").read_bytes()[:1800])
    output = salvo("data games", status=1)
    assert "game_000001.gz: the file is truncated" in output
    assert "half.tar" in output


GAME = "1. e4 {[%eval 0.3]} e5 {[%eval 0.4]} 2. Qh5 Ke7 {[%eval #1]} 3. Qxe5# 1-0"


@pytest.mark.parametrize(
    ("flags", "count"),
    [
        ("", 5),
        ("--labels=evals", 3),
        ("--labels=network --nodes=20", 5),
        (f"--engine={SALVO} --nodes=20 --multipv=2 --engine-options=Threads=1", 5),
    ],
)
def test_conversion(flags, count):
    Path("game.pgn").write_text(f"{GAME}\n{GAME}")
    assert "Already there   : 1" in salvo(f"data game.pgn --dir=out {flags}")
    (file,) = Path("out").glob("*.gz")
    assert len(records(file)) == count
    assert records(file)[-1][:3] == (1, 1, 1)
    assert records(file)[-3 + (count == 3)][2] == 1


def test_a_teacher_that_fails_is_named():
    Path("game.pgn").write_text(GAME)
    Path("mute").write_text(
        f"#!{sys.executable}\ninput()\nprint('uciok')\ninput()\nprint('readyok')"
    )
    Path("mute").chmod(0o755)
    for program, cause in (("./absent", "No such file"), ("./mute", "it has exited")):
        assert f"'{program}': {cause}" in salvo(
            f"data game.pgn --dir=out --engine={program}", status=1
        )
