"""Tests of the real program, with python-chess as client and oracle. SALVO names another build."""

import os
import queue
import subprocess
import threading
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SALVO = str(Path(os.environ.get("SALVO", ROOT / "build-test/salvo")).resolve())
PATIENCE = 120  # Seconds. Only a hang takes this long.


@pytest.fixture(autouse=True)
def in_an_empty_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for kind in ("DATA_HOME", "DATA_DIRS", "CONFIG_HOME", "CONFIG_DIRS", "CACHE_HOME"):
        monkeypatch.setenv(f"XDG_{kind}", str(tmp_path / kind.lower()))


@pytest.fixture
def shared():
    folder = ROOT / "../shared/data"
    if not folder.exists():
        pytest.skip(f"needs the reference data in {folder}")
    return folder


def salvo(arguments, *more, status=0, launcher=(), **options):
    """Returns both output streams. The first argument is split at spaces."""
    result = subprocess.run(
        [*launcher, SALVO, *arguments.split(), *map(str, more)],
        capture_output=True,
        timeout=PATIENCE,
        errors="replace",
        **{"input": ""} | options,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def start(arguments, launcher=()):
    return subprocess.Popen(
        [*launcher, SALVO, *arguments.split()],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture(scope="session")
def games(tmp_path_factory):
    """A folder of training files and their PGN, which must not be changed."""
    folder = tmp_path_factory.mktemp("games")
    salvo(
        "selfplay -b trivial --visits=12 --games=30 --seed=1 --nncache=0 --training --dir", folder
    )
    return folder


class Conversation:
    """Sends exact lines, where python-chess would send its own."""

    def __init__(self, *flags):
        self.process = subprocess.Popen(
            [SALVO, *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
        )
        self.lines = queue.Queue()
        threading.Thread(target=lambda: [self.lines.put(x) for x in self.process.stdout]).start()

    def send(self, script):
        self.process.stdin.write(script.replace("; ", "\n") + "\n")

    def ask(self, script, last="bestmove"):
        self.send(script)
        lines = []
        while not lines or not lines[-1].startswith(last):
            lines.append(self.lines.get(timeout=PATIENCE).rstrip("\n"))
        return lines

    def move(self, script):
        return self.ask(script)[-1].split()[1]


@pytest.fixture
def converse():
    begun = []
    yield lambda *flags: begun.append(Conversation(*flags)) or begun[-1]
    for conversation in begun:
        conversation.process.stdin.close()
        assert conversation.process.wait(PATIENCE) == 0
