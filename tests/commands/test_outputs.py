"""No command overwrites what it reads, and each notices when it cannot write."""

import subprocess
from pathlib import Path

import pytest
from conftest import PATIENCE, SALVO

GAME = '[White "W"]\n\n1. e4 e5 1-0\n'


def shell(line, status):
    """Returns the standard error."""
    result = subprocess.run(
        ["bash", "-c", f'salvo() {{ exec "$0" "$@"; }}; {line}', SALVO],
        input="uci\n",
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert result.returncode == status, result.stderr
    return result.stderr


@pytest.mark.parametrize(
    "command",
    [
        "",
        "--version",
        "analyse g.pgn -b trivial --nodes=1",
        "data g.pgn --dir=records",
        "selfplay -b trivial --visits=2",  # Without a limit, it would play for ever.
        "benchmark -b trivial --movetime=3600000",
    ],
)
def test_a_full_standard_output_ends_the_command(command):
    Path("g.pgn").write_text(GAME)
    assert "No space left" in shell(f"salvo {command} >/dev/full", status=1)


@pytest.mark.parametrize(
    "command", ["analyse g.pgn", "data g.pgn --dir=d", "benchmark --suite=g.pgn"]
)
def test_the_standard_output_is_no_input(command):
    Path("g.pgn").write_text(GAME)
    assert "standard output" in shell(f"salvo {command} >>g.pgn", status=1)
    assert Path("g.pgn").read_text() == GAME
