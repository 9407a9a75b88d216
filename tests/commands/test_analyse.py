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
import chess.syzygy
import pytest
from conftest import PATIENCE, SALVO, salvo, start, wait_until

QUICK = "analyse -b trivial --nodes=1"
GAME = '[White "Réti"]\n[Result "1-0"]\n\n1. e4 e5 2. Qh5 Ke7 3. Qxe5# 1-0\n\n'

HOSTILE = "</script><img src=x onerror=alert(1)>"


def read_games(path):
    text = io.StringIO(Path(path).read_bytes().decode("latin-1").removeprefix("ï»¿"))
    return list(iter(lambda: chess.pgn.read_game(text), None))


def analysed(text, *flags):
    """The JSON of each position. Also writes out.pgn, which a second analysis must not change."""
    Path("in").write_text(text)
    flags = ("--threads=1", *flags)
    salvo("analyse in --json=out.json --pgn=out.pgn", *flags)
    salvo("analyse out.pgn --pgn=again.pgn", *flags)
    assert Path("again.pgn").read_text() == Path("out.pgn").read_text()
    return [json.loads(line) for line in Path("out.json").read_text().splitlines()]


def review_of(fen, move, *flags):
    after = analysed(f'[FEN "{fen}"] {move} *', "--nodes=100", *flags)[1]
    assert after.get("reason", "") in " ".join(read_games("out.pgn")[0].next().comments)
    return after.get("mistake"), after.get("reason")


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


def test_says_when_a_mate_is_allowed_or_missed():
    back_rank = "r5k1/5ppp/8/8/8/8/5PPP/3R2K1 w"
    assert review_of(back_rank, "Rd7") == ("Blunder", "Allows mate in 2.")
    assert review_of(back_rank, "h3") == (None, None)
    assert review_of("6k1/5ppp/8/8/1r6/8/5PPP/R5K1 w", "h3") == ("Blunder", "Misses mate in 2.")
    # These change no result.
    assert review_of("7k/8/6K1/8/8/8/8/R7 w", "Ra7") == (None, "Misses mate in 1.")
    assert review_of("7k/8/6K1/8/8/8/8/R7 b", "Kg8") == (None, None)


def test_says_when_an_ending_is_thrown_away(shared):
    reasons = {(2, 0): "Throws away a won ending.", (0, -2): "Throws away a drawn ending."}
    with chess.syzygy.open_tablebase(shared / "syzygy") as tables:
        for fen in ("8/8/4k3/8/8/4K3/4P3/8 w - - 0 1", "8/4k3/8/8/4K3/4P3/8/8 b - - 0 1"):
            board = chess.Board(fen)
            games = "".join(f'[FEN "{fen}"] {board.san(move)} *\n' for move in board.legal_moves)
            afters = analysed(games, "--nodes=20", "-s", shared / "syzygy")[1::2]
            for after in afters:
                results = tables.probe_wdl(board), -tables.probe_wdl(chess.Board(after["fen"]))
                assert after.get("reason") == reasons.get(results), after
                assert after.get("mistake") == ("Blunder" if results in reasons else None), after
            assert len({after.get("reason") for after in afters}) == 2


def test_several_lines_and_an_epds_operations():
    epd = f'{chess.Board().epd()} bm e4 d4; c0 "a; b";'
    Path("in.epd").write_text(epd)
    salvo("analyse in.epd --nodes=99 --multipv=3 --json=out.json")
    position = json.loads(Path("out.json").read_text())
    assert position["operations"] == {"bm": ["e4", "d4"], "c0": ["a; b"]}
    assert len({line["pv"][0] for line in position["lines"]}) == 3
    assert position["lines"][0] == {key: position[key] for key in ("cp", "wdl", "pv")}
    analysed('1. e4 { Mine. } e5 *\n[Event "No moves"] *', "--nodes=99", "--multipv=3")
    assert Path("out.pgn").read_text().count(";") == 3 * 2


def test_a_time_lifts_only_the_default_limit_on_nodes():
    Path("in.fen").write_text(chess.STARTING_FEN)
    command = "analyse in.fen -b random --json=- --movetime"
    assert int(re.search(r'"nodes":(\d+)', salvo(command, 1500))[1]) > 1000
    assert '"nodes":1000,' in salvo(command, 999_999, "--nodes", 1000)


def test_a_human_model_gives_its_own_chance_of_the_better_move(shared, converse):
    maia = shared / "nets/maia-1100.pb.gz"
    before, blunder = analysed(GAME, "--nodes=50", f"--human={maia}")[3:5]
    engine = converse("-w", maia, "-v", "--policy-softmax-temp=1")
    lines = engine.ask("position startpos moves e2e4 e7e5 d1h5; go nodes 1")
    (line,) = (
        line for line in lines if line.startswith("info string " + blunder["better"]["pv"][0])
    )
    prior = float(re.search(r"P: *([\d.]+)%", line)[1]) / 100
    assert blunder["better"]["human"] == pytest.approx(prior, abs=0.003)
    assert prior < blunder["human"] < 1
    assert "human" not in before


def test_a_graph_is_saved_at_an_interrupt_and_continued():
    def nodes():
        return json.loads(Path("out").read_text().splitlines()[1])["nodes"]

    Path("in.fen").write_text(f"6rk/6pp/8/6N1/8/8/8/K7 w\n{chess.STARTING_FEN}")
    command = "analyse in.fen -b random --graph=graph --json=out"
    process = start(f"{command} --nodes=9999999999")
    wait_until(lambda: Path(".out.part").exists() and Path(".out.part").stat().st_size)
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    assert "Saved" in process.communicate(timeout=PATIENCE)[1]
    reached = nodes()
    salvo(command, "--nodes=2")
    assert (kept := nodes()) >= reached > 2
    salvo(command, "--nodes=100", "--nodes-as-playouts")
    assert nodes() == kept + 100
    saved = Path("graph").read_bytes()
    assert "belongs to backend random" in salvo("analyse in.fen --graph=graph", status=1)
    assert Path("graph").read_bytes() == saved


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
        ("in.pgn --graph=in.pgn", "named twice"),
        ("in.pgn --graph=notes.txt", "not a graph file"),
        ("in.pgn --graph=no/graph", "No such"),
        ("in.pgn --human=net --html=net", "named twice"),
        ("in.pgn --human=absent --html=out", "'absent'"),
        ("in.pgn --player=me", "needs --html"),
        ("in.pgn --movetime=1 --parallelism=2", "--parallelism"),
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
