import io
import json
from pathlib import Path

import chess.pgn
from conftest import salvo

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
    for arguments, cause in (
        ("in.pgn --pgn=./in.pgn", "named twice"),
        ("in.pgn --html=no/out", "No such"),
        ("absent.pgn", "'absent.pgn': No such"),
        ("notes.txt", "no game"),
    ):
        assert cause in salvo(f"analyse {arguments}", status=1)
    assert sorted(file.name for file in Path().iterdir()) == ["in.pgn", "notes.txt"]


def test_reads_real_exports_as_python_chess_does(shared):
    def words(game):
        exporter = chess.pgn.StringExporter(headers=False, columns=None)
        return set(game.accept(exporter).replace("\xc2\xa0", " ").split())

    for file in (shared / "pgn").iterdir():
        output = salvo("analyse -b trivial --nodes=1 --pgn=out.pgn --json=out.json", file)
        assert "unreadable: 0" in output
        Path("out.json").read_text(encoding="utf-8")
        theirs, ours = read_games(file), read_games("out.pgn")
        assert len(ours) == len(theirs), file.name
        for before, after in list(zip(theirs, ours, strict=True))[:40]:
            assert len(after.errors) == len(before.errors), file.name
            assert list(before.mainline_moves()) == list(after.mainline_moves()), file.name
            assert words(before) <= words(after), file.name
