"""The archives of scripts/make-release, unpacked and run: under Wine, natively and under qemu."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import chess
import chess.engine
import chess.pgn
import pytest

ROOT = Path(__file__).resolve().parents[2]
PLACE = "Mes échecs 棋"
LAUNCHERS = {
    "windows-x64": ["wine"],
    "linux-x64": [],
    "linux-arm64": ["qemu-aarch64", "-cpu", "max", "-L", "/usr/aarch64-linux-gnu"],
}


class Release:
    def __init__(self, system, folder):
        (archive,) = (ROOT / "build").glob(f"salvo-*-{system}.*")
        shutil.unpack_archive(archive, folder)
        (self.program,) = folder.glob("*/salvo*")
        self.command = [*LAUNCHERS[system], str(self.program)]

    def run(self, arguments, *more, status=0, input=""):
        command = [*self.command, *arguments.split(), *more]
        result = subprocess.run(command, input=input, capture_output=True, text=True, timeout=300)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    def first_impressions(self, flags):
        """The network's priors and value for a position, in percent."""
        script = "position startpos moves e2e4 c7c5 g1f3\ngo nodes 1\nwait\n"
        output = self.run(f"--verbose-move-stats {flags}", input=script)
        priors = re.findall(r"\(P: *([\d.]+)%", "\n".join(sorted(output.splitlines())))
        assert len(priors) > 20, output
        return [*map(float, priors), 100 * float(re.findall(r"\(V: *(-?[\d.]+)", output)[-1])]

    def libraries(self):
        headers = subprocess.check_output(["objdump", "-p", self.program], text=True)
        return set(re.findall(r"(?:NEEDED|DLL Name:) +(\S+)", headers))


@pytest.fixture(scope="session")
def releases(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    os.environ.update(HOME=str(home), WINEPREFIX=str(home), WINEDEBUG="-all", LC_ALL="C.UTF-8")
    os.environ.pop("SALVO_ONNXRUNTIME", None)
    unpacked = {}

    def release(system):
        if system not in unpacked:
            unpacked[system] = Release(system, home / system / PLACE)
        return unpacked[system]

    return release


@pytest.fixture
def windows(releases, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return releases("windows-x64")


def windows_path(path):
    return "Z:" + str(Path(path).resolve()).replace("/", "\\")


@pytest.mark.parametrize("system", LAUNCHERS)
def test_it_needs_only_the_systems_own_libraries_and_has_its_licences(releases, system):
    release = releases(system)
    own = r"(libc|libm|ld-linux.*)\.so\.\d|(ADVAPI32|KERNEL32|msvcrt|WINMM|dbghelp)\.dll"
    assert release.libraries()
    assert [name for name in release.libraries() if not re.fullmatch(own, name)] == []
    licences = " ".join(path.name for path in (release.program.parent / "licences").iterdir())
    for library in (
        "abs",
        "fathom",
        "highway",
        "libarchive",
        "zstd",
        "json",
        "protozero",
        "cutlass",
    ):
        assert library in licences


@pytest.mark.parametrize("system", ["linux-x64", "linux-arm64"])
def test_the_glibc_of_ubuntu_22_04_is_enough(releases, system):
    headers = subprocess.check_output(["objdump", "-p", releases(system).program], text=True)
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) <= 35


@pytest.mark.parametrize("system", ["windows-x64", "linux-x64"])
def test_bench_has_the_same_node_count(releases, system):
    assert "Nodes searched  : 553503\n" in releases(system).run("bench -b random")


@pytest.mark.parametrize("isa", ["neon", "neon-dot"])
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 0.02), ("int16", 0.2), ("int8", 3)])
def test_arms_kernels_agree_with_the_reference(releases, isa, precision, tolerance):
    flags = f"-b cpu -t 1 -o isa={isa},precision={precision}"
    assert f"({isa}," in releases("linux-arm64").run(flags, input="isready\n")
    assert releases("linux-arm64").first_impressions(flags) == pytest.approx(
        releases("linux-x64").first_impressions("-b reference"), abs=tolerance
    )


def test_windows_plays_a_game_on_the_clock(windows):
    board, clocks = chess.Board(), {chess.WHITE: 3.0, chess.BLACK: 3.0}
    with chess.engine.SimpleEngine.popen_uci(windows.command, timeout=60) as engine:
        while not board.is_game_over(claim_draw=True):
            limit = chess.engine.Limit(
                white_clock=clocks[chess.WHITE], black_clock=clocks[chess.BLACK]
            )
            result = engine.play(board, limit, info=chess.engine.INFO_BASIC)
            clocks[board.turn] = max(clocks[board.turn] - result.info.get("time", 0), 0.1)
            assert result.move in board.legal_moves
            board.push(result.move)
    assert board.ply() > 10


def test_windows_analyses_and_trains_in_a_folder_with_spaces_and_accents(windows):
    Path(PLACE).mkdir()
    place = windows_path(PLACE)
    game = '[White "Réti"]\r\n\r\n1. e4 e5 2. Qh5 Nc6 3. Bc4 Nf6 4. Qxf7# 1-0\r\n'
    Path(PLACE, "é.pgn").write_bytes(game.encode("cp1252"))
    shutil.make_archive(f"{PLACE}/games", "xztar", PLACE, "é.pgn")
    for name in ("é.pgn", "games.tar.xz"):
        flags = f"--pgn={place}\\ç.pgn", f"{place}\\{name}"
        windows.run("analyse --nodes=50 --encoding=windows-1252", *flags)
        with open(Path(PLACE, "ç.pgn"), encoding="utf-8") as text:
            assert chess.pgn.read_game(text).headers["White"] == "Réti"
    assert "named twice" in windows.run(
        "analyse", f"--pgn={place}\\É.PGN", f"{place}\\é.pgn", status=1
    )

    for half in "ab":
        windows.run("selfplay -b trivial --visits=8 --games=8 --training", f"--dir={place}\\{half}")
    for steps in (4, 8):
        data, folder = f"--data={place}\\a;{place}\\b", f"--dir={place}\\run"
        windows.run(f"train --shape=1x8 --steps={steps} --batch-size=32", data, folder)
    assert json.loads(Path(PLACE, "run/train.json").read_text())
    network = windows_path(next(Path(PLACE, "run").glob("*.pb.gz")))
    assert "Blocks: 1" in windows.run("describenet", f"--weights={network}")
    assert list(Path(PLACE).rglob("*.part")) == []


def test_windows_drives_another_engine_and_survives_bytes_that_are_no_path(windows):
    Path("game.pgn").write_text("1. e4 e5 2. Nf3 Nc6 1/2-1/2\n")
    windows.run(
        "data game.pgn --dir=labelled", f"--engine={windows_path(windows.program)}", "--nodes=5"
    )
    assert list(Path("labelled").rglob("*.gz"))
    lines = b"setoption name SyzygyPath value \xe9\nsetoption name WeightsFile value \xe9\n"
    lines += b"isready\ngo nodes 1\nwait\n"
    output = subprocess.run(windows.command, input=lines, capture_output=True, check=True).stdout
    assert b"readyok" in output and b"bestmove" in output


def test_windows_runs_onnx_runtimes_dll(windows):
    wheel = "--platform=win_amd64 --python-version=3.12 onnxruntime-directml==1.24.4"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target=wheel"]
    subprocess.run([*pip, *wheel.split()], check=True)
    (windows.program.parent / "lib").mkdir()
    for library in Path("wheel").rglob("*.dll"):
        shutil.copy(library, windows.program.parent / "lib")
    assert "Using backend onnx-cpu" in windows.run("-b onnx-cpu", input="isready\n")
    assert windows.first_impressions("-b onnx-cpu") == pytest.approx(
        windows.first_impressions("-b reference"), abs=0.02
    )
    shutil.rmtree(windows.program.parent / "lib")
