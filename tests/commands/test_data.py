"""Choosing games, a teacher's own games, and scoring networks, with python-chess as the oracle."""

import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path

import chess
import chess.engine
import chess.pgn
import pytest
from conftest import PATIENCE, ROOT, SALVO, salvo
from test_records import check_ranges, records

GAMES = [
    ("Ann", "Bob", 1510, 1590, "300+0", "e4 e5 Nf3 Nc6 Bb5 a6", "1-0"),
    ("Bob", "Ann", 1500, 1900, "600+5", "d4 d5 c4 e6", "0-1"),
    ("Cy", "Dee", 1599, 1555, "60+0", "c4 c5", "1/2-1/2"),
    ("Annie", "Dee", "?", 1520, "-", "g3 g6 Bg2", "1-0"),
]


@pytest.fixture
def club():
    with open("club.pgn", "w") as file:
        for white, black, ours, theirs, control, moves, result in GAMES:
            tags = {"White": white, "Black": black, "WhiteElo": ours, "BlackElo": theirs}
            tags |= {"TimeControl": control, "Result": result}
            file.writelines(f'[{name} "{value}"]\n' for name, value in tags.items())
            timed = [f"{m} {{ [%clk 0:00:{50 - 8 * i:02}] }}" for i, m in enumerate(moves.split())]
            file.write(f"\n{' '.join(timed)} {result}\n\n")
    return "club.pgn"


@pytest.mark.parametrize(
    "flags, lengths",
    [
        ("", [2, 3, 4, 6]),
        ("--min-rating=1500 --max-rating=1599", [2, 6]),
        ("--player=ann", [2, 3]),
        ("--player=Ann --min-rating=1800", [2]),
        ("--time-control=Bullet,600+5", [2, 4]),
        ("--time-control=blitz,correspondence", [3, 6]),
        ("--skip-plies=3", [1, 3]),
        ("--min-clock=30", [2, 3, 3, 3]),
    ],
)
def test_choosing_games_and_moves(club, flags, lengths):
    salvo(f"data {club} --dir=out {flags}")
    assert sorted(len(game) for game in records("out")) == lengths


def test_a_choice_of_nothing_is_an_error(club):
    assert "none of the 4 games" in salvo(f"data {club} --dir=out --player=Nobody", status=1)
    assert "--time-control must be" in salvo(f"data {club} --dir=out --time-control=x", status=1)


def test_a_teacher_plays_varied_games_that_resume(club):
    teacher = f"--engine={SALVO} --engine-options=Backend=trivial,Threads=1 --nodes=9 --multipv=3"
    salvo(f"data {teacher} --games=2 --dir=parts {club}")
    assert "Already there   : 2" in salvo(f"data {teacher} --games=4 --dir=parts {club}")
    salvo(f"data {teacher} --games=4 --dir=whole -t 1 {club}")
    games = list(records("whole"))
    assert games == list(records("parts")) and len({len(game) for game in games}) > 2
    for game in games:
        check_ranges(game)
        assert game[-1]["plies_left"] == 1
    assert any(abs(record["best_q"]) > 0.8 for game in games for record in game)


def test_detours_follow_the_game_and_have_no_result_of_their_own():
    teacher = f"--engine={SALVO} --engine-options=Backend=trivial,Threads=1 --nodes=9"
    salvo(f"data {teacher} --games=1 --detours=1 --dir=out")
    (game,) = records("out")
    plies = [record["plies_left"] for record in game]
    length = int(plies[0])
    assert plies[:length] == list(range(length, 0, -1))
    detours = game[length:]
    assert len(detours) > 5
    for detour in detours:
        assert abs(game[length - int(detour["plies_left"]) - 1]["best_q"]) < 0.8
        assert detour["result_q"] == detour["best_q"]


def test_a_policy_by_centipawns_tells_moves_apart_in_a_won_position():
    scores = {"e2e4": "cp 900", "d2d4": "cp 800", "g2g4": "cp 0", "f2f3": "mate -3"}
    Path("teacher").write_text(
        f"""#!{sys.executable}
import sys
for line in sys.stdin:
    word = line.split()[0]
    if word == "go":
        for rank, (move, score) in enumerate({scores}.items(), 1):
            print("info multipv", rank, "score", score, "pv", move)
    answers = dict(uci="option name MultiPV type spin\\nuciok", isready="readyok", go="bestmove")
    print(answers.get(word, ""), flush=True)
"""
    )
    Path("teacher").chmod(0o755)
    Path("start.epd").write_text(chess.Board().epd())
    salvo("data start.epd --engine=./teacher --multipv=4 --policy-centipawns=100 --dir=out")
    ((record,),) = records("out")
    weights = [math.exp(3 * math.asinh(score / 300)) for score in (900, 800, 0)]
    shares = sorted((share for share in record["policy"] if share > 0), reverse=True)
    assert shares == pytest.approx([weight / sum(weights) for weight in weights], rel=1e-4)


@pytest.mark.skipif(not Path("/usr/games/stockfish").exists(), reason="Stockfish is not installed")
def test_the_recipe_makes_a_network_resumes_and_trains_it_further():
    Path("8moves_v3-sample.pgn").write_text("1. e4 e5 2. Nf3 *")
    Path("FRC_openings.epd").write_text("bbqnnrkr/pppppppp/8/8/8/8/PPPPPPPP/BBQNNRKR w KQkq - 0 1")
    script = [ROOT / "scripts/train-network"]
    environment = os.environ | {"SALVO": str(SALVO), "SHRINK": "2000"}

    def run(*arguments):
        result = subprocess.run(
            [*script, *arguments], env=environment, capture_output=True, text=True, timeout=PATIENCE
        )
        assert result.returncode == 0, result.stderr
        return result.stdout + result.stderr

    run("own", ".")
    network = Path("own/run/net.pb.gz").read_bytes()
    assert "The run is complete" in run("own", ".")
    assert Path("own/run/net.pb.gz").read_bytes() == network
    run("more", ".", "own/run/net.pb.gz")
    assert list(records("more/wide")) != list(records("own/wide"))
    assert "Nodes searched" in salvo("bench --num-positions=1 --nodes=9 -w more/run/net.pb.gz")


def test_scores_agree_with_what_the_engine_says_of_each_position(club):
    losses, matches, errors = [], [], []
    flags = ["-b", "reference", "--policy-softmax-temp=1", "-v", "--score-type=Q"]
    with chess.engine.SimpleEngine.popen_uci([SALVO, *flags]) as engine, open(club) as file:
        while game := chess.pgn.read_game(file):
            for node in game.mainline():
                board = node.parent.board()
                with engine.analysis(board, chess.engine.Limit(nodes=1)) as analysis:
                    lines = [info["string"] for info in analysis if "(P:" in info.get("string", "")]
                priors = {x.split()[0]: float(re.search(r"P: *([\d.]+)", x)[1]) for x in lines[:-1]}
                losses.append(-math.log(priors[node.move.uci()] / 100))
                matches.append(max(priors, key=priors.get) == node.move.uci())
                result = {"1-0": 1, "0-1": -1}.get(game.headers["Result"], 0)
                q = float(re.search(r"V: *(\S+)\)", lines[-1])[1])
                errors.append((q - (result if board.turn else -result)) ** 2)

    output = salvo(f"evaluate -b reference --json --rating-band=100 {club}")
    rows = {row["rating"]: row for row in map(json.loads, re.findall(r"^{.*", output, re.M))}
    assert {name: row["positions"] for name, row in rows.items()} == {
        "all": 15,
        "1500-1599": 11,
        "1900-1999": 2,
    }
    for name, values in (("policy_loss", losses), ("move_matching", matches), ("q_error", errors)):
        # The engine rounds its priors to 0.01%.
        rounding = sum(1e-4 * math.exp(loss) for loss in losses) / 15 if values is losses else 1e-3
        assert rows["all"][name]["mean"] == pytest.approx(sum(values) / 15, abs=rounding)
        assert rows["all"][name]["error"] > 0


def test_records_score_as_their_games_do_for_each_network(club, games):
    salvo(f"data {club} --dir=out")
    salvo(f"train {games} --shape=1x8 --steps=1 --batch-size=32 --shuffle-size=99 --dir=run")
    networks = ["-w", "run/net.pb.gz", "-w", "<built in>"]
    rows = [re.findall(r"^all .*", salvo("evaluate", x, *networks), re.M) for x in (club, "out")]
    assert rows[0] == rows[1] and len(set(rows[0])) == 2
    Path("out/cut.gz").write_bytes(b"\x1f\x8b")
    assert "cut.gz" in salvo("evaluate out", status=1)
