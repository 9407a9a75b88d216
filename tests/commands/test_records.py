"""Training records are right, and within the ranges that lc0's rescorer demands."""

import gzip
import struct
from pathlib import Path

from conftest import salvo

TAIL = "root_q best_q root_d best_d root_m best_m plies_left result_q result_d played_q played_d"


def records(folder):
    """Each game's records, by the layout of version 6."""
    for path in sorted(Path(folder).glob("*.gz")):
        data = gzip.decompress(path.read_bytes())
        yield [
            dict(zip(TAIL.split(), struct.unpack_from("<11f", data, at + 8280), strict=True))
            | {"policy": struct.unpack_from("<1858f", data, at + 8), "clock": data[at + 8277]}
            for at in range(0, len(data), 8356)
        ]


def check_ranges(game):
    for record in game:
        for name in TAIL.split():
            low = -1 if name.endswith("_q") else 0
            assert low <= record[name] <= (1 if name.endswith(("_q", "_d")) else 1000), name
        assert record["result_q"] in (-1, 0, 1) and record["clock"] <= 100
        assert all(share == -1 or 0 <= share <= 1 for share in record["policy"])
        assert abs(sum(share for share in record["policy"] if share > 0) - 1) < 0.01


def test_games_that_end_by_the_rules_count_their_plies_exactly(games):
    for game in list(records(games))[:5]:
        check_ranges(game)
        assert [record["plies_left"] for record in game] == list(range(len(game), 0, -1))


def test_a_tablebase_proof_is_not_taken_for_a_distance(shared):
    Path("book.epd").write_text("4k3/8/8/8/8/2r5/1Q6/K6n w - - 3 1\n")
    play = "selfplay -b trivial --games=1 --visits=200 --training --openings-pgn=book.epd --dir=g"
    salvo(f"{play} -s {shared}/syzygy")
    (game,) = records("g")
    check_ranges(game)
    assert game[-1]["plies_left"] == game[-1]["best_m"] == 1


def test_extreme_evaluations_and_clocks_stay_in_range():
    scores = ("#3", "-99.5", "25.0", "#-1", "18.3", "14.1")
    moves = ("Ra1", "Kd8", "Ra2", "Ke8", "Ra3", "Kf8")
    text = " ".join(f"{m} {{[%eval {s}]}}" for m, s in zip(moves, scores, strict=True))
    Path("g.pgn").write_text(f'[FEN "4k3/8/8/8/8/8/R7/4K3 w - - 98 80"]\n\n{text} 1-0\n')
    salvo("data g.pgn --labels=evals --dir=r")
    (game,) = records("r")
    check_ranges(game)
    assert len(game) == 5
