"""Runs the blocks of docs/walkthroughs.md as they stand, but for their sizes."""

import os
import random
import re
import struct
import subprocess
from pathlib import Path

import chess
import chess.pgn
import pytest
from conftest import PATIENCE, ROOT, SALVO

PAGE = (ROOT / "docs/walkthroughs.md").read_text()
SMALL = {"shape": "1x16", "steps": 150, "batch-size": 32, "warmup-steps": 5, "learning-rate": 0.003}


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.S)


def games(count, white, rating, habit, seed):
    """Both sides mostly play the move that `habit` picks by name, which a network can learn."""
    draw = random.Random(seed)
    text = ""
    for _ in range(count):
        board = chess.Board()
        while board.ply() < 24 and (moves := [move.uci() for move in board.legal_moves]):
            board.push_uci(habit(moves) if draw.random() < 0.7 else draw.choice(moves))
        game = chess.pgn.Game.from_board(board)
        game.headers.update(White=white, Black="Bob", WhiteElo=str(rating), BlackElo=str(rating))
        game.headers.update(TimeControl="300+0", Result=draw.choice(["1-0", "0-1"]))
        text += f"{game}\n\n"
    return text.encode()


def zstd(data):
    """A frame of one stored block."""
    return (
        struct.pack("<IBI", 0xFD2FB528, 0xA0, len(data))
        + struct.pack("<I", len(data) << 3 | 1)[:3]
        + data
    )


def run(folder, script):
    for flag, value in SMALL.items():
        script = re.sub(rf"--{flag}=\S+", f"--{flag}={value}", script)
    script = script.replace("salvo train", "salvo train --shuffle-size=2000 --averaging=0")
    environment = os.environ | {"PATH": f"{Path(SALVO).parent}:{os.environ['PATH']}"}
    environment["XDG_CACHE_HOME"] = str(folder / "cache")
    result = subprocess.run(
        ["bash", "-ec", script],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def matched(output, row):
    """Per cent of the moves, for each network."""
    return [float(share) for share in re.findall(rf"^{row} +\d+ +([\d.]+)", output, re.M)]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The folder, and what the first two walk-throughs print."""
    folder = tmp_path_factory.mktemp("walkthroughs")
    for seed, (month, count) in enumerate((("january", 100), ("february", 20))):
        both = games(count, "Cy", 1550, min, seed) + games(count, "Dee", 2050, max, seed)
        (folder / f"{month}.pgn.zst").write_bytes(zstd(both))
    (folder / "earlier.pgn").write_bytes(games(100, "Ann", 1550, max, 2))
    (folder / "latest.pgn").write_bytes(games(20, "Ann", 1550, max, 3))
    return folder, *(run(folder, script) for script in blocks("sh"))


def test_a_network_learns_the_habits_of_one_band(trained):
    (own,), (other,) = matched(trained[1], "1500-1599"), matched(trained[1], "2000-2099")
    assert own > 35 and other < 15


def test_fine_tuning_learns_the_habits_of_one_player(trained):
    before, after = matched(trained[2], "all")
    assert before < 15 and after > 25


@pytest.fixture
def in_python(trained, monkeypatch):
    """The variables that the first block of Python leaves."""
    pytest.importorskip("salvo._core")
    monkeypatch.chdir(trained[0])
    variables = {}
    exec(blocks("python")[0], variables)
    return variables


def test_the_network_goes_into_python(in_python):
    assert in_python["chances"].keys() == {move.uci() for move in in_python["board"].legal_moves}
    assert sum(in_python["chances"].values()) == pytest.approx(1)


def test_the_network_goes_into_pytorch(in_python):
    torch = pytest.importorskip("torch")
    exec(blocks("python")[1], in_python)
    before = torch.tensor(in_python["salvo"].read_weights("ann/net.pb.gz")["input/weights"])
    assert in_python["loss"].isfinite() and not before.equal(in_python["weights"]["input/weights"])
