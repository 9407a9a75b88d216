import bz2
import gzip
import io
import json
import lzma
import re
import signal
import subprocess
import tarfile
import time
import zipfile
from pathlib import Path

import chess.pgn
import pytest
from conftest import PATIENCE, SALVO, salvo, start, wait_until

QUICK = "analyse -b trivial --nodes=1"
GAME = '[White "Réti"]\n[Result "1-0"]\n\n1. e4 e5 2. Qh5 Ke7 3. Qxe5# 1-0\n\n'

HOSTILE = "</script><img src=x onerror=alert(1)>"


def read_games(path):
    text = io.StringIO(Path(path).read_bytes().decode("latin-1").removeprefix("ï»¿"))
    return list(iter(lambda: chess.pgn.read_game(text), None))


def test_marks_mistakes_and_keeps_text_as_text():
    Path("in.pgn").write_text(
        f'[White "{HOSTILE}"]\n\n1. e4 {{{HOSTILE}}} e5 2. Qh5 (2. Nf3) Ke7 3. Qxe5# 1-0\n\n'
        '[White "Second"]\n\n1. e5 *\n'
    )
    output = salvo("analyse in.pgn --nodes=50 --pgn=out.pgn --json=out.json --html=out.html")
    assert "Skipping in.pgn: game 2 (Second - ), line 7: 'e5'" in output
    (game,) = read_games("out.pgn")
    moves = list(game.mainline())
    assert HOSTILE in moves[0].comments
    assert moves[3].nags == {chess.pgn.NAG_BLUNDER}
    assert moves[3].eval().white().mate() == 1
    assert moves[2].parent.variations[1].san() == "Nf3"
    assert len(moves[3].parent.variations) == 2
    positions = [json.loads(line) for line in Path("out.json").read_text().splitlines()]
    assert [p["fen"].split()[0] for p in positions[1:]] == [m.board().board_fen() for m in moves]
    assert (positions[4]["mistake"], positions[5]["wdl"]) == ("Blunder", [1000, 0, 0])
    assert "<img" not in Path("out.html").read_text()


def test_positions():
    Path("in.epd").write_text('6rk/6pp/8/6N1/8/8/8/K7 w - - id "smothered";\n')
    assert "{ [%eval #1] 1. Nf7# } *" in salvo("analyse in.epd --nodes=9")


def test_refuses_before_it_works_or_overwrites():
    Path("in.pgn").write_text("1. e4 *")
    Path("notes.txt").write_text("No games here.")
    Path("net").write_text("")
    for arguments, cause in (
        ("in.pgn --pgn=./in.pgn", "named twice"),
        ("in.pgn --pgn=x --json=./x", "named twice"),
        ("in.pgn --weights=net --json=net", "named twice"),
        (". --html=in.pgn", "read"),
        (". --pgn=out.pgn", "among the files that are read"),
        ("in.pgn --encoding=runic", "unknown --encoding"),
        ("in.pgn --html=no/out", "No such"),
        ("absent.pgn", "'absent.pgn': No such"),
        ("notes.txt", "no game"),
    ):
        assert cause in salvo(f"analyse {arguments}", status=1)
    assert sorted(file.name for file in Path().iterdir()) == ["in.pgn", "net", "notes.txt"]


def test_reads_real_exports_as_python_chess_does(shared):
    def words(game):
        exporter = chess.pgn.StringExporter(headers=False, columns=None)
        text = game.accept(exporter).replace("\xc2\xa0", " ")
        return set(re.sub(r"\[%eval [^]]*]", "", text).split()) - {"{", "}"}

    for file in (shared / "pgn").iterdir():
        output = salvo(f"{QUICK} --nncache=0 --pgn=out.pgn --json=out.json", file)
        assert "unreadable: 0" in output
        Path("out.json").read_text(encoding="utf-8")
        salvo(f"{QUICK} --nncache=0 --pgn=again.pgn out.pgn")
        assert Path("again.pgn").read_bytes() == Path("out.pgn").read_bytes(), file.name
        theirs, ours = read_games(file), read_games("out.pgn")
        assert len(ours) == len(theirs), file.name
        for before, after in list(zip(theirs, ours, strict=True))[:40]:
            assert len(after.errors) == len(before.errors), file.name
            assert list(before.mainline_moves()) == list(after.mainline_moves()), file.name
            assert words(before) <= words(after), file.name


def zstd(data):
    """A frame with one raw block, which needs no library."""
    return b"\x28\xb5\x2f\xfd\x00\x50" + (len(data) << 3 | 1).to_bytes(3, "little") + data


def test_reads_compressed_files_archives_and_the_standard_input():
    text = GAME.encode()
    Path("plain.pgn").write_bytes(text * 2)
    expected = salvo(QUICK, "plain.pgn")
    packers = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd}
    for ending, pack in packers.items():
        Path(f"g.pgn.{ending}").write_bytes(pack(text) + pack(text))
    with zipfile.ZipFile("g.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("é/a.PGN", text)
        archive.writestr("__MACOSX/._a.pgn", b"\0")
        archive.writestr("b.pgn.gz", gzip.compress(text))
    with tarfile.open("g.tar.xz", "w:xz") as archive:
        archive.add("g.zip")
    for file in Path().glob("g.*"):
        assert salvo(QUICK, file) == expected, file
        with file.open("rb") as stream:
            assert salvo(QUICK, "-", input=None, stdin=stream) == expected, file
    assert salvo(QUICK, "/dev/stdin", input=GAME * 2) == expected
    assert "[%eval #1]" in salvo("analyse --nodes=9 -", input="6rk/6pp/8/6N1/8/8/8/K7 w")


def test_a_damaged_file_is_named_and_costs_only_itself():
    packed = gzip.compress((GAME * 3).encode(), compresslevel=0)
    Path("cut.pgn.gz").write_bytes(packed[: packed.rindex(b" 2. Qh5")])
    Path("flipped.pgn.gz").write_bytes(packed.replace(b"Qh5", b"Qf3"))
    Path("good.pgn").write_text(GAME)
    output = salvo(QUICK, "cut.pgn.gz", "flipped.pgn.gz", "good.pgn", "--pgn=out", status=1)
    assert "'cut.pgn.gz': the file is truncated" in output
    assert "'flipped.pgn.gz': the compressed data is corrupt" in output
    assert [game.end().ply() for game in read_games("out")] == [5, 5, 5]


@pytest.mark.parametrize("encoding", ["latin1", "utf-16"])
def test_converts_a_named_encoding_and_guesses_none(encoding):
    Path("in.pgn").write_text(GAME * 2000, encoding=encoding)
    output = salvo(QUICK, "in.pgn", "--pgn=out", status=int(encoding == "utf-16"))
    assert output.count("--encoding") == 1
    assert "--encoding" not in salvo(QUICK, "in.pgn", f"--encoding={encoding}", "--pgn=out")
    assert Path("out").read_text(encoding="utf-8").count("Réti") == 2000


def test_a_second_analysis_replaces_the_first():
    Path("in.pgn").write_text(
        "1. e4 { [%eval 9.9] [%clk 0:01:00] } e5 2. Qh5 Ke7 3. a3! { Mine. } a6 "
        "4. b3 (4. Qxe5#) *\n"
        '[FEN "6rk/6pp/8/6N1/8/8/8/K7 w"] { Mine too. } *'
    )
    salvo("analyse in.pgn --nodes=50 --pgn=once")
    salvo("analyse once --nodes=50 --pgn=twice")
    once = Path("once").read_text()
    assert Path("twice").read_text() == once
    assert salvo(QUICK, "once") == salvo(QUICK, "in.pgn")
    moves = list(read_games("once")[0].mainline())
    assert [" ".join(move.comments).count("[%eval") for move in moves] == [1] * 7
    assert (moves[0].clock(), moves[3].nags, moves[4].nags) == (60, {4}, {1})
    assert "Blunder" not in " ".join(moves[4].comments)
    assert len(moves[6].parent.variations) == 2


def test_an_interrupted_analysis_gives_what_it_has():
    Path("in.pgn").write_text('[FEN "6rk/6pp/8/6N1/8/8/8/K7 w"] 1. Nf7# 1-0\n' + GAME)
    process = start(
        "analyse in.pgn -b trivial --nodes=9999999999 --parallelism=2 --threads=1"
        " --pgn=out.pgn --json=out.json --html=out.html"
    )
    wait_until(lambda: Path(".out.pgn.part").exists() and Path(".out.pgn.part").stat().st_size)
    time.sleep(0.2)
    process.send_signal(signal.SIGINT)
    assert "Games analysed: 1 of 2" in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 130
    moves = list(read_games("out.pgn")[1].mainline())
    assert [move.eval() is not None for move in moves] == [True, False, False, False, False]
    last = json.loads(Path("out.json").read_text().splitlines()[-1])
    assert (last["game"], last["ply"]) == (2, 1)
    assert last["pv"]
    assert "Qxe5#" in Path("out.html").read_text()


def test_writes_to_streams_and_checks_them():
    Path("in.pgn").write_text(GAME)
    Path("log").write_text("before\n")
    with Path("log").open("a") as log:
        command = [SALVO, *QUICK.split(), "in.pgn", "--json=/dev/stdout"]
        subprocess.run(command, stdout=log, check=True)
    assert Path("log").read_text().startswith('before\n{"game":1')
    assert "No space" in salvo(QUICK, "in.pgn", "--json=/dev/full", "--pgn=out", status=1)
    assert len(read_games("out")) == 1
