"""Trouble reaches the user, and the engine stays responsive."""

import subprocess
from pathlib import Path

from conftest import PATIENCE, SALVO, salvo


def test_a_network_that_cannot_be_loaded_is_never_replaced():
    script = "isready\ngo nodes 5\nwait\n"
    result = subprocess.run(
        [SALVO, "-w", "typo.pb.gz"], input=script, capture_output=True, text=True, timeout=PATIENCE
    )
    assert "info string ERROR" in result.stdout and "ERROR" in result.stderr
    assert "typo.pb.gz" in result.stderr and "trivial" not in result.stdout
    assert result.stdout.splitlines()[-1] == "bestmove 0000"
    for command in ("bench", "backendbench", "describenet", "selfplay --visits=1 --games=1"):
        assert "typo.pb.gz" in salvo(f"{command} -w typo.pb.gz", status=1)


def test_notices_reach_the_standard_error():
    result = subprocess.run(
        [SALVO, "-s", "nowhere"],
        input="isready\n",
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert "nowhere" in result.stderr and "<built in>" in result.stderr


def test_the_log_is_never_an_input():
    Path("my.config").write_text("backend=trivial\n")
    assert "named twice" in salvo("--config=my.config --logfile=./my.config", input="isready\n")
    assert Path("my.config").read_text() == "backend=trivial\n"


def test_a_long_perft_can_be_stopped(converse):
    engine = converse("-b", "trivial")
    assert engine.ask("go perft 12; isready", "readyok")
    assert engine.ask("stop", "info string perft was stopped")
    assert engine.ask("go perft 2", "Nodes")[-1] == "Nodes searched: 400"
    assert "Nodes searched" not in salvo("-b trivial", input="go perft 12\nquit\n")
