"""Matches that end by a sequential test, and the simulated clock."""

import re
from pathlib import Path

import pytest
from conftest import salvo

MATCH = "selfplay -b trivial --seed=1 --nncache=0 --temperature=0.1 --visits=2"


@pytest.mark.parametrize("player, verdict", [(1, "H1 accepted"), (2, "H0 accepted")])
def test_a_match_ends_at_its_verdict_and_stays_ended(player, verdict):
    command = f"{MATCH} --player{player}.visits=40 --sprt=0,100 --parallelism=4 --dir=games"
    result = re.findall(r"^SPRT.*", salvo(command), re.M)[-1]
    assert result.endswith(verdict)
    again = salvo(command)
    assert result in again and "gameready" not in again


def test_a_match_plays_its_book_once_in_pairs():
    Path("book.epd").write_text("4k3/8/8/8/8/8/8/QQ2K3 w - -\n4k3/8/8/8/8/8/8/1QQ1K3 w - -\n")
    output = salvo(f"{MATCH} --visits=100 --openings-pgn=book.epd --sprt=0,10")
    assert output.count("gameready") == 4
    assert re.findall(r"^SPRT.*", output, re.M)[-1].endswith("pairs 0 0 2 0 0, undecided")


@pytest.mark.parametrize("claims", ["5", "5,0", "0,nan", "0,5,9", "0,1e9"])
def test_bad_claims_are_refused(claims):
    assert "--sprt must be" in salvo(f"{MATCH} --sprt={claims}", status=1)


def nodes_of_first_move(flags):
    output = salvo(f"selfplay -b random --games=1 --max-plies=1 --nncache=0 --seed=1 {flags}")
    return int(re.search(r"final.* nodes (\d+)", output)[1])


def test_the_simulated_clock_charges_for_batches_and_positions():
    card = "--movetime=100000 --simulated-batch-ms=900 --simulated-position-ms=99"
    # There is time for 100 evaluations, of which a few go to nodes that need more of their moves.
    assert 90 < nodes_of_first_move(f"{card} --minibatch-size=1") <= 100
    # Larger batches share the fixed cost, and only the positions' own sets a limit.
    assert 150 < nodes_of_first_move(card) == nodes_of_first_move(card) < 1000
    assert 90 < nodes_of_first_move("--movetime=100000 --simulated-position-ms=999") <= 100
    assert "--movetime" in salvo("selfplay --visits=9 --simulated-batch-ms=1", status=1)
